"""The derivatives of `fit_submodel`'s likelihood, for score tests where Efron's approximation fails."""

import numpy as np
from scipy.special import exprel

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.submodel import Submodel

_LARGEST_LOG = 100


class TiedLikelihood:
    """At a fitted model's predictor, with the baseline free. Columns are by row.

    The information leaves out which event was the last of its tie, which matters little among many.
    """

    def __init__(self, model: Submodel, predictor: Floats) -> None:
        self._model, risk_sets = model, model.risk_sets
        self._weights = np.exp(np.clip(predictor, -_LARGEST_LOG, _LARGEST_LOG))
        self._first = np.unique(risk_sets.slot, return_index=True)[1]
        own = self._weights[risk_sets.events] * model.hazard[risk_sets.slot]
        odds = 1 / exprel(np.minimum(own, _LARGEST_LOG))
        last = odds / np.bincount(risk_sets.slot, odds)[risk_sets.slot]
        # Beyond those of a survivor, which are −own and own.
        self._slopes = last + (1 - last) * (odds + own)
        self._curvatures = (1 - last) * (odds * (odds + own - 1) - own)
        self._totals = self._sums(np.ones((len(predictor), 1)), self._curvatures)

    def scores(self, columns: Floats) -> Floats:
        """Event times × columns: each time's part of the gradient."""
        return -self._sums(columns, -self._slopes)

    def information(self, left: Floats, right: Floats, factors: Floats | float = 1.0) -> Floats:
        """leftᵀ @ H @ right, with each event time's part multiplied by its factor."""
        one, other = (self._sums(columns, self._curvatures) for columns in (left, right))
        shared = (one.T * factors) @ (other / self._totals)
        return np.asarray((left.T * self._diagonal(factors)) @ right - shared)

    def own_information(self, columns: Floats) -> Floats:
        shared = (self._sums(columns, self._curvatures) ** 2 / self._totals).sum(axis=0)
        return np.asarray(np.maximum(self._diagonal(1.0) @ columns**2 - shared, 0))

    def _diagonal(self, factors: Floats | float) -> Floats:
        risk_sets, hazard = self._model.risk_sets, self._model.hazard
        factors, outcome = np.broadcast_to(factors, len(hazard)), risk_sets.outcome
        entered, left = (
            self._model._replace(hazard=hazard * factors)
            .cumulative_hazard(
                np.zeros(len(outcome)), outcome.stratum, np.column_stack([outcome.start, outcome.stop])
            )
            .T
        )
        diagonal = self._weights * (left - entered)
        diagonal[risk_sets.events] += self._curvatures * factors[risk_sets.slot]
        return np.asarray(diagonal)

    def _sums(self, columns: Floats, extra: Floats) -> Floats:
        """Over each time's risk set, of the columns times the rows' hazards, and the events' `extra`."""
        risk_sets = self._model.risk_sets
        whole = self._model.hazard[:, None] * risk_sets.sum(self._weights[:, None] * columns)[self._first]
        return np.asarray(whole + np.add.reduceat(extra[:, None] * columns[risk_sets.events], self._first))
