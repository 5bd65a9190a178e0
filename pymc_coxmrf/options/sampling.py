"""The options of a run."""

from collections.abc import Callable
from os import PathLike
from typing import Annotated, Any, TypedDict

from pymc_coxmrf.options.declaring import COUNT, Option


class ChainOptions(TypedDict, total=False):
    """Those that `evaluate` hands to each of its fits."""

    draws: Annotated[int | None, Option("Draws for each chain; by default until they converge.", COUNT)]
    tune: Annotated[int | None, Option("Warm-up draws for each chain.", COUNT)]
    chains: Annotated[int, Option("Independent runs; by default 4.", COUNT, default=4)]
    sweeps: Annotated[int | None, Option("Updates between draws; by default chosen from the model.", COUNT)]
    target_accept: Annotated[float, Option("For NUTS, if it samples any variable, as in `pm.sample`.")]
    initvals: Annotated[Any, Option("Where the chains start, as in `pm.sample`.")]
    callback: Annotated[Callable[..., None], Option("Called after every draw, as in `pm.sample`.")]


class SamplingOptions(ChainOptions, total=False):
    cores: Annotated[int | None, Option("How many chains run at once.", COUNT)]
    random_seed: Annotated[int | None, Option("Makes the run repeatable.", COUNT, flag_name="seed")]
    progressbar: Annotated[bool, Option("Whether to show progress.", default=True)]
    checkpoint: Annotated[str | PathLike[str] | None, Option("A file to which the fit is saved as it grows.")]
    pointwise: Annotated[
        bool, Option("Whether to keep each patient's log-likelihood, for `az.loo`.", default=True)
    ]
    step: Annotated[Any, Option("Step methods for some or all variables, as in `pm.sample`.")]
    mp_ctx: Annotated[Any, Option("How worker processes are started, as in `pm.sample`.")]
