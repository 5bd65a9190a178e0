"""`coxmrf evaluate`."""

from argparse import Namespace
from typing import Any

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.api import fitted_model
from pymc_coxmrf.cli.flags import given_options
from pymc_coxmrf.cli.model import build, model_options
from pymc_coxmrf.cli.output import claim_folder, write_frames
from pymc_coxmrf.cli.report import FIGURES, write_report
from pymc_coxmrf.cli.tables import given_table
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.options.evaluation import ResamplingOptions
from pymc_coxmrf.options.sampling import ChainOptions
from pymc_coxmrf.results.loading import load_fit

_TABLES = ("scores", "frequency", "splits", "predictions", "calibration_slope")


def run(arguments: Namespace) -> None:
    claim_folder(arguments, [f"{name}.csv" for name in (*_TABLES, "comparison", "signature_c")])
    table, options = given_table(arguments), model_options(arguments)
    result = cm.evaluate(
        table,
        fitter=cm.fit_gprior if arguments.model == "g-prior" else cm.fit,
        cache=arguments.out / "fits",
        **options,
        **given_options(arguments, ChainOptions),
        **given_options(arguments, ResamplingOptions),
        progressbar=not arguments.quiet,
    )
    comparisons = {metric: result.compare(metric=metric) for metric in result.scores}
    frames = {name: getattr(result, name) for name in _TABLES}
    if arguments.signature:
        frames["signature_c"] = result.signature_c
    write_frames(frames | {"comparison": pd.concat(comparisons, names=["score"])}, arguments.out)
    outcome = _add_to_report(arguments, table, options, result)
    print(result, outcome, sep="\n\n", end="\n\n")


def _add_to_report(arguments: Namespace, table: Any, options: dict[str, Any], result: Evaluation) -> str:
    """Scores say nothing about a fit of other data or with other priors."""
    folder = arguments.out
    if not (folder / "fit.nc").is_file():
        return "For a report with these scores, run coxmrf fit first, with the same options and --out."
    try:
        fit = load_fit(folder / "fit.nc")
        fitted_model(fit, build(arguments, table, options))
    except InputError as error:
        return f"The scores were not added to report.html. {error}"
    write_report(
        fit, folder, table, options["layers"], figures=(folder / FIGURES).is_dir(), evaluation=result
    )
    return "The scores were added to report.html."
