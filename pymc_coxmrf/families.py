"""The model families. Their blocks and steps load together, so that a bare `pm.sample()` knows the steps."""

from typing import Any

import pymc as pm
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods import STEP_METHODS
from pymc.step_methods.compound import CompoundStep, flatten_steps

from pymc_coxmrf.baseline.gamma_process import GammaProcess as GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox as GroupedCox
from pymc_coxmrf.baseline.kalbfleisch import Kalbfleisch as Kalbfleisch
from pymc_coxmrf.cox.coefficients import Mandatory as Mandatory
from pymc_coxmrf.cox.coefficients import SpikeScale as SpikeScale
from pymc_coxmrf.cox.coefficients import SpikeSlab as SpikeSlab
from pymc_coxmrf.cox.family import CoxMRF
from pymc_coxmrf.cox.rescaling import rescaling_steps
from pymc_coxmrf.cox.steps import BaselineStep as BaselineStep
from pymc_coxmrf.cox.steps import CoefficientStep as CoefficientStep
from pymc_coxmrf.cox.steps import CoxMRFStep as CoxMRFStep
from pymc_coxmrf.cox.steps import IndicatorStep as IndicatorStep
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.family import GPrior
from pymc_coxmrf.gprior.risks import LatentRisk as LatentRisk
from pymc_coxmrf.gprior.sampler import GPriorStep as GPriorStep
from pymc_coxmrf.mrf.exchange import ExchangeStep, constant_normalisers_hidden
from pymc_coxmrf.mrf.indicators import Indicators as Indicators
from pymc_coxmrf.results.family import Family
from pymc_coxmrf.sampling.structure import read_structure

_STEPS = (CoxMRFStep, GPriorStep, ExchangeStep)
# First, since PyMC gives a variable to the first of the steps that are equally competent.
STEP_METHODS[:0] = _STEPS


def family_of(model: pm.Model) -> Family:
    structure = read_structure(model)
    return GPrior(structure) if GPrior.declared_in(structure) else CoxMRF(structure)


def choose_steps(model: pm.Model, given: Any = None, target_accept: float | None = None) -> list[Any]:
    """Steps for all the model's variables, beginning with any that are given."""
    steps = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    # Naming our own variables spares PyMC the gradient that it would take to choose for them.
    for kind in _STEPS:
        taken = {model.values_to_rvs[value] for step in steps for value in step.vars}
        if ours := [rv for rv in model.free_RVs if rv not in taken and kind.competence(rv)]:
            steps.append(kind(ours, model=model))
    steps, others = assign_step_methods(model, steps)
    nuts = (
        {} if target_accept is None or pm.NUTS not in others else {"nuts": {"target_accept": target_accept}}
    )
    rest = [model.values_to_rvs[value] for values in others.values() for value in values]
    with constant_normalisers_hidden(model, rest):
        chosen = instantiate_steppers(model, steps, others, step_kwargs=nuts)
    chosen = chosen if isinstance(chosen, list) else [chosen]
    if target_accept is not None and any(
        isinstance(step, pm.NUTS) and step.target_accept != target_accept
        for step in flatten_steps(CompoundStep(chosen))
    ):
        raise InputError(
            "target_accept cannot reach this model's NUTS. Give step=pm.NUTS([...], target_accept=...)."
        )
    return [*chosen, *(rescaling_steps(model) if given is None else [])]
