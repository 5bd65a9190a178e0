"""Sums over Cox's risk sets, in time linear in the rows however many strata there are."""

import numpy as np
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.study.outcome import Outcome


class RiskSets:
    """One risk set for each event, with Efron's weights on the rows that tie with it.

    Attributes
    ----------
    events
        The rows that end in an event, by stratum and then by time.
    times, strata
        The distinct pairs of an event's time and its stratum, in the same order.
    slot
        Each event's position among those pairs.
    """

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, rows = outcome, np.arange(len(outcome))
        self._clock = np.unique(outcome.stop[outcome.event])
        keys = self._key(outcome.stop, outcome.stratum)
        self.events = rows[outcome.event][np.argsort(keys[outcome.event], kind="stable")]
        self._keys, first, self.slot, tied = np.unique(
            keys[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.times, self.strata = outcome.stop[self.events[first]], outcome.stratum[self.events[first]]
        self._remaining = 1 - (np.arange(len(self.events)) - first[self.slot]) / tied[self.slot]

        # Running sums from the end count a row from the last time that it survives back to its entry.
        survives = self._last(keys - outcome.event, outcome.stratum)
        enters = np.where(outcome.start > 0, self.last_slot(outcome.start, outcome.stratum), len(tied))
        self._survivors = self._indicators(survives, rows, len(rows)) - self._indicators(
            enters, rows, len(rows)
        )
        self._dying = self._indicators(self.slot, self.events, len(rows))
        self._ties = self._indicators(self.slot, np.arange(len(self.slot)), len(self.slot))
        self._layouts = _padded_strata(self.strata)

    def sum(self, values: Floats) -> Floats:
        """From values by row (and column) to their sum over each event's risk set."""
        survivors = self._running(self._survivors @ values, backwards=True)[self.slot]
        return np.asarray(survivors + scale_rows(self._remaining, (self._dying @ values)[self.slot]))

    def spread(self, values: Floats) -> Floats:
        """The transpose of `sum`: from values by event to their sum over the risk sets that hold each row."""
        dying = self._dying.T @ (self._ties @ scale_rows(self._remaining, values))
        return np.asarray(self._survivors.T @ self.accumulate(values) + dying)

    def accumulate(self, values: Floats) -> Floats:
        """From values by event to their running sum by slot within each stratum, and a last row of zeros."""
        return self._running(self._ties @ values, backwards=False)

    def last_slot(self, times: Floats, strata: Ints) -> Ints:
        """The stratum's last event time at or before each time; one past the last slot if it has none."""
        return self._last(self._key(times, strata), strata)

    def _key(self, times: Floats, strata: Ints) -> Ints:
        return np.asarray(strata * (len(self._clock) + 1) + np.searchsorted(self._clock, times, side="right"))

    def _last(self, keys: Ints, strata: Ints) -> Ints:
        slots = np.searchsorted(self._keys, keys, side="right") - 1
        return np.where(np.append(self.strata, -1)[slots] == strata, slots, len(self._keys))

    def _indicators(self, slots: Ints, columns: Ints, width: int) -> csr_array:
        real = slots < len(self._keys)
        return csr_array((np.ones(real.sum()), (slots[real], columns[real])), (len(self._keys) + 1, width))

    def _running(self, values: Floats, *, backwards: bool) -> Floats:
        for layout in self._layouts:
            order = layout[:, ::-1] if backwards else layout
            values[order] = np.cumsum(values[order], axis=1)
            values[-1] = 0
        return values


def scale_rows(factors: Floats, values: Floats) -> Floats:
    """The product, where a vector of factors applies to every column."""
    return (factors[:, None] if factors.ndim < values.ndim else factors) * values


def _padded_strata(strata: Ints) -> list[Ints]:
    """The slots of strata of like size as rows of one matrix, padded with the slot that holds zero.

    One running sum through all strata would lose a small stratum's digits to the large ones before it.
    """
    _, starts, sizes = np.unique(strata, return_index=True, return_counts=True)
    magnitudes, layouts = np.ceil(np.log2(sizes)), []
    for alike in (magnitudes == magnitude for magnitude in np.unique(magnitudes)):
        steps = np.arange(sizes[alike].max())
        layouts.append(np.where(steps < sizes[alike, None], starts[alike, None] + steps, len(strata)))
    return layouts
