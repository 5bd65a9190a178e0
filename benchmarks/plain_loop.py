"""A yardstick: the obvious compiled sampler, with the paper's priors.

Each sweep draws the events' latent fractions and h, and then moves every (γ[j], β[j]) in turn with a
two-part Newton proposal.
"""

import numba
import numpy as np

from pymc_coxmrf.sampling.kernels.vectors import exp_into

A, B, SPIKE, SLAB, A0 = -4.0, 1.0, 0.0375, 0.75, 2.0


@numba.njit(fastmath=True)
def _proposal(x, event, expected, beta, log_odds):
    """The chance of the slab, and the mean and precision under the spike and the slab."""
    slope = curvature = 0.0
    for i in range(len(x)):
        slope += x[i] * (event[i] - expected[i])
        curvature += x[i] ** 2 * expected[i]
    pull, narrow, wide = slope + curvature * beta, curvature + SPIKE**-2, curvature + SLAB**-2
    log_odds += 0.5 * (pull**2 * (1 / wide - 1 / narrow) + np.log(narrow / wide * (SPIKE / SLAB) ** 2))
    return 1 / (1 + np.exp(-min(log_odds, 30))), (pull / narrow, pull / wide), (narrow, wide)


@numba.njit(fastmath=True)
def _prior_over_proposal(proposal, gamma, beta, log_odds):
    chance, means, precisions = proposal
    sd, precision = SLAB if gamma else SPIKE, precisions[gamma]
    scale = (chance if gamma else 1 - chance) * sd * np.sqrt(precision)
    return (
        gamma * log_odds + 0.5 * (precision * (beta - means[gamma]) ** 2 - (beta / sd) ** 2) - np.log(scale)
    )


@numba.njit(fastmath=True)
def _exposures(weight, event, last, shape, h, rng):
    fraction, rate = np.ones(len(weight)), np.full(len(h), A0)
    later = np.zeros(len(h) + 1)
    for i in range(len(weight)):
        if event[i]:
            slope = weight[i] * h[last[i]]
            fraction[i] = -np.log1p(rng.random() * np.expm1(-slope)) / slope
        if last[i] >= 0:
            rate[last[i]] += fraction[i] * weight[i]
            later[last[i]] += weight[i]
    for k in range(len(h) - 1, -1, -1):
        h[k] = rng.standard_gamma(shape[k]) / (rate[k] + later[k + 1])
        later[k] += later[k + 1]
    return np.where(last >= 0, np.cumsum(h)[last] - (1 - fraction) * h[last], 0.0)


@numba.njit(fastmath=True)
def run(rows, event, last, shape, graph, sweeps, rng):
    """Draws of β with the model size as the last column. `shape` includes each interval's events."""
    features, patients = rows.shape
    beta, gamma, on_neighbours = np.zeros(features), np.zeros(features, np.int64), np.zeros(features)
    h, draws = shape / patients, np.zeros((sweeps, features + 1))
    shift, moved = np.zeros(patients), np.zeros(patients)
    for sweep in range(sweeps):
        weight = np.exp(beta @ rows)
        expected = weight * _exposures(weight, event, last, shape, h, rng)
        for j in range(features):
            x, log_odds = rows[j], A + 2 * B * on_neighbours[j]
            there = _proposal(x, event, expected, beta[j], log_odds)
            on = int(rng.random() < there[0])
            new = there[1][on] + rng.standard_normal() / np.sqrt(there[2][on])
            for i in range(patients):
                shift[i] = x[i] * (new - beta[j])
            exp_into(moved, shift)
            gain = 0.0
            for i in range(patients):
                moved[i] *= expected[i]
                gain += event[i] * shift[i] + expected[i] - moved[i]
            back = _proposal(x, event, moved, new, log_odds)
            gain += _prior_over_proposal(there, on, new, log_odds)
            if gain - _prior_over_proposal(back, gamma[j], beta[j], log_odds) > -rng.standard_exponential():
                if on != gamma[j]:
                    on_neighbours += (on - gamma[j]) * graph[j]
                gamma[j], beta[j], expected, moved = on, new, moved, expected
        draws[sweep, :-1], draws[sweep, -1] = beta, gamma.sum()
    return draws
