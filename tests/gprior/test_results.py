"""Prediction, storage, resuming and scoring of a g-prior fit, and the input that it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import pymc_coxmrf as cm
from tests.gprior.oracle import PRIORS, log_likelihood
from tests.oracle import standardised, weibull
from tests.problems import OUTCOME, QUIET, assert_mean, cohort


def assert_survival(prediction, time, expected, error):
    """Half the central 68% band stands for the SD of the 1,000 draws that are averaged."""
    lower, upper = prediction.survival_band(time, 0.68)
    spread = np.hypot((upper - lower).iloc[0, 0] / 2 / np.sqrt(1000), error)
    assert abs(prediction.survival(time).iloc[0, 0] - expected) < 4.5 * spread


@pytest.mark.parametrize("patient", [0, 1])
@pytest.mark.parametrize("time", [0.5, 1.0])
def test_survival_is_the_chance_of_one_more_patient_being_censored(tied, tied_fit, tied_prior, patient, time):
    residual = np.sqrt(tied_prior["sigma2"]) * np.random.default_rng(2).normal(size=len(tied_prior["W"]))
    new_risk = tied_prior["beta"] @ standardised(tied.filter(like="x"))[patient] + residual
    eta, kappa = weibull(tied["time"].to_numpy(), tied["event"].to_numpy())
    larger = pd.concat([tied, pd.DataFrame({"time": [time], "event": 0})])
    without = log_likelihood(tied, tied_prior["W"])
    together = log_likelihood(larger, np.column_stack([tied_prior["W"], new_risk]), eta_kappa=(eta, kappa))
    a0, weights = PRIORS["a0"], softmax(without)
    for method, survival in [
        ("average", np.exp(np.minimum(together - without, 0))),
        ("paper", (a0 / (a0 + np.exp(new_risk))) ** (a0 * eta * time**kappa)),
    ]:
        expected = weights @ survival
        error = np.sqrt(weights**2 @ (survival - expected) ** 2)
        assert_survival(tied_fit.predict(tied.iloc[[patient]], method=method), time, expected, error)


# An odd number of draws has a middle one.
RUN = QUIET | {"draws": 201, "chains": 3}


@pytest.fixture(scope="module")
def frame():
    return cohort([1.0, -1.0, 0.0, 0.0], 300)


@pytest.fixture(scope="module")
def fit(frame):
    return cm.fit_gprior(frame[:150], **OUTCOME, **RUN)


@pytest.mark.parametrize("method", ["average", "mpm", "paper"])
def test_curves_fall_from_one_and_pass_a_half_at_the_median(fit, frame, method):
    prediction = fit.predict(frame[150:160], method=method)
    times = np.linspace(0, frame["time"][:150].max(), 30)
    curves = prediction.survival(times).to_numpy()
    np.testing.assert_allclose(curves[:, 0], 1)
    assert (np.diff(curves) <= 0).all()
    medians = prediction.median_survival()
    assert np.isfinite(medians).sum() > 5
    for patient, median in medians[np.isfinite(medians)].items():
        around = [0.99 * median, 1.01 * median]
        # The narrowest band is the median over the draws. Its lower limit allows for unseen hazard.
        curve = prediction.survival(around) if method == "mpm" else prediction.survival_band(around, 1e-6)[1]
        assert curve.loc[patient].iloc[0] > 0.5 > curve.loc[patient].iloc[1]


def test_new_patients_are_predicted_about_as_well_as_by_the_truth(fit, frame):
    test = frame[150:]
    scores = cm.score(fit, test).summary.iloc[0]
    truth, time = (test["x0"] - test["x1"]).to_numpy(), test["time"].to_numpy()
    comparable = (time[:, None] < time) & (test[["event"]].to_numpy() > 0)
    assert scores["C"] == pytest.approx((truth[:, None] > truth)[comparable].mean(), abs=0.01)
    assert scores["IPA"] > 0.2


def test_a_saved_fit_gives_the_same_answers(fit, frame, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded, model = cm.load(tmp_path / "fit.nc"), cm.build_gprior(frame[:150], **OUTCOME)
    assert repr(loaded) == repr(fit)
    pd.testing.assert_frame_equal(loaded.subsets(), fit.subsets())
    for method in ("average", "mpm", "paper"):
        curves = (each.predict_survival(frame, [0.3, 1.0], method=method) for each in (loaded, fit))
        pd.testing.assert_frame_equal(*curves)
    compared = (cm.compare_subsets(each, [["x0"]], model=model, draws=100) for each in (loaded, fit))
    pd.testing.assert_frame_equal(*compared)
    with pytest.raises(cm.InputError, match=r"cm\.build_gprior"):
        cm.compare_subsets(loaded)
    with pytest.raises(cm.InputError, match="not the model that was fitted"):
        cm.resume(loaded, cm.build_gprior(frame[:150], **OUTCOME, priors=cm.GPriors(c=50)))


def test_a_resumed_fit_keeps_its_draws_and_its_posterior(tied, tied_options, tied_fit, tmp_path):
    first = cm.fit_gprior(tied, **tied_options, draws=300, checkpoint=tmp_path / "fit.nc", **QUIET)
    model = cm.build_gprior(tied, **tied_options)
    resumed = cm.resume(tmp_path / "fit.nc", model, draws=1700, cores=1, progressbar=False).idata.posterior
    assert resumed.sizes["draw"] == 2000
    for name in ("gamma", "W", "sigma2"):
        np.testing.assert_array_equal(resumed[name][:, :300], first.idata.posterior[name])
    expected = tied_fit.summary().sort_index()
    assert_mean(resumed["gamma"], expected["pip"], expected["pip_mcse"])


def test_a_seed_repeats_on_any_number_of_cores(fit, frame):
    again, other = (
        cm.fit_gprior(frame[:150], **OUTCOME, **RUN | change).idata.posterior
        for change in ({"cores": 2}, {"random_seed": 2})
    )
    assert again.to_dataset().equals(fit.idata.posterior.to_dataset())
    assert not np.isin(other["sigma2"], again["sigma2"]).any()
    assert not np.isin(again["sigma2"][0], again["sigma2"][1]).any()


@pytest.mark.parametrize(
    ("priors", "options", "message"),
    [
        ({"c": 0}, {}, "c must"),
        ({"a0": -1}, {}, "a0 must"),
        ({"sigma2_shape": 0}, {}, "sigma2_shape must"),
        ({"inclusion": 1}, {}, "inclusion must"),
        ({"inclusion": [0.1, 0.2]}, {}, "inclusion must be one number or"),
        ({"inclusion": 0.1, "a": -2}, {}, "only one of"),
        ({}, {"priors": cm.Priors()}, r"cm\.GPriors"),
        ({"a0": 10}, {"strata": "site"}, "no strata"),
        ({"a0": 10}, {"entry": "entry"}, "delayed entry"),
        ({"a0": 10}, {"intervals": 3}, "continuous time"),
        ({}, {"mandatory": ["x0", "x1", "total"]}, "collinear"),
        ({}, {"prescreen": 0}, "prescreen must"),
        ({}, {"prescreen_by": "site"}, "needs prescreen"),
        ({}, {"prescreen": 2, "prescreen_by": "x0"}, "exactly two values"),
        ({}, {"sweeps": 0}, "sweeps must"),
    ],
)
def test_bad_input_is_refused(frame, priors, options, message):
    table = frame.assign(site=[0, 1] * 150, entry=frame["time"] / 2, total=frame["x0"] + frame["x1"])
    with pytest.raises(cm.InputError, match=message):
        cm.fit_gprior(table, **OUTCOME, **{"priors": cm.GPriors(**priors)} | options, **QUIET)
