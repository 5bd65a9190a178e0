import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from pymc_coxmrf.findings.slab_integral import against_prior
from tests.problems import OUTCOME, QUIET, clique, cohort


@pytest.mark.parametrize("fitter", [cm.fit, cm.fit_gprior])
def test_the_approximation_agrees_with_a_run_that_often_includes_every_feature(fitter):
    frame = cohort([0.5, 0.25, 0.1, 0, 0, 0.5], 200)
    frame["x3"] += frame["x0"]
    frame["x4"] = (frame["x4"] > 1.7).astype(int)
    # Lee's default values, given outright so that the rare x4 stays in.
    lee = cm.GPriors(inclusion=0.8, c=20_000, sigma2_shape=10, sigma2_scale=0.1)
    priors = cm.Priors(a=1.0) if fitter is cm.fit else lee
    fit = fitter(frame, **OUTCOME, mandatory="x5", priors=priors, draws=2000, **QUIET)
    drawn, scale = fit.summary().loc[[f"x{j}" for j in range(5)]], fit.context.recipe.features["scale"]
    approximate = against_prior(fit.answers.require("own_evidence"), 0.95)
    effects = np.log(drawn.filter(like="hr_if_included")).mul(scale, axis=0).to_numpy()
    width = effects[:, 2:] - effects[:, 1:2]
    assert (abs(approximate[["mean", "lower", "upper"]].to_numpy() - effects) < 0.12 * width).all()
    assert_allclose(approximate["log_bayes_factor"][2:], np.log(drawn["own_bayes_factor"][2:]), atol=0.4)


def test_an_unselected_feature_does_not_read_as_a_precise_null():
    frame = cohort(np.zeros(50), 100)
    summary = cm.fit(frame, **OUTCOME, draws=200, **QUIET).summary()
    widths = np.log(summary["hr_if_included_upper"] / summary["hr_if_included_lower"])
    assert_allclose(widths.median(), 2 * 1.96 / frame["event"].sum() ** 0.5, rtol=0.2)


def test_without_neighbours_the_own_bayes_factor_is_the_plain_one():
    frame = cohort([0.8, 0.2, 0.15], 150)
    fit = cm.fit(frame, **OUTCOME, graph=clique(2, 3), priors=cm.Priors(a=-1.0, b=0.7), draws=1500, **QUIET)
    summary = fit.summary()
    assert summary["own_bayes_factor"]["x2"] == pytest.approx(summary["bayes_factor"]["x2"])
    # x0 is always in, so x1 has these odds before its own data.
    odds = summary["pip"]["x1"] / (1 - summary["pip"]["x1"])
    assert summary["own_bayes_factor"]["x1"] == pytest.approx(odds / np.exp(-1 + 2 * 0.7), rel=0.01)


def test_a_feature_that_its_neighbours_carry_is_marked():
    frame = cohort([*np.tile([0.5, -0.5], 7), *np.zeros(186)], 300)
    fit = cm.fit(frame, **OUTCOME, graph=nx.complete_graph(frame.columns[:15]), draws=200, **QUIET)
    summary = fit.summary().loc[frame.columns[:15]]
    assert summary["own_bayes_factor"]["x14"] < 3 < summary["bayes_factor"]["x14"]
    assert summary["own_bayes_factor"][:14].min() > 10
    pd.testing.assert_series_equal(
        summary["carried"], summary["selected"] & (summary.index == "x14"), check_names=False
    )
    assert ("x14 *" in repr(fit)) == summary["selected"]["x14"]
