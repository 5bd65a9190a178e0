"""With yearly visits Efron's approximation is far off, and no finding may inherit that."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import pymc_coxmrf as cm
from pymc_coxmrf.findings.check_statistics import TiedModel, spline_bends
from pymc_coxmrf.findings.checks import LINEAR, PROPORTIONAL
from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.one_at_a_time import fit_each, likelihood_interval
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.study.outcome import Outcome
from tests.findings.cohorts import standardised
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


def test_sound_effects_raise_no_flag(fit):
    checks = fit.checks().set_index(["check", "term"])
    assert (checks.loc[[PROPORTIONAL, LINEAR], "p_value"].unstack()[["z", "true"]] > 0.01).all(axis=None)


def yearly(rng, log_hazard):
    """Four visits, two strata and some delayed entry."""
    entry, stratum = 1.0 * (rng.random(len(log_hazard)) < 0.2), np.arange(len(log_hazard)) % 2
    death = entry + np.ceil(rng.exponential((1 + stratum) * np.exp(-log_hazard)))
    return Outcome.of(np.minimum(death, 4), death <= 4, entry, stratum)


def written_out(outcome, columns, offset=0.0, drifting=None):
    """The coefficients and the log-likelihood at its maximum, with a hazard for each visit and stratum.

    `drifting` is a column and a clock by visit, whose product has the last coefficient.
    """
    visits = np.arange(1, 5)
    at_risk = (outcome.start[:, None] < visits) & (visits <= outcome.stop[:, None])
    dies = (visits == outcome.stop[:, None]) & outcome.event[:, None]
    terms = [column[:, None] for column in columns.T] + ([np.outer(*drifting)] if drifting else [])

    def loss(point):
        predictor = sum(beta * term for beta, term in zip(point[8:], terms, strict=True))
        own = np.exp(point[:8].reshape(2, 4)[outcome.stratum] + predictor + np.reshape(offset, (-1, 1)))
        chance = -np.expm1(-own)
        lasts = [(dies * own * np.exp(-own) / chance)[outcome.stratum == s].sum(axis=0) for s in (0, 1)]
        return own[at_risk & ~dies].sum() - np.log(chance[dies]).sum() - np.log(lasts).sum()

    best = optimize.minimize(loss, np.zeros(8 + len(terms)))
    return best.x[8:], -best.fun


def test_weak_and_strong_markers_have_the_ratios_tests_and_limits_of_the_likelihood_as_written_out():
    rng = np.random.default_rng(0)
    z, *noise = rng.normal(size=(7, 400))
    columns = standardised(np.column_stack([*noise[:4], z + noise[4], np.exp(noise[5])]))
    outcome, z = yearly(rng, 1.2 * z + 0.5 * noise[0]), standardised(z[:, None])
    fits, null = fit_each(ClinicalModel(outcome, z), columns), written_out(outcome, z)[1]
    assert (fits["p_value"] > 0.1).sum() >= 3
    for column, fitted, upper in zip(
        columns.T, fits.itertuples(), likelihood_interval(fits, 0.95)[1], strict=True
    ):
        beta, height = written_out(outcome, np.column_stack([z, column]))
        assert_allclose(fitted.beta, beta[-1], atol=0.005)
        assert_allclose(stats.chi2.isf(fitted.p_value, 1), 2 * (height - null), rtol=0.04, atol=0.02)
        assert_allclose(height - written_out(outcome, z, upper * column)[1], 1.92, rtol=0.1)


def test_the_checks_are_the_likelihood_ratios_of_a_drift_and_of_a_spline():
    rng = np.random.default_rng(3)
    x = standardised(rng.normal(size=(600, 2)))
    outcome, first = yearly(rng, x @ [1.2, 0.5]), np.array([0])
    model, null = TiedModel(RiskSets(outcome), x), written_out(outcome, x)[1]
    hazards = [
        np.mean(outcome.stop[(outcome.start < visit) & (outcome.stop >= visit)] == visit)
        for visit in (1, 2, 3)
    ]
    drift = written_out(outcome, x, drifting=(x[:, 0], np.cumprod([1, *1 - np.array(hazards)])))[1]
    spline = written_out(outcome, np.hstack([x, spline_bends(x[:, 0])]))[1]
    assert_allclose(model.proportional_hazards(first), stats.chi2.sf(2 * (drift - null), 1), rtol=0.05)
    assert_allclose(model.linearity(first), stats.chi2.sf(2 * (spline - null), 2), rtol=0.01)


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
