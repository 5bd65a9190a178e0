import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize_scalar
from scipy.stats import ttest_rel
from sksurv.nonparametric import kaplan_meier_estimator

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation.metrics import calibration_slope
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.study.outcome import Outcome
from tests.evaluation import naive
from tests.evaluation.cohorts import OUTCOME, SHORT, cohort, outcomes

TRAINING, TEST = cohort(), cohort(50, seed=1)


@pytest.fixture(scope="module")
def fit():
    return cm.fit(TRAINING, mandatory="age", random_seed=0, **OUTCOME, **SHORT)


@pytest.mark.parametrize("method", ["average", "mpm"])
def test_the_summary_follows_from_the_predictions(fit, method):
    grid, test = np.linspace(0, 0.4, 101), outcomes(TEST)
    risk, curves = fit.predict_risk(TEST, method=method), fit.predict_survival(TEST, grid, method=method)
    own = [naive.brier(*test, curves[at], at) for at in grid]
    plain = [naive.brier(*test, [naive.survival(*outcomes(TRAINING), at)] * 50, at) for at in grid]
    ibs, plain_ibs = (np.trapezoid(values, grid) / 0.4 for values in (own, plain))

    scores = cm.score(fit, TEST, times=[0.2, 0.4], method=method)
    c, uno = (naive.concordance(*test, risk.to_numpy(), horizon) for horizon in (None, 0.4))
    assert_allclose(scores.summary.iloc[0, :4], [c, uno, ibs, 1 - ibs / plain_ibs])
    assert_allclose(scores.summary.loc[KAPLAN_MEIER], [0.5, 0.5, plain_ibs, 0, 0.5])
    assert_allclose(scores.ipa["Cox-MRF"], [1 - own[step] / plain[step] for step in (50, 100)])
    assert_allclose(scores.auc.loc[0.2, "Cox-MRF"], naive.auc(*test, risk.to_numpy(), 0.2))
    assert ibs < 0.8 * plain_ibs


def test_the_mandatory_model_is_coxs_on_the_training_patients(fit):
    (time, event), age = outcomes(TRAINING), TRAINING["age"].to_numpy()
    at_risk = time >= time[event, None]
    beta = minimize_scalar(lambda b: np.sum(np.log(at_risk @ np.exp(b * age)) - b * age[event])).x
    hazard = np.sum((time[event] <= 0.3) / (at_risk @ np.exp(beta * age)))
    expected = naive.brier(*outcomes(TEST), np.exp(-hazard * np.exp(beta * TEST["age"])), 0.3)
    assert_allclose(cm.score(fit, TEST, times=0.3).brier[MANDATORY_COX], expected, rtol=1e-3)


def test_a_loaded_fit_needs_its_training_table_only_for_the_mandatory_model(fit, tmp_path, caplog):
    fit.save(tmp_path / "fit.nc")
    loaded, expected = cm.load(tmp_path / "fit.nc"), cm.score(fit, TEST).summary
    assert_frame_equal(cm.score(loaded, TEST, training=TRAINING[::-1]).summary, expected)
    assert_frame_equal(cm.score(loaded, TEST).summary, expected.drop(MANDATORY_COX))
    assert "training=" in caplog.text
    with pytest.raises(cm.InputError, match="outcomes differ"):
        cm.score(loaded, TEST, training=TRAINING.assign(time=2 * TRAINING["time"]))


def test_a_test_set_may_be_followed_longer_than_the_training_set(fit):
    longer = TEST.assign(time=10 * TEST["time"])
    scores = cm.score(fit, longer)
    assert scores.horizon == TRAINING["time"].max()
    assert np.isfinite(scores.summary).all(axis=None)
    with pytest.raises(cm.InputError, match="past the end of follow-up"):
        cm.score(fit, longer, times=3.0)
    level = fit.predict_survival(longer, [scores.horizon]).iloc[:, 0]
    brier = cm.score(fit, longer, times=3.0, extrapolate=True).brier["Cox-MRF"]
    assert_allclose(brier, naive.brier(*outcomes(longer), level, 3.0))


@pytest.mark.parametrize(
    ("time", "event", "has_pairs"),
    [
        ([0.3], [1], False),
        ([0.3], [0], False),
        ([0.1, 0.3], [0, 0], False),
        ([0.1, 0.3], [0, 1], False),
        ([0.3, 0.3], [1, 1], False),
        ([0.1, 0.3], [1, 0], True),
        ([0.0, 0.1, 0.3], [1, 1, 1], True),
    ],
)
def test_tiny_test_sets_leave_blank_only_what_they_cannot_tell(fit, time, event, has_pairs):
    tiny = TEST.iloc[: len(time)].assign(time=time, event=event)
    scores = cm.score(fit, tiny)
    predicted = fit.predict_survival(tiny, [scores.horizon]).iloc[:, 0]
    assert_allclose(scores.brier.iloc[-1, 0], naive.brier(*outcomes(tiny), predicted, scores.horizon))
    assert (scores.summary[["C", "Uno's C", "mean AUC"]].notna() == has_pairs).all(axis=None)


def test_across_strata_risk_includes_the_baseline():
    def with_sites(table):
        site = np.arange(len(table)) % 2
        return table.assign(site=np.array(["A", "B"])[site], time=table["time"] * 0.1**site)

    fit = cm.fit(with_sites(cohort(200)), strata="site", random_seed=0, **OUTCOME, **SHORT)
    test = with_sites(cohort(200, seed=1))
    blind = naive.concordance(*outcomes(test), fit.predict_risk(test).to_numpy())
    assert cm.score(fit, test).summary["C"].iloc[0] > blind + 0.03


