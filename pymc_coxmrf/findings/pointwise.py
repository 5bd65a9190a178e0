"""Each patient's log-likelihood, in a form that lets `az.compare` rank any two models of one cohort."""

import numpy as np
from numpy.typing import NDArray

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.blocks import blocks
from pymc_coxmrf.findings.clinical import membership
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.study.outcome import Outcome

_MOST_INTERVALS = 10
# In each interval, a stratum's hazard has a prior that is worth so many events at the pooled rate.
_PRIOR_EVENTS = 1.0
_REACH = 4.5


def pointwise_log_likelihood(posterior: Posterior) -> NDArray[np.float32]:
    """Draws × patients: the density of each outcome given the draw's predictor and the others' outcomes.

    The hazard is constant on a few intervals that depend on the pooled times alone, and is integrated out, as
    is the patient's own residual in Lee's model. Terms on a model's own intervals would not be comparable,
    and an event that alone determines its interval's hazard cannot be left out by importance sampling.
    """
    outcome, clinical = posterior.clinical.outcome, posterior.clinical
    exposure, ends_in = _coarse_grid(outcome)
    strata, event = membership(outcome.stratum), outcome.event[:, None]
    result = np.empty((len(posterior.beta), len(clinical.strata)), np.float32)
    for block in blocks(len(result), min(len(outcome), 2000)):
        predictor = posterior.predictors(block).T
        hazards = predictor if posterior.latent is None else posterior.latent[block].T
        shift = hazards.max(axis=0)
        weights = np.exp(np.maximum(hazards - shift, -300), order="C")
        # The mean and variance of the baseline that each row lived through, and its mean at the row's end.
        mean, variance, final = np.zeros((3, *weights.shape))
        for k, times in enumerate(exposure):
            rows, dying = np.flatnonzero(times), outcome.event & (ends_in == k)
            totals, events = strata.multiply(times) @ weights, strata @ dying.astype(float) + _PRIOR_EVENTS
            prior_rate = _PRIOR_EVENTS * totals.sum(axis=0) / max(dying.sum(), 1)
            stratum, time = outcome.stratum[rows], times[rows, None]
            share = time / (np.maximum(totals[stratum] - time * weights[rows], 0) + prior_rate)
            lived = events[stratum, None] * share
            mean[rows] += lived
            variance[rows] += lived * share
            final[dying] = ((events[stratum] - 1) / times[rows])[dying[rows], None] * share[dying[rows]]
        # That sum of gammas is taken for one gamma.
        scale = variance / np.maximum(mean, 1e-300) + 1e-300
        terms = np.full_like(mean, -np.inf)
        for residuals, log_weight in _residuals(posterior, block):
            risk = np.clip(predictor + residuals - shift, -300, 300)
            term = log_weight + event * risk - mean / scale * np.log1p(np.exp(risk) * scale)
            terms = term if posterior.residual_sd is None else np.logaddexp(terms, term)
        result[block] = clinical.total_by_patient(terms + np.log(np.where(event, final, 1))).T
    return result


def _coarse_grid(outcome: Outcome) -> tuple[Floats, NDArray[np.intp]]:
    """Intervals × rows of time at risk, and the interval in which each row ends."""
    times = outcome.stop[outcome.event]
    count = min(int(np.sqrt(len(times))), _MOST_INTERVALS)
    inner = np.quantile(times, np.arange(1, count) / count, method="inverted_cdf") if count > 1 else times[:0]
    cuts = np.unique(inner[inner < times.max(initial=0)])
    lower, upper = np.append(0, cuts)[:, None], np.append(cuts, np.inf)[:, None]
    exposure = np.maximum(np.minimum(outcome.stop, upper) - np.maximum(outcome.start, lower), 0)
    return exposure, np.searchsorted(cuts, outcome.stop)


def _residuals(posterior: Posterior, block: slice) -> list[tuple[Floats | float, float]]:
    """The trapezoid rule's nodes, at most 1 apart, and the logs of their weights."""
    if posterior.residual_sd is None:
        return [(0.0, 0.0)]
    sd = posterior.residual_sd[block]
    nodes = np.linspace(-_REACH, _REACH, min(int(2 * _REACH * max(sd.max(), 1)) + 2, 61))
    logs = -(nodes**2) / 2 - np.log(np.exp(-(nodes**2) / 2).sum())
    return [(node * sd, log) for node, log in zip(nodes, logs, strict=True)]
