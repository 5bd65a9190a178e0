import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pymc_coxmrf as cm
from tests.problems import OUTCOME, PATH, QUIET, assert_mean, cohort, small_model, table

AWKWARD = {
    "tied times": lambda frame: frame.assign(time=np.ceil(frame["time"])),
    "one time": lambda frame: frame.assign(time=1.0),
    "events at time 0": lambda frame: frame.assign(time=frame["time"].where(np.arange(60) > 5, 0), event=1),
    "one event": lambda frame: frame.assign(event=np.arange(60) == 7),
    "duplicate columns": lambda frame: frame.assign(twin=frame["x0"], old=frame["x3"]),
    "constant column": lambda frame: frame.assign(x1=3.0),
    "perfect separation": lambda frame: frame.assign(x0=-frame["time"].rank(), x3=frame["event"]),
    "outliers": lambda frame: frame.assign(
        x0=frame["x0"].where(np.arange(60) > 0, 1e4), x3=frame["x3"].where(np.arange(60) != 9, -1e4)
    ),
    "times of all sizes": lambda frame: frame.assign(time=np.logspace(-12, 12, 60)),
    "nearly equal times": lambda frame: frame.assign(time=1000 + frame["time"] * 1e-9),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_results_stay_finite(name):
    frame = AWKWARD[name](cohort([1, 0, 0, 0.5], 60))
    fit = cm.fit(frame, **OUTCOME, mandatory="x3", draws=300, **QUIET)
    curves = fit.predict_survival(frame, [frame["time"].median()])
    tables = [
        fit.summary(),
        fit.mandatory_summary(),
        fit.omics_signal(),
        # A copy of the mandatory covariate has no hazard ratio beside it.
        fit.markers().drop(frame.columns[frame.eq(frame["x3"], axis=0).all()], errors="ignore"),
        fit.signature().summary(),
    ]
    assert not fit.answers.failures
    for result in (
        *(one.select_dtypes("number") for one in tables),
        curves,
        fit.idata.log_likelihood["outcome"],
    ):
        assert np.isfinite(np.asarray(result, dtype=float)).all()
    assert fit.diagnostics["r_hat"].max() < 1.2


def test_a_covariate_that_only_shortens_follow_up_has_no_effect_with_yearly_visits():
    rng = np.random.default_rng(1)
    leaves_early = rng.integers(2, size=3000)
    visit, loss = np.ceil(rng.exponential(3, 3000)), rng.exponential(np.where(leaves_early, 1.5, 10))
    frame = pd.DataFrame({"time": np.minimum(visit, loss), "event": visit <= loss, "early": leaves_early})
    row = cm.fit(frame, **OUTCOME, mandatory="early", draws=300, **QUIET).mandatory_summary().loc["early"]
    assert 0.8 < row["hr_lower"] < 1 < row["hr_upper"] < 1.25


@pytest.fixture(scope="module")
def plain_draws():
    return cm.sample(small_model(), draws=1500, **QUIET).idata.posterior


@settings(max_examples=5)
@given(
    st.permutations(range(40)),
    st.permutations(range(3)),
    st.floats(1e-3, 1e4),
    st.floats(1e-3, 1e3),
    st.floats(-1e3, 1e3),
)
def test_order_and_units_leave_the_posterior_unchanged(plain_draws, rows, columns, unit, scale, shift):
    frame = table().assign(time=table()["time"] * unit, x002=table()["x002"] * scale + shift)
    frame = frame.iloc[rows, [0, 1, *(2 + column for column in columns)]]
    model = small_model(frame, graph=PATH[np.ix_(columns, columns)])
    draws = cm.sample(model, draws=1500, **QUIET | {"random_seed": 2}).idata.posterior
    for name in ("gamma", "beta", "h"):
        # xarray subtracts by label.
        assert_mean(draws[name] - plain_draws[name], 0)
