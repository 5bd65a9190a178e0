"""`coxmrf evaluate`."""

from argparse import Namespace

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given_options
from pymc_coxmrf.cli.model import model_options
from pymc_coxmrf.cli.output import claim_folder, write_frames
from pymc_coxmrf.cli.tables import given_table
from pymc_coxmrf.options.evaluation import ResamplingOptions
from pymc_coxmrf.options.sampling import ChainOptions

_TABLES = ("scores", "frequency", "splits", "predictions", "calibration_slope")


def run(arguments: Namespace) -> None:
    claim_folder(arguments, [f"{name}.csv" for name in (*_TABLES, "comparison", "signature_c")])
    result = cm.evaluate(
        given_table(arguments),
        fitter=cm.fit_gprior if arguments.model == "g-prior" else cm.fit,
        cache=arguments.out / "fits",
        **model_options(arguments),
        **given_options(arguments, ChainOptions),
        **given_options(arguments, ResamplingOptions),
        progressbar=not arguments.quiet,
    )
    comparisons = {metric: result.compare(metric=metric) for metric in result.scores}
    frames = {name: getattr(result, name) for name in _TABLES}
    if arguments.signature:
        frames["signature_c"] = result.signature_c
    write_frames(frames | {"comparison": pd.concat(comparisons, names=["score"])}, arguments.out)
    print(result, end="\n\n")
