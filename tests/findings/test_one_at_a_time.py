import numpy as np
import pandas as pd
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from pymc_coxmrf.findings.clinical import ClinicalModel, weak_ridge
from pymc_coxmrf.findings.one_at_a_time import false_discovery_rates, fit_each, likelihood_interval
from pymc_coxmrf.findings.partial_likelihood import fit_cox
from pymc_coxmrf.findings.submodel import heavily_tied
from pymc_coxmrf.study.outcome import Outcome
from tests.findings.cohorts import awkward, standardised


def test_a_feature_beside_covariates_is_coxph():
    """As in test_partial_likelihood. Without the first column, R's log-likelihood is -211.664565."""
    outcome, x = awkward()
    fits = fit_each(ClinicalModel(outcome, standardised(x[:, 1:])), standardised(x[:, :1]))
    assert_allclose(fits["beta"] / x[:, 0].std(ddof=1), 0.9304, rtol=0.005)
    assert_allclose(fits["information"] ** -0.5 / x[:, 0].std(ddof=1), 0.13426, rtol=0.005)
    assert_allclose(stats.chi2.isf(fits["p_value"], 1), 2 * (211.664565 - 184.86141), rtol=0.005)


@given(st.integers(0, 1000))
def test_rare_skewed_and_overwhelming_columns_get_the_fits_that_they_would_alone(seed):
    outcome, x = awkward(seed)
    rare = np.arange(len(x))[:, None] < [1, 3, 8]
    columns = standardised(np.column_stack([rare, np.exp(2 * x[:, 2]), -np.log(outcome.stop) + x[:, 2] / 2]))
    clinical = ClinicalModel(outcome, standardised(x[:, :2]))
    # test_heavy_ties has those.
    assume(not heavily_tied(clinical.risk_sets))
    for column, fitted in zip(columns.T, fit_each(clinical, columns).itertuples(), strict=True):
        both = np.column_stack([clinical.covariates, column])
        ridge = clinical.ridge_with(column[:, None])
        beta, covariance, _ = fit_cox(clinical.risk_sets, both, ridge=ridge)
        assert np.isnan(fitted.beta) or abs(fitted.beta - beta[-1]) < 0.02 * covariance[-1, -1] ** 0.5


def test_carriers_without_events_get_a_finite_ratio_and_the_profile_limit():
    outcome, _ = awkward(rows=300, strata=1)
    carrier = np.isin(np.arange(300), np.flatnonzero(~outcome.event)[:6]).astype(float)
    clinical, column = ClinicalModel(outcome, np.zeros((300, 0))), standardised(carrier[:, None])
    fits = fit_each(clinical, column)
    lower, upper = likelihood_interval(fits, 0.95)[:, 0]
    assert -10 < fits["beta"][0] / carrier.std() < -1

    def height(beta):
        at = fit_cox(clinical.risk_sets, column[:, :0], column[:, 0] * beta).likelihood
        return at.log_likelihood - weak_ridge(column)[0] * beta**2 / 2

    assert_allclose([height(fits["beta"][0]) - height(end) for end in (lower, upper)], 1.92, rtol=0.05)


def test_columns_that_the_strata_or_covariates_explain_have_no_answer():
    outcome, x = awkward()
    columns = standardised(np.column_stack([outcome.stratum, x[:, 0] + x[:, 1], x[:, 2]]))
    fits = fit_each(ClinicalModel(outcome, standardised(x[:, :2])), columns)
    assert list(fits["p_value"].isna()) == [True, True, False]


def test_splitting_each_patients_follow_up_in_two_changes_nothing():
    whole, x = awkward()
    middle, twice = (whole.start + whole.stop) / 2, np.tile(np.arange(len(x)), 2)
    split = Outcome(
        twice,
        np.append(whole.start, middle),
        np.append(middle, whole.stop),
        np.append(0 * whole.cause, whole.cause),
        whole.stratum[twice],
    )
    x = standardised(x)
    assert_allclose(
        fit_each(ClinicalModel(split, x[twice, :1]), x[:, 1:]),
        fit_each(ClinicalModel(whole, x[:, :1]), x[:, 1:]),
    )


def test_q_values_are_benjamini_and_hochbergs():
    p_values = pd.Series([0.01, 0.5, np.nan, 0.011, 0.04, 0.9])
    assert_allclose(
        false_discovery_rates(p_values).dropna(), stats.false_discovery_control(p_values.dropna())
    )
