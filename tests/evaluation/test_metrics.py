import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from pymc_coxmrf.evaluation import metrics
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
