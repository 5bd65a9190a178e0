"""The coefficients' priors. Each has an operation of its own, by which the compiled steps know it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import IntervalTransform
from pytensor.tensor.random.basic import NormalRV

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.block import Block, dispersed_start, symbolic_variable
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter, dimension_length, is_number

MANDATORY_SD = 10.0
# Scale mixtures, as (widths, weights). Up to twice its scale the first is much like the normal.
_NORMAL = (1.0,), (1.0,)
_HEAVY_TAILS = (0.8, 2.0, 5.0), (0.7, 0.22, 0.08)
# A background this much narrower than its prior's scale is as good as none.
_ABSENT = 0.05
_SLAB = ("slab", "unit", "slab_widths", "slab_weights")


class SpikeSlabRV(Block, SymbolicRandomVariable):
    """A coefficient's SD is its `unit` times τ, or if it is included times `slab` and one of the widths."""

    name, role, parameters = "spike_slab", "beta", ("gamma", "tau", *_SLAB)
    extended_signature = "[rng],(),(),(),(),(k),(k)->[rng],()"
    _print_name = ("SpikeSlab", "\\operatorname{SpikeSlab}")


class SlabRV(Block, SymbolicRandomVariable):
    """The second factor of `beta = gamma * slab`."""

    name, role, parameters = "slab", "beta", _SLAB
    extended_signature = "[rng],(),(),(k),(k)->[rng],()"
    _print_name = ("Slab", "\\operatorname{Slab}")


class SpikeScaleRV(Block, SymbolicRandomVariable):
    """A mixture of half-normals, each cut off at the limit."""

    name, role, parameters = "spike_scale", "tau", ("tau_scale", "tau_limit", "tau_widths", "tau_weights")
    extended_signature = "[rng],(),(),(k),(k)->[rng],()"
    _print_name = ("SpikeScale", "\\operatorname{SpikeScale}")


class MandatoryRV(Block, NormalRV):
    """The coefficients of mandatory covariates."""

    role, parameters = "mandatory", ("mandatory_sd",)


@_logprob.register(SlabRV)
def _slab_logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    slab, unit, widths, weights = inputs
    parts = pm.Normal.logp(values[0], 0.0, widths[:, None] * slab * unit)
    return pm.math.logsumexp(pt.log(weights)[:, None] + parts, axis=0)


@_logprob.register(SpikeSlabRV)
def _spike_slab_logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    gamma, tau, *slab = inputs
    return pt.switch(gamma, _slab_logp(op, values, rng, *slab), pm.Normal.logp(values[0], 0.0, tau * slab[1]))


@_logprob.register(SpikeScaleRV)
def _spike_scale_logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    scale, limit, widths, weights = inputs
    mass = pt.erf(limit / (scale * widths) / np.sqrt(2))
    parts = pm.HalfNormal.logp(values[0], 0.0, scale * widths) + pt.log(weights / mass)
    return pt.switch(values[0] <= limit, pm.math.logsumexp(parts), -np.inf)


@_default_transform.register(SpikeScaleRV)
def _up_to_limit(op: SpikeScaleRV, variable: Tensor) -> IntervalTransform:
    return IntervalTransform(lambda rng, scale, limit, *mixture: (np.float64(0), limit))


_support_point.register(SpikeSlabRV | SpikeScaleRV | SlabRV, dispersed_start)


