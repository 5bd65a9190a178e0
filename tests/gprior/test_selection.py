"""Default analyses at the paper's size, 40 patients and 1,000 genes, and on a real cohort."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET, assert_mean, clique, cohort

NOISE = np.zeros(1000)


@pytest.mark.parametrize("seed", range(3))
def test_strong_genes_are_recovered(seed):
    fit = cm.fit_gprior(cohort([2.0, -2.0, *NOISE[2:]], 40, seed), **OUTCOME, **QUIET)
    assert fit.select() == ["x0", "x1"]
    assert list(np.sign(fit.summary().loc[["x0", "x1"], "beta_mpm"])) == [1, -1]
    assert fit.warnings == []


@pytest.mark.parametrize("prescreen", [None, 50])
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_selected_from_noise(seed, prescreen):
    assert cm.fit_gprior(cohort(NOISE, 40, seed), **OUTCOME, prescreen=prescreen, **QUIET).select() == []


def test_visit_odds_are_bayes_factors_among_many_features():
    frame = cohort([0.8, 0.35, *NOISE[2:]], 150)
    fit = cm.fit_gprior(
        frame, **OUTCOME, priors=cm.GPriors(inclusion=0.001, c=150, a0=10), draws=2000, **QUIET
    )
    compared, visited = cm.compare_subsets(fit, [["x0"], ["x0", "x1"]]).sort_index(), fit.idata.posterior
    size, gamma = visited["model_size"].to_numpy(), visited["gamma"].to_numpy()
    alone, both = (size == 1) & (gamma[..., 0] > 0), (size == 2) & gamma[..., :2].all(axis=2)
    assert min(alone.sum(), both.sum()) > 50
    odds = compared["probability"][2] / compared["probability"][1]
    assert_mean(both - odds * alone, 0, both.mean() * compared["two_log_bf_mcse"].max() / 2)


@pytest.mark.parametrize(("patients", "c"), [(40, 10_000), (250, 25_000)])
def test_c_grows_with_the_cohort_unless_it_is_given(patients, c):
    frame = cohort([1.0, 0.0], patients)
    default, given, other = (
        cm.fit_gprior(frame, **OUTCOME, priors=priors, draws=10, tune=10, **QUIET).idata.posterior["W"]
        for priors in (None, *(cm.GPriors(c=given, sigma2_shape=10, sigma2_scale=0.1) for given in (c, 50)))
    )
    assert default.equals(given)
    assert not default.equals(other)


def test_a_graph_lifts_the_neighbours_of_a_clear_gene():
    frame = cohort([1.0, 0.35, 0.35, 0.35, *NOISE[:196]], 100)
    plain, guided = (
        cm.fit_gprior(frame, **OUTCOME, graph=graph, **QUIET).summary().loc[["x1", "x2", "x3"]]
        for graph in (None, clique(4, 200))
    )
    assert (guided["pip"] - plain["pip"] > 4.5 * np.hypot(guided["pip_mcse"], plain["pip_mcse"])).all()


@pytest.mark.parametrize("by", [None, "x30"])
def test_the_prescreen_keeps_the_largest_t_statistics_and_their_priors(by):
    frame = cohort([1.0, *NOISE[:30]], 60).assign(x30=[0, 1] * 30)
    inclusion, group = np.linspace(0.01, 0.3, 30), frame[by or "event"] > 0
    genes = frame.iloc[:, :30]
    t = pd.Series(stats.ttest_ind(genes[group], genes[~group]).statistic, genes.columns)
    options = {"mandatory": "x30", "prescreen": 6, "prescreen_by": by, "draws": 20}
    fit = cm.fit_gprior(frame, **OUTCOME, priors=cm.GPriors(inclusion=inclusion), **options, **QUIET)
    prior_pip = fit.summary()["prior_pip"]
    assert set(prior_pip.index) == set(t.abs().nlargest(6).index)
    np.testing.assert_allclose(prior_pip, pd.Series(inclusion, genes.columns)[prior_pip.index])
    expected = fit.idata.posterior["beta"].mean(("chain", "draw")).to_series()
    expected["x30"] = float(fit.idata.posterior["mandatory"].mean())
    columns = frame[expected.index]
    np.testing.assert_allclose(fit.predict_risk(frame), (columns - columns.mean()) / columns.std() @ expected)


def test_all_the_lymphoma_clones_converge(real_data):
    fit = cm.fit_gprior(real_data / "dlbcl_rosenwald.csv.gz", **OUTCOME, **QUIET | {"chains": 4})
    assert len(fit.summary()) == 7399
    assert fit.warnings == []


def test_a_mutation_of_the_first_patient_to_die_is_tested_but_not_fitted():
    frame = cohort([0.8, 0.0])
    order = frame["time"].where(frame["event"] == 1).rank()
    frame = frame.assign(rare=1 * (order == 1), common=1 * (frame["x1"] > 1))
    fit = cm.fit_gprior(frame, **OUTCOME, draws=200, **QUIET)
    assert set(fit.summary().index) == {"x0", "x1", "common"}
    assert "rare" in fit.markers().index
    assert any("under 10 patients" in note and "'rare'" in note for note in fit.context.account)
    assert "rare" in cm.build_gprior(frame, **OUTCOME, priors=cm.GPriors.paper()).coords["feature"]
    with pytest.raises(cm.InputError, match=r"Use cm\.fit"):
        cm.build_gprior(frame, **OUTCOME, features="rare")
