"""Cox's partial likelihood with Efron's ties: its derivatives, its maximum and its baseline."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.risk_sets import RiskSets, scale_rows

_MOST_STEPS, _MOST_HALVINGS = 50, 30
# Of the log-likelihood. Coefficients are then within about 1e-5 standard errors of its maximum.
_TOLERANCE = 1e-10
_LOWEST_LOG_WEIGHT = -300


class PartialLikelihood:
    """The partial likelihood at a linear predictor, which has a value for each row of the outcome.

    A predictor with several columns stands for as many models, and is paired with columns one by one.
    """

    def __init__(self, risk_sets: RiskSets, predictor: Floats) -> None:
        self.risk_sets, self.predictor = risk_sets, predictor
        self._shift = predictor.max(axis=0)
        self._weights = np.exp(np.maximum(predictor - self._shift, _LOWEST_LOG_WEIGHT))
        # Delayed entry subtracts, and rounding must not take a sum below the event's own part of it.
        least = self._weights[risk_sets.events] / len(predictor)
        self._totals = np.maximum(risk_sets.sum(self._weights), least)

    @cached_property
    def log_likelihood(self) -> Floats:
        return np.asarray(np.log(self._weights[self.risk_sets.events] / self._totals).sum(axis=0))

    @cached_property
    def expected(self) -> Floats:
        """Each row's expected number of events."""
        return self._weights * np.maximum(self.risk_sets.spread(1 / self._totals), 0)

    @property
    def diagonal(self) -> Floats:
        """Of minus the Hessian in the predictor. In large risk sets it is all of `expected`."""
        return np.maximum(self.expected - self._weights * self.expected_with(1 / self._totals), 0)

    def expected_with(self, factors: Floats) -> Floats:
        """`expected`, with the part that is due to each event multiplied by its factors."""
        return scale_rows(self._weights, self.risk_sets.spread(scale_rows(1 / self._totals, factors)))

    @cached_property
    def residuals(self) -> Floats:
        """The martingale residuals, which are the gradient in the predictor."""
        return np.asarray((self.risk_sets.outcome.event - self.expected.T).T)

    def means(self, columns: Floats) -> Floats:
        """The columns' weighted means over each event's risk set, in the order of `risk_sets.events`."""
        return scale_rows(1 / self._totals, self.risk_sets.sum(scale_rows(self._weights, columns)))

    def information_times(self, columns: Floats) -> Floats:
        """H @ columns, where H is minus the Hessian in the predictor."""
        shared = self.risk_sets.spread(scale_rows(1 / self._totals, self.means(columns)))
        return scale_rows(self.expected, columns) - scale_rows(self._weights, shared)

    def information(self, columns: Floats) -> Floats:
        """columnsᵀ @ H @ columns: the information about their coefficients."""
        means = self.means(columns)
        return np.asarray(columns.T @ scale_rows(self.expected, columns) - means.T @ means)

    def own_information(self, columns: Floats) -> Floats:
        """The diagonal of `information`."""
        squares = scale_rows(self.expected, columns**2).sum(axis=0)
        return np.asarray(np.maximum(squares - (self.means(columns) ** 2).sum(axis=0), 0))

    def own_derivatives(self, columns: Floats) -> tuple[Floats, Floats]:
        """`own_information`, and how fast it grows with the column's coefficient."""
        squares = columns * columns
        first, second = self.means(columns), self.means(squares)
        variances = second - first * first
        cubes = scale_rows(self.expected, squares * columns).sum(axis=0)
        return np.maximum(variances.sum(axis=0), 0), cubes - (first * (second + 2 * variances)).sum(axis=0)

    def cumulative_hazard(self, times: Floats, strata: Ints) -> Floats:
        """Breslow's baseline, for a predictor of 0, at pairs of a time and a stratum that broadcast.

        Under ties it has Efron's correction, as in R's `survfit`.
        """
        running = self.risk_sets.accumulate(1 / self._totals) * np.exp(-self._shift)
        return np.asarray(running[self.risk_sets.last_slot(times, strata)])


class CoxFit(NamedTuple):
    coefficients: Floats
    # The inverse of the information, ridge included; a direction without information has variance 0.
    covariance: Floats
    likelihood: PartialLikelihood


def fit_cox(
    risk_sets: RiskSets,
    columns: Floats,
    offset: Floats | float = 0.0,
    ridge: Floats | float = 0.0,
    *,
    counts: Floats | None = None,
    start: Floats | None = None,
) -> CoxFit:
    """Maximise the partial likelihood, less ridge·β²/2, by Newton's method. The columns are by row.

    With another model's expected `counts` of events in place of the events, this is that model's projection:
    the coefficients that best match its chances of each row being the one to fail.
    """
    penalties = np.broadcast_to(ridge, columns.shape[1])
    centred = columns - columns.mean(axis=0)
    coefficients = np.zeros(columns.shape[1]) if start is None else start
    tilt = np.zeros(len(coefficients)) if counts is None else (counts - risk_sets.outcome.event) @ centred

    def at(beta: Floats) -> tuple[PartialLikelihood, float]:
        likelihood = PartialLikelihood(risk_sets, columns @ beta + offset)
        return likelihood, float(likelihood.log_likelihood + tilt @ beta - penalties @ beta**2 / 2)

    likelihood, height = at(coefficients)
    for _ in range(_MOST_STEPS):
        covariance = _inverse(likelihood.information(centred) + np.diag(penalties), centred.std(axis=0))
        score = centred.T @ likelihood.residuals + tilt - penalties * coefficients
        step = covariance @ score
        if score @ step < _TOLERANCE:
            break
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            if (trial := at(coefficients + length * step))[1] > height:
                coefficients, (likelihood, height) = coefficients + length * step, trial
                break
        else:
            break
    return CoxFit(coefficients, covariance, likelihood)


def _inverse(information: Floats, spreads: Floats) -> Floats:
    """The pseudo-inverse, with what counts as no information judged free of the columns' units."""
    units = np.outer(*[np.where(spreads > 0, spreads, 1)] * 2)
    values, vectors = np.linalg.eigh(information / units)
    kept = values > 1e-11 * values.max(initial=1)
    return np.asarray((vectors[:, kept] / values[kept]) @ vectors[:, kept].T / units)
