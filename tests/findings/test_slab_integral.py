import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from pymc_coxmrf.findings.slab_integral import against_prior


def test_it_is_the_integral_of_a_poisson_likelihood_against_a_mixture():
    events, expected = np.array([0, 1, 12, 400, 900]), np.array([4, 0.2, 3, 400, 100])
    sds, weights, spike = np.array([0.3, 1, 3]), np.array([0.6, 0.3, 0.1]), 0.05
    curve = {"score": events - expected, "information": expected, "skew": np.ones(5)}
    found = against_prior(
        curve | {"sds": np.tile(sds, (5, 1)).T, "weights": weights, "spike_sd": np.full(5, spike)}, 0.9
    )

    t = np.linspace(-20, 5, 100_001)[:, None]
    heights = events * t - expected * np.exp(t)
    likelihood = np.exp(heights - heights.max(axis=0))
    masses = likelihood * (stats.norm.pdf(t, 0, sds) @ weights)[:, None]
    below = masses.cumsum(axis=0) / masses.sum(axis=0)
    lower, upper = (t[(below < share).sum(axis=0), 0] for share in (0.05, 0.95))
    right = np.column_stack([(t * masses).sum(axis=0) / masses.sum(axis=0), lower, upper])
    assert (abs(found[["mean", "lower", "upper"]].to_numpy() - right) < 0.02 * (upper - lower)[:, None]).all()
    factors = np.log(masses.sum(axis=0) / (likelihood * stats.norm.pdf(t, 0, spike)).sum(axis=0))
    assert_allclose(found["log_bayes_factor"], factors, atol=0.01)
