"""Adaptive random-walk Metropolis–Hastings on a few hyperparameters, along their principal axes."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pymc as pm
from pymc.blocking import DictToArrayBijection
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.step_methods.state import dataclass_state
from pymc.util import get_value_vars_from_user_vars
from pytensor.graph.traversal import graph_inputs

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.metropolis import adapted, chance_of
from pymc_coxmrf.sampling.parameters import Tensor

# Lower than usual for one dimension, which suits a ratio with noise in it.
_TARGET_ACCEPTANCE = 0.3
_TURNING_STEPS, _LEAST_VARIANCE = (50, 150, 450), 1e-6


@dataclass_state
class WalkingState(StepMethodState):
    tune: bool
    _visited: list[Floats]
    _directions: Floats | None


class WalkingStep(BlockedStep):
    passes = 1
    _state_class = WalkingState

    def __init__(self, vars: Any, model: pm.Model, rng: Any = None) -> None:
        self.vars = get_value_vars_from_user_vars(vars, model)
        self.setup_chain(rng, 0, 0)

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self.tune = tune > 0
        self._visited: list[Floats] = []
        # One row for each direction of the walk, as long as its steps are.
        self._directions: Floats | None = None

    def log_ratio(self, point: Point, proposal: Point) -> float:
        """The log acceptance ratio. Other variables may be moved in `proposal` too."""
        raise NotImplementedError

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        position = DictToArrayBijection.map({value.name: point[value.name] for value in self.vars})
        if self._directions is None:
            self._directions = 0.5 * np.eye(len(position.data))
        for direction in [*self._directions] * self.passes:
            moved = position._replace(data=position.data + direction * self.rng.standard_normal())
            proposal = DictToArrayBijection.rmap(moved, point)
            with np.errstate(all="ignore"):
                log_ratio = self.log_ratio(point, proposal)
            if self.rng.random() < chance_of(log_ratio):
                point, position = proposal, moved
            if self.tune:
                direction *= adapted(1.0, log_ratio, _TARGET_ACCEPTANCE, len(self._visited))
        if self.tune:
            self._visited.append(position.data)
            if len(self._visited) in _TURNING_STEPS:
                variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(np.transpose(self._visited))))
                self._directions = (axes * np.sqrt(variances.clip(_LEAST_VARIANCE))).T
        return point, [{}]


def terms_involving(model: pm.Model, variables: Collection[Tensor]) -> list[Tensor]:
    """The parts of the density that change with these variables, if only through another's transform."""
    values = {model.rvs_to_values[variable] for variable in variables}
    terms = [*model.basic_RVs, *model.potentials]
    return [
        term
        for term, logp in zip(terms, model.logp(terms, sum=False), strict=True)
        if not values.isdisjoint(graph_inputs([logp]))
    ]
