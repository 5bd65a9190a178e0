"""The Metropolis–Hastings decision, its statistics, and the tuning of step sizes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel

# What a kind of move has done since the last draw. A record, since a tuple's numbers cannot be changed.
TALLY = np.dtype([("tried", float), ("chance", float), ("diverged", float)])
# A trajectory whose energy errs by more has left the region that its step size suits.
_DIVERGENCE = 1000.0


def new_record(kind: np.dtype[Any]) -> Any:
    return np.zeros(1, kind).view(np.recarray)[0]


class Tallies(NamedTuple):
    """For moves between models, Hamiltonian trajectories, and moves of a scale."""

    jump: Any
    trajectory: Any
    scale: Any


STATS = (*(f"{move}_acceptance" for move in Tallies._fields), "divergent_trajectories")


def new_tallies() -> Tallies:
    return Tallies(*(new_record(TALLY) for _ in Tallies._fields))


@kernel
def hold(rng: np.random.Generator) -> list[np.random.Generator]:
    """Unpack a generator once, not in each call, where it is slow and cannot be interrupted safely."""
    generators: list[np.random.Generator] = List()
    generators.append(rng)
    return generators


@inner_loop
def chance_of(log_ratio: float) -> float:
    return 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))


@inner_loop
def accepts(log_ratio: float, tally: Any, rng: np.random.Generator) -> bool:
    """Decide, and count the proposal. NaN is refused."""
    tally.tried += 1
    tally.chance += chance_of(log_ratio)
    tally.diverged += not log_ratio > -_DIVERGENCE
    return log_ratio > -rng.standard_exponential()


@inner_loop
def report(out: Floats, tallies: Tallies) -> None:
    """Write the `STATS` since the last report. A move that was not tried has no acceptance rate."""
    out[-1] = tallies.trajectory.diverged
    for move, tally in enumerate((tallies.jump, tallies.trajectory, tallies.scale)):
        out[move] = tally.chance / tally.tried
        tally.tried = tally.chance = tally.diverged = 0.0


@inner_loop
def adapted(step: float, log_ratio: float, target: float, count: int) -> float:
    """A Robbins–Monro update of a step size towards a target acceptance, after so many earlier ones."""
    return step * math.exp((chance_of(log_ratio) - target) / math.sqrt(2 + count))
