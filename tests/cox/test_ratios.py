"""Each Metropolis–Hastings ratio, against the model's own log density."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit, logsumexp

import pymc_coxmrf as cm
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.background import propose_tau, update_tau
from pymc_coxmrf.cox.kernels.effects import new_effects, new_workspace
from pymc_coxmrf.cox.kernels.hamiltonian import follow
from pymc_coxmrf.cox.kernels.jumps import toggle
from pymc_coxmrf.cox.kernels.selection import flip_and_swap
from pymc_coxmrf.cox.kernels.sweep import take_up
from pymc_coxmrf.cox.kernels.whitening import keep_trial, new_phase
from pymc_coxmrf.sampling.kernels.pinning import pin
from tests.problems import OUTCOME, clique, cohort

WIDTHS, WEIGHTS = np.array([0.8, 2, 5]), np.array([0.7, 0.22, 0.08])
# The basis has single precision.
TOLERANCE = 1e-4


@pytest.fixture(scope="module")
def problem():
    """A tuned chain of the default model, with x0 in and its near copy x1 out, and the background at work."""
    frame = cohort([0.8, 0, 0.3, 0, -0.5, 0.4], 150).eval("x1 = x0 + 0.5 * x1").eval("x3 = 1.0 * (x3 > 1)")
    model = cm.build_model(frame, **OUTCOME, mandatory="x5", graph=clique(3, 5))
    step, point = cm.CoxMRFStep(model=model), model.initial_point(1)
    step.setup_chain(1, 40, 0)
    for _ in range(40):
        point, _ = step.step(point)
    chain, basis = step.chain, step.sampler._basis
    chain.values.gamma[:], chain.values.theta[:] = [1, 0, 0, 0, 1], [0.7, 0, 0, 0, -0.4, 0.3]
    chain.scales.slab[:5], chain.scalars["tau"] = chain.scales.usual[:5] * 0.8, 0.05
    loadings = basis.loadings * basis.unit
    loadings[: basis.head] = chain.approximation.rotation @ loadings[: basis.head]
    logp = model.compile_logp(mode="FAST_COMPILE")
    return SimpleNamespace(chain=chain, loadings=loadings, logp=logp, study=model["outcome"].owner.op.study)


class State:
    """A copy of the chain, with all that the moves need."""

    def __init__(self, problem, chain=None):
        self.problem, self.chain = problem, copy.deepcopy(chain or problem.chain)
        self.pinned = pin(self.chain)
        self.work = new_workspace(self.pinned)
        self.effects = take_up(self.pinned, self.work)
        self.parts, position = (self.pinned, self.effects, self.work), self.chain.position
        self.chain.scalars["log_likelihood"] = evaluate(pin(self.chain.likelihood), *position[1:])

    @property
    def theta(self):
        theta, count = np.zeros(6), self.chain.scalars["effects"]
        theta[self.effects.members[:count]] = self.effects.theta[:count]
        return theta

    def log_target(self):
        """Of γ, τ, the widths, θ and the background: the model's density, less h, plus the split."""
        chain, study, theta = self.chain, self.problem.study, self.theta
        tau, on, scales = chain.scalars["tau"], chain.values.gamma == 1, chain.scales
        beta, share = theta[:5] + chain.position.background @ self.problem.loadings, tau / 0.0625
        weight = np.exp(study.features @ beta + study.covariates @ theta[5:])
        h = 1 / ((study.time >= study.grid.cuts[:, None]) @ weight)
        point = {"gamma": chain.values.gamma, "beta": beta, "mandatory": theta[5:], "h_log__": np.log(h)}
        # At its conditional mean, log h has a conditional density that is the same at every point.
        total = self.problem.logp(point | {"tau_interval__": np.array(logit(share))})
        total -= np.log(share * (1 - share))
        slab, spike, usual = scales.slab[:5][on], tau * scales.spike[:5][on], scales.usual[:5][on]
        total += stats.norm.logpdf(theta[:5][on], 0, np.sqrt(slab**2 - spike**2)).sum()
        total += stats.norm.logpdf(beta[on] - theta[:5][on], 0, spike).sum()
        mixture = stats.norm.logpdf(beta[on, None], 0, usual[:, None] * WIDTHS) + np.log(WEIGHTS)
        # The widths' own weights are left out, since they are proposed from their prior.
        return total - logsumexp(mixture, axis=1).sum()


