import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sksurv import metrics as oracle
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pymc_coxmrf.evaluation import metrics, references
from pymc_coxmrf.study.outcome import Outcome
from tests.evaluation import naive

TIMES = np.array([0, 0.01, 0.25, 0.5, 0.8, 1.0])


@pytest.fixture(params=["continuous", "tied", "uncensored", "event at 0", "tie at the end"])
def case(request):
    rng = np.random.default_rng(3)
    risk = rng.normal(size=40).round(1)
    time, event = rng.exponential(np.exp(-risk)), rng.random(40) < 0.7
    match request.param:
        case "tied":
            time = np.ceil(4 * time) / 4
        case "uncensored":
            event[:] = True
        case "event at 0":
            time[:2], event[:2] = 0, [True, False]
        case "tie at the end":
            time = np.minimum(time, 1.2)
    return Outcome.of(time, event), risk


def test_brier_score(case):
    test, risk = case
    survival = np.exp(-np.outer(np.exp(risk), TIMES))
    expected = [
        naive.brier(test.stop, test.event, column, at) for column, at in zip(survival.T, TIMES, strict=True)
    ]
    assert_allclose(metrics.brier(test, survival, TIMES), expected)


def test_concordance(case):
    test, risk = case
    assert_allclose(metrics.harrell_c(test, risk), naive.concordance(test.stop, test.event, risk))
    assert_allclose(metrics.uno_c(test, risk, 0.5), naive.concordance(test.stop, test.event, risk, 0.5))


def test_auc_and_its_mean(case):
    test, risk = case
    values, mean = metrics.auc(test, risk, TIMES)
    defined = test.stop[test.event].min() <= TIMES
    expected = [naive.auc(test.stop, test.event, risk, at) for at in TIMES[defined]]
    drops = -np.diff([1, *(naive.survival(test.stop, test.event, at) for at in TIMES[defined])])
    assert_allclose(values[defined], expected)
    assert np.isnan(values[~defined]).all()
    assert_allclose(mean, np.average(expected, weights=drops))


def test_calibration_sets_each_group_against_its_kaplan_meier():
    rng = np.random.default_rng(4)
    predicted = rng.uniform(0.2, 0.8, 60)
    test = Outcome.of(rng.exponential(-1 / np.log(predicted)), rng.random(60) < 0.8)
    table = metrics.calibration(test, predicted, 1.0)
    groups = np.argsort(predicted).reshape(3, 20)
    assert_allclose(table["predicted"], predicted[groups].mean(axis=1))
    assert_allclose(
        table["observed"], [naive.survival(test.stop[rows], test.event[rows], 1.0) for rows in groups]
    )
    assert ((table["lower"] < table["observed"]) & (table["observed"] < table["upper"])).all()


def test_calibration_does_not_guess_past_a_groups_follow_up():
    test = Outcome.of(np.array([0.2, 0.5]), np.array([True, False]))
    assert np.isnan(metrics.calibration(test, np.array([0.4, 0.6]), 1.0)["observed"]).all()


def test_calibration_is_not_certain_when_none_or_all_have_died():
    test, predicted = Outcome.of(np.arange(1.0, 11), np.ones(10, bool)), np.full(10, 0.5)
    exact = binomtest(10, 10).proportion_ci().low
    assert_allclose(metrics.calibration(test, predicted, 0.5)[["lower", "upper"]], [[exact, 1]])
    assert_allclose(metrics.calibration(test, predicted, 10.0)[["lower", "upper"]], [[0, 1 - exact]])


