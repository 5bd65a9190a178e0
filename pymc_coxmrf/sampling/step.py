"""The PyMC step that runs a family's kernels on whichever block variables it is given."""

import logging
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, Competence, CompoundStep, StepMethodState
from pymc.step_methods.state import dataclass_state
from pymc.util import get_value_vars_from_user_vars
from pytensor.gradient import NullTypeGradError

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.metropolis import Tallies, hold
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.sampler import Sampler
from pymc_coxmrf.sampling.structure import check_interventions, read_structure, role_of

log = logging.getLogger("pymc_coxmrf")

# Proposals are refitted in windows of doubling length. The rest of tuning is left to the step sizes.
_LAST_WINDOW_END = 0.85


@dataclass_state
class CompiledState(StepMethodState):
    chain: Any
    tune: bool
    steps_made: int
    window_ends: set[int]


class CompiledStep(BlockedStep):
    """Updates its variables given the rest of the model.

    Parameters
    ----------
    vars
        The variables to update; by default, the step's usual ones.
    sweeps
        The number of compiled updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    sampler_class: ClassVar[type[Sampler[Any]]]
    # The roles that the step can update, and those that it takes when given no variables.
    roles: ClassVar[tuple[str, ...]]
    default_roles: ClassVar[tuple[str, ...]]
    stats_dtypes_shapes: ClassVar[dict[str, Any]] = {
        **{f"{move}_acceptance": (float, []) for move in Tallies._fields},
        "divergent_trajectories": (int, []),
    }
    _state_class = CompiledState
    chain: Any

    def __new__(cls, vars: Any = None, **kwargs: Any) -> Any:
        # PyMC's own default would be every variable in the model.
        model = pm.modelcontext(kwargs.get("model"))
        return super().__new__(cls, [model.rvs_to_values[rv] for rv in cls._variables(vars, model)], **kwargs)

    @classmethod
    def _variables(cls, vars: Any, model: pm.Model) -> list[Tensor]:
        if vars is None:
            vars = [rv for role, rv in read_structure(model).blocks.items() if role in cls.default_roles]
        values = get_value_vars_from_user_vars(vars if isinstance(vars, Sequence) else [vars], model)
        return [rv for rv in model.free_RVs if model.rvs_to_values[rv] in values]

    @classmethod
    def _roles_and_refusals(
        cls, variables: list[Tensor], model: pm.Model
    ) -> tuple[list[str], dict[Tensor, str]]:
        structure = read_structure(model)
        owned = [role for role in cls.roles if structure.blocks.get(role) in variables]
        reasons = cls.sampler_class.reasons_against(structure, owned)
        known = {structure.blocks[role]: reasons.get(role) for role in owned}
        stranger = "it is not one of its blocks, or not the first of its kind"
        return owned, {rv: reason for rv in variables if (reason := known.get(rv, stranger))}

    def __init__(
        self,
        vars: Any = None,
        *,
        sweeps: int | None = None,
        rng: Any = None,
        model: pm.Model | None = None,
        **_: Any,
    ) -> None:
        model = pm.modelcontext(model)
        check_counts(sweeps=sweeps)
        check_interventions(model)
        variables = self._variables(vars, model)
        owned, refusals = self._roles_and_refusals(variables, model)
        for variable, reason in refusals.items():
            raise InputError(
                f"{type(self).__name__} cannot update {variable.name}: {reason}. "
                "Leave the choice of steps to cm.sample or pm.sample."
            )
        self.vars = [model.rvs_to_values[rv] for rv in variables]
        self.sampler = self.sampler_class(read_structure(model), owned)
        self.sweeps = int(sweeps or (self.sampler.default_sweeps if isinstance(self, WholeStep) else 1))
        # Compile now, once, rather than in every worker.
        self.setup_chain(np.random.default_rng(0), 0, 0)
        self.chain = self.sampler.retuned(self.chain)
        self.sampler.advance(self.chain, self._pinned, 0, False, self._generators)
        self.setup_chain(rng, 0, 0)

    def __setattr__(self, name: str, value: Any) -> None:
        # PyMC assigns these when it restores a `sampling_state`. The kernels' handles on them must follow.
        super().__setattr__(name, value)
        if name == "chain":
            self._pinned = pin(value)
        elif name == "rng":
            self._generators = hold(value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_pinned", "_generators")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        last = max(round(_LAST_WINDOW_END * tune), 1)
        self.window_ends = {2**power for power in range(last.bit_length() - 1)} | {last}
        self.chain, self.tune, self.steps_made = self.sampler.new_chain(), tune > 0, 0

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        sampler = self.sampler
        sampler.load(self.chain, point)
        if not self.steps_made:
            self.chain = sampler.retuned(self.chain)
        sampler.advance(self.chain, self._pinned, self.sweeps, self.tune, self._generators)
        self.steps_made += 1
        if self.tune and self.steps_made in self.window_ends:
            self.chain = sampler.retuned(self.chain)
        values = sampler.read(self.chain, self.rng)
        return point | {name: np.array(values[role]) for role, name in sampler.names.items()}, [self._stats()]

    def _stats(self) -> dict[str, Any]:
        stats = {"divergent_trajectories": self.chain.tallies.trajectory["diverged"]}
        for move, tally in zip(Tallies._fields, self.chain.tallies, strict=True):
            tried, chance, _ = tally.item()
            stats[f"{move}_acceptance"] = chance / tried if tried else np.nan
            tally.fill(0)
        return stats


class WholeStep(CompiledStep):
    """A family's own step, which `pm.sample` chooses. What it cannot update goes to PyMC's general steps."""

    def __new__(cls, vars: Any = None, **kwargs: Any) -> Any:
        model = pm.modelcontext(kwargs.get("model"))
        variables = cls._variables(vars, model)
        if not (refusals := cls._roles_and_refusals(variables, model)[1]):
            return super().__new__(cls, vars, **kwargs)
        kept = [rv for rv in variables if rv not in refusals]
        steps = [cls(kept, **kwargs | {"model": model})] if kept else []
        return CompoundStep(steps + cls._other_steps(refusals, model))

    @classmethod
    def _other_steps(cls, refusals: dict[Tensor, str], model: pm.Model) -> list[Any]:
        binary = [variable for variable in refusals if role_of(variable) == "gamma"]
        steps = [pm.BinaryGibbsMetropolis(binary, model=model)] if binary else []
        if continuous := [variable for variable in refusals if variable not in binary]:
            try:
                steps.append(pm.NUTS(continuous, model=model))
            except (NotImplementedError, NullTypeGradError):
                steps.append(pm.Slice(continuous, model=model, blocked=True))
        for step in steps:
            for rv in map(model.values_to_rvs.get, step.vars):
                log.warning(
                    "%s is sampled by PyMC's slower %s: %s.", rv.name, type(step).__name__, refusals[rv]
                )
        return steps

    @classmethod
    def competence(cls, var: Tensor, has_grad: bool = False) -> Competence:
        # A step is chosen by looking at the variable alone, so a block tags the inputs that go with it.
        ours = var.tag.step_name == cls.name if hasattr(var.tag, "step_name") else role_of(var) in cls.roles
        return Competence.IDEAL if ours else Competence.INCOMPATIBLE
