"""Splitting β into effects and background, putting it together again, and learning the background's τ."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.approximation import background_gaussian
from pymc_coxmrf.cox.kernels.effects import Effects, Workspace, add_effects, append, regress_on_members
from pymc_coxmrf.cox.kernels.state import Chain, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import add_rows, add_scaled, clear, copy_into, dot_rows


@inner_loop
def split(chain: Chain, effects: Effects, work: Workspace, rng: np.random.Generator) -> None:
    """Draw the effects and the background given their sum β."""
    design, values, scalars, background = chain.design, chain.values, chain.scalars, chain.position.background
    features, included = len(design.features), 0
    scalars.effects = 0
    for j in range(features + len(design.covariates)):
        if j >= features:
            theta = values.mandatory[j - features]
        elif values.gamma[j]:
            share = effect_variance(chain.scales, scalars.tau, j) / chain.scales.slab[j] ** 2
            spread = scalars.tau * chain.scales.spike[j] * math.sqrt(share)
            theta = share * values.beta[j] + spread * rng.standard_normal()
            values.beta[j] -= theta
            included += 1
        else:
            continue
        precision = regress_on_members(chain, effects, work, j)
        append(effects, work.slopes[: scalars.effects], precision, j, theta)
        scalars.effects += 1
    if not design.rotated:
        copy_into(background, values.beta[: len(background)])
        return
    dense_part = work.image
    copy_into(dense_part, values.fitted)
    add_effects(dense_part, chain, effects.members, -1.0, effects.theta[:included])
    dot_rows(background, design.basis, dense_part)
    for k in range(len(background)):
        background[k] /= design.squared_lengths[k]


@inner_loop
def _expand(chain: Chain, coordinates: Floats, image: Floats, rng: np.random.Generator) -> None:
    """Draw ε given its coordinates: a draw from the prior, corrected in the directions that X sees."""
    design, beta = chain.design, chain.values.beta
    for j in range(len(beta)):
        beta[j] = chain.scalars.tau * chain.scales.spike[j] * rng.standard_normal()
    clear(image)
    add_rows(image, beta, design.features)
    dot_rows(coordinates, design.basis, image)
    for k in range(len(design.basis)):
        length = design.squared_lengths[k]
        coordinates[k] = (chain.position.background[k] - coordinates[k] / length) / length
    clear(image)
    add_rows(image, coordinates, design.basis)
    dot_rows(coordinates, design.features, image)
    add_scaled(beta, 1.0, coordinates)


@inner_loop
def merge(chain: Chain, effects: Effects, work: Workspace, scratch: Floats, rng: np.random.Generator) -> None:
    """Write β, the mandatory coefficients and Xβ. `scratch` has one number per feature."""
    design, values = chain.design, chain.values
    features = len(design.features)
    if design.rotated:
        _expand(chain, scratch, work.image, rng)
    else:
        clear(values.beta[:features])
        copy_into(values.beta, chain.position.background)
    copy_into(values.fitted, chain.position.predictor)
    add_scaled(values.fitted, -1.0, design.offset)
    for a in range(chain.scalars.effects):
        j, theta = effects.members[a], effects.theta[a]
        if j < features:
            values.beta[j] += theta
        else:
            values.mandatory[j - features] = theta
            add_scaled(values.fitted, -theta, design.covariates[j - features])


@inner_loop
def update_tau(
    chain: Chain, effects: Effects, work: Workspace, shift: Floats, rng: np.random.Generator
) -> float:
    """One random-walk update of τ. Returns its log acceptance ratio.

    The background moves with τ, keeping its place in the approximate posterior. Held still, its many
    coordinates would pin τ down.
    """
    scalars, position = chain.scalars, chain.position
    old, new = scalars.tau, abs(scalars.tau + scalars.tau_step * rng.standard_normal())
    if not 0 < new < scalars.tau_limit:
        return -np.inf
    log_ratio = 0.5 * (old**2 - new**2) / scalars.tau_scale**2
    for k in range(len(position.background)):
        old_mean, old_sd = background_gaussian(chain.approximation, k, old)
        new_mean, new_sd = background_gaussian(chain.approximation, k, new)
        before = position.background[k]
        after = new_mean + (before - old_mean) * new_sd / old_sd
        shift[k] = after - before
        log_ratio += 0.5 * ((before / old) ** 2 - (after / new) ** 2) + math.log(
            new_sd * old / (old_sd * new)
        )
    for a in range(scalars.effects):
        before = effect_variance(chain.scales, old, effects.members[a])
        after = effect_variance(chain.scales, new, effects.members[a])
        log_ratio += 0.5 * (effects.theta[a] ** 2 * (1 / before - 1 / after) + math.log(before / after))
    predictor, residual = work.trial.predictor, work.trial.residual
    copy_into(predictor, position.predictor)
    add_rows(predictor, shift, chain.design.basis)
    log_likelihood = evaluate(chain.likelihood, predictor, residual)
    log_ratio += log_likelihood - scalars.log_likelihood
    if accepts(log_ratio, chain.tallies.scale, rng):
        add_scaled(position.background, 1.0, shift[: len(position.background)])
        copy_into(position.predictor, predictor)
        copy_into(position.residual, residual)
        scalars.tau, scalars.log_likelihood = new, log_likelihood
    return float(log_ratio)
