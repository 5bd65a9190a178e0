"""The joint move of γ[j] and β[j]: one effect comes or goes, and all else makes room for it.

An effect θ[j] = t enters along a line on which the other effects and the background's head shift by −t
times the regression of column j on them, so that a feature can join its correlates. t is proposed from a
Newton approximation of the posterior on that line. Leaving retraces the line. The map has unit Jacobian.
"""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.design import add_basis, add_column
from pymc_coxmrf.cox.kernels.effects import (
    Effects,
    Workspace,
    add_effects,
    append,
    enrol,
    less_overlaps,
    regress_on_members,
    remove,
)
from pymc_coxmrf.cox.kernels.slab import draw_unseen_slab
from pymc_coxmrf.cox.kernels.state import Chain, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, clear, copy_into, dot

_NEWTON_ITERATIONS = 6
# Newton's method stops once its step is within this many posterior SDs.
_NEWTON_TOLERANCE = 1.5
# exp() makes the quadratic model worthless beyond such a change in any patient's log hazard.
_LARGEST_SHIFT = 3.0
# A coordinate makes room if the data outweigh its prior by at least this much.
_LEAST_ROOM = 0.1


@inner_loop
def _slope_and_weight(event: Floats, residual: Floats, direction: Floats) -> tuple[float, float]:
    slope = weight = 0.0
    for i in range(len(event)):
        slope += residual[i] * direction[i]
        weight += (event[i] - residual[i]) * direction[i] ** 2
    return slope, weight


@inner_loop
def _fit_proposal(
    chain: Chain, work: Workspace, precision: float, prior_slope: float, prior_precision: float
) -> tuple[float, float]:
    """The mean and precision of the proposal for t. The chain must stand at t = 0."""
    direction, event = work.direction, chain.likelihood.risk.event
    usual_weight = reach = 1e-300
    for i in range(len(direction)):
        usual_weight += chain.approximation.expected[i] * direction[i] ** 2
    predictor, residual = work.trial.predictor, chain.position.residual
    t = 0.0
    for iteration in range(_NEWTON_ITERATIONS):
        slope, weight = _slope_and_weight(event, residual, direction)
        curvature = prior_precision + max(precision - prior_precision, 0.0) * weight / usual_weight
        step = (slope + prior_slope - t * prior_precision) / curvature
        if step * step * curvature < _NEWTON_TOLERANCE**2 or iteration == _NEWTON_ITERATIONS - 1:
            break
        for i in range(len(direction)):
            reach = max(reach, step * direction[i])
        t += step * min(1.0, _LARGEST_SHIFT / reach)
        reach = 1e-300
        copy_into(predictor, chain.position.predictor)
        add_scaled(predictor, t, direction)
        residual = work.trial.residual
        evaluate(chain.likelihood, predictor, residual)
    return t + step, curvature


@inner_loop
def _slide(chain: Chain, effects: Effects, work: Workspace, shift: Floats, t: float) -> float:
    """Move along the line by t. Returns the change in log-likelihood."""
    scalars, position = chain.scalars, chain.position
    add_scaled(effects.theta, -t, work.slopes[: scalars.effects])
    add_scaled(position.background, -t, shift)
    add_scaled(position.predictor, t, work.direction)
    before = scalars.log_likelihood
    scalars.log_likelihood = evaluate(chain.likelihood, position.predictor, position.residual)
    return float(scalars.log_likelihood - before)


@inner_loop
def _lay_line(chain: Chain, effects: Effects, work: Workspace, j: int, slopes: Floats) -> int:
    """Fill in the head's shift and the predictor's direction. Returns how many coordinates shift."""
    approximation, moving = chain.approximation, 0
    for k in range(len(approximation.rotation)):
        moving += approximation.background_precision[k] * chain.scalars.tau**2 > _LEAST_ROOM
    copy_into(work.shift, approximation.overlaps[j])
    less_overlaps(work.shift, chain, effects.members, slopes)
    for k in range(moving):
        work.shift[k] *= work.variances[k]
    clear(work.direction)
    add_column(work.direction, 1.0, chain.design, j)
    add_effects(work.direction, chain, effects.members, -1.0, slopes)
    add_basis(work.direction, -1.0, chain.design, work.shift[:moving])
    return moving


@inner_loop
def toggle(chain: Chain, effects: Effects, work: Workspace, j: int, rng: np.random.Generator) -> float:
    """Add or drop feature j. Returns the log Metropolis–Hastings ratio, but for the prior of γ."""
    scalars, adding = chain.scalars, not chain.values.gamma[j]
    if not adding:
        scalars.effects -= 1
    slopes = work.slopes[: scalars.effects]
    if adding:
        draw_unseen_slab(chain.scales, j, rng)
        enrol(chain, effects, work, j, len(slopes))
        precision, t = regress_on_members(chain, effects, work, len(slopes)), 0.0
    else:
        precision, t = remove(effects, slopes, j)
    shift = work.shift[: _lay_line(chain, effects, work, j, slopes)]
    gain = 0.0 if adding else -_slide(chain, effects, work, shift, -t)

    own_variance = effect_variance(chain.scales, scalars.tau, j)
    prior_slope, prior_precision = 0.0, 1 / own_variance
    for a in range(len(slopes)):
        scaled = slopes[a] / effect_variance(chain.scales, scalars.tau, effects.members[a])
        prior_slope += scaled * effects.theta[a]
        prior_precision += scaled * slopes[a]
    prior_slope += dot(shift, chain.position.background) / scalars.tau**2
    prior_precision += dot(shift, shift) / scalars.tau**2
    mean, curvature = _fit_proposal(chain, work, precision, prior_slope, prior_precision)

    if adding:
        t = mean + rng.standard_normal() / math.sqrt(curvature)
        gain = _slide(chain, effects, work, shift, t)
        append(effects, slopes, precision)
        effects.theta[len(slopes)] = t
        scalars.effects += 1
    chain.values.gamma[j] = adding
    gain += t * (prior_slope - 0.5 * t * prior_precision)
    gain += 0.5 * (curvature * (t - mean) ** 2 - math.log(curvature * own_variance))
    return float(gain if adding else -gain)