def test_without_ties_they_are_scikit_survivals():
    rng = np.random.default_rng(5)
    risk = rng.normal(size=200)
    test = Outcome.of(rng.exponential(np.exp(-risk)), rng.random(200) < 0.7)
    y, times = Surv.from_arrays(test.event, test.stop), TIMES[2:]
    survival = np.exp(-np.outer(np.exp(risk), times))
    assert_allclose(metrics.brier(test, survival, times), oracle.brier_score(y, y, survival, times)[1])
    assert_allclose(
        metrics.harrell_c(test, risk), oracle.concordance_index_censored(test.event, test.stop, risk)[0]
    )
    assert_allclose(metrics.uno_c(test, risk, 1), oracle.concordance_index_ipcw(y, y, risk, 1)[0])
    assert_allclose(
        np.hstack(metrics.auc(test, risk, times)), np.hstack(oracle.cumulative_dynamic_auc(y, y, risk, times))
    )
    cox = CoxPHSurvivalAnalysis().fit(risk[:, None], y)
    assert_allclose(metrics.calibration_slope(test, risk)[0], cox.coef_, rtol=1e-4)


@pytest.mark.parametrize("design", ["ties", "entry", "ties and entry", "competing"])
def test_they_recover_the_scores_of_complete_follow_up(design):
    rng, size, times = np.random.default_rng(6), 60_000, np.array([0.5, 1.0])
    risk = rng.normal(size=size)
    death, loss, entry = rng.exponential(np.exp(-risk)), rng.exponential(1.5, size), np.zeros(size)
    other = rng.exponential(2, size) if design == "competing" else np.full(size, np.inf)
    if "entry" in design:
        entry = np.maximum(rng.uniform(-0.5, 1, size), 0)
    loss += entry
    if "ties" in design:
        death, loss, entry = np.ceil(2 * death) / 2, np.ceil(2 * loss) / 2, np.floor(2 * entry) / 2
    stop = np.minimum.reduce([death, loss, other])
    cause = np.select([death == stop, other == stop], [1, 2])
    test, seen = Outcome.of(stop, cause, entry).take(stop > entry), stop > entry

    death[other < death] = np.inf
    survival, alive = np.exp(-np.outer(np.exp(risk), times)), death[:, None] > times
    assert_allclose(
        metrics.brier(test, survival[seen], times), ((alive - survival) ** 2).mean(axis=0), rtol=0.025
    )
    areas = [roc_auc_score(~column, risk) for column in alive.T]
    assert_allclose(metrics.auc(test, risk[seen], times)[0], areas, atol=0.006)
    first, second = rng.integers(size, size=(2, 1_000_000))
    ordered = (risk[first] > risk[second])[(death[first] < death[second]) & (death[first] <= 1)].mean()
    assert_allclose(metrics.uno_c(test, risk[seen], 1), ordered, atol=0.006)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4), st.booleans(), st.integers(0, 9)), min_size=1)
)
def test_harrells_c_counts_pairs_within_risk_sets(rows):
    entry, length, event, risk = np.array(rows).T
    time, event = entry + length, event == 1
    credits = [
        (1 + np.sign(risk[i] - risk[j])) / 2
        for i in np.flatnonzero(event)
        for j in np.flatnonzero((entry < time[i]) & ((time > time[i]) | (time == time[i]) & ~event))
    ]
    assert_allclose(metrics.harrell_c(Outcome.of(time, event, entry), risk), np.mean(credits or [np.nan]))


def test_an_early_lone_death_does_not_take_all_the_weight():
    test = Outcome.of(np.array([1.0, 3, 5]), np.ones(3, bool), np.array([0.5, 2, 2]))
    assert_allclose(metrics.brier(test, np.array([[0], [0.2], [0.6]]), np.array([4.0])), (0.04 + 0.16) / 2)


def test_an_early_lone_death_ends_neither_the_observed_nor_the_reference_curve():
    test = Outcome.of(np.array([1.0, 3, 5]), np.ones(3, bool), np.array([0.5, 2, 2]))
    assert_allclose(metrics.calibration(test, np.full(3, 0.5), 4.0)["observed"], 0.5)
    assert_allclose(references.kaplan_meier(test, 1, np.array([4.0])).survival, 0.5)
