import numpy as np
from numpy.testing import assert_allclose
from sksurv.compare import compare_survival
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from pymc_coxmrf.findings.kaplan_meier import KaplanMeier, log_rank
from pymc_coxmrf.study.outcome import Outcome

RNG = np.random.default_rng(0)
ENTRY, GROUP = RNG.integers(0, 3, 80), RNG.integers(0, 3, 80)
TIME, EVENT = ENTRY + RNG.integers(1, 6, 80), RNG.random(80) < 0.6


def test_the_curve_and_its_interval_with_delayed_entry_and_ties():
    knots, expected, band = kaplan_meier_estimator(EVENT, TIME, ENTRY, conf_type="log-log")
    curve = KaplanMeier.of(Outcome.of(TIME, EVENT, ENTRY))
    assert_allclose(curve.at(knots), expected)
    assert_allclose(curve.interval(knots[4]), band[:, 4])


def test_log_rank_with_ties():
    expected, _ = compare_survival(Surv.from_arrays(EVENT, TIME), GROUP)
    assert_allclose(log_rank(Outcome.of(TIME, EVENT), GROUP), [expected, 2])


def test_log_rank_compares_only_within_strata():
    assert log_rank(Outcome.of(TIME + GROUP, EVENT, stratum=GROUP), GROUP) == (0, 0)
