"""Learning τ, the background's SD."""

import math

import numpy as np

from pymc_coxmrf.cox.kernels.effects import Effects, Workspace, refresh
from pymc_coxmrf.cox.kernels.slab import draw_width
from pymc_coxmrf.cox.kernels.state import Chain, Mixture
from pymc_coxmrf.cox.kernels.whitening import (
    Phase,
    keep_trial,
    lay_axes,
    log_prior,
    log_volume,
    try_white,
    whiten,
)
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts


@inner_loop
def _log_density(mixture: Mixture, limit: float, tau: float) -> float:
    """Of a mixture of half-normals that are each cut off at the limit."""
    total, widest = 0.0, mixture.widths[-1]
    for part in range(len(mixture.widths)):
        width = mixture.widths[part]
        mass = width * math.erf(limit / width / math.sqrt(2))
        total += mixture.weights[part] / mass * math.exp(0.5 * tau**2 * (widest**-2 - width**-2))
    return float(math.log(total) - 0.5 * (tau / widest) ** 2)


@inner_loop
def propose_tau(
    chain: Chain, effects: Effects, work: Workspace, phase: Phase, new: float
) -> tuple[float, float]:
    """Set τ, and fill in the trial. Returns the log ratio but for τ's prior, and the log-likelihood.

    The coefficients move with τ, keeping their place in the approximate posterior. Held still, the
    background's many coordinates would pin τ down.
    """
    lay_axes(chain, effects, work, phase)
    whiten(chain, effects, work, phase)
    before = chain.scalars.log_likelihood + log_prior(phase) + log_volume(phase)
    chain.scalars.tau = new
    refresh(chain, effects, work)
    lay_axes(chain, effects, work, phase)
    log_likelihood = try_white(chain, effects, work, phase)
    return log_likelihood + log_prior(phase) + log_volume(phase) - before, log_likelihood


@inner_loop
def update_tau(
    chain: Chain, effects: Effects, work: Workspace, phase: Phase, leap: bool, rng: np.random.Generator
) -> float:
    """A random step in τ, or a leap to a draw from `tau_leaps`. Returns the log acceptance ratio."""
    scalars, prior, leaps = chain.scalars, chain.scales.tau_prior, chain.scales.tau_leaps
    old, limit, log_ratio = scalars.tau, scalars.tau_limit, 0.0
    if leap:
        width, new = draw_width(leaps, rng), np.inf
        # Drawn by rejection from the normal or the uniform, whichever is the narrower.
        while not new < limit:
            new = abs(width * rng.standard_normal()) if width < limit else limit * rng.random()
            if width >= limit and rng.standard_exponential() < 0.5 * (new / width) ** 2:
                new = np.inf
        log_ratio = _log_density(leaps, limit, old) - _log_density(leaps, limit, new)
    else:
        # Steps of about one length, either way, travel farther than normal ones: tiny steps are wasted.
        step = scalars.tau_step * (1 + 0.3 * rng.standard_normal())
        new = abs(old + (step if rng.random() < 0.5 else -step))
        if not new < limit:
            return -np.inf
    log_ratio += _log_density(prior, limit, new) - _log_density(prior, limit, old)
    gain, log_likelihood = propose_tau(chain, effects, work, phase, new)
    if accepts(log_ratio + gain, chain.tallies.scale, rng):
        keep_trial(chain, effects, work, phase, log_likelihood)
    else:
        scalars.tau = old
        refresh(chain, effects, work)
    return log_ratio + gain
