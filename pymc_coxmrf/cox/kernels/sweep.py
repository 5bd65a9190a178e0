"""A batch of draws of the Cox sampler: for each, several sweeps over whichever variables the step owns."""

import numpy as np

from pymc_coxmrf._typing import Ints
from pymc_coxmrf.baseline.kernels.likelihood import draw_baseline, draw_event_fractions, evaluate
from pymc_coxmrf.cox.kernels.background import update_tau
from pymc_coxmrf.cox.kernels.design import add_basis
from pymc_coxmrf.cox.kernels.effects import (
    Effects,
    Workspace,
    add_effects,
    copy_effects,
    enrol,
    new_effects,
    new_workspace,
    refresh,
)
from pymc_coxmrf.cox.kernels.hamiltonian import LARGEST_ANGLE, update_coefficients
from pymc_coxmrf.cox.kernels.selection import choose_cluster, choose_flips, flip_and_swap, try_toggles
from pymc_coxmrf.cox.kernels.slab import draw_slab
from pymc_coxmrf.cox.kernels.state import Chain, Draws
from pymc_coxmrf.cox.kernels.whitening import Phase, new_phase
from pymc_coxmrf.mrf.kernels import attracts, draw_rung
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.metropolis import adapted, report
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, copy_into, exp_into

# A refused trajectory also holds τ back, so fewer may be refused where it is learned.
_HAMILTONIAN_TARGET, _TARGET_WITH_TAU = 0.72, 0.85
_TAU_TARGET, _TAU_STEPS = 0.35, 2
_SPARE_ROOM = 8


@kernel
def take_up(chain: Chain, work: Workspace) -> Effects:
    """The effects, the predictor and the likelihood at the chain's values."""
    design, values, position, count = chain.design, chain.values, chain.position, 0
    features, members = len(design.features), np.empty(len(values.theta), np.int64)
    for j in range(features + len(design.covariates)):
        if j >= features or values.gamma[j]:
            members[count], count = j, count + 1
    effects, chain.scalars.effects = new_effects(count + _SPARE_ROOM), count
    for slot in range(count):
        enrol(chain, effects, work, members[slot], slot)
        effects.theta[slot] = values.theta[members[slot]]
    refresh(chain, effects, work)
    copy_into(position.predictor, design.offset)
    add_effects(position.predictor, chain, members, 1.0, effects.theta[:count])
    add_basis(position.predictor, 1.0, design, position.background)
    exp_into(chain.likelihood.hazard, values.log_hazard)
    return effects


@kernel
def _with_room(effects: Effects, backup: Effects, count: int, extra: int) -> tuple[Effects, Effects]:
    if count + extra <= len(effects.theta):
        return effects, backup
    larger = new_effects(count + extra + _SPARE_ROOM)
    copy_effects(larger, effects, count)
    return larger, new_effects(len(larger.theta))


@inner_loop
def _update_given_gamma(
    chain: Chain, effects: Effects, work: Workspace, phase: Phase, tuning: bool, rng: np.random.Generator
) -> None:
    scalars, count = chain.scalars, chain.scalars.tuned_sweeps
    log_ratio = update_coefficients(chain, effects, work, phase, rng)
    if tuning:
        target = _TARGET_WITH_TAU if chain.updates.tau else _HAMILTONIAN_TARGET
        step = adapted(scalars.hamiltonian_step, log_ratio, target, count)
        scalars.hamiltonian_step = min(step, LARGEST_ANGLE)
    widths = chain.scales.tau_prior.widths
    # Where the prior allows for no background, a leap crosses between that and a large one.
    for update in range((_TAU_STEPS + (len(widths) > 1)) * chain.updates.tau):
        leap, absent = update == _TAU_STEPS, len(widths) > 1 and scalars.tau < 3 * widths[0]
        log_ratio = update_tau(chain, effects, work, phase, leap, rng)
        if tuning and not (leap or absent):
            scalars.tau_step = adapted(scalars.tau_step, log_ratio, _TAU_TARGET, count)
    if len(chain.scales.tails.widths) > 1:
        for a in range(scalars.effects):
            if effects.members[a] < len(chain.design.features):
                draw_slab(chain.scales, effects.members[a], effects.theta[a], scalars.tau, rng)
        refresh(chain, effects, work)


@inner_loop
def _add_to_totals(chain: Chain, members: Ints, effects: Effects) -> None:
    totals, position = chain.totals, chain.position
    add_scaled(totals.background, 1.0, position.background)
    add_scaled(totals.predictor, 1.0, position.predictor)
    add_scaled(totals.residual, 1.0, position.residual)
    for a in range(len(members)):
        totals.inclusion[members[a]] += 1
        totals.theta[members[a]] += effects.theta[a]
    totals.tau[0] += chain.scalars.tau
    chain.scalars.tuned_sweeps += 1


@inner_loop
def _record(draws: Draws, row: int, chain: Chain, effects: Effects) -> None:
    for a in range(chain.scalars.effects):
        draws.theta[row, effects.members[a]] = effects.theta[a]
    copy_into(draws.gamma[row], chain.values.gamma)
    copy_into(draws.background[row], chain.position.background)
    copy_into(draws.log_hazard[row], chain.values.log_hazard)
    draws.tau[row] = chain.scalars.tau
    report(draws.stats[row], chain.tallies)


@kernel
def run_draws(
    chain: Chain, draws: Draws, sweeps: int, tuning: bool, generators: list[np.random.Generator]
) -> None:
    """Advance the chain, and fill in `draws`, whose θ must be zero."""
    rng, updates, scalars = generators[0], chain.updates, chain.scalars
    likelihood, position, work = chain.likelihood, chain.position, new_workspace(chain)
    effects, chosen = take_up(chain, work), np.empty(len(chain.values.gamma), np.int64)
    backup, clusters, latent = (
        new_effects(len(effects.theta)),
        attracts(chain.field),
        len(likelihood.risk.latent),
    )
    for row in range(len(draws.tau)):
        for sweep in range(sweeps):
            if latent or not sweep:
                draw_event_fractions(likelihood, position.predictor, rng)
                scalars.log_likelihood = evaluate(likelihood, position.predictor, position.residual)
            if updates.jumps:
                draw_rung(chain.rungs, chain.field, chain.values.gamma, rng)
                flips = choose_flips(chain, effects, chosen, rng)
                effects, backup = _with_room(effects, backup, scalars.effects, flips)
                flip_and_swap(chain, effects, backup, work, chosen[:flips], rng)
                size, log_ratio = choose_cluster(chain, rng) if clusters else (0, 0.0)
                if size:
                    effects, backup = _with_room(effects, backup, scalars.effects, size)
                    try_toggles(chain, effects, backup, work, chain.cluster.members[:size], log_ratio, rng)
            if updates.coefficients:
                _update_given_gamma(chain, effects, work, new_phase(chain), tuning, rng)
            if likelihood.collapsed and (latent or sweep == sweeps - 1):
                draw_baseline(likelihood, position.predictor, chain.values.log_hazard, rng)
            if tuning:
                _add_to_totals(chain, effects.members[: scalars.effects], effects)
        _record(draws, row, chain, effects)
    copy_into(chain.values.theta, draws.theta[-1])
