"""On ordinary data the defaults give the answer of plain Cox regression."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

import pymc_coxmrf as cm
from tests import oracle
from tests.problems import OUTCOME, QUIET, cohort


def fit(frame, fitter=cm.fit, **options):
    return fitter(frame, **OUTCOME, **QUIET | {"chains": 1, "draws": 400} | options)


def outcomes(rng, log_hazard, follow_up=1.5):
    death, loss = rng.exponential(np.exp(-log_hazard)), rng.exponential(follow_up, len(log_hazard))
    return {"time": np.minimum(death, loss), "event": (death <= loss).astype(int)}


def cox(frame):
    parts = [part for _, part in frame.groupby(frame.get("stratum", 0 * frame["time"]))]

    def loss(beta):
        return -np.sum(
            np.hstack(
                [oracle.partial_log_likelihood(part, beta * part[["x0"]].T.to_numpy()) for part in parts]
            )
        )

    return minimize_scalar(loss, bounds=(-3, 5), options={"xatol": 1e-3}).x


def complete_follow_up(rng):
    x = rng.normal(size=100)
    return pd.DataFrame({"x0": x, **outcomes(rng, 2.5 * x, 1e9)})


def matched_pairs(rng):
    x, stratum = np.tile([0.0, 1.0], 150), np.arange(300) // 2
    return pd.DataFrame(
        {"x0": x, "stratum": stratum, **outcomes(rng, 0.7 * x + rng.normal(size=150)[stratum], 3)}
    )


def marker_that_differs_between_centres(rng):
    stratum = np.arange(450) % 30
    x = 0.9 * rng.normal(size=30)[stratum] + 0.45 * rng.normal(size=450)
    return pd.DataFrame({"x0": x, "stratum": stratum, **outcomes(rng, 0.5 * x, 1)})


@pytest.mark.parametrize("fitter", [cm.fit, cm.fit_gprior])
@pytest.mark.parametrize("design", [complete_follow_up, matched_pairs, marker_that_differs_between_centres])
def test_a_mandatory_covariate(design, fitter):
    rng = np.random.default_rng(1)
    frame = design(rng).assign(noise=lambda frame: rng.normal(size=len(frame)))
    strata = "stratum" if "stratum" in frame else None
    found = fit(frame, fitter, mandatory="x0", strata=strata, draws=2000).mandatory_summary().loc["x0"]
    assert np.log(found["hazard_ratio"]) == pytest.approx(cox(frame), rel=0.05)


@pytest.mark.parametrize("fitter", [cm.fit, cm.fit_gprior])
def test_a_strong_selectable_effect_is_not_shrunk(fitter):
    frames = [cohort([2.5, 0, 0, 0, 0], 100, seed) for seed in range(3)]
    found = [np.log(fit(frame, fitter).summary()["hazard_ratio_mpm"]["x0"]) for frame in frames]
    assert np.mean(found) == pytest.approx(np.mean([cox(frame) for frame in frames]), rel=0.05)


def test_noise_features_hardly_inflate_an_effect_in_matched_pairs():
    """Pairs cannot tell a frailty from a weaker effect, so the coefficient given the features is larger."""
    found = []
    for seed in range(5):
        frame = cohort([1.0, *np.zeros(2000)], 400, seed).assign(stratum=np.arange(400) // 2)
        row = fit(frame, mandatory="x0", strata="stratum", draws=150).mandatory_summary().loc["x0"]
        found.append(np.log(row["hazard_ratio"]) / cox(frame) / np.array([1, row["attenuation"]]))
    printed, conditional = np.mean(found, axis=0)
    assert printed == pytest.approx(1, abs=0.1)
    assert conditional > 1.15


def test_a_covariate_stays_adjusted_for_a_feature_that_the_data_pin_down():
    frame = cohort([0.7, 1.0, *np.zeros(50)], 600).eval("x0 = x0 + 0.7 * x1")
    row = fit(frame, mandatory="x0").mandatory_summary().loc["x0"]
    assert row["attenuation"] == 1
    assert row["hr_lower"] < np.exp(0.7) < row["hr_upper"] < row["clinical_hr"]


def test_noise_features_hardly_inflate_a_mandatory_covariate():
    frames = [cohort([1.0, *np.zeros(2000)], 200, seed) for seed in range(5)]
    found = [np.log(fit(frame, mandatory="x0").mandatory_summary()["hazard_ratio"]["x0"]) for frame in frames]
    assert np.mean(found) == pytest.approx(np.mean([cox(frame) for frame in frames]), rel=0.06)


def test_covariates_that_overlap_are_not_shrunk():
    rng = np.random.default_rng(1)
    age = rng.uniform(40, 80, 300)
    frame = pd.DataFrame({"age": age, "square": age**2, **outcomes(rng, ((age - 60) / 15) ** 2)})
    found = fit(frame, mandatory=["age", "square"], draws=2000).mandatory_summary()
    error = np.log(found["clinical_hr_upper"] / found["clinical_hr"]) / 1.96
    assert (np.log(found["hazard_ratio"] / found["clinical_hr"]).abs() < 0.15 * error).all()


def test_a_level_without_events_says_next_to_nothing():
    frame = cohort([0.8, 0, 0], 300).assign(carrier=0)
    frame.loc[frame[frame["event"] == 0].sort_values("time").index[5:11], "carrier"] = 1
    found = fit(frame, mandatory="carrier", draws=2000).mandatory_summary().loc["carrier"]
    assert found["hazard_ratio"] > 0.02
    assert found["hr_upper"] > 1


def test_a_mutation_in_the_first_patient_to_die_is_no_finding():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(1 * (rng.random((200, 1000)) < 0.01)).add_prefix("m").copy()
    frame = frame.assign(**outcomes(rng, np.zeros(200)))
    frame["m0"] = 1 * (frame.index == frame["time"][frame["event"] == 1].idxmin())
    result = fit(frame, draws=1000)
    assert result.select() == []
    assert result.summary()["pip"]["m0"] < 0.2


def test_one_extreme_value_is_no_finding():
    frame = cohort(np.zeros(50), 400).eval("x1 = exp(x1)")
    frame.loc[frame["time"][frame["event"] == 1].idxmin(), "x1"] = 500
    assert fit(frame).summary()["pip"]["x1"] < 0.3


def test_a_partly_missing_confounder_still_adjusts():
    frame = cohort([1.0, 0, 0], 600).eval("x1 = 0.8 * x0 + 0.6 * x1")
    frame.iloc[:270, 0] = np.nan
    assert fit(frame, mandatory="x0").summary()["pip"]["x1"] < 0.2


def test_a_feature_without_effect_has_no_evidence_of_its_own_among_neighbours_with_much():
    frame = cohort([*np.tile([0.5, -0.5], 7), *np.zeros(186)], 300)
    summary = fit(frame, graph=nx.complete_graph(frame.columns[:15])).summary().loc[frame.columns[:15]]
    assert summary["own_bayes_factor"].iloc[14] < 3 < summary["bayes_factor"].iloc[14]
    assert summary["own_bayes_factor"].iloc[:14].min() > 10
