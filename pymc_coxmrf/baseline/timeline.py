"""The gamma process in continuous time, laid out as intervals on which it acts like the grouped baseline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.study.grid import TimeGrid


class Process(NamedTuple):
    """A gamma process of weight a0 whose mean is Λ*(t) = exp(log_eta)·t^kappa."""

    a0: float
    log_eta: float
    kappa: float

    def mean(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.exp(self.log_eta + self.kappa * np.log(times)))

    def time_of(self, mean: Floats) -> Floats:
        return np.asarray(np.exp((np.log(mean) - self.log_eta) / self.kappa))


@dataclass(frozen=True, eq=False)
class Timeline:
    """A stretch up to each distinct time, followed, if anybody dies then, by an instant for the jump.

    A stretch's increment is Gamma(a0·ΔΛ*, a0). An instant's has shape 0 and density a0·λ*·exp(−a0·s)/s.
    """

    grid: TimeGrid
    shapes: Floats
    # log(a0·λ*) for an instant, and 0 for a stretch.
    log_intensity: Floats
    # Each patient's final interval, and whether they die in it.
    last: Ints
    event: Floats


def lay_out(outcome: Floats, process: Process) -> Timeline:
    time, event = outcome.T
    if not (np.isin(event, (0, 1)).all() and np.isfinite(time).all() and (time > 0).all()):
        raise InputError("The observed outcomes must be positive times, with events 0 or 1.")
    times, place = np.unique(time, return_inverse=True)
    fatal = np.bincount(place, event) > 0
    ends = np.cumsum(1 + fatal) - 1
    cuts, (shapes, log_intensity) = np.repeat(times, 1 + fatal), np.zeros((2, ends[-1] + 1))
    cuts[ends[fatal] - 1] = np.nextafter(times[fatal], 0)
    shapes[ends - fatal] = process.a0 * np.diff(process.mean(times), prepend=0).clip(0)
    log_slope = np.log(process.kappa) + process.log_eta + (process.kappa - 1) * np.log(times[fatal])
    log_intensity[ends[fatal]] = np.log(process.a0) + log_slope
    grid = TimeGrid(cuts, np.array([0, len(cuts)]), times[-1:], grouped=False)
    return Timeline(grid, shapes, log_intensity, ends[place], np.array(event, float))
