"""From a table's columns to an `Outcome`. Training, scoring and plots all read it here."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.columns import numbers, require_columns, require_values
from pymc_coxmrf.study.event_coding import EventCoding
from pymc_coxmrf.study.outcome import Outcome

# Relative errors. The first is that of R's survival package.
TIME_ROUNDING, TIME_NEAR_ZERO = 1.5e-8, 1e-13
# Missing times bias the curves if one status loses this share more than the other, beyond this chance.
UNEVEN_LOSS, UNEVEN_CHANCE = 0.1, 1e-3


class FollowUp(NamedTuple):
    """The outcome's columns. `censoring_time` is None if `time` serves all patients."""

    time: str
    censoring_time: str | None
    event: str
    entry: str | None
    coding: EventCoding

    @classmethod
    def learn(cls, frame: pd.DataFrame, options: StudyOptions) -> "FollowUp":
        """From patients of known status. Of two time columns, each status gets the one that it fills."""
        first, *others = time_columns(options)
        coding = EventCoding.learn(
            frame[options["event"]], options.get("event_value"), options.get("competing")
        )
        orders = [(first, others[0]), (others[0], first)] if others else [(first, None)]
        readings = [cls(one, other, options["event"], options.get("entry"), coding) for one, other in orders]
        return min(readings, key=lambda reading: np.isnan(reading.times(frame)).sum())

    def times(self, frame: pd.DataFrame) -> Floats:
        """When each patient's follow-up ends, or NaN."""
        if self.censoring_time is None:
            return read_times(frame[self.time])
        cause = self.coding.decode(frame[self.event])
        # A competing event may be dated in either column.
        first = (cause == 1) | ((cause > 1) & frame[self.time].notna().to_numpy())
        return np.where(
            first,
            read_times(frame[self.time].where(first)),
            read_times(frame[self.censoring_time].mask(first)),
        )

    def check_missing_times(self, frame: pd.DataFrame) -> None:
        event, times = self.coding.decode(frame[self.event]) > 0, self.times(frame)
        missing, at_zero = np.isnan(times), (times == 0) & ~event
        # Some files write 0 for the days to death of the living.
        missing |= at_zero & (at_zero.sum() > (~event).sum() / 2) & (times > 0).any()
        for status, who in ((~event, "censored patients"), (event, "patients with an event")):
            if _falls_on(status, missing):
                raise InputError(
                    f"The time is missing or 0 for {missing[status].sum():,} of the {status.sum():,} {who}, "
                    f"but for {missing[~status].sum():,} of the {(~status).sum():,} others, so leaving them "
                    "out would distort survival. If their times are in another column, give both, as in "
                    "time=['days_to_death', 'days_to_last_follow_up'] (--time A B)."
                )

    def read(self, frame: pd.DataFrame) -> Outcome:
        """The outcome of every row, in one stratum."""
        require_columns(frame, filter(None, [self.time, self.censoring_time]), "the table")
        require_values(frame, [self.event] if self.entry is None else [self.event, self.entry])
        if (missing := np.isnan(stop := self.times(frame))).any():
            names = " or ".join(map(repr, filter(None, [self.time, self.censoring_time])))
            raise InputError(f"Column {names} has no value in rows {listed(frame.index[missing])}.")
        start = np.zeros(len(frame)) if self.entry is None else read_times(frame[self.entry])
        start, stop = _tied(np.stack([start, stop]))
        if (late := (start > 0) & (start >= stop)).any():
            raise InputError(
                f"Entry ({self.entry!r}) must come before the end of follow-up, but does not in rows "
                f"{listed(frame.index[late])}."
            )
        return Outcome.of(stop, self.coding.decode(frame[self.event]), start)


def time_columns(options: StudyOptions) -> list[str]:
    time = options["time"]
    names = [str(name) for name in (time if isinstance(time, list | tuple) else [time])]
    if not 1 <= len(names) <= 2:
        raise InputError("time must be one column, or two: the time of the event and of the last follow-up.")
    return names


def has_several_rows(options: StudyOptions) -> bool:
    return options.get("patient") is not None and options.get("entry") is not None


def design_columns(options: StudyOptions) -> list[str]:
    """Those that hold the outcome and the strata."""
    others = options["event"], options.get("entry"), options.get("strata")
    return [*time_columns(options), *(name for name in others if name is not None)]


def _falls_on(status: Bools, missing: Bools) -> bool:
    if status.all() or (lost := missing[status].sum()) < 2:
        return False
    own, others = missing[status].mean(), missing[~status].mean()
    if own - others == 1 or own <= max(2 * others, others + UNEVEN_LOSS):
        return bool(own - others == 1)
    return bool(scipy.stats.hypergeom.sf(lost - 1, len(status), status.sum(), missing.sum()) < UNEVEN_CHANCE)


def read_times(column: pd.Series) -> Floats:
    """Durations, NaN where missing. Time differences are taken in days."""
    if column.dtype.kind == "M":
        raise InputError(f"Column {column.name!r} holds dates. Give the time since the start of follow-up.")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    times = numbers(column, "the table")
    for bad, fault in ((times < 0, "negative"), (np.isinf(times), "infinite")):
        if bad.any():
            raise InputError(
                f"Column {column.name!r} has {counted(bad.sum(), f'{fault} time')}, in rows "
                f"{listed(column.index[bad])}. Correct or remove them."
            )
    return times


def without_zero_times(time: Floats) -> Floats:
    """Move times of 0 to half the smallest positive time, so that they lie in the first interval."""
    if not (time > 0).any():
        raise InputError("Every survival time is 0.")
    return np.where(time > 0, time, time[time > 0].min() / 2)


def _tied(times: Floats) -> Floats:
    """Times that differ only by rounding error, as the smallest of them."""
    distinct, positions = np.unique(times, return_inverse=True)
    # A difference of two equal ages is not quite 0, so the typical time sets a floor.
    tolerance = np.maximum(
        TIME_ROUNDING * distinct, TIME_NEAR_ZERO * np.median(distinct) if times.size else 0
    )
    is_new = np.diff(distinct, prepend=-np.inf) > tolerance
    return np.asarray(distinct[is_new][np.cumsum(is_new) - 1][positions])
