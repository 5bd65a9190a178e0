"""Metropolis–Hastings moves between models: single flips, swaps of correlated features, whole clusters."""

import numpy as np

from pymc_coxmrf._typing import Ints
from pymc_coxmrf.cox.kernels.effects import Effects, Workspace, copy_effects
from pymc_coxmrf.cox.kernels.jumps import toggle
from pymc_coxmrf.cox.kernels.state import Chain
from pymc_coxmrf.mrf.kernels import LARGEST_CLUSTER, grow_cluster, prior_log_odds
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import copy_into, search

# Flipping a cluster is costly, so it is tried only if the prior's ratio is not far below 1. These are the
# log Bayes factors per feature that the data are allowed to make up.
_ADDING_ALLOWANCE = 1.0
_DROPPING_ALLOWANCE = 3.0


@inner_loop
def try_toggles(
    chain: Chain,
    effects: Effects,
    backup: Effects,
    work: Workspace,
    features: Ints,
    log_ratio: float,
    rng: np.random.Generator,
) -> None:
    """Toggle the features in turn, then keep all the changes or none."""
    scalars, position = chain.scalars, chain.position
    count, log_likelihood = scalars.effects, scalars.log_likelihood
    copy_effects(backup, effects, count)
    head = len(chain.approximation.rotation)
    copy_into(work.backup.background, position.background[:head])
    copy_into(work.backup.predictor, position.predictor)
    copy_into(work.backup.residual, position.residual)
    for j in features:
        log_ratio += toggle(chain, effects, work, j, rng)
    if accepts(log_ratio, chain.tallies.jump, rng):
        return
    for j in features:
        chain.values.gamma[j] ^= 1
    scalars.effects, scalars.log_likelihood = count, log_likelihood
    copy_effects(effects, backup, count)
    copy_into(position.background, work.backup.background[:head])
    copy_into(position.predictor, work.backup.predictor)
    copy_into(position.residual, work.backup.residual)


@inner_loop
def choose_flips(chain: Chain, effects: Effects, chosen: Ints, rng: np.random.Generator) -> int:
    """List the features whose flip this sweep will propose, and count them.

    The choice can be made ahead because it depends on γ[j] alone, which only its own flip changes.
    """
    count, gamma, rates = 0, chain.values.gamma, chain.rates
    j = search(rates.cumulative, rng.standard_exponential())
    while j < len(gamma):
        if not gamma[j]:
            chosen[count], count = j, count + 1
        j = search(rates.cumulative, rates.cumulative[j] + rng.standard_exponential())
    for j in effects.members[: chain.scalars.effects]:
        if j < len(gamma) and rng.random() < rates.drop[j]:
            # The flips are made in the features' order, which must not depend on the state.
            place = count
            while place and chosen[place - 1] > j:
                chosen[place], place = chosen[place - 1], place - 1
            chosen[place], count = j, count + 1
    return count


@inner_loop
def flip_and_swap(
    chain: Chain, effects: Effects, backup: Effects, work: Workspace, chosen: Ints, rng: np.random.Generator
) -> None:
    gamma, rates = chain.values.gamma, chain.rates
    for position in range(len(chosen)):
        j = chosen[position]
        gain = prior_log_odds(chain.field, gamma, j) + np.log(rates.drop[j] / rates.add[j])
        one = chosen[position : position + 1]
        try_toggles(chain, effects, backup, work, one, -gain if gamma[j] else gain, rng)
    pair = chain.cluster.members[:2]
    for position in range(len(rates.swap)):
        first, second = rates.pairs[position, 0], rates.pairs[position, 1]
        if gamma[first] != gamma[second] and rng.random() < rates.swap[position]:
            leaving, coming = (first, second) if gamma[first] else (second, first)
            gamma[leaving] = 0
            gain = prior_log_odds(chain.field, gamma, coming) - prior_log_odds(chain.field, gamma, leaving)
            gamma[leaving] = 1
            pair[0], pair[1] = leaving, coming
            try_toggles(chain, effects, backup, work, pair, gain, rng)


@inner_loop
def choose_cluster(chain: Chain, rng: np.random.Generator) -> tuple[int, float]:
    """Grow a cluster that is worth trying. Returns its size, or 0, and the log ratio so far."""
    if rng.random() >= chain.rates.cluster:
        return 0, 0.0
    members = chain.cluster.members
    size, log_ratio, _ = grow_cluster(chain.field, chain.values.gamma, chain.cluster, rng)
    if not 1 < size <= LARGEST_CLUSTER:
        return 0, 0.0
    there, back = _ADDING_ALLOWANCE, _DROPPING_ALLOWANCE
    if chain.values.gamma[members[0]]:
        there, back = back, there
    log_trying = min(0.0, log_ratio + there * size)
    if log_trying < -rng.standard_exponential():
        return 0, 0.0
    # The way back toggles in the opposite order, which must be as likely.
    for position in range(size - 1, 0, -1):
        other = int(rng.random() * (position + 1))
        members[position], members[other] = members[other], members[position]
    return size, log_ratio + min(0.0, -log_ratio + back * size) - log_trying
