"""Updates of indicators under the prior p(γ) ∝ exp(aᵀγ + b·γᵀGγ)."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pymc_coxmrf._typing import Flags, Floats, Ints
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, clear, copy_into

# Clusters are confined to a ball around their seed, so that one dense module can switch without the sparse
# pathway around it. The last radius frees them.
_FREE = 0
_RADII = (1, 1, 2, 2, 2, 3, 3, _FREE)
_OUTSIDE, _CLUSTERED = 0, -1
# The posterior's samplers flip no larger cluster. Among excluded features one can spread over the whole
# graph only to be refused, so past this size it is given up once its log ratio is hopeless.
LARGEST_CLUSTER, _HOPELESS = 300, -100.0
BURN_IN_SWEEPS = 60
# The included effects have a dense covariance matrix, which sets a limit.
MOST_INCLUDED = 2000


class Field(NamedTuple):
    """`a`, and the symmetric matrix b·G in compressed rows."""

    a: Floats
    starts: Ints
    neighbours: Ints
    coupling: Floats


class Rungs(NamedTuple):
    """A ladder of fields on one set of edges: each one's `a`, its coupling and its −log Z, as rows."""

    rung_a: Floats
    rung_coupling: Floats
    rung_offset: Floats


class Cluster(NamedTuple):
    """Scratch for growing clusters. `marks` is all zero between uses."""

    members: Ints
    ball: Ints
    marks: Ints


def new_field(features: int, starts: Ints | None, neighbours: Ints | None) -> Field:
    """With these edges, if there are any, and all its numbers 0."""
    if starts is None or neighbours is None:
        starts, neighbours = np.zeros(features + 1, np.int64), np.zeros(0, np.int64)
    return Field(np.zeros(features), np.array(starts), np.array(neighbours), np.zeros(len(neighbours)))


def new_rungs(given: Mapping[str, Any]) -> Rungs:
    """The ladder among a step's inputs, or one without rungs."""
    if not len(given.get("rung_offset", ())):
        return Rungs(np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0))
    return Rungs(*(np.array(given[name], float, order="C") for name in Rungs._fields))


@kernel
def new_cluster(features: int) -> Cluster:
    return Cluster(np.zeros(features, np.int64), np.zeros(features, np.int64), np.zeros(features, np.int64))


@inner_loop
def prior_log_odds(field: Field, gamma: Flags, j: int) -> float:
    """The log-odds of γ[j] given the rest. Each edge is in γᵀGγ twice, hence the 2."""
    pull = 0.0
    for edge in range(field.starts[j], field.starts[j + 1]):
        pull += field.coupling[np.uint64(edge)] * gamma[np.uint64(field.neighbours[np.uint64(edge)])]
    return float(field.a[j] + 2 * pull)


@inner_loop
def energy(field: Field, gamma: Flags) -> float:
    total = 0.0
    for j in range(len(gamma)):
        if gamma[j]:
            total += 0.5 * (field.a[j] + prior_log_odds(field, gamma, j))
    return total


@inner_loop
def draw_rung(rungs: Rungs, field: Field, gamma: Flags, rng: np.random.Generator) -> None:
    """If there is a ladder, draw its rung given γ and make that the field."""
    best, chosen = -np.inf, -1
    for rung in range(len(rungs.rung_offset)):
        # The largest log-probability plus Gumbel noise is a draw.
        score = rungs.rung_offset[rung] - math.log(rng.standard_exponential())
        for j in range(len(gamma)):
            if gamma[j]:
                score += rungs.rung_a[rung, j]
                for edge in range(field.starts[j], field.starts[j + 1]):
                    score += rungs.rung_coupling[rung, edge] * gamma[field.neighbours[edge]]
        if score > best:
            best, chosen = score, rung
    if chosen >= 0:
        copy_into(field.a, rungs.rung_a[chosen])
        copy_into(field.coupling, rungs.rung_coupling[chosen])


@inner_loop
def _pull_neighbours(field: Field, log_odds: Floats, j: int, change: int, first: int) -> None:
    """Pass a change in γ[j] on to its neighbours, from feature `first` on."""
    for edge in range(field.starts[j], field.starts[j + 1]):
        if field.neighbours[edge] >= first:
            log_odds[field.neighbours[edge]] += 2 * change * field.coupling[edge]


@inner_loop
def gibbs_indicators(field: Field, gamma: Flags, evidence: Floats, rng: np.random.Generator) -> None:
    """Draw each γ[j] given the rest. Its log Bayes factor is replaced by the probability that it had.

    Only the edges of included features are walked, and those are few.
    """
    for j in range(len(gamma)):
        if gamma[j]:
            _pull_neighbours(field, evidence, j, 1, 0)
    for j in range(len(gamma)):
        evidence[j] = 1 / (1 + math.exp(-field.a[j] - evidence[j]))
        if (rng.random() < evidence[j]) != (gamma[j] != 0):
            gamma[j] = 1 - gamma[j]
            _pull_neighbours(field, evidence, j, 2 * gamma[j] - 1, j + 1)


