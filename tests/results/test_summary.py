import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pymc_coxmrf as cm
from pymc_coxmrf.results.selection import within_false_discovery_rate
from pymc_coxmrf.sampling.diagnostics import diagnose, monte_carlo_error
from tests.problems import (
    OUTCOME,
    PATH,
    QUIET,
    all_subsets,
    clique,
    cohort,
    mrf_probabilities,
    small_model,
    table,
)


def test_hazard_ratios_are_in_the_features_own_units(fit):
    summary = fit.summary()
    assert list(summary.index[:2]) == ["x0", "x1"]
    assert summary.loc["x0", "hr_lower"] < np.exp(0.09) < summary.loc["x0", "hr_upper"] < np.exp(0.12)
    age = fit.mandatory_summary().loc["age"]
    assert 1.2 < age["hr_lower"] < np.exp(0.5) < age["hr_upper"]


def test_the_median_model_averages_only_the_draws_that_include_a_feature():
    fit = cm.sample(small_model(table("rare_mutation.csv")), draws=500, **QUIET)
    first = fit.idata.posterior.sel(feature="x001")
    expected = first["beta"].where(first["gamma"] == 1).mean()
    np.testing.assert_allclose(fit.summary()["beta_mpm"], [expected, 0, 0])


def test_prior_probabilities_and_bayes_factors_match_enumeration():
    fit = cm.sample(small_model(), draws=2000, **QUIET)
    probabilities, subsets = mrf_probabilities(-1.5, 0.4, PATH), all_subsets(3)
    summary = fit.summary().sort_index()
    np.testing.assert_allclose(summary["prior_pip"], probabilities @ subsets, atol=0.01)
    odds = summary[["pip", "prior_pip"]] / (1 - summary[["pip", "prior_pip"]])
    np.testing.assert_allclose(summary["bayes_factor"], odds["pip"] / odds["prior_pip"])
    pair = fit.gene_sets({"pair": ["x002", "x003", "unmeasured"]}).loc["pair"]
    assert pair["prior_pip"] == pytest.approx(probabilities @ subsets[:, 1:].any(axis=1), abs=0.03)
    assert pair["pip"] == pytest.approx(1 - 0.276 - 0.342, abs=0.04)
    with pytest.raises(cm.InputError, match="No feature"):
        fit.gene_sets(["unmeasured"])


def test_the_rules_select_the_true_features(fit):
    for rule in ("mpm", "fdr", "ci"):
        assert fit.select(rule) == ["x0", "x1"]
    beta = fit.idata.posterior["beta"]
    away = (abs(beta) > beta.std(["chain", "draw"])).mean(["chain", "draw"]).to_series()
    assert fit.select("snc", 0.3) == list(away.index[away > 0.3])
    with pytest.raises(cm.InputError, match="rule must be one of"):
        fit.select("lasso")


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.floats(0.01, 0.5))
def test_the_fdr_rule_keeps_the_longest_prefix_within_the_level(pips, level):
    pips = np.array(pips)
    chosen = within_false_discovery_rate(pips, level)
    assert np.sum(1 - pips[chosen]) <= level * chosen.sum() + 1e-9
    assert (pips[chosen] > 0.5).all()
    if not chosen.all() and (best := pips[~chosen].max()) > 0.5:
        assert np.mean(1 - np.append(pips[chosen], best)) > level


def test_a_fit_shows_itself_with_names_kept_as_text(fit):
    assert "300 patients" in repr(fit)
    assert "Model size" in repr(fit)
    assert len(repr(fit).splitlines()) < 55
    renamed = cm.sample(small_model(table().rename(columns={"x001": "<b>x"})), draws=50, **QUIET)
    assert "&lt;b&gt;x" in renamed._repr_html_()
    assert "<b>x" not in renamed._repr_html_()


