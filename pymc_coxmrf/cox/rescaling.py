"""An extra move for a user's hyperprior on the spike, which stretches the excluded coefficients with it.

Held still, hundreds of such coefficients pin the spike's SD down, so that NUTS alone can only creep.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from pymc_coxmrf.sampling.inputs import Point, point_function
from pymc_coxmrf.sampling.parameters import free_parents
from pymc_coxmrf.sampling.structure import read_structure
from pymc_coxmrf.sampling.walking import WalkingStep, terms_involving

# Each number costs two evaluations of the likelihood, and one that serves few features needs no help.
_MOST_NUMBERS = 10


class RescalingStep(WalkingStep):
    name = "rescaling_step"
    passes = 2

    def __init__(self, vars: Any, *, model: pm.Model) -> None:
        super().__init__(vars, model)
        structure = read_structure(model)
        beta, inputs = structure.blocks["beta"], structure.inputs("beta")
        self._beta = model.rvs_to_values[beta].name
        scale = pt.broadcast_to(pt.switch(inputs["gamma"], 1, inputs["tau"]), beta.type.shape)
        self._scale = point_function(model, model.replace_rvs_by_values([scale]), None)
        self._logp = point_function(model, [model.logp(terms_involving(model, {*vars, beta}))], None)

    def log_ratio(self, point: Point, proposal: Point) -> float:
        stretch = self._scale(proposal)[0] / self._scale(point)[0]
        proposal[self._beta] = point[self._beta] * stretch
        return float(self._logp(proposal)[0] - self._logp(point)[0] + np.log(stretch).sum())


def rescaling_steps(model: pm.Model) -> list[RescalingStep]:
    """The step, if the model has a spike that it can help."""
    structure = read_structure(model)
    if "tau" not in (inputs := structure.inputs("beta")):
        return []
    blocks = set(structure.blocks.values())
    of_spike, of_slab = (free_parents(model, [inputs[name]]) - blocks for name in ("tau", "slab"))
    # With the slab's parents it can keep the slab still while the spike moves.
    parents = of_spike and of_spike | of_slab
    variables = [
        rv
        for rv in model.free_RVs
        if rv in parents and rv.dtype.startswith("float") and not hasattr(rv.tag, "step_name")
    ]
    start = model.initial_point(0) if variables else {}
    variables = [rv for rv in variables if start[model.rvs_to_values[rv].name].size <= _MOST_NUMBERS]
    return [RescalingStep(variables, model=model)] if variables else []
