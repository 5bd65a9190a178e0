"""The densities that PyMC and the kernels see, and the blocks' own draws."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats

import pymc_coxmrf as cm
from pymc_coxmrf.baseline.integrated import on_timeline
from pymc_coxmrf.baseline.kalbfleisch import draw_outcomes
from pymc_coxmrf.baseline.kernels.integrated import draw_baselines
from pymc_coxmrf.baseline.timeline import Process, lay_out
from pymc_coxmrf.sampling.kernels.metropolis import hold
from pymc_coxmrf.sampling.parameters import INTERPRETED
from tests.gprior import oracle
from tests.oracle import standardised
from tests.problems import OUTCOME, assert_mean, cohort

A0, ETA, KAPPA = 3.0, 0.6, 1.4
PROCESS = Process(A0, np.log(ETA), KAPPA)


def quadrature(rate, dying, power=0):
    """log ∫ s^(power − 1)·exp(−rate·s)·Π(1 − exp(−w·s)) ds, adaptively in log s, for one row of weights."""

    def height(x):
        return power * x - rate[0] * np.exp(x) + np.log(-np.expm1(-dying[0] * np.exp(x))).sum()

    knots = np.linspace(-50, 10, 241)
    peak = max(map(height, knots))
    area, _ = integrate.quad(lambda x: np.exp(height(x) - peak), -51, 11, points=knots, limit=1000)
    return np.array([peak + np.log(area)])


def laid_out(frame):
    line = lay_out(frame[["time", "event"]].to_numpy(float), PROCESS)
    return line, on_timeline(line, A0)


@pytest.mark.parametrize("spread", [0.5, 4.0])
@pytest.mark.parametrize(("patients", "visits"), [(8, 1e6), (30, 5), (300, 1)])
def test_the_likelihood_matches_quadrature(patients, visits, spread):
    frame = cohort([0.0], patients)
    frame["time"] = np.ceil(visits * frame["time"]) / visits
    # As in a posterior, those who die early have the larger risks.
    risk = spread * (np.random.default_rng(1).normal(size=patients) - np.log(frame["time"].to_numpy()))
    [expected] = oracle.log_likelihood(frame, risk[None], A0, (ETA, KAPPA), quadrature)
    model = cm.build_gprior(frame, **OUTCOME, priors=cm.GPriors(a0=A0, eta=ETA, kappa=KAPPA))
    [density] = model.logp([model["outcome"]], sum=False)
    assert density.eval({"W": risk}, mode=INTERPRETED) == pytest.approx(expected, abs=1e-4)
    assert laid_out(frame)[1].log_likelihoods(risk[None])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "risk", [[0.0, 0.0], [12.0, -3.0], [-6.0, 1.0, 2.0], [9.0, 7.0, 8.0, 0.0], [0.5] * 60]
)
def test_the_jump_at_a_tied_time_has_its_exact_moments(risk):
    """The last patient survives."""
    line, integrated = laid_out(pd.DataFrame({"time": 1.0, "event": [1] * (len(risk) - 1) + [0]}))
    generators, weight = hold(np.random.default_rng(1)), np.exp([risk])
    hazards = draw_baselines(integrated.likelihood, integrated.deaths, np.tile(risk, (20_000, 1)), generators)
    integrals = np.ravel([quadrature(A0 + weight[:, -1], weight[:, :-1], power) for power in (0, 0.25, 1)])
    assert_mean(hazards[None, :, 1:] ** [0.25, 1], np.exp(integrals[1:] - integrals[0]))
    assert_mean(hazards[None, :, 0], line.shapes[0] / (A0 + weight.sum()))


def test_drawn_outcomes_have_the_process_s_survival_and_ties():
    rng, weight, times = np.random.default_rng(1), np.array([0.5, 4.0]), np.array([0.2, 0.8, 1.4])
    outcomes = np.array([[draw_outcomes(rng, weight, PROCESS, 1.5) for _ in range(5000)]])
    time, event = outcomes[..., 0], outcomes[..., 1]
    # The two, and then both together.
    reach = np.log1p(np.append(weight, weight.sum()) / A0)
    alive = np.dstack([time, time.min(axis=2)])[..., None] > times
    assert_mean(alive, np.exp(-A0 * reach[:, None] * ETA * times**KAPPA))
    any_death = -np.expm1(-A0 * reach[2] * ETA * 1.5**KAPPA)
    together = (time[..., 0] == time[..., 1]) & event.all(axis=2)
    assert_mean(together, any_death * (reach[0] + reach[1] - reach[2]) / reach[2])


@pytest.mark.parametrize("gamma", [[0, 0, 0], [1, 0, 1]])
def test_the_log_risks_have_the_g_prior_s_covariance(gamma):
    frame = cohort(np.zeros(4), 6)
    columns = standardised(frame.filter(like="x"))[:, np.array([*gamma, 1]) > 0]
    covariance = 0.4 * (np.eye(6) + 7 * columns @ np.linalg.pinv(columns))
    study = cm.prepare(frame, **OUTCOME, mandatory="x3")
    with pm.Model(coords=study.coords):
        risk = cm.LatentRisk("W", np.array(gamma), 0.4, study, c=7)
    draws = pm.draw(risk, 3000, random_seed=1, mode=INTERPRETED)
    assert_mean(draws[None, :, :, None] * draws[:, None], covariance)
    expected = stats.multivariate_normal.logpdf(draws[0], cov=covariance)
    assert pm.logp(risk, draws[0]).eval(mode=INTERPRETED) == pytest.approx(expected)


def test_a_singular_subset_has_no_density():
    study = cm.prepare(cohort(np.zeros(3), 9).eval("x2 = x0 - 2 * x1"), **OUTCOME)
    with pm.Model(coords=study.coords):
        risk = cm.LatentRisk("W", np.ones(3, int), 0.4, study)
    assert pm.logp(risk, np.zeros(9)).eval(mode=INTERPRETED) == -np.inf