def test_a_prior_that_selects_by_itself_is_reported():
    # Every patient has a twin with the opposite features, so that not even chance links them to the outcome.
    half = cohort(np.zeros(40), 50)
    frame = pd.concat([half, half.assign(**-half.filter(like="x")).rename("twin {}".format)])
    paper = cm.fit(
        frame,
        **OUTCOME,
        distinct_patients=True,
        graph=clique(15, 40),
        priors=cm.Priors.paper(),
        draws=500,
        **QUIET,
    )
    assert len(paper.select()) == 15
    assert "The prior alone selects 15 features" in repr(paper)
    default = cm.fit(frame, **OUTCOME, distinct_patients=True, graph=clique(15, 40), **QUIET)
    assert default.select() == []
    assert default.warnings == []


def test_arviz_works_on_the_draws(fit):
    assert az.summary(fit.idata, var_names=["beta", "model_size"]).shape[0] == 21
    az.plot_trace(fit.idata, var_names=["model_size", "log_likelihood"], backend="matplotlib")
    plt.close("all")
    # Pareto k needs some thousands of draws to be judged against 0.7.
    longer = cm.resume(fit, draws=1500, cores=1, progressbar=False)
    assert az.loo(longer.idata, pointwise=True).pareto_k.max() < 0.7


@pytest.mark.parametrize("intervals", [None, 3])
def test_the_stored_log_likelihoods_are_right(intervals):
    frame = table().assign(entry=table()["time"] * np.resize([0, 0.8], 40))
    fit = cm.sample(small_model(frame, entry="entry", intervals=intervals), draws=4000, **QUIET)
    pointwise = pm.compute_log_likelihood(
        fit.idata.isel(draw=[0, 1], missing_dims="ignore"),
        model=fit.model,
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )["outcome"]
    np.testing.assert_allclose(pointwise.sum("patient"), fit.idata.posterior["log_likelihood"][:, :2])


def test_leave_one_out_prefers_real_strata_and_features_only():
    frame = cohort([0.8, 0, 0], 200).assign(coin=["a", "b"] * 100, site=["a"] * 100 + ["b"] * 100)
    frame["time"] *= np.where(frame["site"] == "a", 1, 4)

    def elpd(fitter=cm.fit, features=("x0", "x1", "x2"), **options):
        loo = az.loo(
            fitter(frame, **OUTCOME, features=features, draws=1200, **options, **QUIET).idata, pointwise=True
        )
        assert loo.pareto_k.max() < 0.7
        return loo.elpd

    plain = elpd()
    assert -15 < elpd(strata="coin") - plain < 2
    assert elpd(strata="site") > plain + 10
    assert elpd(features=["x1", "x2"]) < plain - 10
    for other in elpd(intervals=8), elpd(priors=cm.Priors(a0=2.0)), elpd(cm.fit_gprior, ["x0"]):
        assert other == pytest.approx(plain, abs=4)


def test_leave_one_out_is_reliable_on_the_breast_cancer_cohort(real_data):
    path = real_data / "tcga_brca" / "brca_490.csv.gz"
    fit = cm.fit(path, **OUTCOME, mandatory=["age", "treatment"], features=[], **QUIET | {"chains": 4})
    assert az.loo(fit.idata, pointwise=True).pareto_k.max() < 0.7


def draws_of(gamma):
    noise = np.random.default_rng(0).normal(size=gamma.shape)
    dims = ("chain", "draw", "feature")
    return xr.Dataset({"gamma": (dims, gamma), "beta": (dims, noise)}, {"feature": list("abc")})


def test_stuck_chains_are_caught_and_constant_indicators_are_not():
    gamma = np.zeros((4, 1000, 3), "int8")
    gamma[:, :, 0], gamma[:2, :, 1] = 1, 1
    verdicts = diagnose(draws_of(gamma))["converged"]
    assert list(verdicts.index[~verdicts]) == ["gamma[b]"]


def test_the_monte_carlo_error_allows_for_autocorrelation():
    independent = np.random.default_rng(0).integers(2, size=(4, 200, 500))
    errors = monte_carlo_error(np.repeat(independent, 5, axis=1))
    assert errors.mean() == pytest.approx(0.5 / np.sqrt(800), rel=0.05)
