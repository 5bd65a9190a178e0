"""The compiled step of the g-prior model."""

import logging
from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods import STEP_METHODS
from pymc.step_methods.compound import BlockedStep, Competence, CompoundStep

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.kernels.gprior.sweep import run_sweeps
from pymc_coxmrf.kernels.pinning import pin
from pymc_coxmrf.kernels.sweep import hold
from pymc_coxmrf.model.gprior.risks import LatentRiskRV
from pymc_coxmrf.model.gprior.structure import read_gprior
from pymc_coxmrf.model.parameters import Tensor
from pymc_coxmrf.model.structure import is_a
from pymc_coxmrf.steps.compiled import CompiledStep
from pymc_coxmrf.steps.gprior.binding import Binding
from pymc_coxmrf.steps.gprior.tuning import Tuner
from pymc_coxmrf.steps.inputs import Point
from pymc_coxmrf.steps.methods import general_steps

log = logging.getLogger("pymc_coxmrf")

# With many features a draw is costly to store, and each feature is proposed less often.
_FEATURES_PER_SWEEP, _FEWEST_SWEEPS, _MOST_SWEEPS = 200, 4, 40


class GPriorStep(CompiledStep):
    """Updates γ, W and σ² together, with β integrated out. This is the step that `pm.sample` chooses.

    A variable on which some other term depends is handed to one of PyMC's general steps.
    """

    name = "gprior_step"

    def __new__(cls, vars: Any = None, *, sweeps: int | None = None, **kwargs: Any) -> Any:
        model = pm.modelcontext(kwargs.get("model"))
        variables = [model.values_to_rvs[value] for value in cls._value_variables(vars, model)]
        if not (reasons := _reasons_against(model, variables)):
            return super().__new__(cls, vars, sweeps=sweeps, **kwargs)
        for variable, reason in reasons.items():
            log.warning("%s is sampled by one of PyMC's slower steps: %s.", variable.name, reason)
        kept = [variable for variable in variables if variable not in reasons]
        steps = [cls(kept, sweeps=sweeps, model=model)] if kept else []
        return CompoundStep(steps + general_steps(list(reasons), model))

    @classmethod
    def _value_variables(cls, vars: Any, model: pm.Model) -> list[Tensor]:
        ours = [variable for variable in model.free_RVs if cls.competence(variable)]
        return super()._value_variables(ours if vars is None else vars, model)

    def __init__(
        self, vars: Any = None, *, sweeps: int | None = None, model: pm.Model | None = None, **_: Any
    ) -> None:
        model = pm.modelcontext(model)
        self.vars, structure = self._value_variables(vars, model), read_gprior(model)
        assert structure is not None
        owned = [role for role, rv in structure.blocks.items() if model.rvs_to_values[rv] in self.vars]
        self._link = Binding(structure, owned)
        usual = np.clip(self._link.features // _FEATURES_PER_SWEEP, _FEWEST_SWEEPS, _MOST_SWEEPS)
        check_counts(sweeps=sweeps)
        self.sweeps = int(sweeps or usual)
        self.setup_chain(np.random.default_rng(), 0, 0)
        # Compile now, once, rather than in every worker.
        run_sweeps(self._pointer, 0, False, self._generators)
        self._learner.after_step(self._state, self._pointer)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_state", "_pointer", "_generators")
        return {name: value for name, value in self.__dict__.items() if name not in rebuilt}

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        BlockedStep.setup_chain(self, rng, tune, draws)
        self._generators, self._state = hold(self.rng), self._link.new_chain()
        self._pointer, self._learner, self.tune = pin(self._state), Tuner(self._state, int(tune)), tune > 0

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        chain = self._state
        self._link.load(chain, point)
        if not np.isfinite(chain.position.risk.sum() + chain.scalars["sigma2"]):
            raise InputError("W and sigma2 must start from finite values.")
        if not run_sweeps(self._pointer, self.sweeps, self.tune, self._generators):
            raise InputError("The features that gamma includes are linearly dependent, so have no g-prior.")
        if self.tune and (proposals := self._learner.after_step(chain, self._pointer)):
            self._state = chain._replace(proposals=proposals)
            self._pointer = pin(self._state)
        return point | self._link.read(chain), [{}]

    @staticmethod
    def competence(var: Tensor, has_grad: bool = False) -> Competence:
        ours = is_a(var, LatentRiskRV) or getattr(var.tag, "feeds_latent_risk", False)
        return Competence.IDEAL if ours else Competence.INCOMPATIBLE


def _reasons_against(model: pm.Model, variables: list[Tensor]) -> dict[Tensor, str]:
    if (structure := read_gprior(model)) is None:
        return dict.fromkeys(variables, "the likelihood's log-risks are not a cm.LatentRisk alone")
    obstacles, risk = structure.obstacles(), structure.blocks["W"]
    reasons = {rv: f"{obstacles[rv]!r} depends on it" for rv in variables if rv in obstacles}
    for variable in variables:
        if variable not in structure.blocks.values():
            reasons[variable] = "it is not one of the g-prior model's blocks"
        elif risk in obstacles or risk not in variables:
            reasons.setdefault(variable, f"the compiled step moves it only with {risk.name}")
    return reasons


# First, since PyMC gives a variable to the first of the steps that are equally competent.
STEP_METHODS.insert(0, GPriorStep)
