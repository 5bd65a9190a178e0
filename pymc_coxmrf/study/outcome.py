"""Who was followed from when to when, and how it ended."""

from dataclasses import dataclass, fields

import numpy as np

from pymc_coxmrf._typing import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Outcome:
    """One row for each stretch (start, stop] of follow-up.

    Attributes
    ----------
    subject
        The position of the row's patient. A patient's rows are together, in order of time.
    start, stop
        The patient is at risk after `start`, which is 0 without delayed entry, and up to `stop`.
    cause
        1 if the row ends in the event, 2 and up for a competing event, and 0 if in neither.
    stratum
        The position of the row's stratum.
    """

    subject: Ints
    start: Floats
    stop: Floats
    cause: Ints
    stratum: Ints

    @classmethod
    def of(
        cls, time: Floats, event: Bools | Ints, entry: Floats | None = None, stratum: Ints | None = None
    ) -> "Outcome":
        """One row a patient."""
        rows = len(time)
        start = np.zeros(rows) if entry is None else np.asarray(entry, float)
        stratum = np.zeros(rows, np.int64) if stratum is None else np.asarray(stratum, np.int64)
        return cls(np.arange(rows), start, np.asarray(time, float), np.asarray(event, np.int64), stratum)

    @property
    def event(self) -> Bools:
        return np.asarray(self.cause == 1)

    @property
    def is_first(self) -> Bools:
        return np.asarray(np.diff(self.subject, prepend=-1) != 0)

    @property
    def is_last(self) -> Bools:
        return np.roll(self.is_first, -1)

    def by_patient(self) -> "Outcome":
        """From each patient's first start to their last stop."""
        last = self.is_last
        return Outcome.of(self.stop[last], self.cause[last], self.start[self.is_first], self.stratum[last])

    def __len__(self) -> int:
        return len(self.stop)

    def take(self, rows: Ints | Bools) -> "Outcome":
        """These rows, with their patients numbered afresh."""
        subject, *others = (getattr(self, field.name)[rows] for field in fields(self))
        return Outcome(np.unique(subject, return_inverse=True)[1], *others)
