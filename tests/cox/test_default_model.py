"""The default priors and Cox's own likelihood, against weighted prior draws."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

import pymc_coxmrf as cm
from tests import oracle
from tests.problems import OUTCOME, QUIET, assert_mean, cohort

WIDTHS, WEIGHTS = [0.4, 1.0, 2.5], [0.7, 0.22, 0.08]


@pytest.fixture(scope="module")
def frame():
    """Tied times, two strata and late entry, with an indicator among the features and the covariates."""
    frame = cohort([0.9, 0.0, 0.5, 0.0], 36, seed=4).eval("x2 = 1.0 * (x2 > 0.8)").eval("x3 = 1.0 * (x3 > 0)")
    return frame.eval("time = ceil(time * 6)").eval("entry = (time > 5) * 2").assign(site=["a", "b"] * 18)


def log_likelihood(frame, predictor):
    sites = (frame["site"].eq(site).to_numpy() for site in "ab")
    return sum(oracle.partial_log_likelihood(frame[rows], predictor[:, rows]) for rows in sites)


@pytest.mark.parametrize("tau", [None, 0], ids=["learned spike", "point mass"])
def test_the_cox_mrf_model(frame, tau):
    rng, size, sd = np.random.default_rng(1), (oracle.DRAWS, 3), frame.iloc[:, :4].std().to_numpy()
    options = {"mandatory": "x3", "strata": "site", "entry": "entry", "priors": cm.Priors(a=-1, tau=tau)}
    fit = cm.fit(frame, **OUTCOME, **options, draws=4000, **QUIET)
    gamma, drawn = rng.random(size) < 1 / (1 + np.e), {}
    if tau is None:
        absent = fit.model["tau"].owner.inputs[-1].data[0]
        scale = np.where(rng.random((oracle.DRAWS, 1)) < absent, 0.05, 1) / np.sqrt(3)
        drawn["tau"] = tau = stats.truncnorm.rvs(0, 0.0625 / scale, scale=scale, random_state=rng)
    beta = oracle.draw_beta(rng, gamma, tau, rng.choice(WIDTHS, size, p=WEIGHTS)) * [1, 1, 2 * sd[2]]
    mandatory = rng.normal(0, 4 * sd[3], (oracle.DRAWS, 1))
    weights = log_likelihood(frame, np.hstack([beta, mandatory]) @ oracle.standardised(frame.iloc[:, :4]).T)
    oracle.assert_matches(fit.idata.posterior, weights, gamma=gamma, beta=beta, mandatory=mandatory, **drawn)


def test_lees_model(frame):
    rng, x = np.random.default_rng(1), oracle.standardised(frame[["x0"]])
    gamma, sigma2 = rng.random((oracle.DRAWS, 1)) < 0.2, 0.1 / rng.gamma(10, size=(oracle.DRAWS, 1))
    beta = gamma * rng.normal(0, np.sqrt(10_000 * sigma2 / 35))
    weights = log_likelihood(frame, beta @ x.T + rng.normal(0, np.sqrt(sigma2), (oracle.DRAWS, 36)))
    options = {"features": "x0", "strata": "site", "entry": "entry", "priors": cm.GPriors(a=logit(0.2))}
    posterior = cm.fit_gprior(frame, **OUTCOME, **options, draws=4000, **QUIET).idata.posterior
    drawn = {"gamma": gamma, "beta": beta, "sigma": np.sqrt(sigma2)}
    oracle.assert_matches(posterior.to_dataset().assign(sigma=np.sqrt(posterior["sigma2"])), weights, **drawn)


def test_without_ties_the_baselines_mean_is_breslows():
    frame = cohort([0.7], 30)
    posterior = cm.fit(frame, **OUTCOME, mandatory="x0", draws=2000, **QUIET).idata.posterior
    weight = np.exp(posterior["mandatory"].to_numpy() @ oracle.standardised(frame[["x0"]]).T)
    at_risk = frame["time"].to_numpy()[:, None] >= np.sort(frame["time"][frame["event"] == 1].to_numpy())
    assert_mean(posterior["h"] * (weight @ at_risk), np.ones(at_risk.shape[1]))
