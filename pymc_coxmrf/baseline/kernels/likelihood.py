"""The likelihood in its Poisson form, and the exact conjugate update of the baseline.

Give each event a latent u in (0, 1) with density ∝ exp(−u·w·h[k]), where w = exp(η). Given u, the
log-likelihood is Σ δ·η − exposure·w, and h is gamma-distributed. A step that owns h integrates it out of
the other updates and redraws it afterwards.

In Cox's own likelihood an interval ends at one of its events, whose u is therefore 1.
"""

import math
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets, sum_over_intervals, sum_over_patients
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import dot, dot_log, exp_into


class Likelihood(NamedTuple):
    risk: RiskSets
    # h[k] | rest ~ Gamma(shape[k], prior_rate[k] + Σ exposure·w); the shape includes the interval's events.
    shape: Floats
    prior_rate: Floats
    collapsed: bool
    # h itself or, while it is integrated out, its conditional mean.
    hazard: Floats
    # Left by the last evaluation: w for each patient, the conjugate rate for each interval.
    weight: Floats
    rate: Floats
    scratch: Floats


@inner_loop
def update_rates(likelihood: Likelihood) -> None:
    rate, prior_rate = likelihood.rate, likelihood.prior_rate
    sum_over_patients(rate, likelihood.risk, likelihood.weight, likelihood.scratch)
    for k in range(len(rate)):
        # Taking off late entrants can leave a rounding error below zero.
        rate[k] = prior_rate[k] + max(rate[k], 0.0)


@inner_loop
def evaluate(likelihood: Likelihood, predictor: Floats, residual: Floats) -> float:
    """The log-likelihood given u, up to a constant. Its gradient in the predictor goes into `residual`."""
    event, weight = likelihood.risk.event, likelihood.weight
    exp_into(weight, predictor)
    total = dot(event, predictor)
    if likelihood.collapsed:
        update_rates(likelihood)
        total -= dot_log(likelihood.shape, likelihood.rate)
        for k in range(len(likelihood.rate)):
            likelihood.hazard[k] = likelihood.shape[k] / likelihood.rate[k]
    sum_over_intervals(residual, likelihood.risk, likelihood.hazard, likelihood.scratch)
    if not likelihood.collapsed:
        total -= dot(weight, residual)
    for i in range(len(residual)):
        residual[i] = event[i] - weight[i] * residual[i]
    return total


@inner_loop
def _draw_fraction(slope: float, rng: np.random.Generator) -> float:
    if slope >= 1:
        return (rng.standard_exponential() / slope) % 1
    # Rejection from the uniform is cheaper than inversion, and accepts 63% at worst.
    fraction = rng.random()
    while rng.standard_exponential() < slope * fraction:
        fraction = rng.random()
    return fraction


@inner_loop
def draw_event_fractions(likelihood: Likelihood, predictor: Floats, rng: np.random.Generator) -> None:
    """Draw u given h and the predictor."""
    risk, ending, best = likelihood.risk, 0, 0.0
    if len(risk.latent):
        exp_into(likelihood.weight, predictor)
    for place, i in enumerate(risk.latent):
        slope = likelihood.weight[i] * likelihood.hazard[risk.last[i]]
        risk.fraction[i] = _draw_fraction(slope, rng)
        if not risk.partial:
            continue
        # The last event is chosen in proportion to slope / (exp(slope) − 1), by the Gumbel-max trick.
        density = slope / -math.expm1(-slope) if slope else 1.0
        score = math.log(density / rng.standard_exponential()) - slope
        if not place or risk.last[risk.latent[place - 1]] != risk.last[i] or score > best:
            ending, best = i, score
        if place + 1 == len(risk.latent) or risk.last[risk.latent[place + 1]] != risk.last[i]:
            risk.fraction[ending] = 1.0


@inner_loop
def draw_baseline(
    likelihood: Likelihood, predictor: Floats, log_hazard: Floats, rng: np.random.Generator
) -> None:
    """Draw h given u and the predictor."""
    exp_into(likelihood.weight, predictor)
    update_rates(likelihood)
    for k in range(len(log_hazard)):
        shape = likelihood.shape[k]
        if shape < 1:
            # A small shape underflows to zero unless drawn as a logarithm.
            boosted = rng.standard_gamma(shape + 1) / likelihood.rate[k]
            log_hazard[k] = math.log(boosted) - rng.standard_exponential() / shape
        else:
            log_hazard[k] = math.log(rng.standard_gamma(shape) / likelihood.rate[k])
    exp_into(likelihood.hazard, log_hazard)
