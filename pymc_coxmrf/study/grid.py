"""The intervals (c[k−1], c[k]] on which the baseline hazard is defined."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.options.study import Intervals

# A finer grid than this changes no estimate visibly, and each of its intervals is kept in every draw.
MOST_INTERVALS, _MOST_IN_ALL_STRATA = 1000, 10_000


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """The strata's cut points, one stratum after another.

    The grid is `grouped` when every event falls on a cut. Hazard then acts at the cuts alone, as in Cox's
    risk sets. On a coarser grid it is spread evenly over each interval.
    """

    cuts: Floats
    stratum_starts: Ints
    follow_up: Floats
    grouped: bool

    @cached_property
    def strata(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.stratum_starts)]

    @cached_property
    def lower(self) -> Floats:
        """Where each interval begins."""
        lower = np.roll(self.cuts, 1)
        lower[self.stratum_starts[:-1]] = 0
        return lower

    def locate(self, time: Floats, stratum: Ints, event: Bools | bool = False) -> tuple[Ints, Floats]:
        """The last interval to which each time is exposed, and the share of that interval's hazard.

        On a grouped grid, an event has all of the interval that holds it, and any other time stops at the
        last cut at or before it.
        """
        last, beyond = np.zeros(len(time), np.int64), np.zeros(len(time), bool)
        for code, members in _members(stratum).items():
            start, stop = self.stratum_starts[code : code + 2]
            cuts = self.cuts[start:stop]
            last[members] = start + np.searchsorted(cuts[:-1], time[members])
            beyond[members] = time[members] > cuts[-1]
        if (beyond & event).any():
            raise InputError("An event falls after the last cut point of the time grid.")
        lower, upper = self.lower[last], self.cuts[last]
        if self.grouped:
            return last, ((time >= upper) | event).astype(float)
        return last, np.minimum((time - lower) / (upper - lower), 1.0)


def make_grid(time: Floats, event: Bools, stratum: Ints, intervals: Intervals = None) -> TimeGrid:
    """Cut at the distinct event times, into so many intervals with equally many events, or at given times."""
    members = _members(stratum).values()
    follow_up = np.array([time[rows].max() for rows in members])
    events = [time[rows[event[rows]]] for rows in members]
    cuts = [_cuts(times, end, intervals) for times, end in zip(events, follow_up, strict=True)]
    grouped = all(np.isin(times, own).all() for times, own in zip(events, cuts, strict=True))
    if not grouped:
        cuts = [np.append(own[own < end], end) for own, end in zip(cuts, follow_up, strict=True)]
    return TimeGrid(np.concatenate(cuts), np.cumsum([0, *map(len, cuts)]), follow_up, grouped)


def usual_intervals(time: Floats, event: Bools, stratum: Ints) -> int | None:
    """None, for a cut at each event time, unless the cohort is very large."""
    times = time[event]
    counts = [len(np.unique(times[rows])) for rows in _members(stratum[event]).values()] or [0]
    large = min(counts) > MOST_INTERVALS or (
        max(counts) > MOST_INTERVALS and sum(counts) > _MOST_IN_ALL_STRATA
    )
    return MOST_INTERVALS if large else None


def _members(stratum: Ints) -> dict[int, Ints]:
    """The rows of each stratum that occurs, in the strata's order."""
    order = np.argsort(stratum, kind="stable")
    codes, starts = np.unique(stratum[order], return_index=True)
    return dict(zip(codes, np.split(order, starts)[1:], strict=True))


def check_intervals(intervals: Intervals) -> None:
    if intervals is None or isinstance(intervals, int | np.integer):
        check_counts(intervals=intervals)
    else:
        checked_cuts(intervals if np.ndim(intervals) == 1 else [], "intervals, unless a whole number,")


def checked_cuts(times: object, option: str) -> Floats:
    cuts = pd.to_numeric(pd.Series(times), errors="coerce").to_numpy(float)
    if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts, prepend=0) <= 0).any():
        raise InputError(f"{option} must be cut points in time that are positive and increasing.")
    return np.asarray(cuts)


def _cuts(events: Floats, end: float, intervals: Intervals) -> Floats:
    if intervals is not None and not isinstance(intervals, int | np.integer):
        return np.asarray(intervals, dtype=float)
    distinct = np.unique(events)
    if not len(distinct):
        return np.array([end])
    if intervals is None or intervals >= len(distinct):
        return distinct
    inner = np.quantile(events, np.arange(1, intervals) / intervals, method="inverted_cdf")
    return np.unique(np.append(inner, end))
