"""The slab's heavy tails, and the moves that take β as it is: Gibbs for γ, and the split into two parts."""

import math

import numpy as np

from pymc_coxmrf.cox.kernels.state import Chain, Mixture, Scales, effect_variance
from pymc_coxmrf.mrf.kernels import draw_rung, gibbs_indicators
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel


@inner_loop
def draw_width(mixture: Mixture, rng: np.random.Generator) -> float:
    luck, part = rng.random() if len(mixture.widths) > 1 else 0.0, 0
    while part < len(mixture.widths) - 1 and luck >= mixture.weights[part]:
        luck, part = luck - mixture.weights[part], part + 1
    return float(mixture.widths[part])


@inner_loop
def draw_unseen_slab(scales: Scales, j: int, rng: np.random.Generator) -> None:
    """The slab of an excluded feature meets no data, so its width is drawn from the prior."""
    scales.slab[j] = scales.usual[j] * draw_width(scales.tails, rng)


@inner_loop
def draw_slab(scales: Scales, j: int, value: float, tau: float, rng: np.random.Generator) -> None:
    """Draw an included feature's width given its effect, or with a `tau` of 0 given its β."""
    best = -np.inf
    for part in range(len(scales.tails.widths)):
        slab = scales.usual[j] * scales.tails.widths[part]
        variance = slab**2 - (tau * scales.spike[j]) ** 2
        # The largest log-probability plus Gumbel noise is a draw, and nothing can underflow.
        odds = scales.tails.weights[part] / (math.sqrt(variance) * rng.standard_exponential())
        score = math.log(odds) - 0.5 * value**2 / variance
        if score > best:
            best, scales.slab[j] = score, slab


@kernel
def draw_indicators(chain: Chain, generators: list[np.random.Generator]) -> None:
    """Draw every slab's width, and then γ, given β."""
    rng, scales, gamma, beta = generators[0], chain.scales, chain.values.gamma, chain.values.beta
    for j in range(len(gamma)):
        if gamma[j]:
            draw_slab(scales, j, beta[j], 0.0, rng)
        else:
            draw_unseen_slab(scales, j, rng)
    if chain.updates.gibbs:
        evidence = np.empty(len(gamma))
        for j in range(len(gamma)):
            spike, slab = chain.scalars.tau * scales.spike[j], scales.slab[j]
            evidence[j] = 0.5 * beta[j] ** 2 * (1 / spike**2 - 1 / slab**2) + math.log(spike / slab)
        draw_rung(chain.rungs, chain.field, gamma, rng)
        gibbs_indicators(chain.field, gamma, evidence, rng)


@kernel
def draw_effects(chain: Chain, generators: list[np.random.Generator]) -> None:
    """Draw the effects given β. What they leave of it is the background."""
    scales, values, tau = chain.scales, chain.values, chain.scalars.tau
    for j in range(len(chain.design.features)):
        values.theta[j] = 0.0
        if values.gamma[j]:
            share = effect_variance(scales, tau, j) / scales.slab[j] ** 2
            spread = tau * scales.spike[j] * math.sqrt(share)
            values.theta[j] = share * values.beta[j] + spread * generators[0].standard_normal()
