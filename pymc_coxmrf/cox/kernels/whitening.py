"""Coordinates in which the approximate posterior of the coefficients, given γ and τ, is standard normal."""

import math
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.design import add_basis
from pymc_coxmrf.cox.kernels.effects import Effects, Workspace, add_effects, less_overlaps
from pymc_coxmrf.cox.kernels.state import Chain, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, clear, copy_into, dot, sum_log


class Phase(NamedTuple):
    """Each vector has the effects first, and then the background.

    The effects' `value` is centre + root @ white. Given those, the background's is its mean + sd · white.
    """

    root: Floats
    centre: Floats
    white: Floats
    value: Floats
    sd: Floats
    prior_precision: Floats
    momentum: Floats
    force: Floats


@kernel
def new_phase(chain: Chain) -> Phase:
    count = chain.scalars.effects
    size = count + len(chain.position.background)
    vectors = np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    return Phase(np.empty((count, count)), np.empty(count), *vectors)


@inner_loop
def _cholesky(root: Floats, matrix: Floats) -> None:
    for a in range(len(root)):
        for b in range(a + 1):
            rest = matrix[a, b] - dot(root[a, :b], root[b, :b])
            root[a, b] = math.sqrt(rest) if a == b else rest / root[b, b]


@inner_loop
def _background_mean(out: Floats, chain: Chain, effects: Effects, work: Workspace, theta: Floats) -> None:
    copy_into(out, chain.approximation.background_pull)
    less_overlaps(out, chain, effects.members, theta)
    for k in range(len(out)):
        out[k] *= work.variances[k]


@inner_loop
def lay_axes(chain: Chain, effects: Effects, work: Workspace, phase: Phase) -> None:
    """Fill in the centre, the scales and the prior for the present covariance and τ."""
    count, tau, overlaps = len(phase.root), chain.scalars.tau, chain.approximation.overlaps
    _cholesky(phase.root, effects.covariance)
    _background_mean(work.shift, chain, effects, work, phase.value[:0])
    clear(phase.centre)
    for a in range(count):
        pull = effects.pull[a] - dot(work.shift[: overlaps.shape[1]], overlaps[effects.members[a]])
        add_scaled(phase.centre, pull, effects.covariance[a, :count])
        phase.sd[a], phase.prior_precision[a] = (
            1.0,
            1 / effect_variance(chain.scales, tau, effects.members[a]),
        )
    sd, prior_precision = phase.sd[count:], phase.prior_precision[count:]
    for k in range(len(sd)):
        sd[k], prior_precision[k] = math.sqrt(work.variances[k]), 1 / (tau * chain.scales.background[k]) ** 2


@inner_loop
def whiten(chain: Chain, effects: Effects, work: Workspace, phase: Phase) -> None:
    """Put the phase at the chain's position."""
    root, centre, white, value, sd, _, _, _ = phase
    count = len(root)
    for a in range(count):
        value[a] = effects.theta[a]
        white[a] = (value[a] - centre[a] - dot(root[a, :a], white)) / root[a, a]
    _background_mean(work.shift, chain, effects, work, value[:count])
    copy_into(value[count:], chain.position.background)
    white, sd = white[count:], sd[count:]
    for k in range(len(white)):
        white[k] = (chain.position.background[k] - work.shift[k]) / sd[k]


@inner_loop
def try_white(chain: Chain, effects: Effects, work: Workspace, phase: Phase) -> float:
    """Fill in the values and the trial position from the white coordinates. Returns the log-likelihood."""
    root, centre, white, value, sd, _, _, _ = phase
    count, trial = len(root), work.trial
    for k in range(len(white)):
        value[k] = sd[k] * white[k]
    for a in range(count):
        value[a] = centre[a] + dot(root[a, : a + 1], white)
    _background_mean(work.shift, chain, effects, work, value[:count])
    add_scaled(value[count:], 1.0, work.shift)
    copy_into(trial.predictor, chain.design.offset)
    add_effects(trial.predictor, chain, effects.members, 1.0, value[:count])
    add_basis(trial.predictor, 1.0, chain.design, value[count:])
    return evaluate(chain.likelihood, trial.predictor, trial.residual)


@inner_loop
def log_prior(phase: Phase) -> float:
    """Of the values, less its normalising constant."""
    total = 0.0
    for k in range(len(phase.value)):
        total -= 0.5 * phase.value[k] ** 2 * phase.prior_precision[k]
    return total


@inner_loop
def log_volume(phase: Phase) -> float:
    """That constant, plus the log Jacobian from the white coordinates to the values."""
    total = sum_log(phase.sd) + 0.5 * sum_log(phase.prior_precision)
    for a in range(len(phase.root)):
        total += math.log(phase.root[a, a])
    return total


@inner_loop
def keep_trial(chain: Chain, effects: Effects, work: Workspace, phase: Phase, log_likelihood: float) -> None:
    count, position = len(phase.root), chain.position
    copy_into(effects.theta, phase.value[:count])
    copy_into(position.background, phase.value[count:])
    copy_into(position.predictor, work.trial.predictor)
    copy_into(position.residual, work.trial.residual)
    chain.scalars.log_likelihood = log_likelihood
