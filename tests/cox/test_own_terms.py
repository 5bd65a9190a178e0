"""What a fit reports when the user has put the blocks together in a way of their own."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import pymc_coxmrf as cm
from pymc_coxmrf.api import fitted_model
from tests import oracle
from tests.problems import OUTCOME, PATH, QUIET, all_subsets, mrf_probabilities, small_model, table

STUDY = cm.prepare(table(), **OUTCOME)
NAMES = ["x001", "x002", "x003"]


def with_predictor(predictor, **scales):
    with pm.Model(coords=STUDY.coords) as model:
        gamma = cm.Indicators("gamma", -1.5, 0.4, PATH)
        beta = cm.SpikeSlab("beta", gamma, **scales or {"tau": 0.0375, "c": 20})
        cm.GroupedCox("outcome", predictor(beta), cm.GammaProcess("h", STUDY, 2.0), STUDY)
    return model


def brief(model):
    return cm.sample(model, draws=30, tune=30, **QUIET)


@pytest.mark.parametrize(
    "predictor",
    [lambda beta: STUDY.features / 2 @ beta, lambda beta: STUDY.features @ beta + STUDY.event * beta[0]],
    ids=["another matrix", "a second use"],
)
def test_coefficients_of_unknown_scale_give_no_hazard_ratios_or_predictions(predictor, tmp_path):
    brief(with_predictor(predictor)).save(tmp_path / "fit.nc")
    fit = cm.load(tmp_path / "fit.nc")
    assert fit.summary()["hazard_ratio"].isna().all()
    assert "hazard ratios and predictions must be worked out" in repr(fit).replace("\n", " ")
    with pytest.raises(cm.InputError, match="must be worked out"):
        fit.predict_risk(table(), offset=0)
    cm.report(fit, tmp_path / "report.html")
    assert "must be worked out" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_another_spelling_of_the_product_keeps_its_hazard_ratios():
    fit = brief(with_predictor(lambda beta: STUDY.features @ beta - 0.1))
    assert fit.summary()["hazard_ratio"].notna().all()


def test_columns_of_very_different_scales_all_reach_the_likelihood():
    rng = np.random.default_rng(1)
    model = with_predictor(lambda beta: STUDY.features * [1, 1, 1e8] @ beta, tau=0.3, c=2)
    fit = cm.sample(model, draws=3000, initvals={"beta": np.zeros(3)}, **QUIET)
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma, 0.3, 0.6)
    # Where the giant's likelihood lies, its prior is flat: half as high in the slab as in the spike.
    beta[:, 2] = rng.uniform(-2, 2, oracle.DRAWS)
    weights = oracle.log_likelihood(table(), beta @ STUDY.features.T) - np.log(2) * gamma[:, 2]
    oracle.assert_matches({"beta": fit.idata.posterior["beta"] * [1, 1, 1e8]}, weights, beta=beta)


def test_a_slab_that_pm_do_has_made_narrower_than_the_spike():
    with pm.Model() as model:
        small_model(priors={"tau": pm.HalfNormal("tau"), "c": None, "slab_sd": 0.3})
    rng = np.random.default_rng(1)
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma, 0.6, 0.3)
    fit = cm.sample(pm.do(model, {"tau": 0.6}), draws=1500, **QUIET)
    weights = oracle.log_likelihood(table(), beta @ STUDY.features.T)
    oracle.assert_matches(fit.idata.posterior, weights, gamma=gamma, beta=beta)
    with pytest.raises(cm.InputError, match="positive SDs"):
        brief(pm.do(model, {"tau": 0.0}))


def test_an_observed_hyperparameter_is_not_redrawn_for_the_prior():
    with pm.Model() as model:
        small_model(priors={"a": pm.Normal("a", -1.5, 0.001), "b": pm.Uniform("b", 0, 3)})
    summary = brief(pm.observe(model, {"b": 0.05})).summary().sort_index()
    np.testing.assert_allclose(
        summary["prior_pip"], mrf_probabilities(-1.5, 0.05, PATH) @ all_subsets(3), atol=0.005
    )


def test_labelled_values_are_matched_by_label():
    a, graph = pd.Series([3.0, -1, -2], NAMES), pd.DataFrame([[0, 1, 0], [1, 0, 0], [0, 0, 0]], NAMES, NAMES)
    with pm.Model(coords=STUDY.coords) as model:
        cm.Indicators("gamma", a[::-1], 0.25, graph.iloc[::-1, [1, 2, 0]])
    assert model.compile_logp(mode="FAST_COMPILE")({"gamma": np.array([1, 1, 0], "int8")}) == 2.5

    fit, new = brief(small_model(offset=np.linspace(-1, 1, 40))), table()[:3]
    offset = xr.DataArray([-1.0, 0, 1], {"patient": [2, 1, 0]})
    added = fit.predict_risk(new, offset=offset) - fit.predict_risk(new, offset=0)
    np.testing.assert_allclose(added, [1, 0, -1])


def test_a_fit_is_continued_only_under_its_own_model():
    def build(b=1.0, kind=pm.Normal, sign=1):
        return small_model(
            priors={"b": b}, offset=lambda study: sign * kind("z", 0, 1) * study.features[:, 0]
        )

    fit = brief(build())
    same = build()
    assert fitted_model(fit, same) is same
    for other in (build(b=2.0), build(b=0.5), build(kind=pm.Laplace), build(sign=-1)):
        with pytest.raises(cm.InputError, match="not the model that was fitted"):
            cm.resume(fit, other)
