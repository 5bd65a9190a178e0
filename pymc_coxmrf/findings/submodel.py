"""The default model's likelihood at its maximum, for a few columns: Cox's, with ties in any order.

Efron's approximation will not do for curves. With yearly visits it turns a log hazard ratio of 1.5 into 1.0.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood, fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets

_MOST_STEPS, _TOLERANCE, _LARGEST_LOG = 200, 1e-9, 100
# Efron's approximation holds until a typical event ties with this share of its risk set.
_HEAVY_TIES, _DIFFERENCE = 0.1, 1e-3


class Submodel(NamedTuple):
    risk_sets: RiskSets
    coefficients: Floats
    # The baseline's increment at each of the risk sets' times, for a predictor of 0.
    hazard: Floats
    covariance: Floats
    # Less the ridge's penalty.
    log_likelihood: float

    def cumulative_hazard(self, predictor: Floats, strata: Ints, times: Floats) -> Floats:
        """Patients × times, which may be each one's own."""
        baseline = _running(self.risk_sets, self.hazard)[self.risk_sets.last_slot(times, strata[:, None])]
        return np.asarray(_exp(predictor)[:, None] * baseline)


def fit_submodel(
    risk_sets: RiskSets, columns: Floats, offset: Floats | float = 0.0, ridge: Floats | float = 0.0
) -> Submodel:
    """As `fit_cox`, and without ties the same."""
    start, covariance, _ = fit_cox(risk_sets, columns, offset, ridge)
    values, vectors = np.linalg.eigh(covariance)
    # In standard errors from Efron's estimate, the surface is nearly round.
    axes, steps = vectors * np.sqrt(np.maximum(values, 0)), np.zeros(len(start))

    def loss(steps: Floats) -> tuple[float, Floats]:
        beta = start + axes @ steps
        height, residuals, _ = _profile(risk_sets, columns @ beta + offset)
        return np.sum(ridge * beta**2) / 2 - height, axes.T @ (ridge * beta - columns.T @ residuals)

    if len(start) and len(risk_sets.times) < len(risk_sets.events):
        steps = optimize.minimize(loss, steps, jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
        if heavily_tied(risk_sets):
            curvature = optimize.approx_fprime(steps, lambda at: loss(at)[1], _DIFFERENCE)
            covariance = axes @ np.linalg.pinv(np.atleast_2d(curvature), hermitian=True) @ axes.T
    beta = start + axes @ steps
    height, _, hazard = _profile(risk_sets, columns @ beta + offset)
    return Submodel(risk_sets, beta, hazard, covariance, height - np.sum(ridge * beta**2) / 2)


def heavily_tied(risk_sets: RiskSets) -> bool:
    _, first, events = np.unique(risk_sets.slot, return_index=True, return_counts=True)
    at_risk = risk_sets.sum(np.ones(len(risk_sets.outcome)))[first]
    return bool(events @ ((events - 1) / at_risk) > _HEAVY_TIES * events.sum())


def expected_events(likelihoods: PartialLikelihood) -> Floats:
    """Each row's, on average over the columns of predictors. Events less these are the mean gradient."""
    risk_sets = likelihoods.risk_sets
    if not heavily_tied(risk_sets):
        return np.asarray(likelihoods.expected.mean(axis=1))
    residuals = [_profile(risk_sets, predictor)[1] for predictor in likelihoods.predictor.T]
    return np.asarray(risk_sets.outcome.event - np.mean(residuals, axis=0))


def information_kept(at: PartialLikelihood) -> float:
    """The share of Efron's information that there really is, along a direction like any other."""
    if not heavily_tied(at.risk_sets):
        return 1.0
    direction = np.sin(np.arange(len(at.predictor)) ** 2.0)
    before, after = (_profile(at.risk_sets, at.predictor + step * direction)[1] for step in (0, _DIFFERENCE))
    return float(direction @ (before - after) / _DIFFERENCE / at.own_information(direction[:, None])[0])


def _profile(risk_sets: RiskSets, predictor: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood at the best baseline, its gradient in the predictor, and that baseline, by EM."""
    outcome, slot, weights = risk_sets.outcome, risk_sets.slot, _exp(predictor)
    _, first, events = np.unique(slot, return_index=True, return_counts=True)
    dying = weights[risk_sets.events]
    survivors = np.maximum(risk_sets.sum(weights)[first] - np.bincount(slot, dying), 0)
    # The share of its time's hazard that each event lived through. The last of a tie has all of it.
    lived = np.ones(len(slot))
    for _ in range(_MOST_STEPS):
        hazard = events / (survivors + np.bincount(slot, lived * dying))
        own = dying * hazard[slot]
        odds = 1 / special.exprel(np.minimum(own, _LARGEST_LOG))
        last = odds / np.bincount(slot, odds)[slot]
        previous, lived = lived, last + (1 - last) * np.where(own > 1e-6, (1 - odds) / own, 0.5)
        if np.abs(lived - previous).max(initial=0) < _TOLERANCE:
            break
    height = np.log(-np.expm1(-own)).sum() + np.log(np.bincount(slot, odds)).sum() - hazard @ survivors
    ends = (risk_sets.last_slot(times, outcome.stratum) for times in (outcome.stop, outcome.start))
    exposure = np.subtract(*(_running(risk_sets, hazard)[end] for end in ends))
    exposure[risk_sets.events] -= (1 - lived) * hazard[slot]
    return height, outcome.event - weights * exposure, hazard


def _running(risk_sets: RiskSets, hazard: Floats) -> Floats:
    return risk_sets.accumulate((hazard / np.bincount(risk_sets.slot))[risk_sets.slot])


def _exp(predictor: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(predictor, -_LARGEST_LOG, _LARGEST_LOG)))
