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
from pymc_coxmrf.sampling.kernels.metropolis import STATS, hold
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.sampler import Sampler
from pymc_coxmrf.sampling.structure import check_interventions, read_structure, role_of
from pymc_coxmrf.sampling.threads import one_thread

log = logging.getLogger("pymc_coxmrf")

# Proposals are refitted in windows that grow fourfold. The rest of tuning is left to the step sizes.
_LAST_WINDOW_END = 0.8
_TUNING_SWEEPS, _FEWEST_TUNING_DRAWS, _MOST_TUNING_DRAWS = 240, 40, 100
_LARGEST_BATCH = 64


@dataclass_state
class CompiledState(StepMethodState):
    chain: Any
    tune: bool
    steps_made: int
    batch_ends: list[int]
    last_point: Point | None
    runs_ahead: bool
    ready: list[tuple[Point, dict[str, float]]]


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
    stats_dtypes_shapes: ClassVar[dict[str, Any]] = dict.fromkeys(STATS, (float, []))
    _state_class = CompiledState
    chain: Any
    last_point: Point | None
    ready: list[tuple[Point, dict[str, float]]]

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
        structure = read_structure(model)
        self.vars = [model.rvs_to_values[structure.blocks[role]] for role in owned]
        self.sampler = self.sampler_class(structure, owned)
        self.sweeps = int(sweeps or (self.sampler.default_sweeps if isinstance(self, WholeStep) else 1))
        self._owns_everything = len(variables) == len(model.free_RVs)
        self.setup_chain(0, 0, 0)
        self.sampler.compile(self.chain, self._pinned, self._generators)
        self.setup_chain(rng, 0, 0)

    @property
    def default_tune_steps(self) -> int:
        """Tuning learns from every sweep, so it needs few draws."""
        return min(max(_TUNING_SWEEPS // self.sweeps, _FEWEST_TUNING_DRAWS), _MOST_TUNING_DRAWS)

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
            setattr(self, name, _with_writable_records(value) if name == "chain" else value)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        last = max(round(_LAST_WINDOW_END * tune), 1)
        windows = sorted(
            {max(last // 4**power, min(last, 2)) for power in range(max(last.bit_length() // 2, 1))}
        )
        # A batch stops where a window ends, then where tuning ends, then where the chain does.
        self.batch_ends = [*windows, max(tune, last), max(tune, last) + draws]
        self.chain, self.tune, self.steps_made = self.sampler.new_chain(), tune > 0, 0
        self.last_point, self.runs_ahead, self.ready = None, self._owns_everything, []

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        # A step that is alone makes its draws in batches, which turns products with the features into
        # products of matrices. It stops for good if anything else turns out to move the point.
        if self.runs_ahead and (last := self.last_point) is not None and point is not last:
            self.runs_ahead = all(np.array_equal(point[name], values) for name, values in last.items())
        if not (self.runs_ahead and self.steps_made):
            self.sampler.load(self.chain, point)
            self.ready = []
        if not self.ready:
            with one_thread():
                self._make_batch()
        values, stats = self.ready.pop()
        self.last_point = point | values
        return self.last_point, [stats]

    def _make_batch(self) -> None:
        made, sampler = self.steps_made, self.sampler
        if not made or (self.tune and made in self.batch_ends[:-2]):
            self.chain = sampler.retuned(self.chain)
        room = next((end - made for end in self.batch_ends if end > made), _LARGEST_BATCH)
        count = min(room, _LARGEST_BATCH) if self.runs_ahead and made else 1
        values, stats = sampler.advance(
            self.chain, self._pinned, count, self.sweeps, self.tune, self._generators
        )
        columns = [
            np.asarray(values[role], var.dtype) for role, var in zip(sampler.names, self.vars, strict=True)
        ]
        rows = np.full((1, len(STATS)), np.nan) if stats is None else stats
        for row in reversed(range(len(rows))):
            point = {var.name: column[row, ...] for var, column in zip(self.vars, columns, strict=True)}
            self.ready.append((point, dict(zip(STATS, rows[row].tolist(), strict=True))))
        self.steps_made += len(rows)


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


def _with_writable_records(value: Any) -> Any:
    """NumPy silently ignores writes to a record that has been unpickled."""
    if isinstance(value, tuple):
        return type(value)(*map(_with_writable_records, value))
    return np.array([value]).view(np.recarray)[0] if isinstance(value, np.void) else value
