"""The options of `evaluate`."""

from collections.abc import Callable
from os import PathLike
from typing import Annotated, Any, TypedDict

from pymc_coxmrf.options.declaring import COUNT, NUMBER, Option
from pymc_coxmrf.options.models import PrescreenOptions
from pymc_coxmrf.options.sampling import ChainOptions
from pymc_coxmrf.options.study import StudyOptions


class SplitFitOptions(StudyOptions, PrescreenOptions, ChainOptions, total=False):
    """Those that go to the fit of each split."""

    priors: Annotated[Any, Option("A `Priors`, or for `fit_gprior` a `GPriors`.")]


class ResamplingOptions(TypedDict, total=False):
    repeats: Annotated[
        int | None, Option("How many splits (20), or rounds of the folds (1).", COUNT, flag_name="splits")
    ]
    test_share: Annotated[
        float | None, Option("The share that each split holds out; by default 0.1.", NUMBER)
    ]
    folds: Annotated[int | None, Option("Cross-validate with so many folds instead.", COUNT)]
    horizon: Annotated[float | None, Option("Score predictions up to this time.", NUMBER)]
    method: Annotated[
        str, Option('How to predict: "average" or "mpm".', {"metavar": "NAME"}, default="average")
    ]
    rivals: Annotated[
        Any,
        Option(
            'Models to score on the same splits: "lasso" or "ridge"; from Python also estimators with '
            "scikit-survival's conventions and Series of risks by patient, in a list or a dict by name.",
            {"nargs": "+", "choices": ["lasso", "ridge"]},
        ),
    ]
    signature: Annotated[
        int | None, Option("Also score the signature of so many features, and give C for other sizes.", COUNT)
    ]
    fitter: Annotated[Callable[..., Any], Option("The function that fits a split; by default `fit`.")]
    cache: Annotated[
        str | PathLike[str] | None, Option("A folder of finished fits, from which a run resumes.")
    ]
    cores: Annotated[int | None, Option("How many fits run at once; by default one for each core.", COUNT)]
    random_seed: Annotated[
        int | None,
        Option("Decides the splits and the draws; by default 0.", COUNT, default=0, flag_name="seed"),
    ]
    progressbar: Annotated[bool, Option("Whether to show progress.", default=True)]


class EvaluationOptions(SplitFitOptions, ResamplingOptions):
    pass
