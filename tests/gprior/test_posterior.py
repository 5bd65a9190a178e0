"""Posteriors against the stored reference and against weighted draws from the prior."""

import cloudpickle
import numpy as np
import pymc as pm
import pytest

import pymc_coxmrf as cm
from tests.gprior.oracle import PRIORS, draw_prior, log_likelihood
from tests.oracle import DRAWS, assert_matches
from tests.problems import OUTCOME, PATH, POSTERIORS, QUIET, assert_mean, cohort, table

REFERENCE = POSTERIORS["g_prior.csv"]


def reference_model():
    return cm.build_gprior(table("g_prior.csv"), **OUTCOME, priors=cm.GPriors(**REFERENCE["priors"]))


def test_the_reference_pips_are_matched():
    fit = cm.sample(reference_model(), draws=10_000, **QUIET)
    assert_mean(fit.idata.posterior["gamma"], REFERENCE["pip"], 0.005)
    assert fit.converged


def test_pymc_chooses_the_compiled_step_and_can_pickle_it():
    model = reference_model()
    steps, chosen = pm.sampling.mcmc.assign_step_methods(model)
    assert (steps, list(chosen)) == ([], [cm.GPriorStep])
    # As on macOS and Windows, where workers are not forked.
    step, points = cm.GPriorStep(model=model), []
    for each in (step, cloudpickle.loads(cloudpickle.dumps(step))):
        each.setup_chain(np.random.default_rng(1), 10, 10)
        points.append(each.step(model.initial_point(1))[0])
    np.testing.assert_equal(*points)


def test_ties_with_a_graph_and_a_mandatory_covariate(tied, tied_fit, tied_prior):
    assert tied.query("event == 1")["time"].duplicated().sum() >= 3
    beta = tied_prior["beta"]
    draws = tied_prior | {"beta": beta[:, :3], "mandatory": beta[:, 3:]}
    assert_matches(tied_fit.idata.posterior, log_likelihood(tied, draws["W"]), **draws)


@pytest.mark.parametrize(
    ("patients", "formula"), [(8, "x1 = x0"), (8, "x1 = -3 * x0"), (8, "x2 = x0 + x1"), (4, "x1 = x1")]
)
def test_singular_subsets_have_no_probability(patients, formula):
    # With more patients a few prior draws carry the weight, and the answer's own error is understated.
    frame, graph = cohort([1.0, 0, 0, 0, 0], patients, seed=1).eval(formula), np.eye(5, k=1) + np.eye(5, k=-1)
    priors = cm.GPriors(a=-0.5, b=0.5, **PRIORS)
    fit = cm.fit_gprior(frame, **OUTCOME, graph=graph, priors=priors, merge_copies=False, draws=4000, **QUIET)
    visited = {tuple(row) for row in fit.idata.posterior["gamma"].to_numpy().reshape(-1, 5)}
    draws = draw_prior(np.random.default_rng(1), frame, -0.5, 0.5, graph)
    assert visited == {tuple(row) for row in np.unique(draws["gamma"], axis=0)}
    assert len(visited) < 2**5
    assert_matches(fit.idata.posterior, log_likelihood(frame, draws["W"]), **draws)


def test_a_prior_that_wants_more_features_than_patients_stops_at_full_rank():
    frame = cohort(np.zeros(60), 10)
    fit = cm.fit_gprior(frame, **OUTCOME, priors=cm.GPriors(inclusion=0.45), draws=200, **QUIET)
    assert fit.idata.posterior["model_size"].max() == 9
    assert np.isfinite(fit.idata.posterior["beta"]).all()
    assert "more than 9 features are singular" in " ".join(fit.context.prior_notes)


def declared(frame, sigma2, c):
    study = cm.prepare(frame, **OUTCOME, mandatory="x3")
    with pm.Model(coords=study.coords) as model:
        risk = cm.LatentRisk("W", cm.Indicators("gamma", -1.5, 0.7, PATH), sigma2(), study, c=c())
        cm.Kalbfleisch("outcome", risk, study, PRIORS["a0"])
    return model


def variance():
    return pm.InverseGamma("sigma2", PRIORS["sigma2_shape"], PRIORS["sigma2_scale"])


@pytest.mark.parametrize("fix", [pm.do, pm.observe])
def test_a_fixed_subset(tied, tied_options, fix):
    subset = np.array([1, 0, 1], np.int8)
    fit = cm.sample(fix(cm.build_gprior(tied, **tied_options), {"gamma": subset}), draws=2000, **QUIET)
    draws = draw_prior(np.random.default_rng(1), tied, 40 * subset - 20, 0, PATH)
    assert_matches(
        fit.idata.posterior,
        log_likelihood(tied, draws["W"]),
        beta=draws["beta"][:, :3],
        sigma2=draws["sigma2"],
    )


def test_a_hyperprior_on_c(tied):
    model, rng = declared(tied, variance, lambda: pm.Uniform("c", 1, 30)), np.random.default_rng(1)
    step = pm.Metropolis([model["c"]], model=model, mode="FAST_COMPILE")
    fit = cm.sample(model, step=step, draws=1500, tune=200, **QUIET)
    c = rng.uniform(1, 30, DRAWS)
    draws = draw_prior(rng, tied, -1.5, 0.7, PATH, c)
    assert_matches(
        fit.idata.posterior,
        log_likelihood(tied, draws["W"]),
        **draws | {"beta": draws["beta"][:, :3], "c": c},
    )


def test_a_term_on_the_indicators_is_not_ignored(tied, tied_prior, caplog):
    with declared(tied, variance, lambda: PRIORS["c"]) as model:
        pm.Potential("preference", 2.0 * model["gamma"][2])
    fit = cm.sample(model, draws=2000, tune=200, **QUIET)
    assert "'preference' depends on it" in caplog.text
    log_weights = log_likelihood(tied, tied_prior["W"]) + 2.0 * tied_prior["gamma"][:, 2]
    assert_matches(fit.idata.posterior, log_weights, gamma=tied_prior["gamma"], W=tied_prior["W"])


def test_the_chains_mix_when_the_residual_is_tiny():
    """W then lies almost within the subset's span, and γ cannot move unless W moves with it."""
    frame = cohort([0.5, 0.4, 0.3, *np.zeros(27)], 80)
    priors = cm.GPriors(c=1e6, sigma2_shape=50, sigma2_scale=1e-3)
    fit = cm.fit_gprior(frame, **OUTCOME, priors=priors, draws=2000, **QUIET)
    assert fit.idata.posterior["sigma2"].max() < 1e-4
    assert fit.idata.posterior["model_size"].std() > 1
    assert fit.converged
