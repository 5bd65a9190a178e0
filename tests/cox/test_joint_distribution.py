"""Geweke's test: redrawing the data given the parameters, then stepping, must leave the prior in place."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats
from scipy.special import digamma, expit

import pymc_coxmrf as cm
from tests.problems import OUTCOME, all_subsets, assert_mean, cohort, mrf_probabilities

CUTS, SHAPES, RATE = np.array([1.0, 2.0, 3.0]), np.array([0.8, 0.05, 1.5]), 2.0
A = np.array([-1.5, -0.5, -2.0, -1.0, -1.0, -2.5])
GRAPH = np.diag([1.0, 0.5, 2.0, 0.0, 1.0], 1) + np.diag([1.0, 0, 0, 0], 2)
GRAPH += GRAPH.T


def new_outcomes(rng, predictor, h):
    """Events at the cuts; the patients are lost in turn at the second and the third."""
    fatal = rng.exponential(np.exp(-predictor))
    interval, lost = np.searchsorted(np.cumsum(h), fatal), 1 + np.arange(len(fatal)) % 2
    return np.column_stack([CUTS[np.minimum(interval, lost)], interval <= lost])


@pytest.mark.parametrize("patients", [4, 14])
def test_the_prior_is_stationary(patients):
    frame = cohort(np.zeros(7), patients).assign(time=np.resize(CUTS, patients), event=1)
    study = cm.prepare(frame, **OUTCOME, mandatory="x6", intervals=CUTS)
    with pm.Model(coords=study.coords) as model:
        tau = cm.SpikeScale("tau", background_sd=0.7, limit=0.5)
        beta = cm.SpikeSlab("beta", cm.Indicators("gamma", A, 0.5, GRAPH), tau=tau, slab_sd=0.8)
        predictor = study.features @ beta + study.covariates @ cm.Mandatory("mandatory", 0.5)
        cm.GroupedCox("outcome", predictor, cm.GammaProcess("h", study, RATE, shapes=SHAPES), study)
    outcomes = pytensor.shared(np.column_stack([study.time, study.event]), shape=(patients, 2))
    model = pm.observe(model, {"outcome": outcomes})
    step, point, rng = cm.CoxMRFStep(model=model, sweeps=2), model.initial_point(1), np.random.default_rng(1)
    points = []
    for _ in range(8000):
        predictor = study.features @ point["beta"] + study.covariates @ point["mandatory"]
        model.rvs_to_values[model["outcome"]].set_value(
            new_outcomes(rng, predictor, np.exp(point["h_log__"]))
        )
        step.setup_chain(rng, 0, 1)
        point, _ = step.step(point)
        points.append(point)

    draws = {name: np.array([[point[name] for point in points]]) for name in point}
    gamma, tau = draws["gamma"], 0.5 * expit(draws["tau_interval__"])
    probabilities, subsets = mrf_probabilities(A, 0.5, GRAPH), all_subsets(6)
    assert_mean(gamma, probabilities @ subsets)
    assert_mean(gamma[..., 1:] * gamma[..., :-1], probabilities @ (subsets[:, 1:] * subsets[:, :-1]))
    assert_mean(draws["beta"], np.zeros(6))
    assert_mean((draws["beta"] / np.where(gamma, 0.8, tau[..., None])) ** 2, np.ones(6))
    assert_mean(draws["mandatory"] ** 2, 0.25)
    scale = 0.7 / np.sqrt(6)
    assert_mean(tau, stats.truncnorm.mean(0, 0.5 / scale, scale=scale))
    assert_mean(np.exp(draws["h_log__"]), SHAPES / RATE)
    assert_mean(draws["h_log__"], digamma(SHAPES) - np.log(RATE))
