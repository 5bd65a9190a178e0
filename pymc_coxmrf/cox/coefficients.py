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


class SpikeSlabRV(Block, SymbolicRandomVariable):
    """Inputs: γ, the spike's SD and the slab's SD."""

    name, role, parameters = "spike_slab", "beta", ("gamma", "tau", "slab")
    extended_signature = "[rng],(),(),()->[rng],()"
    _print_name = ("SpikeSlab", "\\operatorname{SpikeSlab}")


class SpikeScaleRV(Block, SymbolicRandomVariable):
    """Inputs: a half-normal's scale, and the limit at which it is cut off."""

    name, role, parameters = "spike_scale", "tau", ("tau_scale", "tau_limit")
    extended_signature = "[rng],(),()->[rng],()"
    _print_name = ("SpikeScale", "\\operatorname{SpikeScale}")


class SlabRV(Block, NormalRV):
    """The normal factor of `beta = gamma * slab`."""

    role, parameters = "beta", ("slab",)


class MandatoryRV(Block, NormalRV):
    """The coefficients of mandatory covariates."""

    role, parameters = "mandatory", ("mandatory_sd",)


@_logprob.register(SpikeSlabRV)
def _spike_slab_logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    return pm.Normal.logp(values[0], 0.0, pt.switch(inputs[0], inputs[2], inputs[1]))


@_logprob.register(SpikeScaleRV)
def _spike_scale_logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    scale, limit = inputs
    density = pm.HalfNormal.logp(values[0], 0.0, scale) - pt.log(pt.erf(limit / scale / np.sqrt(2)))
    return pt.switch(values[0] <= limit, density, -np.inf)


@_default_transform.register(SpikeScaleRV)
def _up_to_limit(op: SpikeScaleRV, variable: Tensor) -> IntervalTransform:
    return IntervalTransform(lambda rng, scale, limit: (np.float64(0), limit))


_support_point.register(SpikeSlabRV | SpikeScaleRV | SlabRV, dispersed_start)


def SpikeSlab(
    name: str, gamma: Tensor, *, tau: Any, c: Any = None, slab_sd: Any = None, dims: str = "feature"
) -> Tensor:
    """β[j] ~ N(0, τ²) if γ[j] = 0, and N(0, slab_sd²) if γ[j] = 1, where slab_sd = c·τ unless it is given.

    Each may be one value or one per feature. `tau=0` makes the spike a point mass.
    """
    model, features = pm.modelcontext(None), dimension_length(dims)
    if (c is None) == (slab_sd is None):
        raise InputError("Give the slab's width as either c or slab_sd.")
    if is_number(tau) and not np.any(tau):
        if slab_sd is None:
            raise InputError("With tau=0 the slab's width is given by slab_sd, not c.")
        sd = as_parameter("slab_sd", slab_sd, above=0, dims=dims)
        return pm.Deterministic(name, gamma * _normal(SlabRV(), f"{name}_slab", sd, dims), dims=dims)
    spike = as_parameter("tau", tau, above=0, dims=dims)
    if c is not None:
        slab = spike * as_parameter("c", c, above=1, dims=dims)
    else:
        slab = as_parameter("slab_sd", slab_sd, above=0, dims=dims)
        if is_number(tau) and is_number(slab_sd) and np.any(slab.data <= spike.data):
            raise InputError("The slab must be wider than the spike, but slab_sd is not above tau.")

    def draw(rng: Tensor, gamma: Tensor, spike: Tensor, slab: Tensor) -> Tensor:
        return rng.normal(0.0, pt.switch(gamma, slab, spike), size=(features,))

    return model.register_rv(symbolic_variable(SpikeSlabRV, draw, gamma, spike, slab), name, dims=(dims,))


def SpikeScale(name: str, *, background_sd: float, limit: float, dims: str = "feature") -> Tensor:
    """A τ that the compiled step learns.

    The excluded features together add a variance of p·τ² to the log hazard. Its square root is half-normal
    with scale `background_sd`, and τ is kept below `limit`.
    """
    scale = as_parameter("background_sd", background_sd, above=0) / np.sqrt(dimension_length(dims))

    def draw(rng: Tensor, scale: Tensor, limit: Tensor) -> Tensor:
        rng, share = rng.uniform(0.0, pt.erf(limit / scale / np.sqrt(2)))
        return rng, np.sqrt(2) * scale * pt.erfinv(share)

    variable = symbolic_variable(SpikeScaleRV, draw, scale, as_parameter("limit", limit, above=0))
    return pm.modelcontext(None).register_rv(variable, name)


def Mandatory(name: str, sd: Any = MANDATORY_SD, *, dims: str = "covariate") -> Tensor:
    """Coefficients that are never selected away, each N(0, sd²) on the standardised scale."""
    sd = as_parameter("mandatory_sd", sd, above=0, dims=dims)
    return _normal(MandatoryRV(), name, sd, dims)


def _normal(op: NormalRV, name: str, sd: Tensor, dims: str) -> Tensor:
    rng, size = pt.random.shared_rng(seed=None), (dimension_length(dims),)
    _, variable = op(np.float64(0), sd, size=size, rng=rng, return_next_rng=True)
    return pm.modelcontext(None).register_rv(variable, name, dims=(dims,))
