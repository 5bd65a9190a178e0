"""With yearly visits Efron's approximation is far off, and no finding may inherit that."""

import numpy as np
import pandas as pd
import pytest

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET


@pytest.fixture(scope="module")
def fit():
    """One strong covariate, twenty correlates of it without effect, and one feature with an effect of 1."""
    rng = np.random.default_rng(2)
    z, true = rng.normal(size=(2, 500))
    frame = pd.DataFrame(0.7 * z[:, None] + 0.714 * rng.normal(size=(500, 20))).add_prefix("null")
    death, loss = np.ceil(rng.exponential(1.5 * np.exp(-1.2 * z - true))), rng.integers(2, 9, 500)
    frame = frame.assign(z=z, true=true, time=np.minimum(death, loss), event=death <= loss)
    return cm.fit(frame, **OUTCOME, mandatory="z", draws=400, **QUIET)


def test_correlates_of_a_strong_covariate_get_no_evidence_of_their_own(fit):
    nulls = fit.summary().filter(like="null", axis=0)
    assert abs(np.log(nulls["hr_if_included"]).mean()) < 0.05
    assert nulls["own_bayes_factor"].median() < 1


def test_they_are_no_markers(fit):
    markers = fit.markers()
    assert list(markers.index[markers["q_value"] < 0.05]) == ["true"]
    assert markers.loc["true", "hr_lower"] < np.e < markers.loc["true", "hr_upper"]


def test_the_clinical_models_interval_is_that_of_the_posterior_without_features():
    rng = np.random.default_rng(1)
    z = rng.normal(size=400)
    death = np.ceil(rng.exponential(1.5 * np.exp(-1.5 * z)))
    frame = pd.DataFrame({"z": z, "time": np.minimum(death, 6), "event": death <= 6})
    found = np.log(
        cm.fit(frame, **OUTCOME, mandatory="z", draws=2000, **QUIET)
        .mandatory_summary()
        .filter(like="hr_")
        .loc["z"]
    )
    width = found["hr_upper"] - found["hr_lower"]
    assert found["clinical_hr_upper"] - found["clinical_hr_lower"] == pytest.approx(width, rel=0.1)
