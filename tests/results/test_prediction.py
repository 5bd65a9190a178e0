import numpy as np
import pandas as pd
import pymc as pm
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET, cohort

TIMES = [1.0, 0.0, 0.2]


@pytest.fixture(scope="module")
def new(frame):
    return frame.drop(columns=["time", "event"]).iloc[[9, 3, 5], ::-1] * 1.1


def survival_draws(fit, frame, new, times):
    """Draws × patients × times, the long way."""
    posterior = fit.idata.posterior.to_dataset().stack(sample=["chain", "draw"]).transpose("sample", ...)
    scaled = (new - frame.mean()) / frame.std()
    risk = posterior["beta"].to_numpy() @ scaled[posterior["feature"].to_numpy()].to_numpy().T
    risk += posterior["mandatory"].to_numpy() * scaled["age"].to_numpy()
    cuts = np.unique(frame["time"][frame["event"] == 1])
    baseline = posterior["h"].to_numpy() @ (cuts[:, None] <= np.asarray(times))
    return risk, np.exp(-np.exp(risk)[:, :, None] * baseline[:, None])


def test_curves_and_bands_summarise_the_posterior(fit, frame, new):
    (risk, draws), prediction = survival_draws(fit, frame, new, TIMES), fit.predict(new)
    curves = prediction.survival(TIMES)
    assert list(curves.index) == ["P9", "P3", "P5"]
    assert list(curves.columns) == TIMES
    np.testing.assert_allclose(curves, draws.mean(axis=0))
    np.testing.assert_allclose(prediction.cumulative_hazard(TIMES), -np.log(draws).mean(axis=0), atol=1e-12)
    lower, upper = prediction.survival_band(TIMES, 0.8)
    np.testing.assert_allclose(upper, np.quantile(draws, 0.9, 0, method="nearest"))
    # The lower limit allows for one more event, among hundreds.
    allowance = np.quantile(draws, 0.1, 0, method="nearest") - lower.to_numpy()
    assert ((allowance > 0) == (np.array(TIMES) > 0)).all()
    assert allowance.max() < 0.02
    np.testing.assert_allclose(fit.predict_risk(new), risk.mean(axis=0))
    np.testing.assert_allclose(prediction.risk_band(), np.quantile(risk, [0.025, 0.975], 0, method="nearest"))


def test_the_median_is_where_half_the_draws_have_fallen_to_a_half(fit, frame, new):
    cuts = np.unique(frame["time"][frame["event"] == 1])
    fallen = (survival_draws(fit, frame, new, cuts)[1] <= 0.5).mean(axis=0)
    prediction = fit.predict(new)
    np.testing.assert_allclose(prediction.median_survival(), cuts[(fallen >= 0.5).argmax(axis=1)])
    lower, upper = prediction.median_survival_band()
    assert ((lower < prediction.median_survival()) & (prediction.median_survival() < upper)).all()
    assert np.isinf(fit.predict(new.assign(x0=-100.0)).median_survival()).all()


def test_the_median_models_baseline_fits_its_own_coefficients():
    # Many small effects go into the background, which the median probability model drops.
    frame = cohort([0.8, *np.full(150, 0.08)], 500)
    fit = cm.fit(frame, **OUTCOME, draws=200, **QUIET)
    prediction, at = fit.predict(frame, method="mpm"), np.sort(frame["time"])
    own = prediction.cumulative_hazard(at).to_numpy()[np.arange(500), frame["time"].rank().astype(int) - 1]
    # Breslow's baseline makes the expected events add up to the observed.
    assert own.sum() == pytest.approx(frame["event"].sum(), rel=0.03)
    assert fit.select() == ["x0"]
    alone = CoxPHSurvivalAnalysis().fit(frame[["x0"]], Surv.from_dataframe("event", "time", frame))
    np.testing.assert_allclose(prediction.risk(), (frame["x0"] - frame["x0"].mean()) * alone.coef_, rtol=0.02)
    with pytest.raises(cm.InputError, match="without bands"):
        prediction.risk_band()


