"""From a table's columns to an `Outcome`. Training, scoring and plots all read it here."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import as_label, as_labels
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import EventValue
from pymc_coxmrf.study.columns import numbers, require_values
from pymc_coxmrf.study.outcome import Outcome

EVENT_WORDS = frozenset({"1", "yes", "y", "dead", "deceased", "died", "death", "event"})
CENSORED_WORDS = frozenset({"0", "no", "n", "alive", "living", "censored", "no event"})
# In a column with such a name, 1 or "yes" may well mean that there was no event.
REVERSED_NAME = re.compile(
    r"(?<![a-z])(cens|cnsr|alive|living|survived|(event|disease).?free)", re.IGNORECASE
)
NEUTRAL_WORDS = frozenset({"1", "yes", "y", "0", "no", "n"})

# Relative errors. The first is that of R's survival package.
TIME_ROUNDING, TIME_NEAR_ZERO = 1.5e-8, 1e-13

HOW_TO_SAY = "Say which value is the event with event_value= (--event-value)."


@dataclass(frozen=True)
class EventCoding:
    """The values of the event column, in lower case, that stood for an event and for censoring.

    Both are empty if the values spoke for themselves, as 0/1 and Dead/Alive do.
    """

    events: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()

    @classmethod
    def learn(cls, column: pd.Series, event_value: EventValue) -> "EventCoding":
        if event_value is None:
            return cls()
        given = event_value if isinstance(event_value, Collection) else [event_value]
        named = {_code(value) for value in ([given] if isinstance(given, str) else given)}
        present = {_code(value) for value in column.dropna().unique()}
        # One value of several may be absent from a subset of the patients.
        if not named & present:
            raise InputError(
                f"No patient has the event_value {listed(sorted(named))} in column {column.name!r}, "
                f"whose values are {_values(column)}."
            )
        return cls(tuple(sorted(named)), tuple(sorted(present - named)))

    def decode(self, column: pd.Series) -> Bools:
        """Whether each patient had the event; the column must have no missing cells."""
        positions, values = pd.factorize(column)
        codes = [_code(value) for value in values]
        if self.events:
            if unseen := set(codes) - {*self.events, *self.censored}:
                raise InputError(
                    f"Column {column.name!r} has the values {listed(sorted(unseen))}, "
                    "which no training patient had. Code it as it was in training."
                )
            return np.asarray(np.isin(codes, self.events)[positions])
        meanings = [_meaning(code) for code in codes]
        if None in meanings:
            raise InputError(
                f"Cannot tell which values of column {column.name!r} are events: it has {_values(column)}. "
                + HOW_TO_SAY
            )
        if REVERSED_NAME.search(str(column.name)) and NEUTRAL_WORDS.issuperset(codes):
            raise InputError(
                f"By its name, column {column.name!r} may mark the patients who had no event; "
                f"it has {_values(column)}. {HOW_TO_SAY}"
            )
        return np.asarray(np.array(meanings)[positions], dtype=bool)


def read_outcome(
    frame: pd.DataFrame, time: str, event: str, entry: str | None, coding: EventCoding
) -> Outcome:
    """The outcome of every row, in one stratum."""
    require_values(frame, [time, event] if entry is None else [time, event, entry])
    start = np.zeros(len(frame)) if entry is None else read_times(frame[entry])
    start, stop = _tied(np.stack([start, read_times(frame[time])]))
    if (late := (start > 0) & (start >= stop)).any():
        raise InputError(
            f"Entry ({entry!r}) must come before the end of follow-up, but does not in rows "
            f"{listed(frame.index[late])}."
        )
    return Outcome.of(stop, coding.decode(frame[event]), start)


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


def _code(value: object) -> str:
    code = as_label(value).lower()
    return {"true": "1", "false": "0"}.get(code, code)


def _meaning(code: str) -> bool | None:
    """True for an event, False for censoring; cBioPortal's "1:DECEASED" goes by its digit."""
    if prefixed := re.fullmatch(r"([01])\s*:\s*(.+)", code):
        is_event = prefixed[1] == "1"
        return None if prefixed[2] in (CENSORED_WORDS if is_event else EVENT_WORDS) else is_event
    return True if code in EVENT_WORDS else False if code in CENSORED_WORDS else None


def _values(column: pd.Series) -> str:
    return listed(sorted(as_labels(column.dropna()).unique()), most=8)
