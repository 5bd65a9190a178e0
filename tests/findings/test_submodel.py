import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from pymc_coxmrf.findings.partial_likelihood import fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import fit_submodel
from pymc_coxmrf.study.outcome import Outcome


def test_without_ties_it_is_cox_and_breslow():
    rng = np.random.default_rng(0)
    x, entry, stratum = rng.normal(size=(80, 2)), rng.random(80) / 4, rng.integers(2, size=80)
    risk_sets = RiskSets(
        Outcome.of(entry + rng.exponential(np.exp(-x[:, 0])), rng.random(80) < 0.7, entry, stratum)
    )
    own, cox, times = fit_submodel(risk_sets, x), fit_cox(risk_sets, x), np.array([0, 0.4, 1, 99])
    hazard = cox.likelihood.cumulative_hazard(times, stratum[:, None]) * np.exp(x @ cox.coefficients)[:, None]
    assert_allclose(own.cumulative_hazard(x @ own.coefficients, stratum, times), hazard)


@pytest.mark.parametrize(("effect", "visits"), [(1.0, 0.6), (1.5, 0.6), (1.0, 1.5)])
def test_heavy_ties_do_not_bias_it(effect, visits):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 1))
    visit = np.ceil(rng.exponential(np.exp(-effect * x[:, 0])) / visits)
    fitted = fit_submodel(RiskSets(Outcome.of(np.minimum(visit, 4), visit <= 4)), x)
    assert_allclose(fitted.coefficients, effect, rtol=0.05)
    assert_allclose(fitted.hazard[:2], visits, rtol=0.06)


def test_it_maximises_the_likelihood_as_written_out():
    rng = np.random.default_rng(1)
    x, entry = rng.normal(size=40), 1.0 * (rng.random(40) < 0.3)
    time = np.minimum(entry + np.ceil(2 * rng.exponential(np.exp(-x))), 3)
    event = rng.random(40) < 0.8

    def loss(point):
        total = -0.1 * point[0] ** 2 / 2
        for at, log_hazard in enumerate(point[1:], 1):
            own, dies = np.exp(point[0] * x + log_hazard), event & (time == at)
            total += np.log(1 - np.exp(-own[dies])).sum() + np.log(np.sum(own[dies] / np.expm1(own[dies])))
            total -= own[(entry < at) & (time >= at) & ~dies].sum()
        return -total

    fitted = fit_submodel(RiskSets(Outcome.of(time, event, entry)), x[:, None], ridge=0.1)
    assert_allclose([*fitted.coefficients, *np.log(fitted.hazard)], minimize(loss, np.zeros(4)).x, atol=1e-4)
