"""One step of the Cox sampler: several sweeps over whichever variables the step owns."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import draw_baseline, draw_event_fractions, evaluate
from pymc_coxmrf.cox.kernels.background import merge, split, update_tau
from pymc_coxmrf.cox.kernels.effects import Effects, Workspace, copy_effects, new_effects
from pymc_coxmrf.cox.kernels.hamiltonian import LARGEST_ANGLE, update_coefficients
from pymc_coxmrf.cox.kernels.selection import choose_cluster, choose_flips, flip_and_swap, try_toggles
from pymc_coxmrf.cox.kernels.state import Chain, Position
from pymc_coxmrf.cox.kernels.totals import note_inclusion, note_position
from pymc_coxmrf.mrf.kernels import attracts, gibbs_indicators
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.metropolis import adapted
from pymc_coxmrf.sampling.kernels.vectors import add_rows, add_scaled, copy_into, exp_into

_HAMILTONIAN_TARGET = 0.8
_TAU_TARGET = 0.4
_TAU_UPDATES = 2
_SPARE_ROOM = 8


@inner_loop
def _gibbs_given_beta(chain: Chain, evidence: Floats, rng: np.random.Generator) -> None:
    for j in range(len(evidence)):
        spike, slab = chain.scalars.tau * chain.scales.spike[j], chain.scales.slab[j]
        evidence[j] = 0.5 * chain.values.beta[j] ** 2 * (spike**-2 - slab**-2) + math.log(spike / slab)
    gibbs_indicators(chain.field, chain.values.gamma, evidence, evidence, rng)


@kernel
def _with_room(effects: Effects, backup: Effects, count: int, extra: int) -> tuple[Effects, Effects]:
    if count + extra <= len(effects.theta):
        return effects, backup
    larger = new_effects(count + extra + _SPARE_ROOM)
    copy_effects(larger, effects, count)
    return larger, new_effects(len(larger.theta))


@kernel
def run_sweeps(chain: Chain, sweeps: int, tuning: bool, generators: list[np.random.Generator]) -> None:
    """Update `chain.values` in place."""
    rng, updates, scalars = generators[0], chain.updates, chain.scalars
    design, likelihood, values, position = chain.design, chain.likelihood, chain.values, chain.position
    features, patients = len(values.gamma), len(position.predictor)
    by_feature, chosen = np.empty(features), np.empty(features, np.int64)
    if updates.gibbs:
        _gibbs_given_beta(chain, by_feature, rng)
    if not (sweeps and (updates.coefficients or likelihood.collapsed)):
        return

    copy_into(position.predictor, design.offset)
    add_scaled(position.predictor, 1.0, values.fitted)
    add_rows(position.predictor, values.mandatory, design.covariates)
    exp_into(likelihood.hazard, values.log_hazard)
    room = len(design.covariates)
    for j in range(len(design.features)):
        room += values.gamma[j]
    effects, backup = new_effects(room + _SPARE_ROOM), new_effects(room + _SPARE_ROOM)
    work = Workspace(
        np.empty(2 * (features + len(design.covariates))),
        np.empty(patients),
        np.empty(patients),
        Position(np.empty(0), np.empty(patients), np.empty(patients)),
        Position(np.empty(0), np.empty(patients), np.empty(patients)),
        np.empty(len(likelihood.hazard)),
        np.empty(len(likelihood.hazard)),
    )
    split(chain, effects, work, rng)

    clusters = attracts(chain.field)
    for _ in range(sweeps):
        draw_event_fractions(likelihood, position.predictor, rng)
        scalars.log_likelihood = evaluate(likelihood, position.predictor, position.residual)
        if updates.jumps:
            flips = choose_flips(chain, chosen, rng)
            effects, backup = _with_room(effects, backup, scalars.effects, flips)
            flip_and_swap(chain, effects, backup, work, chosen[:flips], rng)
            size, log_ratio = choose_cluster(chain, rng) if clusters else (0, 0.0)
            if size:
                effects, backup = _with_room(effects, backup, scalars.effects, size)
                try_toggles(chain, effects, backup, work, chain.cluster.members[:size], log_ratio, rng)
        if updates.coefficients:
            log_ratio = update_coefficients(chain, effects, work.trial, rng)
            if tuning:
                step = adapted(scalars.hamiltonian_step, log_ratio, _HAMILTONIAN_TARGET, scalars.tuned_sweeps)
                scalars.hamiltonian_step = min(step, LARGEST_ANGLE)
        for _ in range(_TAU_UPDATES if updates.tau else 0):
            log_ratio = update_tau(chain, effects, work, by_feature, rng)
            if tuning:
                scalars.tau_step = adapted(scalars.tau_step, log_ratio, _TAU_TARGET, scalars.tuned_sweeps)
        if likelihood.collapsed:
            draw_baseline(likelihood, position.predictor, values.log_hazard, rng)
        if tuning:
            note_position(chain)

    if tuning and updates.jumps:
        note_inclusion(chain, effects, by_feature)
    merge(chain, effects, work, by_feature, rng)
