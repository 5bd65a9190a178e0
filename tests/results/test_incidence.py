"""Competing risks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.nonparametric import cumulative_incidence_competing_risks

import pymc_coxmrf as cm
from pymc_coxmrf.cli import main

CAUSES = {"time": "time", "event": "status", "event_value": 1, "competing": [2]}
QUICK = {"chains": 1, "cores": 1, "tune": 60, "draws": 300, "progressbar": False, "random_seed": 1}
TIMES = [1, 3, 6]


def rates(table):
    return np.array([0.15 * np.exp(0.8 * table["g0"]), 0.2 * np.exp(0.8 * table["g1"])])


def cohort(n, seed):
    rng = np.random.default_rng(seed)
    genes = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("g").add_prefix(f"{seed}-", axis=0)
    times = np.array([rng.uniform(2, 12, n), *rng.exponential(1 / rates(genes))])
    return genes.assign(time=times.min(axis=0), status=times.argmin(axis=0))


def aalen_johansen(table):
    knots, curves = cumulative_incidence_competing_risks(table["status"], table["time"])
    return curves[1:, np.searchsorted(knots, TIMES, side="right") - 1]


TABLE, NEW = cohort(700, 0), cohort(300, 1)


@pytest.fixture(scope="module")
def fit():
    return cm.fit(TABLE, **CAUSES, **QUICK)


def test_each_cause_has_its_own_findings(fit):
    assert (fit.select(), fit.for_cause(2).select()) == (["g0"], ["g1"])
    assert (fit.markers().index[0], fit.for_cause(2).markers().index[0]) == ("g0", "g1")
    assert repr(fit).index("g0") < repr(fit).index("Competing event '2'")
    with pytest.raises(cm.InputError, match="all the competing events"):
        fit.for_cause(2).predict_survival(NEW, TIMES)


@pytest.mark.parametrize("rounded", [np.asarray, np.ceil])
def test_without_covariates_it_is_aalen_johansen(rounded):
    table = TABLE.assign(time=rounded(TABLE["time"]))
    fit = cm.fit(table, **CAUSES, features="g4", priors=cm.Priors(a=-30, b=0, tau=0), **QUICK)
    ours = [fit.predict(NEW[:1]).cumulative_incidence(TIMES, cause).iloc[0] for cause in (1, 2)]
    assert_allclose(ours, aalen_johansen(table), atol=0.005)


@pytest.mark.parametrize("panel", [None, ["g0", "g1"]])
def test_the_causes_are_near_the_truth_and_add_up(fit, panel):
    prediction, own = (fit if panel is None else fit.signature(panel)).predict(NEW[:60]), rates(NEW[:60])
    truths = (own / own.sum(axis=0))[:, :, None] * -np.expm1(-np.outer(own.sum(axis=0), TIMES))
    curves = np.array([prediction.cumulative_incidence(TIMES, cause) for cause in (1, 2)])
    assert_allclose(curves.sum(axis=0) + prediction.survival(TIMES), 1)
    assert np.abs(curves - truths).mean() < 0.03
    lower, upper = np.swapaxes(
        [prediction.cumulative_incidence_band(TIMES, cause=cause) for cause in (1, 2)], 0, 1
    )
    assert ((lower <= truths) & (truths <= upper)).mean() > 0.8
    assert (upper - lower).mean() < 0.13
    assert np.median(np.abs(np.log(prediction.median_survival() * own.sum(axis=0) / np.log(2)))) < 0.15


def test_one_file_holds_every_cause_and_resumes(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    (loaded := cm.load(tmp_path / "fit.nc")).signature(1).save(tmp_path / "signature.nc")
    for ours, theirs in (loaded, fit), (cm.load(tmp_path / "signature.nc"), fit.signature(1)):
        assert_allclose(*(one.predict(NEW[:5]).cumulative_incidence(TIMES, 2) for one in (ours, theirs)))
    model, options = cm.build_model(TABLE, **CAUSES), {"draws": 10, "cores": 1, "progressbar": False}
    beta = cm.resume(loaded, model, **options).for_cause(2).idata["posterior"]["beta"]
    assert beta.sizes["draw"] == 310
    assert_allclose(beta[:, :300], fit.for_cause(2).idata["posterior"]["beta"])
    # As after Ctrl-C between the causes.
    loaded.competing.clear()
    assert cm.resume(loaded, model, **options).for_cause(2).select() == ["g1"]


def test_scores_and_plots_are_of_cumulative_incidence(fit):
    test = NEW[(NEW["status"] > 0) | (NEW["time"] > 2)]
    scores, happened = (
        cm.score(fit, test, times=[1], rivals="ridge"),
        (test["time"] <= 1) & (test["status"] == 1),
    )
    # Nobody is censored by then, so the Brier score is a plain mean.
    predicted = fit.predict(test).cumulative_incidence([1])[1.0]
    expected = [((happened - chance) ** 2).mean() for chance in (predicted, aalen_johansen(TABLE)[0, 0])]
    assert_allclose(scores.brier.loc[1, ["Cox-MRF", "Kaplan–Meier"]], expected, rtol=1e-3)
    assert scores.brier.loc[1, "Ridge"] == pytest.approx(expected[0], rel=0.05)
    groups = scores.calibration
    assert np.average(1 - groups["observed"], weights=groups["patients"]) == pytest.approx(happened.mean())
    lines = {line.get_gid(): line.get_xydata() for line in cm.plots.survival(fit, TABLE, 1).lines}
    for name, error in ("kaplan_meier", 1e-9), ("model", 0.02):
        times, values = lines[name].T
        assert_allclose(values[np.searchsorted(times, TIMES) - 1], aalen_johansen(TABLE)[0], atol=error)


def test_the_command_line_takes_rows_periods_and_causes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = TABLE[:150].assign(start=0.0, dose=0).rename_axis("who")
    late = whole[whole["time"] > 1].assign(start=1, dose=lambda rows: 1 * (rows["g4"] > 0))
    early = whole.assign(time=whole["time"].clip(upper=1), status=whole["status"] * (whole["time"] <= 1))
    pd.concat([early, late]).to_csv("rows.csv")
    columns = "--time time --entry start --patient who --event status --event-value 1 --competing 2"
    model = "--mandatory dose --varying g0 --periods 2 --chains 1 --tune 50 --draws 100 --seed 1 --quiet"
    assert main(f"fit rows.csv {columns} {model} --out fit".split()) == 0
    assert pd.read_csv("fit/competing_2/summary.csv", index_col=0).index[0] == "g1"
    assert "g1" in Path("fit/competing_2/report.html").read_text(encoding="utf-8")
    assert main(["predict", "fit/fit.nc", "rows.csv", "--times", "3", "--out", "new"]) == 0
    total = pd.read_csv("new/cumulative_incidence.csv").groupby("who", sort=False)["incidence"].sum()
    assert_allclose(total + pd.read_csv("new/survival.csv", index_col=0).iloc[:, 0], np.ones(150))


def test_under_heavy_ties_the_reference_of_strata_alone_is_each_ones_aalen_johansen():
    table, new = (one.assign(time=3 * np.ceil(one["time"] / 3), site=one["g4"] > 0) for one in (TABLE, NEW))
    fit = cm.fit(table, **CAUSES, strata="site", features="g3", **QUICK | {"draws": 20})
    found = 1 - cm.score(fit, new, times=6).predictions.xs("Mandatory Cox")["survival"]
    for site, own in table.groupby("site"):
        assert_allclose(found[new["site"] == site], aalen_johansen(own)[0, -1], atol=0.005)


def test_a_signatures_causes_are_drawn_independently(fit):
    signature = fit.signature(["g0", "g1"])
    assert signature.named
    assert not fit.signature(2).named
    one, other = (cause.beta for cause in signature.predict(NEW[:1])._sides[0].causes)
    assert np.abs(np.corrcoef(one.T, other.T)[:2, 2:]).max() < 0.1


def test_cross_validation_gives_a_slope_only_to_models_that_tell_patients_apart():
    slopes = cm.evaluate(TABLE, **CAUSES, folds=3, **QUICK | {"draws": 50}).calibration_slope
    assert list(slopes.index) == ["Cox-MRF"]
    assert slopes.loc["Cox-MRF", "slope"] == pytest.approx(1, abs=0.2)
