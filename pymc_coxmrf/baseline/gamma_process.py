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


class GammaProcessRV(Block, SymbolicRandomVariable):
    """Inputs: the increments' shapes, and their rate."""

    name, role, parameters = "gamma_process", "h", ("shape", "rate")
    extended_signature = "[rng],(),()->[rng],()"
    _print_name = ("GammaProcess", "\\operatorname{GammaProcess}")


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
    name: str, study: Study, a0: Any = 2.0, *, eta: Any = None, kappa: Any = None, shapes: Any = None
) -> Tensor:
    """Increments h[k] ~ Gamma(a0·(H*(c[k]) − H*(c[k−1])), rate a0), where H*(t) = eta·t^kappa.

    Whichever of `eta` and `kappa` is left out is its maximum-likelihood value in each stratum. `shapes`
    gives the gamma shapes outright.
    """
    a0, intervals = as_parameter("a0", a0, above=0), len(study.grid.cuts)
    if shapes is None:
        shapes = a0 * pt.maximum(_weibull_increments(study, eta, kappa), _SMALLEST_INCREMENT)
    elif eta is not None or kappa is not None:
        raise InputError("Give the baseline's prior as shapes or as eta and kappa, not both.")
    shapes = pt.broadcast_to(as_parameter("shapes", shapes, above=0, dims="interval"), (intervals,))

    def draw(rng: Tensor, shape: Tensor, rate: Tensor) -> Tensor:
        return rng.gamma(shape, scale=1 / rate)

    variable = symbolic_variable(GammaProcessRV, draw, shapes, a0)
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
