"""Which moves between subsets are tried: flips and swaps where they are likely to succeed, and clusters."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.gprior.kernels.jumps import along, find_direction, flip, propose_flip, try_swap
from pymc_coxmrf.gprior.kernels.span import rebuild
from pymc_coxmrf.gprior.kernels.state import Chain, evaluate_trial, keep_trial
from pymc_coxmrf.mrf.kernels import grow_cluster, prior_log_odds
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import accepts
from pymc_coxmrf.sampling.kernels.vectors import copy_into, search

# Adding and dropping are each chosen this often; the rest are swaps.
_FLIP_SHARE = 0.35
# The other flips hold W still, which needs no likelihood and suits a large σ².
_MOVING_SHARE = 0.85
_LARGEST_CLUSTER = 100


@inner_loop
def flip_and_swap(chain: Chain, rng: np.random.Generator) -> None:
    """A feature to include is drawn by its tuned chance, and one to drop uniformly from those included."""
    gamma, proposals, span = chain.gamma, chain.proposals, chain.span
    mandatory = len(chain.rows) - len(gamma)
    for _ in range(proposals.per_sweep):
        included, kind = span.size[0] - mandatory, rng.random()
        adding, dropping = kind >= _FLIP_SHARE, kind < 1 - _FLIP_SHARE
        coming = search(proposals.cumulative[:-1], rng.random()) if adding else 0
        if (adding and gamma[coming]) or (dropping and not included):
            continue
        leaving = span.members[mandatory + int(rng.random() * included)] if dropping else 0
        if adding and dropping:
            try_swap(
                chain, leaving, coming, math.log(proposals.chance[leaving] / proposals.chance[coming]), rng
            )
            continue
        j, moving = coming if adding else leaving, rng.random() < _MOVING_SHARE
        gain = prior_log_odds(chain.field, gamma, j) - math.log(proposals.chance[j] * (included + adding))
        log_ratio = propose_flip(chain, j, moving, rng) + (gain if adding else -gain)
        if accepts(log_ratio, chain.tallies.jump, rng) and flip(chain, j) and moving:
            keep_trial(chain)
    for pair in range(len(proposals.pairs)):
        first, second = proposals.pairs[pair, 0], proposals.pairs[pair, 1]
        if gamma[first] != gamma[second] and rng.random() < 0.5:
            leaving, coming = (first, second) if gamma[first] else (second, first)
            try_swap(chain, leaving, coming, 0.0, rng)


@inner_loop
def flip_cluster(chain: Chain, rng: np.random.Generator) -> None:
    """Flip a Wolff cluster's features in turn, then keep all the changes or none."""
    size, log_ratio, _ = grow_cluster(chain.field, chain.gamma, chain.cluster, rng)
    if not 1 < size <= _LARGEST_CLUSTER:
        return
    members, backup = chain.cluster.members, chain.work.backup
    copy_into(backup, chain.position.risk)
    done = 0
    while done < size:
        # The way back flips in the opposite order, which must be as likely.
        other = done + int(rng.random() * (size - done))
        members[done], members[other] = members[other], members[done]
        log_ratio += propose_flip(chain, members[done], True, rng)
        if not (log_ratio > -np.inf and flip(chain, members[done])):
            break
        keep_trial(chain)
        done += 1
    if done == size and accepts(log_ratio, chain.tallies.jump, rng):
        return
    for place in range(done):
        chain.gamma[members[place]] ^= 1
    rebuild(chain.span, chain.rows, chain.gamma)
    copy_into(chain.trial.risk, backup)
    evaluate_trial(chain)
    keep_trial(chain)


@inner_loop
def add_inclusion(total: Floats, chain: Chain) -> None:
    """Add every feature's rough probability of inclusion given the rest, from which the chances are tuned."""
    direction, event, scalars = chain.work.direction, chain.likelihood.risk.event, chain.scalars
    for j in range(len(chain.gamma)):
        if find_direction(direction, chain, j):
            mean, narrow = along(direction, chain.position, event, scalars.sigma2)
            wide = narrow - scalars.c / ((1 + scalars.c) * scalars.sigma2)
            evidence = (mean * narrow) ** 2 * (1 / wide - 1 / narrow) - np.log(
                (1 + scalars.c) * wide / narrow
            )
            log_odds = evidence / 2 + prior_log_odds(chain.field, chain.gamma, j)
            if not math.isnan(log_odds):
                total[j] += 1 / (1 + math.exp(-log_odds))
