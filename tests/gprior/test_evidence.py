"""Marginal likelihoods and Bayes factors, in both models."""

import numpy as np
import pymc as pm
import pytest
from scipy.special import logsumexp

import pymc_coxmrf as cm
from tests import oracle
from tests.gprior.oracle import log_likelihood
from tests.gprior.test_posterior import REFERENCE, reference_model
from tests.problems import OUTCOME, POSTERIORS, QUIET, all_subsets, assert_mean, cohort, small_model, table

SUBSETS = all_subsets(3)
LABELS = ["".join(map(str, subset)) for subset in SUBSETS]


def compare_all(fit, **options):
    names = fit.context.recipe.features.index
    subsets = {label: names[subset > 0] for label, subset in zip(LABELS, SUBSETS, strict=True)}
    return cm.compare_subsets(fit, subsets, **{"draws": 500} | options).loc[LABELS]


def assert_log_marginals(compared, expected, error):
    scores = (compared["log_marginal"] - expected) / np.hypot(compared["log_marginal_mcse"], error)
    assert scores.abs().max() < 4.5, scores


def log_mean(log_weights):
    """Its estimate and error."""
    estimate = logsumexp(log_weights) - np.log(len(log_weights))
    return estimate, np.exp(log_weights - estimate).std() / np.sqrt(len(log_weights))


def assert_visits_agree(fit, compared):
    visits = (fit.idata.posterior["gamma"].to_numpy()[:, :, None] == SUBSETS).all(axis=3)
    error = compared["probability"] * compared["log_marginal_mcse"].max()
    assert compared["log_marginal_mcse"].max() < 0.05
    assert_mean(visits, compared["probability"], error)


@pytest.fixture(scope="module")
def reference_fit():
    return cm.sample(reference_model(), draws=500, **QUIET)


def test_the_reference_marginal_likelihoods_are_matched(reference_fit):
    compared = compare_all(reference_fit, draws=2000)
    expected = np.array([REFERENCE["log_marginal_likelihood"][label] for label in LABELS])
    # The reference is good to 0.03, which is taken as three of its standard errors.
    assert_log_marginals(compared, expected, 0.01)
    np.testing.assert_allclose(
        compared["two_log_bf"], 2 * (compared["log_marginal"]["101"] - compared["log_marginal"])
    )
    assert list(compared["evidence"][["101", "111", "001", "000"]]) == [
        "best",
        "inconclusive",
        "positive",
        "strong",
    ]


def test_g_prior_bayes_factors_agree_with_visits_and_with_direct_integration(tied, tied_fit, tied_prior):
    compared, log_weights = compare_all(tied_fit), log_likelihood(tied, tied_prior["W"])
    assert_visits_agree(tied_fit, compared)
    direct = [log_mean(log_weights[(tied_prior["gamma"] == subset).all(axis=1)]) for subset in SUBSETS]
    assert_log_marginals(compared, *np.transpose(direct))


def test_the_errors_are_the_spread_between_seeds(tied_fit):
    runs = [cm.compare_subsets(tied_fit, [["x0"]], draws=400, random_seed=seed) for seed in range(30)]
    estimates, errors = np.array([run[["log_marginal", "log_marginal_mcse"]].iloc[0] for run in runs]).T
    # The log of an SD from 30 values has a standard error of 1/√58.
    assert abs(np.log(estimates.std(ddof=1) / errors.mean())) < 3.5 / np.sqrt(58)


def test_cox_mrf_marginal_likelihoods_match_direct_integration():
    frame, rng = table(), np.random.default_rng(1)
    features, direct = oracle.standardised(frame.filter(like="x")), []
    for subset in SUBSETS:
        beta = oracle.draw_beta(rng, np.tile(subset, (20_000, 1)))
        direct.append(log_mean(oracle.log_likelihood(frame, beta @ features.T)))
    assert_log_marginals(compare_all(cm.sample(small_model(), draws=50, **QUIET)), *np.transpose(direct))


def test_cox_mrf_subset_probabilities_match_the_reference_with_ties():
    compared = compare_all(cm.sample(small_model(table("tied_times.csv")), draws=50, **QUIET))
    expected = [POSTERIORS["tied_times.csv"]["gamma_probability"][label] for label in LABELS]
    error = np.hypot(0.001, compared["probability"] * compared["log_marginal_mcse"].max())
    assert ((compared["probability"] - expected).abs() < 4.5 * error).all()


@pytest.mark.parametrize(
    ("priors", "options"),
    [({}, {}), ({"tau": 0}, {"intervals": 4}), ({}, {"strata": "site", "entry": "entry"})],
    ids=["learned spike", "point mass on a coarse grid", "strata and late entry"],
)
def test_cox_mrf_bayes_factors_agree_with_visits(priors, options):
    frame = cohort([0.5, 0.3, 0.0, 0.5], 50)
    if "strata" in options:
        frame = frame.assign(site=["a", "b"] * 25, entry=frame["time"] * np.resize([0, 0, 0.5], 50))
    priors = cm.Priors(a=-0.5, **priors)
    fit = cm.fit(frame, **OUTCOME, mandatory="x3", priors=priors, draws=5000, **options, **QUIET)
    assert_visits_agree(fit, compare_all(fit))


def test_by_default_the_most_visited_subsets_are_compared(reference_fit):
    compared, visited = cm.compare_subsets(reference_fit, draws=200), reference_fit.subsets(5)
    assert visited["features"][1] == ("x001", "x003")
    assert compared["features"].to_dict() == visited["features"].to_dict()
    assert compared["two_log_bf"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("subsets", "message"),
    [
        (["x001"], "must be a list of feature names"),
        ([["x009"]], "no selectable features named"),
        ({"one": ["x001", "x002"], "two": ["x002", "x001"]}, "are the same"),
        ([], "at least one subset"),
    ],
)
def test_bad_subsets_are_refused(reference_fit, subsets, message):
    with pytest.raises(cm.InputError, match=message):
        cm.compare_subsets(reference_fit, subsets)


def test_a_singular_subset_is_refused():
    fit = cm.fit_gprior(cohort([0, 0], 20).eval("x1 = -x0"), **OUTCOME, merge_copies=False, draws=20, **QUIET)
    with pytest.raises(cm.InputError, match="linearly dependent"):
        cm.compare_subsets(fit, [["x0"], ["x0", "x1"]])


def test_a_model_with_further_parameters_is_refused():
    with pm.Model():
        model = small_model(offset=pm.Normal("shift"))
    step = pm.Metropolis([model["shift"]], model=model, mode="FAST_COMPILE")
    with pytest.raises(cm.InputError, match="also has 'shift'"):
        cm.compare_subsets(cm.sample(model, step=step, draws=20, tune=10, **QUIET))
