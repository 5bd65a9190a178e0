"""The expected numbers are those of R's `coxph(Surv(start, stop, event) ~ ... + strata(stratum))`."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood, fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.study.outcome import Outcome
from tests.findings.cohorts import awkward


def test_a_fit_with_ties_strata_and_delayed_entry_is_coxph():
    outcome, x = awkward()
    coefficients, covariance, likelihood = fit_cox(RiskSets(outcome), x)
    assert_allclose(coefficients, [0.9304398987, 0.2678854930, -0.0631925299], atol=1e-5)
    assert_allclose(np.diag(covariance) ** 0.5, [0.134260104, 0.125118236, 0.130161866], rtol=1e-5)
    assert_allclose(likelihood.log_likelihood, -184.86141)
    assert_allclose(likelihood.residuals[:4], [0.59445026, 0.53803887, -0.15046898, 0.13100402], atol=1e-5)
    assert_allclose(
        likelihood.cumulative_hazard(np.array([0, 2.5, 7]), np.arange(3)[:, None]),
        [[0, 0.279116937, 1.370112174], [0, 0.110644231, 0.703200022], [0, 0.132607711, 0.494835640]],
        rtol=1e-5,
    )


def test_a_ridge_and_an_offset_are_coxph():
    outcome, x = awkward()
    fitted = fit_cox(RiskSets(outcome), x[:, :2], offset=x[:, 2], ridge=20)
    assert_allclose(fitted.coefficients, [0.744761604, 0.285455160], atol=1e-5)


def plain_log_likelihood(outcome, predictor):
    weights, total = np.exp(predictor), predictor[outcome.event].sum()
    for time, stratum in set(zip(outcome.stop[outcome.event], outcome.stratum[outcome.event], strict=True)):
        at_risk = (outcome.stratum == stratum) & (outcome.start < time) & (outcome.stop >= time)
        dying = weights[at_risk & outcome.event & (outcome.stop == time)]
        total -= np.log(weights[at_risk].sum() - np.arange(len(dying)) / len(dying) * dying.sum()).sum()
    return total


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 12))
def test_derivatives_are_those_of_a_plain_loop(seed, rows, strata):
    outcome, x = awkward(seed, rows, strata)
    likelihood, step = PartialLikelihood(RiskSets(outcome), x[:, 0]), 1e-4
    below, at, above = (plain_log_likelihood(outcome, x[:, 0] + t * x[:, 1]) for t in (-step, 0, step))
    assert_allclose(likelihood.log_likelihood, at, atol=1e-9)
    assert_allclose(likelihood.residuals @ x[:, 1], (above - below) / (2 * step), atol=1e-5)
    assert_allclose(likelihood.own_information(x)[1], (2 * at - above - below) / step**2, atol=1e-4)
    assert_allclose(likelihood.information(x), x.T @ likelihood.information_times(x), atol=1e-9)


def test_several_predictors_are_several_models():
    outcome, x = awkward()
    risk_sets = RiskSets(outcome)
    together, alone = PartialLikelihood(risk_sets, x), PartialLikelihood(risk_sets, x[:, 1])
    assert_allclose(together.log_likelihood[1], alone.log_likelihood)
    assert_allclose(together.residuals[:, 1], alone.residuals)
    assert_allclose(together.own_information(x**2)[1], alone.own_information(x[:, 1] ** 2))


def test_columns_without_information_leave_the_rest_alone():
    outcome, x = awkward()
    risk_sets = RiskSets(outcome)
    wider = fit_cox(risk_sets, np.column_stack([1e6 * x, outcome.stratum, np.ones(len(x))]))
    assert_allclose(wider.coefficients * 1e6, [*fit_cox(risk_sets, x).coefficients, 0, 0], atol=1e-5)
    assert_allclose(fit_cox(risk_sets, x[:, :0]).likelihood.log_likelihood, -213.20403)


def test_pairs_keep_their_digits_whatever_their_weights():
    pairs = 20_000
    stratum, exposed = np.repeat(np.arange(pairs), 2), np.tile([1.0, 0.0], pairs)
    time = np.where(stratum % 4 == 0, 1 + exposed, 2 - exposed)
    risk_sets = RiskSets(Outcome.of(time, time > 0, stratum=stratum))
    fitted = fit_cox(risk_sets, exposed[:, None], offset=stratum % 50.0)
    assert_allclose(fitted.coefficients, np.log(3), atol=1e-6)
