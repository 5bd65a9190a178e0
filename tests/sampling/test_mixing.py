import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from pymc_coxmrf.sampling.diagnostics import _assess
from pymc_coxmrf.sampling.mixing import r_hat_and_ess


@given(st.integers(2, 4), st.integers(8, 400), st.floats(-0.9, 0.999), st.floats(0, 3), st.booleans())
def test_r_hat_and_ess_are_those_of_arviz(chains, length, correlation, disagreement, tied):
    rng = np.random.default_rng(length)
    draws = lfilter([1], [1, -correlation], rng.standard_t(3, (chains, length)))
    draws = (draws + disagreement * rng.normal(size=(chains, 1))).round(0 if tied else 12)
    for ranked, (r_hat, ess) in {True: ("rank", "bulk"), False: ("split", "mean")}.items():
        expected = array_stats.rhat(draws, method=r_hat), array_stats.ess(draws, method=ess)
        assert r_hat_and_ess(draws, ranked=ranked) == pytest.approx(np.array(expected), rel=1e-9)


@pytest.mark.parametrize("length", range(1, 16))
def test_one_short_chain_is_too_short_to_judge(length):
    r_hat, ess, shortfall = _assess(np.random.default_rng(0).standard_normal((1, length)))
    assert np.isnan([r_hat, ess]).all()
    assert shortfall == np.inf