def test_scoring_the_training_patients_is_pointed_out(fit, caplog):
    cm.score(fit, TEST)
    assert "flatters" not in caplog.text
    cm.score(fit, TRAINING[:30])
    assert "trained on 30 patients" in caplog.text


@pytest.mark.parametrize("times", [[], [-1, 0.2], 0, 50, [np.nan], "soon"])
def test_bad_times(fit, times):
    with pytest.raises(cm.InputError, match="times must"):
        cm.score(fit, TEST, times=times)


def test_strata_alone_do_not_look_like_skill(tmp_path):
    table = cohort(400)[["g3", "g4", "time", "event"]].assign(site=np.arange(400) % 2)
    table["time"] *= 1 + 9 * table["site"]
    fit = cm.fit(table[:200], strata="site", random_seed=0, **OUTCOME, **SHORT)
    summary = cm.score(fit, table[200:]).summary
    assert summary.loc[MANDATORY_COX, "C"] > 0.6
    assert_allclose(summary.iloc[0], summary.loc[MANDATORY_COX], atol=0.04)
    fit.save(tmp_path / "fit.nc")
    with pytest.raises(cm.InputError, match="training="):
        cm.score(cm.load(tmp_path / "fit.nc"), table[200:])


def test_delayed_entry_reaches_the_references_and_the_scores():
    table = cohort(500).assign(entry=np.random.default_rng(0).uniform(-0.1, 0.2, 500).clip(0))
    table = table[table["entry"] < table["time"]]
    training, test = table[:200], table[200:]
    fit = cm.fit(training, entry="entry", mandatory="age", random_seed=0, **OUTCOME, **SHORT)
    scores = cm.score(fit, test, times=0.3, rivals="ridge")
    knots, curve = kaplan_meier_estimator(training["event"] == 1, training["time"], training["entry"])
    assert_allclose(scores.predictions.xs(KAPLAN_MEIER)["survival"], curve[knots <= 0.3][-1])
    assert_allclose(scores.predictions.xs(KAPLAN_MEIER)["entry"], test["entry"])
    assert (scores.summary.loc[["Cox-MRF", "Ridge"], "IPA"] > 0.2).all()


def test_a_comparison_has_the_error_of_a_paired_mean(fit):
    test = TEST.assign(event=1)
    scores = cm.score(fit, test, times=0.3)
    alive = test["time"].to_numpy()[:, None] > scores.grid
    own, plain = (
        np.trapezoid((alive - scores.forecasts[name].survival) ** 2, scores.grid) / 0.3
        for name in ("Cox-MRF", KAPLAN_MEIER)
    )
    row = scores.compare().loc[KAPLAN_MEIER]
    lower, upper = ttest_rel(own, plain).confidence_interval()
    assert_allclose(
        [row["difference"], row["upper"] - row["lower"]], [(lower + upper) / 2, upper - lower], rtol=0.1
    )
    assert scores.compare(alternative="less").loc[KAPLAN_MEIER, "p_value"] == pytest.approx(
        row["p_value"] / 2
    )


def test_signatures_that_are_chosen_among_many_features_are_calibrated_on_average():
    # One cohort's slope has an SD of 0.35.
    slopes = []
    for rng in map(np.random.default_rng, range(12)):
        genes = pd.DataFrame(rng.normal(size=(1700, 600))).add_prefix("g")
        risk = genes @ rng.normal(0, 0.04, 600) + 0.6 * genes["g0"]
        table = genes.assign(time=rng.exponential(np.exp(-risk)), event=1)
        fit = cm.fit(table[:200], random_seed=0, **OUTCOME, **SHORT | {"draws": 150})
        test, chosen = Outcome.of(*outcomes(table[200:])), fit.signature(10)
        risks = (one.predict_risk(table[200:]) for one in (chosen, fit.signature(chosen.features)))
        slopes.append([calibration_slope(test, risk.to_numpy())[0] for risk in risks])
    shrunk, named = np.mean(slopes, axis=0)
    assert named < 0.8 < shrunk < 1.25


def test_the_features_get_no_credit_for_an_offset(tmp_path):
    table = cohort(400)
    known, table = 1.5 * table["g0"] + 0.7 * table["age"], table[["g3", "g4", "time", "event"]]
    training, test, (time, event) = table[:200], table[200:], outcomes(table[:200])
    fit = cm.fit(training, offset=known, random_seed=0, **OUTCOME, **SHORT)
    scores = cm.score(fit, test, times=0.3, offset=known, rivals="ridge")
    breslow = np.sum((time[event] <= 0.3) / ((time >= time[event, None]) @ np.exp(known[:200])))
    assert_allclose(scores.predictions.xs(MANDATORY_COX)["survival"], np.exp(-breslow * np.exp(known[200:])))
    assert_allclose(scores.summary["C"].drop(KAPLAN_MEIER), scores.summary.loc[MANDATORY_COX, "C"], atol=0.01)
    fit.save(tmp_path / "fit.nc")
    again = cm.score(cm.load(tmp_path / "fit.nc"), test, times=0.3, offset=known, training=training)
    assert_frame_equal(again.summary, scores.summary.drop("Ridge"))
