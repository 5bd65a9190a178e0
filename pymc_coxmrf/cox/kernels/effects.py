"""The effects that are in the model, with their covariance under the Gaussian approximation.

The background's head is integrated out of that covariance, which is kept up to date by rank-one changes as
effects come and go.
"""

from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.cox.kernels.approximation import apply_precision, background_variances
from pymc_coxmrf.cox.kernels.design import add_column, dot_basis, dot_column
from pymc_coxmrf.cox.kernels.state import Chain, Position, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, clear, copy_into, dot


class Effects(NamedTuple):
    """The first `scalars.effects` entries of each array are in use."""

    members: Ints
    theta: Floats
    covariance: Floats
    # The columns' products with each other under the approximation's precision, and with its pull.
    gram: Floats
    pull: Floats


class Workspace(NamedTuple):
    # The background's variances at the present τ.
    variances: Floats
    # One column's products with the members, its regression on them and on the head, and what that leaves.
    products: Floats
    slopes: Floats
    shift: Floats
    direction: Floats
    image: Floats
    # A proposal, and the position to return to if a jump is refused.
    trial: Position
    backup: Position
    by_interval: Floats
    scratch: Floats


@kernel
def new_effects(room: int) -> Effects:
    square = (room, room)
    return Effects(
        np.zeros(room, np.int64), np.zeros(room), np.empty(square), np.empty(square), np.zeros(room)
    )


@kernel
def new_workspace(chain: Chain) -> Workspace:
    # Not the unpacked rows of one array, which numba would not know to be contiguous, nor vectorise.
    (rank, rows), variables, intervals = (
        chain.design.basis.shape,
        len(chain.values.theta),
        len(chain.likelihood.rate),
    )
    return Workspace(
        variances=np.empty(rank),
        products=np.empty(variables),
        slopes=np.empty(variables),
        shift=np.empty(rank),
        direction=np.empty(rows),
        image=np.empty(rows),
        trial=Position(np.empty(0), np.empty(rows), np.empty(rows)),
        backup=Position(np.empty(rank), np.empty(rows), np.empty(rows)),
        by_interval=np.empty(intervals),
        scratch=np.empty(intervals),
    )


@inner_loop
def copy_effects(target: Effects, source: Effects, count: int) -> None:
    for a in range(count):
        target.members[a], target.theta[a], target.pull[a] = (
            source.members[a],
            source.theta[a],
            source.pull[a],
        )
        copy_into(target.covariance[a], source.covariance[a, :count])
        copy_into(target.gram[a], source.gram[a, :count])


@inner_loop
def enrol(chain: Chain, effects: Effects, work: Workspace, j: int, slot: int) -> None:
    """Put column j after so many members, with its products. The covariance is left to `append`."""
    design, approximation = chain.design, chain.approximation
    clear(work.direction)
    add_column(work.direction, 1.0, design, j)
    apply_precision(work.image, approximation, work.direction, work.by_interval, work.scratch)
    effects.members[slot], effects.pull[slot] = j, dot(work.direction, approximation.pull)
    for a in range(slot + 1):
        effects.gram[a, slot] = effects.gram[slot, a] = dot_column(design, effects.members[a], work.image)
    if not approximation.known[j]:
        dot_basis(approximation.overlaps[j], design, work.image)
        approximation.known[j] = True


@inner_loop
def regress_on_members(chain: Chain, effects: Effects, work: Workspace, slot: int) -> float:
    """Fill the slopes of the column in this slot on those before it; returns its effect's precision."""
    overlaps, j = chain.approximation.overlaps, effects.members[slot]
    absorbed, slopes = work.shift[: overlaps.shape[1]], work.slopes[:slot]
    for k in range(len(absorbed)):
        absorbed[k] = work.variances[k] * overlaps[j, k]
    clear(slopes)
    for a in range(slot):
        work.products[a] = effects.gram[slot, a] - dot(absorbed, overlaps[effects.members[a]])
        # The row is symmetric with the column, so this builds covariance @ products one term at a time.
        add_scaled(slopes, work.products[a], effects.covariance[a, :slot])
    precision = effects.gram[slot, slot] - dot(absorbed, overlaps[j]) - dot(slopes, work.products)
    return float(max(precision, 0.0) + 1 / effect_variance(chain.scales, chain.scalars.tau, j))


@inner_loop
def append(effects: Effects, slopes: Floats, precision: float) -> None:
    """Extend the covariance by the column that is enrolled after the `len(slopes)` members."""
    count, covariance = len(slopes), effects.covariance
    for a in range(count):
        add_scaled(covariance[a], slopes[a] / precision, slopes)
        covariance[a, count] = covariance[count, a] = -slopes[a] / precision
    covariance[count, count] = 1 / precision


@inner_loop
def refresh(chain: Chain, effects: Effects, work: Workspace) -> None:
    """Work out the variances and the covariance afresh, as they must be whenever τ or a slab has changed."""
    background_variances(work.variances, chain, chain.scalars.tau)
    for slot in range(chain.scalars.effects):
        append(effects, work.slopes[:slot], regress_on_members(chain, effects, work, slot))


@inner_loop
def _move_last(matrix: Floats, slot: int, last: int) -> None:
    for a in range(last):
        matrix[slot, a] = matrix[a, slot] = matrix[last, a]
    matrix[slot, slot] = matrix[last, last]


@inner_loop
def remove(effects: Effects, slopes: Floats, j: int) -> tuple[float, float]:
    """Undo `append`, leaving `len(slopes)` members. Fills the slopes; returns its precision and effect."""
    last, members, covariance = len(slopes), effects.members, effects.covariance
    slot = 0
    while members[slot] != j:
        slot += 1
    precision, theta = 1 / covariance[slot, slot], effects.theta[slot]
    for a in range(last):
        slopes[a] = -precision * covariance[slot, last if a == slot else a]
    members[slot], effects.theta[slot], effects.pull[slot] = (
        members[last],
        effects.theta[last],
        effects.pull[last],
    )
    _move_last(covariance, slot, last)
    _move_last(effects.gram, slot, last)
    for a in range(last):
        add_scaled(covariance[a], -slopes[a] / precision, slopes)
    return precision, theta


@inner_loop
def add_effects(out: Floats, chain: Chain, members: Ints, scale: float, theta: Floats) -> None:
    """out += scale · Σ θ·column over the members."""
    for a in range(len(theta)):
        add_column(out, scale * theta[a], chain.design, members[a])


@inner_loop
def less_overlaps(out: Floats, chain: Chain, members: Ints, theta: Floats) -> None:
    """Take the effects' products with the head off the first coordinates of `out`."""
    for a in range(len(theta)):
        add_scaled(out, -theta[a], chain.approximation.overlaps[members[a]])
