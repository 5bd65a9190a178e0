import numpy as np
import pytest

from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.signal import signal_tests
from pymc_coxmrf.study.outcome import Outcome
from tests.findings.cohorts import followed, standardised


@pytest.mark.parametrize("strata", [1, 50])
def test_features_that_only_follow_the_covariates_have_no_signal(strata):
    """They depend on the covariates in mean and in spread, and outnumber the patients."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        covariates = standardised(rng.normal(size=(100, 4)))
        features = covariates[:, :1] + np.exp(covariates[:, :1] / 2) * rng.normal(size=(100, 200))
        clinical = ClinicalModel(followed(rng, covariates[:, 0], np.arange(100) % strata), covariates)
        p_values.append(signal_tests(clinical, standardised(features), {"all": np.arange(200)})["all"])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.7


@pytest.mark.parametrize("kind", ["spread", "single"])
def test_a_signal_is_found_in_its_own_layer(kind):
    rng = np.random.default_rng(1)
    features, programme = rng.normal(size=(300, 1000)), rng.normal(size=300)
    features[:, :300] += 0.3 * programme[:, None] * (kind == "spread")
    outcome = followed(rng, 0.5 * (programme if kind == "spread" else features[:, 0]))
    layers = {"first": np.arange(500), "second": np.arange(500, 1000)}
    p_values = signal_tests(ClinicalModel(outcome, features[:, :0]), standardised(features), layers)
    assert p_values["all"] == p_values["first"] == 0.001
    assert p_values["second"] > 0.05


@pytest.mark.parametrize("known", ["offset", "covariate"])
def test_heavy_ties_leave_nothing_of_a_strong_effect_for_its_correlates(known):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(60):
        z = rng.normal(size=(400, 1))
        features = standardised((z if known == "offset" else z**2) + rng.normal(size=(400, 20)))
        death = np.ceil(rng.exponential(1.5 * np.exp(-1.2 * z[:, 0])))
        outcome = Outcome.of(np.minimum(death, 5), death <= 5)
        given = (z[:, :0], 1.2 * z[:, 0]) if known == "offset" else (standardised(z),)
        p_values.append(signal_tests(ClinicalModel(outcome, *given), features, {"all": np.arange(20)})["all"])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.12


def treated_in_time(rng, effect, patients=200):
    """Start–stop rows. The features bring treatment sooner, and otherwise have nothing to do with death."""
    programme = rng.normal(size=patients)
    wait, untreated = rng.exponential(np.exp(-programme)), rng.exponential(size=patients)
    death = np.where(untreated < wait, untreated, wait + (untreated - wait) / np.exp(effect))
    end = np.minimum(death, rng.uniform(1, 4, patients))
    subject = np.repeat(np.arange(patients), 1 + (wait < end))
    treated, last = np.diff(subject, prepend=-1) == 0, np.diff(subject, append=patients) > 0
    start, stop = treated * wait[subject], np.where(last, end[subject], wait[subject])
    outcome = Outcome(subject, start, stop, 1 * (last & (death == end)[subject]), 0 * subject)
    features = standardised(programme[:, None] + rng.normal(size=(patients, 20)))
    return ClinicalModel(outcome, standardised(1.0 * treated[:, None])), features


@pytest.mark.parametrize("effect", [0, -1])
def test_features_that_only_foretell_a_later_treatment_have_no_signal(effect):
    rng = np.random.default_rng(0)
    p_values = np.array(
        [signal_tests(*treated_in_time(rng, effect), {"all": np.arange(20)})["all"] for _ in range(60)]
    )
    assert np.mean(p_values <= 0.05) <= 0.12
    assert 0.35 < p_values.mean() < 0.7