def assert_normal_proposal(values, log_densities):
    """The log densities are those of one normal distribution, from which the values came."""
    curve = np.polynomial.Polynomial.fit(values, log_densities, 2).convert().coef
    mean, sd = -curve[1] / (2 * curve[2]), np.sqrt(-0.5 / curve[2])
    np.testing.assert_allclose(log_densities, stats.norm.logpdf(values, mean, sd), atol=10 * TOLERANCE)
    assert stats.kstest(values, stats.norm(mean, sd).cdf).pvalue > 1e-3


def prior_log_odds(chain, j):
    field, gamma = chain.field, getattr(chain, "values", chain).gamma
    edges = slice(*field.starts[j : j + 2])
    return field.a[j] + 2 * field.coupling[edges] @ gamma[field.neighbours[edges]]


@pytest.mark.parametrize("j", [1, 3])
def test_adding_and_dropping_a_feature(problem, j):
    rng, start, rows = np.random.default_rng(1), State(problem), []
    for _ in range(120):
        state = State(problem)
        ratio = toggle(*state.parts, j, rng)
        proposal = state.log_target() - start.log_target() - ratio - prior_log_odds(start.chain, j)
        if np.isclose(state.chain.scales.slab[j], 0.8 * state.chain.scales.usual[j]):
            rows.append((state.theta[j], proposal))
        assert not np.allclose(state.chain.position.background, start.chain.position.background)
        assert toggle(*state.parts, j, rng) == pytest.approx(-ratio, abs=TOLERANCE)
        assert state.log_target() == pytest.approx(start.log_target(), abs=TOLERANCE)
    assert_normal_proposal(*np.transpose(rows))


def test_a_swap_is_a_drop_and_then_an_addition(problem):
    rates = problem.chain.rates._replace(pairs=np.array([[0, 1]]), swap=np.ones(1))
    for seed in range(10):
        swapped, by_hand = (State(problem, problem.chain._replace(rates=rates)) for _ in range(2))
        swapped.chain.tallies.jump.fill(0)
        nothing, rng = np.zeros(0, np.int64), np.random.default_rng(seed)
        flip_and_swap(swapped.pinned, swapped.effects, new_effects(11), swapped.work, nothing, rng)
        rng = np.random.default_rng(seed)
        rng.random()
        ratio = toggle(*by_hand.parts, 0, rng)
        ratio += prior_log_odds(by_hand.chain, 1) - prior_log_odds(by_hand.chain, 0)
        ratio += toggle(*by_hand.parts, 1, rng)
        assert np.log(swapped.chain.tallies.jump["chance"]) == pytest.approx(min(ratio, 0), abs=TOLERANCE)


def test_a_trajectory(problem):
    state = State(problem)
    phase, start = new_phase(state.pinned), state.log_target()
    phase.momentum[:] = first = np.random.default_rng(1).normal(size=len(phase.momentum))
    ratio, log_likelihood = follow(*state.parts, phase, 0.9, 3)
    keep_trial(*state.parts, phase, log_likelihood)
    kinetic = (phase.momentum @ phase.momentum - first @ first) / 2
    assert ratio == pytest.approx(state.log_target() - start - kinetic, abs=TOLERANCE)
    phase.momentum[:] *= -1
    assert follow(*state.parts, phase, 0.9, 3)[0] == pytest.approx(-ratio, abs=TOLERANCE)
    np.testing.assert_allclose(phase.momentum, -first, atol=TOLERANCE)


@pytest.mark.parametrize("leap", [False, True])
def test_a_move_of_tau(problem, leap):
    def carried(tau, shift):
        state = State(problem)
        state.effects.theta[:3] += shift[:3]
        state.chain.position.background[:] += shift[3:]
        phase = new_phase(state.pinned)
        propose_tau(*state.parts, phase, tau)
        return phase.value

    rng, start, checked = np.random.default_rng(1), State(problem), 0
    for _ in range(20):
        state = State(problem)
        ratio = update_tau(*state.parts, new_phase(state.pinned), leap, rng)
        if (tau := state.chain.scalars["tau"]) != 0.05:
            jacobian = np.array([carried(tau, shift) for shift in np.eye(8)]) - carried(tau, np.zeros(8))
            expected = state.log_target() - start.log_target() + np.linalg.slogdet(jacobian)[1]
            widths = state.chain.scales.tau_prior.widths
            there, back = (
                stats.truncnorm.pdf(at, 0, 0.0625 / widths, 0, widths).mean() for at in (tau, 0.05)
            )
            assert ratio == pytest.approx(expected + leap * np.log(back / there), abs=TOLERANCE)
            checked += 1
    assert checked >= 3
