"""Adaptive Metropolis–Hastings for all coefficients at once, given γ.

The proposal follows Hamiltonian dynamics in coordinates that whiten the Gaussian approximation. The
approximation's own part of the motion is a rotation and is done exactly, so only the departure from it
needs small steps (Shahbaba et al. 2014, split Hamiltonian Monte Carlo).
"""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.cox.kernels.design import dot_basis, dot_column
from pymc_coxmrf.cox.kernels.effects import Effects, Workspace
from pymc_coxmrf.cox.kernels.state import Chain
from pymc_coxmrf.cox.kernels.whitening import Phase, keep_trial, lay_axes, log_prior, try_white, whiten
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, clear, dot

# A quarter turn gives an independent draw when the approximation is perfect.
_SMALLEST_ANGLE, LARGEST_ANGLE = 1.3, 2.1
_MOST_STEPS = 30
# An occasional cautious trajectory frees a chain from a corner that is stiffer than the approximation.
_CAUTIOUS_SHARE, _CAUTIOUS_FACTOR = 0.03, 0.15


@inner_loop
def _force(chain: Chain, effects: Effects, work: Workspace, phase: Phase, residual: Floats) -> None:
    """Fill in the gradient of the log posterior less the approximation's, whitened."""
    root, _, white, value, sd, prior_precision, _, force = phase
    count, overlaps = len(root), chain.approximation.overlaps
    slopes, carried = force[count:], work.shift[: overlaps.shape[1]]
    clear(force[:count])
    dot_basis(slopes, chain.design, residual)
    for k in range(len(slopes)):
        slopes[k] -= value[count:][k] * prior_precision[count:][k]
    for k in range(len(carried)):
        carried[k] = work.variances[k] * slopes[k]
    for a in range(count):
        j = effects.members[a]
        slope = (
            dot_column(chain.design, j, residual) - value[a] * prior_precision[a] - dot(carried, overlaps[j])
        )
        add_scaled(force, slope, root[a, : a + 1])
    for k in range(len(force)):
        force[k] = sd[k] * force[k] + white[k]


@inner_loop
def follow(
    chain: Chain, effects: Effects, work: Workspace, phase: Phase, step: float, steps: int
) -> tuple[float, float]:
    """Leap from the chain's position with the phase's momentum, into the phase and the trial position.

    Returns the log acceptance ratio, and the log-likelihood there.
    """
    white, momentum, force = phase.white, phase.momentum, phase.force
    lay_axes(chain, effects, work, phase)
    whiten(chain, effects, work, phase)
    _force(chain, effects, work, phase, chain.position.residual)
    log_likelihood, cosine, sine = chain.scalars.log_likelihood, math.cos(step), math.sin(step)
    start = log_likelihood + log_prior(phase) - 0.5 * dot(momentum, momentum)
    for _ in range(steps):
        for k in range(len(white)):
            kicked = momentum[k] + 0.5 * step * force[k]
            white[k], momentum[k] = cosine * white[k] + sine * kicked, cosine * kicked - sine * white[k]
        log_likelihood = try_white(chain, effects, work, phase)
        _force(chain, effects, work, phase, work.trial.residual)
        add_scaled(momentum, 0.5 * step, force)
    return log_likelihood + log_prior(phase) - 0.5 * dot(momentum, momentum) - start, log_likelihood


@inner_loop
def update_coefficients(
    chain: Chain, effects: Effects, work: Workspace, phase: Phase, rng: np.random.Generator
) -> float:
    """One Metropolis–Hastings update of the effects and the background. Returns its log acceptance ratio."""
    scalars = chain.scalars
    for k in range(len(phase.momentum)):
        phase.momentum[k] = rng.standard_normal()
    angle = _SMALLEST_ANGLE + rng.random() * (LARGEST_ANGLE - _SMALLEST_ANGLE)
    steps = min(math.ceil(angle / scalars.hamiltonian_step), _MOST_STEPS)
    step = min(angle / steps, scalars.hamiltonian_step)
    if rng.random() < _CAUTIOUS_SHARE:
        step *= _CAUTIOUS_FACTOR
    log_ratio, log_likelihood = follow(chain, effects, work, phase, step, steps)
    if accepts(log_ratio, chain.tallies.trajectory, rng):
        keep_trial(chain, effects, work, phase, log_likelihood)
    return log_ratio
