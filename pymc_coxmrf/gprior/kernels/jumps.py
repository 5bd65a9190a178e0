"""Moves between subsets in which W follows γ.

A feature adds one direction to the span, and changes W's prior along that direction alone. When σ² is small,
W's component there all but fixes the indicator, so the two are proposed together.
"""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.gprior.kernels.span import LARGEST_INFLATION, exclude, include, place_of, residualise
from pymc_coxmrf.gprior.kernels.state import Chain, Position, evaluate_trial, keep_trial
from pymc_coxmrf.mrf.kernels import prior_log_odds
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, copy_into, dot


@inner_loop
def _normalise(vector: Floats) -> float:
    """Scale to unit length, and return the squared length that it had."""
    length = dot(vector, vector)
    scale = 1 / math.sqrt(length)
    for i in range(len(vector)):
        vector[i] *= scale
    return length


@inner_loop
def find_direction(out: Floats, chain: Chain, j: int) -> bool:
    """The unit vector that feature j adds to the span of the others, if it adds any."""
    if chain.gamma[j]:
        copy_into(out, chain.span.duals[place_of(chain.span, j)])
        return _normalise(out) > 0
    residualise(out, chain.span, chain.rows[j])
    return _normalise(out) * LARGEST_INFLATION > dot(chain.rows[j], chain.rows[j])


@inner_loop
def along(direction: Floats, position: Position, event: Floats, variance: float) -> tuple[float, float]:
    """Newton's approximation of W's component under a prior of this variance: its mean and precision."""
    component = slope = weight = 0.0
    for i in range(len(direction)):
        component += direction[i] * position.risk[i]
        slope += direction[i] * position.gradient[i]
        weight += direction[i] ** 2 * (event[i] - position.gradient[i])
    precision = weight + 1 / variance
    return (slope + weight * component) / precision, precision


@inner_loop
def propose_flip(chain: Chain, j: int, moving: bool, rng: np.random.Generator) -> float:
    """The log Metropolis–Hastings ratio for flipping γ[j], but for γ's prior and the choice of j.

    If W is `moving` too, its new value is left in the trial.
    """
    direction, event, scalars = chain.work.direction, chain.likelihood.risk.event, chain.scalars
    if not find_direction(direction, chain, j):
        return -np.inf
    before, after = scalars.sigma2, (1 + scalars.c) * scalars.sigma2
    if chain.gamma[j]:
        before, after = after, before
    old = new = dot(direction, chain.position.risk)
    log_ratio = 0.0
    if moving:
        mean, precision = along(direction, chain.position, event, after)
        noise = rng.standard_normal()
        new = mean + noise / math.sqrt(precision)
        copy_into(chain.trial.risk, chain.position.risk)
        add_scaled(chain.trial.risk, new - old, direction)
        log_ratio = evaluate_trial(chain)
        back, back_precision = along(direction, chain.trial, event, before)
        log_ratio += 0.5 * (
            noise**2 - back_precision * (old - back) ** 2 + np.log(back_precision / precision)
        )
    return float(log_ratio + 0.5 * (old**2 / before - new**2 / after + math.log(before / after)))


@inner_loop
def flip(chain: Chain, j: int) -> bool:
    """Flip γ[j], unless that would make the subset singular."""
    if chain.gamma[j]:
        exclude(chain.span, j)
    elif not include(chain.span, chain.rows, j):
        return False
    chain.gamma[j] ^= 1
    return True


@inner_loop
def try_swap(chain: Chain, leaving: int, coming: int, log_ratio: float, rng: np.random.Generator) -> None:
    """Exchange two features, and reflect W so that their directions trade places.

    A reflection is its own inverse and carries one subset's prior of W into the other's, so only the
    likelihood and γ's prior enter the ratio.
    """
    old, new, column = chain.work.direction, chain.work.mirror, chain.rows[coming]
    find_direction(old, chain, leaving)
    residualise(new, chain.span, column)
    add_scaled(new, dot(old, column), old)
    if not _normalise(new) * LARGEST_INFLATION > dot(column, column):
        return
    guide = chain.proposals.guide
    add_scaled(new, 1.0 if dot(old, guide) * dot(new, guide) < 0 else -1.0, old)
    copy_into(chain.trial.risk, chain.position.risk)
    # The directions of duplicate features differ by rounding error alone.
    if _normalise(new) > 1e-16:
        add_scaled(chain.trial.risk, -2 * dot(new, chain.position.risk), new)
    chain.gamma[leaving] = 0
    log_ratio += prior_log_odds(chain.field, chain.gamma, coming)
    log_ratio -= prior_log_odds(chain.field, chain.gamma, leaving)
    chain.gamma[leaving] = 1
    if accepts(log_ratio + evaluate_trial(chain), chain.tallies.jump, rng):
        flip(chain, leaving)
        if flip(chain, coming):
            keep_trial(chain)
        else:
            flip(chain, leaving)
