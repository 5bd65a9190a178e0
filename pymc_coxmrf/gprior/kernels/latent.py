"""Updates of W and σ² within one subset. Those with a step size return their log acceptance ratio."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.gprior.kernels.span import Span, project
from pymc_coxmrf.gprior.kernels.state import Chain, evaluate_trial, keep_trial
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, copy_into, dot

# About a quarter of an orbit, which gives a nearly independent draw.
_TRAJECTORY, _MOST_LEAPS = 1.5, 30


@inner_loop
def _stretch(out: Floats, span: Span, vector: Floats, inside: float, outside: float) -> None:
    """Multiply a vector's parts inside and outside the span by a factor each."""
    project(out, span, vector)
    for i in range(len(out)):
        out[i] = outside * vector[i] + (inside - outside) * out[i]


@inner_loop
def update_risks(chain: Chain, rng: np.random.Generator) -> float:
    """Hamiltonian Monte Carlo. The mass is the prior's precision plus the average patient's information."""
    scalars, span, trial = chain.scalars, chain.span, chain.trial
    momentum, velocity, pull = chain.work.momentum, chain.work.velocity, chain.work.pull
    information = dot(chain.likelihood.risk.event, chain.likelihood.risk.event) / len(momentum)
    inside, outside = 1 / ((1 + scalars.c) * scalars.sigma2), 1 / scalars.sigma2
    light, heavy = inside + information, outside + information
    for i in range(len(velocity)):
        velocity[i] = rng.standard_normal()
    _stretch(momentum, span, velocity, math.sqrt(light), math.sqrt(heavy))
    copy_into(trial.risk, chain.position.risk)
    copy_into(trial.gradient, chain.position.gradient)
    _stretch(pull, span, trial.risk, inside, outside)
    energy = dot(velocity, velocity) + dot(pull, trial.risk)

    step, gain = scalars.leapfrog_step * (0.5 + rng.random()), 0.0
    for _ in range(min(int(_TRAJECTORY / scalars.leapfrog_step) + 1, _MOST_LEAPS)):
        for i in range(len(momentum)):
            momentum[i] += step / 2 * (trial.gradient[i] - pull[i])
        _stretch(velocity, span, momentum, 1 / light, 1 / heavy)
        add_scaled(trial.risk, step, velocity)
        gain = evaluate_trial(chain)
        _stretch(pull, span, trial.risk, inside, outside)
        for i in range(len(momentum)):
            momentum[i] += step / 2 * (trial.gradient[i] - pull[i])
    _stretch(velocity, span, momentum, 1 / light, 1 / heavy)
    log_ratio = gain + (energy - dot(velocity, momentum) - dot(pull, trial.risk)) / 2
    if accepts(log_ratio, chain.tallies.trajectory, rng):
        keep_trial(chain)
    return log_ratio


@inner_loop
def draw_variance(chain: Chain, rng: np.random.Generator) -> None:
    """The conjugate draw of σ² given W."""
    scalars, risk, shrunk = chain.scalars, chain.position.risk, chain.work.pull
    _stretch(shrunk, chain.span, risk, 1 / (1 + scalars.c), 1.0)
    scale = scalars.sigma2_scale + dot(shrunk, risk) / 2
    scalars.sigma2 = scale / rng.standard_gamma(scalars.sigma2_shape + len(risk) / 2)


@inner_loop
def rescale(chain: Chain, step: float, overall: bool, rng: np.random.Generator) -> float:
    """Multiply σ and W's residual by one factor; if `overall`, the rest of W too."""
    scalars, risk = chain.scalars, chain.position.risk
    log_factor = step * rng.standard_normal()
    factor, shape, scale = math.exp(log_factor), scalars.sigma2_shape, scalars.sigma2_scale
    if not overall:
        # The part of W that stays is data for σ².
        project(chain.work.pull, chain.span, risk)
        shape += chain.span.size[0] / 2
        scale += dot(chain.work.pull, risk) / (2 * (1 + scalars.c))
    _stretch(chain.trial.risk, chain.span, risk, factor if overall else 1.0, factor)
    log_ratio = evaluate_trial(chain) - 2 * shape * log_factor - scale / scalars.sigma2 * (factor**-2 - 1)
    if accepts(log_ratio, chain.tallies.scale, rng):
        keep_trial(chain)
        scalars.sigma2 *= factor**2
    return float(log_ratio)