@pytest.mark.parametrize("fitter", [cm.fit, cm.fit_gprior])
def test_with_nothing_selected_the_median_model_is_the_clinical_model(fitter):
    frame = cohort([0.8, *np.zeros(20)], 150)
    fit = fitter(frame, **OUTCOME, mandatory="x0", draws=100, **QUIET)
    assert not fit.select()
    cox = CoxPHSurvivalAnalysis().fit(frame[["x0"]], Surv.from_dataframe("event", "time", frame))
    expected = [curve([0.2, 1]) for curve in cox.predict_survival_function(frame[["x0"]])]
    np.testing.assert_allclose(fit.predict_survival(frame, [0.2, 1], method="mpm"), expected, atol=0.002)
    assert fit.mandatory_summary().loc["x0", "clinical_hr"] == pytest.approx(np.exp(cox.coef_[0]), rel=0.002)


def test_before_the_first_event_the_band_is_the_exact_poisson_limit():
    frame = cohort([0.0], 200)
    frame["time"] += 1
    fit = cm.fit(frame, **OUTCOME, draws=500, **QUIET)
    for model in fit, fit.signature(1):
        lower, upper = model.predict(pd.DataFrame({"x0": [0.0]})).cumulative_hazard_band([0.5])
        assert lower.iloc[0, 0] == 0
        assert upper.iloc[0, 0] == pytest.approx(-np.log(0.025) / 200, rel=0.11)


@pytest.mark.parametrize("intervals", [None, 5])
def test_each_stratum_has_its_own_baseline(intervals):
    frame = cohort([0.0], 1200).assign(centre=["fast", "slow"] * 600)
    frame["time"] *= np.where(frame["centre"] == "slow", 3, 1)
    fit = cm.fit(frame, **OUTCOME, strata="centre", intervals=intervals, draws=200, **QUIET)
    prediction = fit.predict(pd.DataFrame({"x0": [0.0, 0.0], "centre": ["slow", "fast"]}))
    np.testing.assert_allclose(prediction.survival([1])[1.0], np.exp([-1 / 3, -1]), atol=0.06)
    np.testing.assert_allclose(prediction.median_survival(), np.log(2) * np.array([3, 1]), rtol=0.2)


def test_times_past_follow_up_need_asking_for(fit, frame, new):
    end = frame["time"].max()
    with pytest.raises(cm.InputError, match="past the end of follow-up"):
        fit.predict_survival(new, [end + 1])
    np.testing.assert_allclose(
        fit.predict_survival(new, [end + 1], extrapolate=True), fit.predict_survival(new, [end])
    )


def test_missing_cells_of_new_patients_are_counted(fit, frame, caplog):
    risk = fit.predict_risk(frame[:3].assign(x1=np.nan))
    assert "Filled 3 missing cells with the training median, in 'x1'." in caplog.text
    np.testing.assert_allclose(risk, fit.predict_risk(frame[:3].assign(x1=frame["x1"].median())))


def test_the_training_patients_missing_cells_are_not_counted_again(caplog):
    frame = cohort([1.0, 0], 60)
    frame.loc[frame.index[:4], "x1"] = np.nan
    fit = cm.fit(frame, **OUTCOME, draws=20, tune=20, **QUIET)
    fit.predict(frame)
    assert "Filled" not in caplog.text
    fit.predict(frame[1:])
    assert "Filled 3 missing cells" in caplog.text


def test_bad_requests_name_the_cause(fit, new):
    with pytest.raises(cm.InputError, match="'x7'"):
        fit.predict_risk(new.drop(columns="x7"))
    with pytest.raises(cm.InputError, match="not negative"):
        fit.predict_survival(new, [-1])
    with pytest.raises(cm.InputError, match="each of the 3 patients"):
        fit.predict_risk(new, offset=[1, 2])


def test_pymc_draws_event_times_that_agree_with_the_curves(fit, frame):
    with pytest.warns(UserWarning, match="Potentials"):
        draws = pm.sample_posterior_predictive(fit.idata, fit.model, random_seed=1, progressbar=False)
    alive = (draws.posterior_predictive["outcome"].sel(outcome_part="time") > 0.5).mean(["chain", "draw"])
    np.testing.assert_allclose(alive, fit.predict_survival(frame, [0.5])[0.5], atol=4.5 * 0.5 / np.sqrt(1000))
