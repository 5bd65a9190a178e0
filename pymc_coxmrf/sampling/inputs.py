"""What a step takes as given: every part of the model that it does not update."""

import operator
from collections.abc import Callable
from typing import Any

import pymc as pm
import pytensor
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import graph_inputs

from pymc_coxmrf.sampling.parameters import INTERPRETED, Tensor, fixed_value, free_parents

type Point = dict[str, Any]


def point_function(model: pm.Model, outputs: list[Tensor], mode: str | None) -> Callable[[Point], list[Any]]:
    """Compile expressions of the model's value variables into a function of a point."""
    function = pytensor.function(
        model.value_vars, outputs, mode=mode, on_unused_input="ignore", trust_input=True
    )
    names = [variable.name for variable in model.value_vars]
    return lambda point: function(*(point[name] for name in names))


class Inputs:
    """Named expressions. Those that depend on free variables are evaluated at every step, the rest once."""

    def __init__(self, model: pm.Model, expressions: dict[str, Tensor]) -> None:
        self._model = model
        self.varying_names = [name for name, value in expressions.items() if free_parents(model, [value])]
        self._fixed = {name: value for name, value in expressions.items() if name not in self.varying_names}
        if self.varying_names:
            outputs = model.replace_rvs_by_values([expressions[name] for name in self.varying_names])
            self._evaluate = point_function(model, outputs, INTERPRETED)
        self._data = {
            name: [root for root in graph_inputs([value]) if isinstance(root, SharedVariable)]
            for name, value in zip(
                self._fixed, model.replace_rvs_by_values(list(self._fixed.values())), strict=True
            )
        }
        self._seen: dict[str, list[Any]] = {}
        self.fixed: dict[str, Any] = {}

    def refresh(self) -> set[str]:
        """Bring `fixed` up to date with pm.set_data. Returns the names that had to be read."""
        changed = set()
        for name, roots in self._data.items():
            present = [root.get_value(borrow=True) for root in roots]
            if name not in self._seen or any(map(operator.is_not, present, self._seen[name])):
                self._seen[name], self.fixed[name] = present, fixed_value(self._model, self._fixed[name])
                changed.add(name)
        return changed

    def varying(self, point: Point) -> dict[str, Any]:
        return dict(zip(self.varying_names, self._evaluate(point), strict=True)) if self.varying_names else {}
