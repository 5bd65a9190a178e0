"""The exchange move (Murray et al. 2006) for the variables on which the MRF's a and b depend.

An auxiliary γ drawn from the prior at the proposed values makes the normalising constants cancel.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods.compound import Competence

from pymc_coxmrf._typing import Flags
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import BURN_IN_SWEEPS, Field, draw_prior, energy, simulate_prior
from pymc_coxmrf.mrf.normaliser import Normaliser, hyperprior_fields
from pymc_coxmrf.sampling.inputs import Point, point_function
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.structure import check_interventions, inputs_of, is_a
from pymc_coxmrf.sampling.walking import WalkingStep, terms_involving

_PRIOR_TRIALS, _CHECKED_SHARE = 200, 0.2
# The two starts may differ by this many standard errors.
_LARGEST_Z = 4.5


class _StartComparison:
    """Refuses to go on once draws of γ from the prior are seen to remember that they started all-off."""

    def __init__(self) -> None:
        self._sum = self._squares = 0.0

    def add(self, field: Field, from_off: Flags, rng: np.random.Generator) -> None:
        from_on = np.ones_like(from_off)
        simulate_prior(field, from_on, BURN_IN_SWEEPS, rng)
        gap = float(from_on.sum() - from_off.sum())
        self._sum, self._squares = self._sum + gap, self._squares + gap**2
        if self._sum > _LARGEST_Z * np.sqrt(self._squares):
            raise InputError(
                "a and b reach values at which this graph has modes that no simulation crosses, so their "
                "posterior would be wrong. Keep b below the leap in the phase diagram."
            )


class ExchangeStep(WalkingStep):
    name = "exchange_step"

    def __init__(self, vars: Any, *, rng: Any = None, model: pm.Model | None = None, **_: Any) -> None:
        model = pm.modelcontext(model)
        check_interventions(model)
        super().__init__(vars, model, rng)
        terms = terms_involving(model, {model.values_to_rvs[value] for value in self.vars})
        normalisers = [term for term in terms if is_a(term, Normaliser)]
        for term in normalisers:
            starts, trials = _StartComparison(), np.random.default_rng(0)
            for field in hyperprior_fields(model, inputs_of(term).values(), _PRIOR_TRIALS):
                starts.add(field, draw_prior(trials, *field), trials)
        fields = model.replace_rvs_by_values(
            [part for term in normalisers for part in inputs_of(term).values()]
        )
        logp = model.logp([term for term in terms if term not in normalisers])
        self._function = point_function(model, [logp, *fields], None)

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._starts = _StartComparison()

    def _evaluate(self, point: Point) -> tuple[float, list[Field]]:
        logp, *parts = self._function(point)
        return float(logp), [Field(*map(np.array, parts[at : at + 4])) for at in range(0, len(parts), 4)]

    def log_ratio(self, point: Point, proposal: Point) -> float:
        (logp, fields), (new_logp, new_fields) = self._evaluate(point), self._evaluate(proposal)
        if not np.isfinite(new_logp):
            return -np.inf
        log_ratio = new_logp - logp
        for old, new in zip(fields, new_fields, strict=True):
            auxiliary = draw_prior(self.rng, *new)
            # The posterior may lie where the hyperpriors have little weight, and so were hardly tried.
            if self.tune or self.rng.random() < _CHECKED_SHARE:
                self._starts.add(new, auxiliary, self.rng)
            log_ratio += energy(old, auxiliary) - energy(new, auxiliary)
        return log_ratio

    @staticmethod
    def competence(var: Tensor, has_grad: bool = False) -> Competence:
        return (
            Competence.IDEAL
            if getattr(var.tag, "step_name", None) == ExchangeStep.name
            else Competence.INCOMPATIBLE
        )


@contextmanager
def constant_normalisers_hidden(model: pm.Model, variables: Collection[Tensor]) -> Iterator[None]:
    """Steps built meanwhile for these variables skip the costly constants that cannot affect them."""
    potentials = model.potentials
    normalisers = {term for term in potentials if is_a(term, Normaliser)}
    hidden = normalisers and normalisers - set(terms_involving(model, variables))
    model.potentials = [term for term in potentials if term not in hidden]
    try:
        yield
    finally:
        model.potentials = potentials
