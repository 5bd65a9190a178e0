"""The public step methods of the Cox-MRF model. Their parameters are those of `CompiledStep`."""

from typing import Any

import pymc as pm

from pymc_coxmrf.cox.sampler import CoxSampler
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.step import CompiledStep, WholeStep


class IndicatorStep(CompiledStep):
    """Binary Gibbs for γ given β.

    Parameters
    ----------
    vars
        The variables to update; by default all that this step can.
    sweeps
        Updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    name, sampler_class = "indicator_step", CoxSampler
    roles = default_roles = ("gamma",)


class CoefficientStep(CompiledStep):
    """Adaptive Metropolis–Hastings for β, the mandatory coefficients and a learned τ.

    Given γ too, as in `CoefficientStep([gamma, beta])`, it also moves γ and β jointly.

    Parameters
    ----------
    vars
        The variables to update; by default those three.
    sweeps
        Updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    name, sampler_class = "coefficient_step", CoxSampler
    roles, default_roles = ("gamma", "beta", "mandatory", "tau"), ("beta", "mandatory", "tau")


class BaselineStep(CompiledStep):
    """The exact conjugate step for h.

    Parameters
    ----------
    vars
        The variables to update; by default all that this step can.
    sweeps
        Updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    name, sampler_class = "baseline_step", CoxSampler
    roles = default_roles = ("h",)


class CoxMRFStep(WholeStep):
    """All the updates, several sweeps at a time. This is the step that `pm.sample` chooses.

    A variable on which some other term depends is handed to one of PyMC's general steps.

    Parameters
    ----------
    vars
        The variables to update; by default all that this step can.
    sweeps
        Updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    name, sampler_class = "coxmrf_step", CoxSampler
    roles = default_roles = ("gamma", "beta", "mandatory", "tau", "h")

    @classmethod
    def _other_steps(cls, refusals: dict[Tensor, str], model: pm.Model) -> list[Any]:
        gibbs = [rv for rv in refusals if not IndicatorStep._roles_and_refusals([rv], model)[1]]
        rest = {rv: reason for rv, reason in refusals.items() if rv not in gibbs}
        return [*(IndicatorStep([rv], model=model) for rv in gibbs), *super()._other_steps(rest, model)]
