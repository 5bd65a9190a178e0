"""Each Metropolis–Hastings ratio of Lee's model, against the model's own log density."""

import copy

import numpy as np
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.gprior.kernels.jumps import find_direction, propose_flip, try_swap
from pymc_coxmrf.gprior.kernels.latent import rescale, update_risks
from pymc_coxmrf.gprior.kernels.span import rebuild
from pymc_coxmrf.sampling.kernels.pinning import pin
from tests.cox.test_ratios import assert_normal_proposal, prior_log_odds
from tests.problems import OUTCOME, PATH, cohort

PATIENTS, C, GAMMA = 30, 8.0, np.array([1, 0, 0], np.int8)


@pytest.fixture(scope="module")
def problem():
    """A function that makes the same chain again, and the log density with h integrated out."""
    frame = cohort([0.8, 0, 0.3], PATIENTS).eval("x1 = x0 + 0.5 * x1")
    model = cm.build_gprior(frame, **OUTCOME, graph=PATH, priors=cm.GPriors(c=C, a=[-1, -2, -1], b=0.5))
    study, logp = model["outcome"].owner.op.study, model.compile_logp(mode="FAST_COMPILE")
    step = cm.GPriorStep(model=model, rng=1)
    step.step(model.initial_point(1))

    def new_chain():
        chain = copy.deepcopy(step.chain)
        chain.gamma[:] = GAMMA
        rebuild(pin(chain.span), chain.rows, chain.gamma)
        chain.scalars["log_likelihood"] = evaluate(pin(chain.likelihood), *chain.position)
        chain.tallies.jump.fill(0)
        return chain, pin(chain)

    def log_target(gamma, risk, sigma2):
        h = 1 / ((study.time >= study.grid.cuts[:, None]) @ np.exp(risk))
        return logp(
            {"gamma": np.int8(gamma), "W": risk, "sigma2_log__": np.log(sigma2), "h_log__": np.log(h)}
        )

    def gain(chain, gamma, risk, sigma2=None):
        start = log_target(GAMMA, step.chain.position.risk, step.chain.scalars["sigma2"])
        return log_target(gamma, risk, sigma2 or chain.scalars["sigma2"]) - start

    return new_chain, gain


def test_a_flip_that_holds_w_still(problem):
    (new_chain, gain), rng = problem, np.random.default_rng(1)
    chain, pinned = new_chain()
    ratio = propose_flip(pinned, 2, False, rng) + prior_log_odds(chain, 2)
    assert ratio == pytest.approx(gain(chain, [1, 0, 1], chain.position.risk))


def test_a_flip_that_moves_w(problem):
    (new_chain, gain), rng, rows = problem, np.random.default_rng(1), []
    for _ in range(60):
        (chain, pinned), direction = new_chain(), np.zeros(PATIENTS)
        find_direction(direction, pinned, 2)
        ratio = propose_flip(pinned, 2, True, rng) + prior_log_odds(chain, 2)
        # Newton's step for the way back, under the variance of a feature that is left out.
        risk, gradient = chain.trial
        weight = direction**2 @ (chain.likelihood.risk.event - gradient)
        precision = weight + 1 / chain.scalars["sigma2"]
        miss = direction @ chain.position.risk - direction @ (gradient + weight * risk) / precision
        back = 0.5 * (np.log(precision / (2 * np.pi)) - precision * miss**2)
        rows.append((direction @ risk, gain(chain, [1, 0, 1], risk) + back - ratio))
    assert_normal_proposal(*np.transpose(rows))


def test_a_swap(problem):
    new_chain, gain = problem
    chain, pinned = new_chain()
    try_swap(pinned, 0, 1, -5.0, np.random.default_rng(1))
    assert np.log(chain.tallies.jump["chance"]) + 5 == pytest.approx(gain(chain, [0, 1, 0], chain.trial.risk))


@pytest.mark.parametrize("overall", [False, True])
def test_rescaling(problem, overall):
    new_chain, gain = problem
    chain, pinned = new_chain()
    log_factor, sigma2 = 0.3 * np.random.default_rng(1).standard_normal(), chain.scalars["sigma2"]
    ratio = rescale(pinned, 0.3, overall, np.random.default_rng(1))
    jacobian = (PATIENTS - (not overall)) * log_factor
    assert ratio == pytest.approx(
        gain(chain, GAMMA, chain.trial.risk, sigma2 * np.exp(2 * log_factor)) + jacobian
    )


def test_a_trajectory(problem):
    new_chain, gain = problem
    chain, pinned = new_chain()
    first, ratio = (
        np.random.default_rng(1).standard_normal(PATIENTS),
        update_risks(pinned, np.random.default_rng(1)),
    )
    kinetic = (chain.work.velocity @ chain.work.momentum - first @ first) / 2
    assert ratio == pytest.approx(gain(chain, GAMMA, chain.trial.risk) - kinetic, abs=1e-6)
