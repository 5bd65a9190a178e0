"""The effects that are in the model, with their covariance under the Gaussian approximation.

The covariance is kept up to date by rank-one changes as effects come and go.
"""

from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.cox.kernels.approximation import apply_precision
from pymc_coxmrf.cox.kernels.state import Chain, Position, column, effect_variance
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, copy_into, dot


class Effects(NamedTuple):
    """The first `scalars.effects` entries of each array are in use."""

    members: Ints
    theta: Floats
    covariance: Floats


class Workspace(NamedTuple):
    # The regression of one column on the members, and the part of the column that it leaves.
    slopes: Floats
    direction: Floats
    # A column's image under some matrix, a proposal, and the position to return to if that is refused.
    image: Floats
    trial: Position
    backup: Position
    by_interval: Floats
    scratch: Floats


@kernel
def new_effects(room: int) -> Effects:
    return Effects(np.zeros(room, np.int64), np.zeros(room), np.empty((room, room)))


@inner_loop
def copy_effects(target: Effects, source: Effects, count: int) -> None:
    for a in range(count):
        target.members[a], target.theta[a] = source.members[a], source.theta[a]
        copy_into(target.covariance[a], source.covariance[a, :count])


@inner_loop
def regress_on_members(chain: Chain, effects: Effects, work: Workspace, j: int) -> float:
    """Fill the slopes for a column that is not a member; returns the precision that its effect would have."""
    count, values = chain.scalars.effects, column(chain.design, j)
    image = work.image
    apply_precision(image, chain.approximation, values, work.by_interval, work.scratch)
    precision = dot(values, image)
    slopes = work.slopes[:count]
    for a in range(count):
        slopes[a] = 0.0
    for a in range(count):
        product = dot(column(chain.design, effects.members[a]), image)
        # The row is symmetric with the column, so this builds covariance @ products one term at a time.
        add_scaled(slopes, product, effects.covariance[a, :count])
        work.slopes[count + a] = product
    precision -= dot(slopes, work.slopes[count : 2 * count])
    # Proposals may not depend on a τ that moves while the covariance stands.
    tau = 0.0 if chain.updates.tau else chain.scalars.tau
    return max(precision, 0.0) + 1 / effect_variance(chain.scales, tau, j)


@inner_loop
def append(effects: Effects, slopes: Floats, precision: float, j: int, theta: float) -> None:
    """Add column j after the `len(slopes)` members."""
    count, covariance = len(slopes), effects.covariance
    for a in range(count):
        add_scaled(covariance[a], slopes[a] / precision, slopes)
        covariance[a, count] = covariance[count, a] = -slopes[a] / precision
    covariance[count, count] = 1 / precision
    effects.members[count], effects.theta[count] = j, theta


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
    members[slot], effects.theta[slot] = members[last], effects.theta[last]
    for a in range(last):
        covariance[slot, a] = covariance[a, slot] = covariance[last, a]
    covariance[slot, slot] = covariance[last, last]
    for a in range(last):
        add_scaled(covariance[a], -slopes[a] / precision, slopes)
    return precision, theta


@inner_loop
def add_effects(out: Floats, chain: Chain, members: Ints, scale: float, theta: Floats) -> None:
    """out += scale · Σ θ·column over the members."""
    for a in range(len(theta)):
        add_scaled(out, scale * theta[a], column(chain.design, members[a]))