@inner_loop
def attracts(field: Field) -> bool:
    """Whether there are edges and none repels, as cluster moves need. A hyperprior can make b negative."""
    weakest = 0.0
    for coupling in field.coupling:
        weakest = min(weakest, coupling)
    return len(field.coupling) > 0 and weakest >= 0


@inner_loop
def _mark_ball(field: Field, cluster: Cluster, seed: int, radius: int) -> int:
    """Mark each feature within `radius` of the seed with 1 + its distance, and count them."""
    ball, marks = cluster.ball, cluster.marks
    ball[0], marks[seed] = seed, 1
    size, done = 1, 0
    while done < size and marks[ball[done]] <= radius:
        j = ball[done]
        done += 1
        for edge in range(field.starts[j], field.starts[j + 1]):
            other = field.neighbours[edge]
            if marks[other] == _OUTSIDE:
                ball[size], marks[other] = other, marks[j] + 1
                size += 1
    return size


@inner_loop
def grow_cluster(
    field: Field, gamma: Flags, cluster: Cluster, rng: np.random.Generator
) -> tuple[int, float, int]:
    """Grow a Wolff cluster of equal indicators.

    Returns its size, the log Metropolis–Hastings ratio for flipping it under the prior, and the size of
    the ball, which does not depend on γ. A cluster that is given up has size 0.
    """
    members, marks = cluster.members, cluster.marks
    seed = field.neighbours[int(rng.random() * len(field.neighbours))]
    radius = _RADII[int(rng.random() * len(_RADII))]
    ball_size = _mark_ball(field, cluster, seed, radius)
    members[0], marks[seed] = seed, _CLUSTERED
    size, done, gain = 1, 0, 0.0
    while done < size and (gamma[seed] or size <= LARGEST_CLUSTER or gain > _HOPELESS):
        j = members[done]
        done += 1
        gain += field.a[j]
        for edge in range(field.starts[j], field.starts[j + 1]):
            other, coupling = field.neighbours[edge], field.coupling[edge]
            if marks[other] == _OUTSIDE and radius != _FREE:
                gain += 2 * coupling * gamma[other]
                continue
            # Within the ball the bonds cancel all of an edge's energy but this, whatever the other end is.
            gain += coupling
            alike = marks[other] != _CLUSTERED and gamma[other] == gamma[seed]
            if alike and rng.standard_exponential() < coupling:
                members[size], marks[other] = other, _CLUSTERED
                size += 1
    for position in range(ball_size):
        marks[cluster.ball[position]] = _OUTSIDE
    for position in range(size):
        marks[members[position]] = _OUTSIDE
    return size if done == size else 0, -gain if gamma[seed] else gain, ball_size


@kernel
def simulate_prior(field: Field, gamma: Flags, sweeps: int, rng: np.random.Generator) -> Floats:
    """Advance γ under the prior alone. Returns the Rao–Blackwellised mean of γ over the sweeps."""
    cluster = new_cluster(len(gamma))
    probability, total = np.zeros(len(gamma)), np.zeros(len(gamma))
    connected = 0
    for j in range(len(gamma)):
        connected += field.starts[j + 1] > field.starts[j]
    if not attracts(field):
        connected = 0
    for _ in range(sweeps):
        covered = 0
        while covered < connected:
            size, log_ratio, ball_size = grow_cluster(field, gamma, cluster, rng)
            covered += ball_size
            # Barker's rule: under Metropolis's, two equal modes would alternate with period two.
            if rng.random() * (1 + math.exp(-log_ratio)) < 1:
                for position in range(size):
                    gamma[cluster.members[position]] ^= 1
        clear(probability)
        gibbs_indicators(field, gamma, probability, rng)
        add_scaled(total, 1 / sweeps, probability)
    return total


@kernel
def draw_prior(
    rng: np.random.Generator, a: Floats, starts: Ints, neighbours: Ints, coupling: Floats
) -> Flags:
    """One draw of γ from the prior, from a chain of its own."""
    gamma = np.zeros(len(a), np.int8)
    field = Field(a.copy(), starts.copy(), neighbours.copy(), coupling.copy())
    simulate_prior(field, gamma, BURN_IN_SWEEPS if len(neighbours) else 1, rng)
    return gamma


@kernel
def record_prior(field: Field, draws: Flags, rng: np.random.Generator) -> None:
    """Fill each row with γ after one more sweep under the prior alone."""
    gamma = draw_prior(rng, field.a, field.starts, field.neighbours, field.coupling)
    for row in range(len(draws)):
        simulate_prior(field, gamma, 1, rng)
        copy_into(draws[row], gamma)


@kernel
def draw_ladder_prior(
    rng: np.random.Generator,
    a: Floats,
    starts: Ints,
    neighbours: Ints,
    coupling: Floats,
    rung_a: Floats,
    rung_coupling: Floats,
    rung_offset: Floats,
) -> Flags:
    rung = int(rng.random() * len(rung_offset))
    return draw_prior(rng, rung_a[rung], starts, neighbours, rung_coupling[rung])
