"""One self-contained HTML file that tells what a fit found. Its wording is in templates/."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER
from pymc_coxmrf.evaluation.scores import Scores
from pymc_coxmrf.io.paths import as_path, replace_file
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting.cells import cell
from pymc_coxmrf.reporting.contents import Contents
from pymc_coxmrf.reporting.figures import TITLES, draw_figures, save_figures
from pymc_coxmrf.reporting.groups import seen_in_training
from pymc_coxmrf.results import display, numbers
from pymc_coxmrf.results.assumptions import describe_checks
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.netcdf import check_destination
from pymc_coxmrf.results.overview import p_in_words
from pymc_coxmrf.results.signature import Signature
from pymc_coxmrf.sampling import diagnostics

MOST_ROWS, MOST_FINDINGS = 1000, 25
_PAST_TENSE = re.compile(r"(?:In '.*?', )?(?=(?:\w+ed|Took|took|Kept|Left|Held|Read|Split) )")


def report(
    fit: Fit,
    path: FilePath,
    *,
    table: Table | None = None,
    layers: Mapping[str, Table] | None = None,
    gene_sets: pd.DataFrame | None = None,
    signature: Signature | None = None,
    evaluation: Evaluation | Scores | None = None,
    graphs: pd.DataFrame | None = None,
    sensitivity: pd.DataFrame | None = None,
    figures: FilePath | None = None,
) -> None:
    """Write the findings, figures, checks and methods to one HTML file that works offline.

    Parameters
    ----------
    fit
        The fitted model.
    path
        The file.
    table, layers
        Patients whose survival curves and heat map to add. The curves are by predicted risk only if the fit
        has seen none of them.
    gene_sets
        From `fit.gene_sets`.
    signature
        From `fit.signature`; by default that of ten features, if the fit found anything.
    evaluation
        From `cm.evaluate` with the fit's options, or from `cm.score` of this fit on new patients. Another
        model's is refused; with a learned graph or your own `fitter`, only the cohort's size can be checked.
    graphs, sensitivity
        From `cm.compare_graphs` and `cm.prior_sensitivity`.
    figures
        A folder in which to save each figure as a PDF file too, at a journal's column width.

    Examples
    --------
    >>> cm.report(fit, "report.html", gene_sets=fit.gene_sets("hallmarks.gmt"), evaluation=evaluation)
    """
    check_destination(path)
    if table is None and layers:
        raise InputError("layers need the table that holds the patients' outcomes: pass table= too.")
    _check_results(fit, gene_sets, signature, evaluation, graphs, sensitivity)
    patients = None if table is None else fit.context.recipe.observe(table, layers)
    contents = Contents(fit, patients, gene_sets, signature, evaluation, graphs, sensitivity)
    posterior = fit.idata["posterior"].to_dataset()
    page = _templates().get_template("report.html")
    text = page.render(
        it=contents,
        fit=fit,
        context=fit.context,
        recipe=fit.context.recipe,
        sizes=posterior.sizes,
        labels=display.with_copy_counts(fit.context.recipe),
        notes=display.notes(fit.context, posterior, fit.diagnostics),
        assumptions=describe_checks(contents.checks),
        figures=draw_figures(contents),
        titles=TITLES,
        limits=diagnostics,
        most_rows=MOST_ROWS,
        most_findings=MOST_FINDINGS,
    )
    try:
        replace_file(as_path(path), text.encode())
        if figures is not None:
            save_figures(contents, as_path(figures))
    except OSError as error:
        raise InputError(f"{error.strerror}.") from error


def _check_results(
    fit: Fit, gene_sets: object, signature: object, evaluation: object, graphs: object, sensitivity: object
) -> None:
    kinds = [
        ("gene_sets", gene_sets, "fit.gene_sets", "q_value" in getattr(gene_sets, "columns", ())),
        ("signature", signature, "fit.signature", isinstance(signature, Signature)),
        ("evaluation", evaluation, "cm.evaluate or cm.score", isinstance(evaluation, Evaluation | Scores)),
        ("graphs", graphs, "cm.compare_graphs", "log_bayes_factor" in getattr(graphs, "columns", ())),
        ("sensitivity", sensitivity, "cm.prior_sensitivity", isinstance(sensitivity, pd.DataFrame)),
    ]
    for name, value, source, is_right in kinds:
        if value is not None and not is_right:
            raise InputError(f"{name}= takes the result of {source}, not this {type(value).__name__}.")
    if isinstance(evaluation, Evaluation | Scores):
        _check_evaluation(fit, evaluation)


def _check_evaluation(fit: Fit, evaluation: Evaluation | Scores) -> None:
    """Another model's scores would be read as this one's."""
    if isinstance(evaluation, Scores):
        times = evaluation.predictions["time"].xs(KAPLAN_MEIER, level="model")
        if caution := seen_in_training(fit, times):
            raise InputError(f"{caution}. Score the fit on other patients, or use cm.evaluate.")
    else:
        size = len(evaluation.outcomes), int(evaluation.outcomes["event"].sum())
        if size != (fit.context.patients, fit.context.events):
            raise InputError(
                f"The evaluation is of another cohort: {size[0]:,} patients with {size[1]:,} events, where "
                f"the fit has {fit.context.patients:,} with {fit.context.events:,}."
            )
    own, other = fit.context.settings["fingerprint"], evaluation.fingerprint
    agrees = other is None or (len(own) == len(other) and np.allclose(own, other, rtol=1e-7))
    if not agrees or evaluation.summary.index[0] != fit.context.model:
        raise InputError(
            "The evaluation is of another model: its data, columns, graph, priors or software differ from "
            "the fit's. Give cm.evaluate the options that cm.fit had, or cm.score this fit."
        )


def _in_prose(names: Iterable[object], most: int = 5, last: str = "and") -> str:
    """For example "a, b and c"."""
    words = list(map(str, names))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} others"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _as_authors(sentence: str) -> str:
    """The account's "Dropped 3 patients" as a paper has it."""
    if not (found := _PAST_TENSE.match(sentence)):
        return re.sub("^Graph: ", "Between the data and the graph, ", sentence)
    start, rest = found.group(), sentence[found.end() :]
    return f"{start}{'we' if start else 'We'} {rest[0].lower()}{rest[1:]}"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("pymc_coxmrf.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "as_authors": _as_authors,
        "counted": counted,
        "labelled": lambda names, labels: [labels.get(name, name) for name in names],
        "format_time": "{:g}".format,
        "in_prose": _in_prose,
        "number": numbers.number,
        "p_in_words": lambda value: p_in_words(value).replace(" ", "\N{NO-BREAK SPACE}"),
        "probability": numbers.probability,
        "thousands": "{:,}".format,
    }
    environment.globals |= {"cell": cell, "ratio": numbers.ratio}
    return environment
