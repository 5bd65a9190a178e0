"""Geweke's test: redrawing the data given the parameters, then stepping, must leave the prior in place."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy.special import digamma

import pymc_coxmrf as cm
from tests.cox.test_joint_distribution import GRAPH, A, run_with_new_outcomes, with_near_copies
from tests.gprior.oracle import PRIORS, regular_probabilities, with_mandatory
from tests.problems import OUTCOME, all_subsets, assert_mean

ETA, KAPPA, ATOMS = 1.2, 1.5, 100


def new_outcomes(rng, risk):
    """From a gamma process on (0, 1) by stick-breaking. Every other patient is lost at 0.7."""
    concentration = PRIORS["a0"] * ETA
    breaks = rng.beta(1, concentration, ATOMS)
    jumps = rng.gamma(concentration) / PRIORS["a0"] * breaks * np.cumprod(np.append(1, 1 - breaks[:-1]))
    times = np.append(np.sort(rng.random(ATOMS)) ** (1 / KAPPA), np.inf)
    death = times[np.searchsorted(rng.permutation(jumps).cumsum(), rng.exponential(np.exp(-risk)))]
    loss = np.resize([0.7, 1.0], len(risk))
    return np.column_stack([np.minimum(death, loss), death < loss])


@pytest.mark.parametrize(("patients", "tuned"), [(5, False), (12, True)])
def test_the_prior_is_stationary(patients, tuned):
    """Five patients leave room for only three of the six features."""
    priors = cm.GPriors(a=A, b=0.5, eta=ETA, kappa=KAPPA, **PRIORS)
    model = cm.build_gprior(with_near_copies(patients), **OUTCOME, graph=GRAPH, mandatory="x6", priors=priors)
    study = model["outcome"].owner.op.study
    outcomes = pytensor.shared(np.column_stack([study.time, study.event]), shape=(patients, 2))
    model = pm.observe(model, {"outcome": outcomes})
    points, chain = run_with_new_outcomes(
        cm.GPriorStep(model=model, sweeps=3),
        model,
        lambda rng, point: new_outcomes(rng, point["W"]),
        6000,
        tuned,
    )
    assert bool(len(chain.proposals.pairs)) == tuned

    gamma, risk, log_sigma2 = (
        np.array([[point[name] for point in points]]) for name in ("gamma", "W", "sigma2_log__")
    )
    columns, subsets = np.hstack([study.features, study.covariates]), all_subsets(6)
    probabilities = regular_probabilities(columns, A, 0.5, GRAPH)
    assert_mean(gamma, probabilities @ subsets)
    assert_mean(gamma[..., 1:] * gamma[..., :-1], probabilities @ (subsets[:, 1:] * subsets[:, :-1]))
    assert_mean(log_sigma2, np.log(PRIORS["sigma2_scale"]) - digamma(PRIORS["sigma2_shape"]))
    assert_mean(np.exp(-log_sigma2), PRIORS["sigma2_shape"] / PRIORS["sigma2_scale"])
    included = columns * with_mandatory(gamma[0], columns)[:, None]
    fitted = (included @ np.linalg.pinv(included) @ risk[0, ..., None])[..., 0]
    whitened = (risk - fitted + fitted / np.sqrt(1 + PRIORS["c"])) * np.exp(-log_sigma2 / 2)[..., None]
    assert_mean(whitened, np.zeros(patients))
    assert_mean(whitened**2, np.ones(patients))
    assert_mean((whitened**2).mean(axis=2), 1)
