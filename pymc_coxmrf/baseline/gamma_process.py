"""The gamma-process prior of the cumulative baseline hazard."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.logprob.abstract import _logprob

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.block import Block, symbolic_variable
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter, is_number
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.weibull import weibull_shape

_SMALLEST_INCREMENT = 1e-100
# The prior acts like so many average patients who never leave the risk set.
_PAPERS_WEIGHT, _NEGLIGIBLE_WEIGHT = 2.0, 1e-12


class GammaProcessRV(Block, SymbolicRandomVariable):
    """Inputs: the increments' shapes, and their rate."""

    name, role, parameters = "gamma_process", "h", ("shape", "rate")
    extended_signature = "[rng],(),()->[rng],()"
    _print_name = ("GammaProcess", "\\operatorname{GammaProcess}")
    # Whether its weight is negligible.
    flat: bool


@_logprob.register(GammaProcessRV)
def _logp(op: Any, values: Sequence[Tensor], rng: Tensor, shape: Tensor, rate: Tensor, **_: Any) -> Tensor:
    # Unlike pm.Gamma's, this log(h) cancels against the transform, so an h that underflows does no harm.
    return shape * pt.log(rate) - pt.gammaln(shape) + (shape - 1) * pt.log(values[0]) - rate * values[0]


@_support_point.register(GammaProcessRV)
def _mean(op: Any, variable: Tensor, rng: Tensor, shape: Tensor, rate: Tensor) -> Tensor:
    return shape / rate


@transforms._default_transform.register(GammaProcessRV)
def _logarithm(op: Any, variable: Tensor) -> Any:
    return transforms.log


def GammaProcess(
    name: str, study: Study, a0: Any = None, *, eta: Any = None, kappa: Any = None, shapes: Any = None
) -> Tensor:
    """The increments of the cumulative baseline hazard: h[k] ~ Gamma(a0·(H*(c[k]) − H*(c[k−1])), rate a0).

    By default a0 is next to nothing, and `GroupedCox` is then Cox's own likelihood. Any other parameter
    asks for the prior and the likelihood of Hermansen et al. (2025), which shrink strong effects.

    Parameters
    ----------
    name
        The variable's name; `cm.sample` needs "h".
    study
        From `cm.prepare`.
    a0
        The prior's weight; 2 if only others are given.
    eta, kappa
        H*(t) = eta·t^kappa. Whichever is left out is its maximum-likelihood value in each stratum.
    shapes
        The gamma shapes outright, in place of `eta` and `kappa`.

    Returns
    -------
    TensorVariable
        One increment for each interval of the study's grid.
    """
    flat, intervals = all(value is None for value in (a0, eta, kappa, shapes)), len(study.grid.cuts)
    a0 = as_parameter("a0", (_NEGLIGIBLE_WEIGHT if flat else _PAPERS_WEIGHT) if a0 is None else a0, above=0)
    if flat:
        # The mean is no more than a start for the chains.
        shapes = a0 / np.repeat(np.diff(study.grid.stratum_starts), np.diff(study.grid.stratum_starts))
    elif shapes is None:
        shapes = a0 * pt.maximum(_weibull_increments(study, eta, kappa), _SMALLEST_INCREMENT)
    elif eta is not None or kappa is not None:
        raise InputError("Give the baseline's prior as shapes or as eta and kappa, not both.")
    shapes = pt.broadcast_to(as_parameter("shapes", shapes, above=0, dims="interval"), (intervals,))

    def draw(rng: Tensor, shape: Tensor, rate: Tensor) -> Tensor:
        return rng.gamma(shape, scale=1 / rate)

    variable = symbolic_variable(GammaProcessRV, draw, shapes, a0)
    variable.owner.op.flat = flat
    return pm.modelcontext(None).register_rv(variable, name, dims=("interval",))


def _weibull_increments(study: Study, eta: Any, kappa: Any) -> Tensor:
    grid, entry = study.grid, np.zeros_like(study.time) if study.entry is None else study.entry
    # Numbers stay in NumPy, which keeps the graph small when there are many strata.
    library: Any = np if is_number(eta) and is_number(kappa) else pt
    eta, kappa = (
        value if value is None else _positive(name, value) for name, value in [("eta", eta), ("kappa", kappa)]
    )
    increments = []
    for code, intervals in enumerate(grid.strata):
        own = study.stratum == code
        # A stratum without events has no estimate of its own.
        rows = own if study.event[own].any() else np.ones_like(own)
        time, event, unit = study.time[rows], study.event[rows], study.time[rows].max()
        shape = weibull_shape(time, event, entry[rows]) if kappa is None else kappa
        if eta is None:
            late = entry[rows & (entry > 0)]
            exposure = library.sum((time / unit) ** shape) - library.sum((late / unit) ** shape)
            scale = event.sum() / exposure
        else:
            scale = eta * unit**shape
        cumulative = scale * (grid.cuts[intervals] / unit) ** shape
        increments += [cumulative[:1], cumulative[1:] - cumulative[:-1]]
    return library.concatenate(increments)


def _positive(name: str, value: Any) -> Any:
    parameter = as_parameter(name, value, above=0)
    return float(value) if is_number(value) else parameter
