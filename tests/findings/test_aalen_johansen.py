import numpy as np
from numpy.testing import assert_allclose
from sksurv.nonparametric import cumulative_incidence_competing_risks

from pymc_coxmrf.findings.aalen_johansen import AalenJohansen
from pymc_coxmrf.study.outcome import Outcome


def test_the_curve_and_its_interval_are_scikit_survivals():
    rng = np.random.default_rng(0)
    time, cause = np.ceil(rng.exponential(10, 200)), rng.integers(3, size=200)
    times, curves, bands = cumulative_incidence_competing_risks(
        cause, time, conf_type="log-log", var_type="Dinse_Approx"
    )
    curve = AalenJohansen.of(Outcome.of(time, cause))
    assert_allclose(curve.at(times), curves[1])
    assert_allclose([curve.interval(time) for time in times[:15]], bands[1].T[:15], atol=1e-6)
