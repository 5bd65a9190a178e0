"""The likelihood with the baseline integrated out exactly, ties included.

An interval whose increment s has prior shape α contributes ∫ s^(α−1)·exp(−R·s)·Π(1 − exp(−w·s)) ds, where
the product is over its deaths and R is the prior rate plus the survivors' w. In log s that is log-concave.
In Cox's own likelihood the product is multiplied by Σ w·s / (exp(w·s) − 1).
"""

import math
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood, evaluate, update_rates
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import exp_into

# The trapezoid rule's spacing in SDs of log s, and how far below its peak the log integrand is followed.
_SPACING, _DEPTH = 0.7, 25.0


class Deaths(NamedTuple):
    """Those who die in interval k are `patients[starts[k] : starts[k + 1]]`."""

    patients: Ints
    starts: Ints


@inner_loop
def _survivors_rates(likelihood: Likelihood, deaths: Deaths, predictor: Floats) -> None:
    for i in deaths.patients:
        likelihood.risk.fraction[i] = 0.0
    exp_into(likelihood.weight, predictor)
    update_rates(likelihood)


@inner_loop
def _log_all_die(weight: Floats, dying: Ints, s: float) -> float:
    total, product = 0.0, 1.0
    for i in dying:
        product *= -math.expm1(-weight[i] * s)
        if product < 1e-30:
            total, product = total + np.log(product), 1.0
    return total + math.log(product)


@inner_loop
def _log_ending(weight: Floats, dying: Ints, s: float) -> float:
    total = 0.0
    for i in dying:
        total += weight[i] * s / math.expm1(weight[i] * s)
    return float(np.log(total))


@inner_loop
def _below_mode(shape: float, rate: float, weight: Floats, dying: Ints) -> float:
    """A lower bound on the integrand's mode, close to it unless the dying outweigh the survivors."""
    for i in dying:
        rate += weight[i] / 2
    return (shape + len(dying)) / rate


@inner_loop
def _log_integral(shape: float, rate: float, weight: Floats, dying: Ints, partial: bool) -> float:
    if len(dying) == 1 and partial:
        return (
            math.lgamma(shape + 1)
            + math.log(weight[dying[0]])
            - (shape + 1) * math.log(rate + weight[dying[0]])
        )
    if len(dying) == 1:
        gap = math.log1p(weight[dying[0]] / rate)
        share = -math.expm1(-shape * gap) / shape if shape * gap > 1e-14 else gap
        return math.lgamma(shape + 1) - shape * math.log(rate) + math.log(share)
    start = math.log(_below_mode(shape, rate, weight, dying))
    spacing = _SPACING / math.sqrt(shape + len(dying) + 2)
    peak, total = -1e300, 0.0
    for step in (spacing, -spacing):
        x, height = start + step / 2, np.inf
        while height > peak - _DEPTH:
            s = math.exp(x)
            height = shape * x - rate * s + _log_all_die(weight, dying, s)
            height += _log_ending(weight, dying, s) if partial else 0.0
            if height > peak:
                peak, total = height, total * math.exp(peak - height)
            total += math.exp(height - peak)
            x += step
            if height == -np.inf:
                break
    return float(peak + np.log(total * spacing))


@inner_loop
def integrated_log_likelihoods(out: Floats, likelihood: Likelihood, deaths: Deaths, rows: Floats) -> None:
    """For each row of predictors, the intervals' summed log integrals, less log Γ(α) where nobody dies."""
    for row in range(len(rows)):
        _survivors_rates(likelihood, deaths, rows[row])
        out[row] = 0.0
        for k in range(len(likelihood.rate)):
            dying = deaths.patients[deaths.starts[k] : deaths.starts[k + 1]]
            shape, rate = likelihood.shape[k] - len(dying), likelihood.rate[k]
            if len(dying):
                out[row] += _log_integral(shape, rate, likelihood.weight, dying, likelihood.risk.partial)
            else:
                out[row] -= shape * math.log(rate)


@inner_loop
def _draw_jump(rate: float, weight: Floats, dying: Ints, rng: np.random.Generator) -> float:
    """Rejection from a gamma density: any tangent in log s bounds the log of the product."""
    touch = _below_mode(0.0, rate, weight, dying)
    while True:
        power = 0.0
        for i in dying:
            power += weight[i] * touch / math.expm1(weight[i] * touch)
        # The tightest bound touches at the gamma's mean of log s. The right side is nearly digamma(power).
        if not math.log(rate * touch) < math.log(power + 0.5) - 1 / power:
            break
        touch *= 1 + 0.1 / math.sqrt(len(dying))
    level = _log_all_die(weight, dying, touch)
    while True:
        s = rng.standard_gamma(power) / rate
        shortfall = level + power * np.log(s / touch) - _log_all_die(weight, dying, s)
        if s > 0 and not shortfall > rng.standard_exponential():
            return s


@inner_loop
def draw_jumps(likelihood: Likelihood, deaths: Deaths, predictor: Floats, rng: np.random.Generator) -> None:
    """Draw the hazard of each interval with deaths, whose α must be 0. Leaves R in `likelihood.rate`."""
    _survivors_rates(likelihood, deaths, predictor)
    for k in range(len(likelihood.rate)):
        dying = deaths.patients[deaths.starts[k] : deaths.starts[k + 1]]
        if len(dying):
            likelihood.hazard[k] = _draw_jump(likelihood.rate[k], likelihood.weight, dying, rng)


@kernel
def draw_baselines(
    likelihood: Likelihood, deaths: Deaths, rows: Floats, generators: list[np.random.Generator]
) -> Floats:
    """For each row of predictors, a draw of every interval's hazard."""
    hazards, rng = np.empty((len(rows), len(likelihood.rate))), generators[0]
    for row in range(len(rows)):
        draw_jumps(likelihood, deaths, rows[row], rng)
        for k in range(len(likelihood.rate)):
            if deaths.starts[k] == deaths.starts[k + 1]:
                likelihood.hazard[k] = rng.standard_gamma(likelihood.shape[k]) / likelihood.rate[k]
            hazards[row, k] = likelihood.hazard[k]
    return hazards


@inner_loop
def evaluate_rows(out: Floats, gradients: Floats, likelihood: Likelihood, rows: Floats) -> None:
    for row in range(len(rows)):
        out[row] = evaluate(likelihood, rows[row], gradients[row])
