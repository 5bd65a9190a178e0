"""Priors and study designs that the compiled step handles alone, against weighted prior draws."""

import numpy as np
import pytest
from scipy import stats

import pymc_coxmrf as cm
from tests import oracle
from tests.problems import OUTCOME, QUIET, assert_mean, clique, cohort, small_model, table

FEATURES = ["x001", "x002", "x003"]


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def posterior_of(model, **options):
    fit = cm.sample(model, draws=5000, **QUIET | options)
    assert fit.context.step_notes == ()
    return fit.idata.posterior


def late_entry(frame):
    return frame.assign(entry=frame["time"] * np.resize([0, 0.3, 0.9], len(frame)))


@pytest.mark.parametrize("spike", [0.0, np.array([0.01, 0.3, 0.1])], ids=["point mass", "one tau each"])
def test_other_spikes(rng, spike):
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma, spike)
    weights = oracle.log_likelihood(table(), beta @ oracle.standardised(table()[FEATURES]).T)
    posterior = posterior_of(small_model(priors={"tau": spike, "c": None, "slab_sd": 0.75}))
    oracle.assert_matches(posterior, weights, gamma=gamma, beta=beta)


def test_a_learned_spike_with_more_features_than_patients(rng):
    frame = cohort(np.full(30, 0.1), patients=16)
    scale = 1 / np.sqrt(30)
    tau = stats.truncnorm.rvs(0, 0.25 / scale, scale=scale, size=(oracle.DRAWS, 1), random_state=rng)
    gamma = rng.random((oracle.DRAWS, 30)) < 1 / (1 + np.exp(4))
    beta = oracle.draw_beta(rng, gamma, tau, 2.0)
    weights = oracle.log_likelihood(frame, beta @ oracle.standardised(frame.iloc[:, :30]).T)
    model = cm.build_model(frame, **OUTCOME, priors=cm.Priors(a=-4, slab_sd=2.0, background_sd=1.0, a0=2.0))
    oracle.assert_matches(posterior_of(model), weights, tau=tau, beta=beta, model_size=gamma.sum(axis=1))


def test_a_mandatory_covariate_and_an_offset(rng):
    frame = table().assign(age=rng.normal(size=40), offset=rng.normal(0, 0.4, 40))
    gamma, mandatory = oracle.draw_gamma(rng), rng.normal(0, 0.5, (oracle.DRAWS, 1))
    beta = oracle.draw_beta(rng, gamma)
    predictor = np.hstack([beta, mandatory]) @ oracle.standardised(frame[[*FEATURES, "age"]]).T
    weights = oracle.log_likelihood(frame, predictor + frame["offset"].to_numpy())
    options = {"mandatory": "age", "exclude": "offset", "offset": frame["offset"][::-1]}
    posterior = posterior_of(small_model(frame, priors={"mandatory_sd": 0.5}, **options))
    oracle.assert_matches(posterior, weights, gamma=gamma, beta=beta, mandatory=mandatory)


def test_strata_with_delayed_entry(rng):
    frame = late_entry(table()).assign(centre=["a", "b"] * 20)
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma)
    predictor = beta @ oracle.standardised(frame[FEATURES]).T
    weights = sum(
        oracle.log_likelihood(part, predictor[:, part.index]) for _, part in frame.groupby("centre")
    )
    posterior = posterior_of(small_model(frame, strata="centre", entry="entry"))
    oracle.assert_matches(posterior, weights, gamma=gamma, beta=beta)


def test_a_coarse_grid_with_delayed_entry(rng):
    frame = late_entry(table())
    cuts = [*frame["time"].quantile([0.31, 0.67]), frame["time"].max() + 1e-9]
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma)
    weights = oracle.piecewise_log_likelihood(frame, beta @ oracle.standardised(frame[FEATURES]).T, cuts)
    posterior = posterior_of(small_model(frame, intervals=cuts[:2], entry="entry"))
    oracle.assert_matches(posterior, weights, gamma=gamma, beta=beta)


def test_subgroups_tied_by_a_joint_graph(rng):
    frame = table().drop(columns="x003").assign(group=["a", "b"] * 20)
    within, between = np.kron(np.eye(2), clique(2, 2)), np.kron(clique(2, 2), np.eye(2))
    gamma = oracle.draw_gamma(rng, b=1.0, graph=0.2 * within + 0.7 * between)
    beta = oracle.draw_beta(rng, gamma)
    weights = sum(
        oracle.log_likelihood(part, own @ oracle.standardised(part[FEATURES[:2]]).T)
        for (_, part), own in zip(frame.groupby("group"), np.hsplit(beta, 2), strict=True)
    )
    model = small_model(frame, graph=clique(2, 2), priors={"b": 0.2, "b_between": 0.7}, subgroups="group")
    posterior = posterior_of(model).sel(feature=["a:x001", "a:x002", "b:x001", "b:x002"])
    oracle.assert_matches(posterior, weights, gamma=gamma, beta=beta)


@pytest.mark.parametrize("start", [0, 1])
def test_both_modes_of_a_clique_are_weighed_from_either_start(rng, start):
    # The valley between all-off and all-on is about 15 nats deep, which single flips do not cross.
    frame, graph = cohort(np.zeros(10), patients=25, seed=3), clique(10, 10)
    gamma = oracle.draw_gamma(rng, a=-9.0, b=1.04, graph=graph)
    beta = oracle.draw_beta(rng, gamma, 0.02, 0.3)
    weights = oracle.log_likelihood(frame, beta @ oracle.standardised(frame.iloc[:, :10]).T)
    model = small_model(frame, graph=graph, priors={"a": -9.0, "b": 1.04, "tau": 0.02, "c": 15})
    posterior = posterior_of(model, initvals={"gamma": np.full(10, start)})
    assert 2 < posterior["model_size"].mean() < 8
    oracle.assert_matches(posterior, weights, model_size=gamma.sum(axis=1), beta=beta)


@pytest.mark.parametrize("sign", [1, -1])
def test_near_identical_features_split_their_probability(rng, sign):
    frame = cohort([1.0, *np.zeros(999)], patients=150)
    frame["twin"] = sign * frame["x0"] + rng.normal(0, 1e-4, 150)
    fit = cm.fit(frame, **OUTCOME, draws=500, **QUIET)
    gamma = fit.idata.posterior["gamma"].sel(feature=["x0", "twin"]).to_numpy()
    assert_mean(gamma[..., 0] - gamma[..., 1], 0)
    assert fit.diagnostics.loc["gamma[twin]", "ess"] > 200
    assert fit.gene_sets(["x0", "twin"])["pip"].item() == 1
