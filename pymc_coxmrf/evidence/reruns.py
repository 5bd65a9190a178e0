"""Short runs of a fitted model under other priors, without building or compiling it again."""

from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.step_methods.compound import CompoundStep, flatten_steps
from scipy.sparse import csr_array

from pymc_coxmrf.api import fitted_model
from pymc_coxmrf.errors import InputError, checked_seed
from pymc_coxmrf.families import choose_steps
from pymc_coxmrf.mrf.ladder import Prior
from pymc_coxmrf.mrf.reweighting import Sample
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.draws import as_sparse, flat
from pymc_coxmrf.sampling.parameters import INTERPRETED, free_parents
from pymc_coxmrf.sampling.step import CompiledStep
from pymc_coxmrf.sampling.structure import read_structure

# Each run starts from a draw of the posterior, so it needs few steps to tune. PyMC's own steps need more.
_FIRST_TUNE, _TUNE, _GENERAL_STEPS_FACTOR = 150, 40, 8
FEWEST_DRAWS = 100


def fitted_sample(fit: Fit) -> Sample[Prior]:
    """The fit's draws of γ, and their prior."""
    if fit.context.prior is None:
        raise InputError("This needs a fit with indicators whose a and b are numbers, or left to be chosen.")
    draws = as_sparse(flat(fit.idata["posterior"].to_dataset()["gamma"]))
    if draws.shape[0] < FEWEST_DRAWS:
        raise InputError(f"This needs a fit of at least {FEWEST_DRAWS} draws.")
    return Sample(fit.context.prior, draws)


def new_generator(fit: Fit, seed: int | None) -> np.random.Generator:
    return np.random.default_rng(checked_seed(fit.context.settings["seed"] if seed is None else seed))


class Reruns:
    @classmethod
    def of(cls, fit: Fit, model: pm.Model | None, rng: np.random.Generator) -> "Reruns | None":
        """None for a fit from a file that is not given its model."""
        if fit.model is None and model is None:
            return None
        return cls(fitted_model(fit, model), fitted_sample(fit).prior, rng)

    def __init__(self, model: pm.Model, prior: Prior, rng: np.random.Generator) -> None:
        structure = read_structure(model)
        if (term := structure.obstacles().get(structure.blocks["gamma"])) is not None:
            raise InputError(
                f"The indicators' prior cannot be exchanged, since {term!r} depends on them too."
            )
        self._step, self._rng = CompoundStep(choose_steps(model)), rng
        steps = flatten_steps(self._step)
        self._inputs = [step.sampler.inputs for step in steps if isinstance(step, CompiledStep)]
        # PyMC's general steps keep the model's own density, so nothing that they update may be changed.
        general = {
            model.values_to_rvs[value]
            for step in steps
            if not isinstance(step, CompiledStep)
            for value in step.vars
        }
        if structure.blocks["gamma"] in general:
            raise InputError(
                "The indicators' prior cannot be exchanged in this model, since a term that was added leaves "
                "them to PyMC's general steps. Fit it again under each prior."
            )
        role = "W" if "W" in structure.blocks else "beta"
        with_slab = {structure.blocks.get(role), *free_parents(model, list(structure.inputs(role).values()))}
        self._slab_is_ours, self._point_mass = not general & with_slab, structure.point_mass
        self._effort = _GENERAL_STEPS_FACTOR if general else 1
        self._model, self._prior = model, prior
        self._gamma = model.rvs_to_values[structure.blocks["gamma"]].name

    @cached_property
    def _start(self) -> Any:
        with pytensor.config.change_flags(mode=INTERPRETED):
            point = self._model.initial_point(int(self._rng.integers(2**32)))
        return self._run(point, self._prior, _FIRST_TUNE, 1, {})[1]

    @property
    def given(self) -> dict[str, Any]:
        """The blocks' fixed inputs, by name."""
        return {name: value for inputs in self._inputs for name, value in inputs.fixed.items()}

    def scaled_slab(self, factor: float) -> dict[str, Any]:
        """The inputs that make the slab so much wider; none if it cannot be, or would reach the spike."""
        given = self.given if self._slab_is_ours else {}
        if "c" in given:
            return {"c": factor**2 * given["c"]}
        spike = given.get("tau_limit", given.get("tau", 0 if self._point_mass else np.inf))
        if "slab" in given and np.all(factor * given["slab"] * given["slab_widths"].min() > spike):
            return {"slab": factor * given["slab"]}
        return {}

    def draw(self, prior: Prior, count: int, **given: Any) -> csr_array:
        """So many draws of γ. `given` replaces other inputs of the blocks, by name."""
        return self._run(self._start, prior, _TUNE, count, given)[0]

    def _run(
        self, point: Any, prior: Prior, tune: int, count: int, given: dict[str, Any]
    ) -> tuple[csr_array, Any]:
        given, tune = prior.inputs() | given, tune * self._effort
        originals = [dict(inputs.fixed) for inputs in self._inputs]
        for inputs in self._inputs:
            inputs.fixed |= {name: value for name, value in given.items() if name in inputs.fixed}
        self._step.setup_chain(self._rng.spawn(1)[0], tune, count)
        rows = []
        for number in range(tune + count):
            if number == tune:
                self._step.stop_tuning()
            point, _ = self._step.step(point)
            rows.append(point[self._gamma] != 0)
        for inputs, original in zip(self._inputs, originals, strict=True):
            inputs.fixed = original
        return csr_array(np.array(rows[tune:]), dtype=float), point