def SpikeSlab(
    name: str,
    gamma: Tensor,
    *,
    tau: Any,
    c: Any = None,
    slab_sd: Any = None,
    heavy_tails: bool = False,
    unit: Any = 1.0,
    dims: str = "feature",
) -> Tensor:
    """Coefficients that are N(0, τ²) if γ[j] = 0, and N(0, slab_sd²) if γ[j] = 1.

    Parameters
    ----------
    name
        The variable's name; `cm.sample` needs "beta".
    gamma
        The `Indicators`.
    tau
        The spike's SD; 0 makes it a point mass. This and the slab's may be one value or one per feature.
    c, slab_sd
        The slab's SD, as a multiple of `tau` or outright.
    heavy_tails
        Make the slab a mixture of normals with 0.8, 2 and 5 times that SD, to spare strong effects.
    unit
        Numbers by which each feature's spike and slab are both multiplied.
    dims
        The model's coordinate for the features.

    Returns
    -------
    TensorVariable
    """
    model, features = pm.modelcontext(None), dimension_length(dims)
    if (c is None) == (slab_sd is None):
        raise InputError("Give the slab's width as either c or slab_sd.")
    if not is_number(unit):
        raise InputError("unit must be plain numbers.")
    shape = (
        as_parameter("unit", unit, above=0, dims=dims),
        *np.array(_HEAVY_TAILS if heavy_tails else _NORMAL),
    )

    def draw_slab(rng: Tensor, slab: Tensor, unit: Tensor, widths: Tensor, weights: Tensor) -> Tensor:
        rng, width = _draw_width(rng, widths, weights, (features,))
        return rng.normal(0.0, slab * unit * width, size=(features,))

    def draw(rng: Tensor, gamma: Tensor, tau: Tensor, *slab: Tensor) -> Tensor:
        rng, included = draw_slab(rng, *slab)
        rng, excluded = rng.normal(0.0, tau * slab[1], size=(features,))
        return rng, pt.switch(gamma, included, excluded)

    if is_number(tau) and not np.any(tau):
        if slab_sd is None:
            raise InputError("With tau=0 the slab's width is given by slab_sd, not c.")
        slab = symbolic_variable(
            SlabRV, draw_slab, as_parameter("slab_sd", slab_sd, above=0, dims=dims), *shape
        )
        return pm.Deterministic(
            name, gamma * model.register_rv(slab, f"{name}_slab", dims=(dims,)), dims=dims
        )
    spike = as_parameter("tau", tau, above=0, dims=dims)
    if c is not None:
        slab = spike * as_parameter("c", c, above=1, dims=dims)
    else:
        slab = as_parameter("slab_sd", slab_sd, above=0, dims=dims)
        if is_number(tau) and is_number(slab_sd) and np.any(slab.data <= spike.data):
            raise InputError("The slab must be wider than the spike, but slab_sd is not above tau.")
    return model.register_rv(
        symbolic_variable(SpikeSlabRV, draw, gamma, spike, slab, *shape), name, dims=(dims,)
    )


def SpikeScale(
    name: str, *, background_sd: float, limit: float, absent: float = 0.0, dims: str = "feature"
) -> Tensor:
    """A τ that the compiled step learns. The excluded features together add an SD of √p·τ to the log hazard.

    Parameters
    ----------
    name
        The variable's name.
    background_sd
        The scale of the half-normal prior on √p·τ.
    limit
        τ is kept below this.
    absent
        The prior probability that there is next to no background: a twentieth of that scale.
    dims
        The model's coordinate for the features.

    Returns
    -------
    TensorVariable
    """
    if not 0 <= absent < 1:
        raise InputError(f"absent must be a probability below 1, not {absent}.")
    scale = as_parameter("background_sd", background_sd, above=0) / np.sqrt(dimension_length(dims))

    def draw(rng: Tensor, scale: Tensor, limit: Tensor, widths: Tensor, weights: Tensor) -> Tensor:
        rng, width = _draw_width(rng, widths, weights, ())
        rng, share = rng.uniform(0.0, pt.erf(limit / (scale * width) / np.sqrt(2)))
        return rng, np.sqrt(2) * scale * width * pt.erfinv(share)

    mixture = np.array(((_ABSENT, 1), (absent, 1 - absent)) if absent else _NORMAL)
    variable = symbolic_variable(SpikeScaleRV, draw, scale, as_parameter("limit", limit, above=0), *mixture)
    return pm.modelcontext(None).register_rv(variable, name)


def Mandatory(name: str, sd: Any = MANDATORY_SD, *, dims: str = "covariate") -> Tensor:
    """Coefficients that are never selected away.

    Parameters
    ----------
    name
        The variable's name; `cm.sample` needs "mandatory".
    sd
        The SD of their normal prior, on the standardised scale: one value, or one per covariate.
    dims
        The model's coordinate for the covariates.

    Returns
    -------
    TensorVariable
    """
    sd, rng = as_parameter("mandatory_sd", sd, above=0, dims=dims), pt.random.shared_rng(seed=None)
    _, variable = MandatoryRV()(
        np.float64(0), sd, size=(dimension_length(dims),), rng=rng, return_next_rng=True
    )
    return pm.modelcontext(None).register_rv(variable, name, dims=(dims,))


def _draw_width(rng: Tensor, widths: Tensor, weights: Tensor, size: tuple[int, ...]) -> Tensor:
    rng, luck = rng.uniform(size=size)
    return rng, widths[pt.sum(luck[..., None] > pt.cumsum(weights)[:-1], axis=-1)]
