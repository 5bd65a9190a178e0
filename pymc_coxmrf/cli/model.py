"""The flags that describe the study and the model, which `fit` and `evaluate` share."""

import dataclasses
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import add_flags, flag, given, given_options
from pymc_coxmrf.cli.tables import add_table_flags, given_layers
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.options.declaring import NUMBER
from pymc_coxmrf.options.models import PRIOR_FLAGS, PrescreenOptions
from pymc_coxmrf.options.study import StudyOptions

_FILTERS = {
    "variance_share": "Keep the most variable features.",
    "prevalence": "Keep the commoner mutations.",
}


def add_model_flags(parser: ArgumentParser) -> None:
    add_table_flags(parser)
    add = add_flags(parser, "columns", StudyOptions).add_argument
    add("--log2", action="append", nargs="?", const="", default=[], metavar="LAYER", help="log2(x + 1).")
    for name, meaning in _FILTERS.items():
        add(flag(name), type=_share, action="append", default=[], metavar="[LAYER=]SHARE", help=meaning)

    add = parser.add_argument_group("graph").add_argument
    add("--graph", action="extend", nargs="+", metavar="FILE", help="A pathway or network, or a KEGG ID.")
    add("--learn-graph", action="store_true", help="Learn one from the features, in each subgroup.")
    add("--ids", type=Path, metavar="FILE", help="A table from gene IDs to symbols.")
    add("--min-score", **NUMBER, help="Drop weaker edges.")

    add = add_flags(parser, "model (what is left out is chosen from the data)", PrescreenOptions).add_argument
    add("--model", choices=["cox-mrf", "g-prior"], default="cox-mrf", help="By default cox-mrf.")
    for name, meaning in PRIOR_FLAGS.items():
        add(flag(name), **NUMBER | ({"type": _strength} if name == "b" else {}), help=meaning)


def model_options(arguments: Namespace) -> dict[str, Any]:
    options = given_options(arguments, StudyOptions) | {"layers": given_layers(arguments)}
    reading = given(arguments, ["ids", "min_score"])
    if arguments.graph and arguments.learn_graph:
        raise InputError("Give --graph or --learn-graph, not both.")
    if arguments.learn_graph:
        options["graph"] = cm.dependence_graph
    if arguments.graph:
        options["graph"] = cm.load_graph(arguments.graph, **reading)
    elif reading and not getattr(arguments, "compare_graphs", None):
        raise InputError("--ids and --min-score need a --graph.")
    screening = given_options(arguments, PrescreenOptions)
    if screening and arguments.model != "g-prior":
        raise InputError("--prescreen and --prescreen-by need --model g-prior.")
    return options | screening | {"preprocessing": _preprocessing(arguments), "priors": _priors(arguments)}


def build(arguments: Namespace, table: Any, options: dict[str, Any]) -> Any:
    return (cm.build_gprior if arguments.model == "g-prior" else cm.build_model)(table, **options)


def _strength(text: str) -> float | str:
    try:
        return text if text == "learn" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number or learn, not {text!r}") from None


def _share(text: str) -> tuple[str, float]:
    layer, _, share = text.rpartition("=")
    try:
        return layer, float(share)
    except ValueError:
        raise ArgumentTypeError(f"expected a share such as 0.1 or expr=0.1, not {text!r}") from None


def _preprocessing(arguments: Namespace) -> dict[str, Any] | None:
    settings = [(layer, "log2", True) for layer in arguments.log2]
    settings += [(layer, name, share) for name in _FILTERS for layer, share in getattr(arguments, name)]
    layers = [*dict(arguments.layer), *(name.lstrip("_.-") for name in arguments.suffixes or [])]
    steps: dict[str, dict[str, Any]] = {}
    for named, name, value in settings:
        for layer in [named] if named else layers or [""]:
            steps.setdefault(layer, {})[name] = value
    return {layer: cm.Preprocessing(**values) for layer, values in steps.items()} or None


def _priors(arguments: Namespace) -> Any:
    kind, values = cm.GPriors if arguments.model == "g-prior" else cm.Priors, given(arguments, PRIOR_FLAGS)
    for name in values.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise InputError(f"{flag(name)} does not apply to --model {arguments.model}.")
    return kind(**values)
