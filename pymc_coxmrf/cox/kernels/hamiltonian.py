"""Adaptive Metropolis–Hastings for all coefficients at once, given γ.

The proposal follows Hamiltonian dynamics in coordinates that whiten the Gaussian approximation. The
approximation's own part of the motion is a rotation and is done exactly, so only the departure from it
needs small steps (Shahbaba et al. 2014, split Hamiltonian Monte Carlo).
"""

import math
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.approximation import background_gaussian
from pymc_coxmrf.cox.kernels.effects import Effects, add_effects
from pymc_coxmrf.cox.kernels.state import Chain, Position, column, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import add_rows, add_scaled, clear, copy_into, dot, dot_rows

# A quarter turn gives an independent draw when the approximation is perfect.
_SMALLEST_ANGLE, LARGEST_ANGLE = 1.3, 2.1
_MOST_STEPS = 30
# An occasional cautious trajectory frees a chain from a corner that is stiffer than the approximation.
_CAUTIOUS_SHARE, _CAUTIOUS_FACTOR = 0.03, 0.15


class Phase(NamedTuple):
    """The effects first in each vector, and then the background. value = centre + root (or sd) · white."""

    root: Floats
    white: Floats
    value: Floats
    centre: Floats
    sd: Floats
    prior_precision: Floats
    momentum: Floats
    force: Floats


@inner_loop
def _cholesky(root: Floats, matrix: Floats) -> None:
    for a in range(len(root)):
        for b in range(a + 1):
            rest = matrix[a, b] - dot(root[a, :b], root[b, :b])
            root[a, b] = math.sqrt(rest) if a == b else rest / root[b, b]


@inner_loop
def _force(chain: Chain, effects: Effects, phase: Phase, residual: Floats) -> float:
    """The gradient of the log posterior less the approximation's, whitened. Returns the log prior."""
    root, white, value, _, sd, prior_precision, _, out = phase
    count = len(root)
    dot_rows(out[count:], chain.design.basis, residual)
    clear(out[:count])
    for a in range(count):
        slope = dot(column(chain.design, effects.members[a]), residual) - value[a] * prior_precision[a]
        add_scaled(out, slope, root[a, : a + 1])
    for k in range(count, len(out)):
        out[k] = sd[k] * (out[k] - value[k] * prior_precision[k])
    log_prior = 0.0
    for k in range(len(out)):
        out[k] += white[k]
        log_prior -= 0.5 * value[k] ** 2 * prior_precision[k]
    return log_prior


@inner_loop
def _whiten(chain: Chain, effects: Effects, phase: Phase) -> None:
    root, white, value, centre, sd, prior_precision, _, _ = phase
    count, tau = len(root), chain.scalars.tau
    _cholesky(root, effects.covariance)
    for a in range(count):
        pull = dot(column(chain.design, effects.members[a]), chain.approximation.pull)
        add_scaled(centre, pull, effects.covariance[a, :count])
    for a in range(count):
        value[a] = effects.theta[a]
        white[a] = (value[a] - centre[a] - dot(root[a, :a], white)) / root[a, a]
        prior_precision[a] = 1 / effect_variance(chain.scales, tau, effects.members[a])
    for k in range(len(chain.position.background)):
        at, prior_sd = count + k, tau * chain.scales.spike[k]
        centre[at], sd[at] = background_gaussian(chain.approximation, k, prior_sd)
        value[at] = chain.position.background[k]
        white[at] = (value[at] - centre[at]) / sd[at]
        prior_precision[at] = 1 / prior_sd**2


@inner_loop
def _trajectory(
    chain: Chain, effects: Effects, phase: Phase, trial: Position, rng: np.random.Generator
) -> float:
    root, white, value, centre, sd, _, momentum, force = phase
    scalars, position, count = chain.scalars, chain.position, len(root)
    predictor, residual = trial.predictor, trial.residual
    _whiten(chain, effects, phase)
    for k in range(len(momentum)):
        momentum[k] = rng.standard_normal()
    log_prior = _force(chain, effects, phase, position.residual)
    start = scalars.log_likelihood + log_prior - 0.5 * dot(momentum, momentum)

    angle = _SMALLEST_ANGLE + rng.random() * (LARGEST_ANGLE - _SMALLEST_ANGLE)
    steps = min(math.ceil(angle / scalars.hamiltonian_step), _MOST_STEPS)
    step = min(angle / steps, scalars.hamiltonian_step)
    if rng.random() < _CAUTIOUS_SHARE:
        step *= _CAUTIOUS_FACTOR
    cosine, sine = math.cos(step), math.sin(step)
    for _ in range(steps):
        for k in range(len(white)):
            kicked = momentum[k] + 0.5 * step * force[k]
            white[k], momentum[k] = cosine * white[k] + sine * kicked, cosine * kicked - sine * white[k]
            value[k] = centre[k] + sd[k] * white[k]
        for a in range(count):
            value[a] = centre[a] + dot(root[a, : a + 1], white)
        copy_into(predictor, chain.design.offset)
        add_effects(predictor, chain, effects.members, 1.0, value[:count])
        add_rows(predictor, value[count:], chain.design.basis)
        log_likelihood = evaluate(chain.likelihood, predictor, residual)
        log_prior = _force(chain, effects, phase, residual)
        add_scaled(momentum, 0.5 * step, force)

    log_ratio = log_likelihood + log_prior - 0.5 * dot(momentum, momentum) - start
    if accepts(log_ratio, chain.tallies.trajectory, rng):
        copy_into(effects.theta, value[:count])
        copy_into(position.background, value[count:])
        copy_into(position.predictor, predictor)
        copy_into(position.residual, residual)
        scalars.log_likelihood = log_likelihood
    return float(log_ratio)


@kernel
def update_coefficients(chain: Chain, effects: Effects, trial: Position, rng: np.random.Generator) -> float:
    """One Metropolis–Hastings update of the effects and the background. Returns its log acceptance ratio."""
    count = chain.scalars.effects
    white, value, centre, sd, precision, momentum, force = np.zeros(
        (7, count + len(chain.position.background))
    )
    phase = Phase(np.empty((count, count)), white, value, centre, sd, precision, momentum, force)
    return _trajectory(chain, effects, phase, trial, rng)
