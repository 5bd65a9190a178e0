"""The flags of `coxmrf fit` that ask what the graph and the prior did."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given
from pymc_coxmrf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from pymc_coxmrf.study.study import Study

CHECK_FILES = [f"{name}.{ending}" for name in ("graphs", "sensitivity") for ending in ("csv", "png")]
_SHOWN_GRAPHS = 10


def add_prior_check_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("checks of the prior").add_argument
    add(
        "--compare-graphs",
        nargs="*",
        metavar="FILE",
        help="Bayes factors of these graphs, or of each set of a GMT file; by default of --graph.",
    )
    add("--sensitivity", action="store_true", help="Show how the PIPs move with the prior's settings.")


def candidate_graphs(arguments: Namespace, study: "Study") -> dict[str, Any] | None:
    """Read and matched before the sampling, so that a mistake shows at once."""
    from pymc_coxmrf.evidence.graphs import adjacencies, cliques_of, is_gene_sets

    if arguments.compare_graphs == [] and not study.graph.nnz:
        raise InputError("--compare-graphs needs files, or a --graph.")
    graphs: dict[str, Any] = {}
    for source in arguments.compare_graphs or ():
        if is_gene_sets(source):
            found = cliques_of(source)
        else:
            found = {Path(source).name: cm.load_graph(source, **given(arguments, ["ids", "min_score"]))}
        graphs |= {f"{source}: {name}" if name in graphs else name: graph for name, graph in found.items()}
    if graphs:
        adjacencies(graphs, study.recipe)
    return graphs or None


def write_prior_checks(arguments: Namespace, fit: "cm.Fit", graphs: dict[str, Any] | None) -> None:
    if arguments.compare_graphs is not None:
        table = cm.compare_graphs(fit, graphs)
        moves = {name: table[name].map(_in_words) for name in ("raises", "lowers")}
        _write(arguments.out / "graphs", table.assign(**moves), cm.plots.graph_evidence)
        _show("Graphs against none", table.drop(columns=list(moves)).head(_SHOWN_GRAPHS))
    if arguments.sensitivity:
        table = cm.prior_sensitivity(fit)
        _write(arguments.out / "sensitivity", table, cm.plots.sensitivity)
        _show("PIPs under other priors", table.droplevel("method", axis=1))


def _show(title: str, table: "pd.DataFrame") -> None:
    from pymc_coxmrf.io.wording import printable

    print(title, table.round(2).rename(index=printable).rename_axis(None).to_string(), sep="\n", end="\n\n")


def _in_words(changes: dict[str, float]) -> str:
    return "; ".join(f"{name} {change:+.2f}" for name, change in changes.items())


def _write(stem: Path, table: "pd.DataFrame", plot: Any) -> None:
    from matplotlib.figure import Figure

    from pymc_coxmrf.reporting.spreadsheets import write_csv
    from pymc_coxmrf.reporting.style import size_for_rows

    names = [" ".join(name) if isinstance(name, tuple) else name for name in table.columns]
    write_csv(table.set_axis(names, axis=1), stem.with_suffix(".csv"))
    figure = Figure(figsize=size_for_rows(min(len(table), 25) + 1), layout="constrained")
    plot(table, ax=figure.subplots())
    figure.savefig(stem.with_suffix(".png"), dpi=150)
