"""The step that runs the kernels on whichever block variables it is given."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_value_vars_from_user_vars

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.kernels.pinning import pin
from pymc_coxmrf.kernels.state import MOST_EFFECTS, Chain, Scales
from pymc_coxmrf.kernels.sweep import hold, run_sweeps
from pymc_coxmrf.model.checks import check_interventions
from pymc_coxmrf.model.parameters import Tensor
from pymc_coxmrf.model.structure import read_structure
from pymc_coxmrf.steps.binding import Binding
from pymc_coxmrf.steps.inputs import Point
from pymc_coxmrf.steps.support import reasons_against
from pymc_coxmrf.steps.tuning import Tuner


class CompiledStep(BlockedStep):
    """Updates its variables given the rest of the model, `sweeps` times for each recorded draw."""

    # The roles that the step can update, and those that it takes when given no variables.
    roles: ClassVar[tuple[str, ...]]
    default_roles: ClassVar[tuple[str, ...]]
    default_sweeps: ClassVar[int] = 1
    _state_class = StepMethodState

    def __new__(cls, vars: Any = None, **kwargs: Any) -> Any:
        # PyMC's own default would be every variable in the model.
        return super().__new__(
            cls, cls._value_variables(vars, pm.modelcontext(kwargs.get("model"))), **kwargs
        )

    @classmethod
    def _value_variables(cls, vars: Any, model: pm.Model) -> list[Tensor]:
        if vars is None:
            vars = [rv for role, rv in read_structure(model).blocks.items() if role in cls.default_roles]
        return list(get_value_vars_from_user_vars(vars if isinstance(vars, Sequence) else [vars], model))

    def __init__(
        self, vars: Any = None, *, sweeps: int | None = None, model: pm.Model | None = None, **_: Any
    ) -> None:
        model = pm.modelcontext(model)
        self.vars = self._value_variables(vars, model)
        check_counts(sweeps=sweeps)
        self.sweeps = int(sweeps or self.default_sweeps)
        check_interventions(model)
        structure = read_structure(model)
        variables = [model.values_to_rvs[value] for value in self.vars]
        owned = {role: rv for role, rv in structure.blocks.items() if role in self.roles and rv in variables}
        if strangers := [rv.name for rv in variables if rv not in owned.values()]:
            raise InputError(f"{type(self).__name__} cannot update {', '.join(strangers)}.")
        for role, reason in reasons_against(structure, owned).items():
            raise InputError(
                f"{type(self).__name__} cannot update {owned[role].name}: {reason}. "
                "Leave the choice of steps to cm.sample or pm.sample."
            )
        self._binding = Binding(structure, owned)
        self.setup_chain(np.random.default_rng(), 0, 0)
        # Compile now, once, rather than in every worker.
        self._use(self._tuner.start(self._chain))
        run_sweeps(self._pinned, 0, False, self._tuner.information, self._generators)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_chain", "_pinned", "_generators")
        return {name: value for name, value in self.__dict__.items() if name not in rebuilt}

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._generators = hold(self.rng)
        self._chain = self._binding.new_chain()
        self._tuner = Tuner(self._chain, tune)
        self.tune, self._started = tune > 0, False

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        self._binding.load(self._chain, point)
        if not self._started:
            self._use(self._tuner.start(self._chain))
            self._started = True
        chain = self._chain
        if len(chain.design.features) > MOST_EFFECTS and np.count_nonzero(chain.values.gamma) > MOST_EFFECTS:
            raise InputError(f"More than {MOST_EFFECTS:,} features are in the slab at once. Lower a or b.")
        if self._binding.may_invert and _inverted(chain).any():
            self._run_inverted(chain)
        else:
            self._run(self._pinned)
        if self.tune and (tuned := self._tuner.after_step(chain)) is not chain:
            self._use(tuned)
        return point | self._binding.read(chain, self.rng), [{}]

    def _use(self, chain: Chain) -> None:
        self._chain, self._pinned = chain, pin(chain)

    def _run(self, pinned: Chain) -> None:
        run_sweeps(pinned, self.sweeps, self.tune, self._tuner.information, self._generators)

    def _run_inverted(self, chain: Chain) -> None:
        """Hyperpriors can make a slab narrower than its spike. After Gibbs for γ, the two trade places."""
        run_sweeps(self._pinned, 0, False, self._tuner.information, self._generators)
        inverted, (spike, slab) = _inverted(chain), chain.scales
        scales = Scales(np.minimum(spike, slab) * (1 - 1e-12), np.maximum(spike, slab))
        chain.values.gamma[:] ^= inverted
        resting = chain.updates._replace(gibbs=False, jumps=False)
        self._run(pin(chain._replace(scales=scales, updates=resting)))
        chain.values.gamma[:] ^= inverted


def _inverted(chain: Chain) -> Any:
    return (chain.scales.slab <= chain.scales.spike)[: len(chain.values.gamma)]
