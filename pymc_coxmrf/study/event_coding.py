"""Which values of the status column stand for an event."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import as_label, as_labels
from pymc_coxmrf.io.wording import listed, plain_name
from pymc_coxmrf.options.study import EventValue

EVENT_WORDS = frozenset({"1", "yes", "y", "dead", "deceased", "died", "death", "event"})
CENSORED_WORDS = frozenset({"0", "no", "n", "alive", "living", "censored", "no event"})
NEUTRAL_WORDS = frozenset({"1", "yes", "y", "0", "no", "n"})
# In a column with such a name, less its punctuation, 1 or "yes" may well mean that there was no event.
REVERSED_NAME = re.compile(
    r"(?<!li)cens|cnsr|alive|living|surviv(ed|or|es)|free|noevent|^(?!.*(status|event|death|dead|died)).*surviv"
    r"|^(no|not|non|without)(event|death|dead|relaps|recur|prog|metast|fail)|^(ned$|lost|ltfu)"
)
UNKNOWN = re.compile(
    r"(\W*(unk|uncertain|missing|nd|n\.d|u|(not|un).?(known|reported|available|specified|stated|recorded"
    r"|evaluated|determined|assessed|applicable)|indeterminate|no data)\b){0,2}( status)?\W*|-?99+|-9"
)
# Ways to leave a study, after which the event can still happen.
LEAVING = re.compile(r".*\b(alive|living|cens\w*|lost|ltfu|withdr\w+|transferred|[ei]migrated|no event)\b.*")

HOW_TO_SAY = "Say which value is the event with event_value= (--event-value)."


@dataclass(frozen=True)
class EventCoding:
    """The values of the event column, in lower case, that stood for the event, censoring and other causes.

    All are empty if the values spoke for themselves, as 0/1 and Dead/Alive do.
    """

    events: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()

    @classmethod
    def learn(cls, column: pd.Series, event_value: EventValue, competing: EventValue = None) -> "EventCoding":
        named, present = _named(event_value), {_code(value) for value in column.unique()}
        rivals = _named(competing)
        if rivals and (not named or named & rivals):
            raise InputError("competing needs an event_value= (--event-value) that is not among its values.")
        if event_value is None:
            if REVERSED_NAME.search(plain_name(column.name)) and NEUTRAL_WORDS.issuperset(present):
                raise InputError(
                    f"By its name, column {column.name!r} may mark the patients who had no event; "
                    f"it has {values_of(column)}. {HOW_TO_SAY}"
                )
            return cls()
        # One value of several may be absent from a subset of the patients.
        if not named & present:
            raise InputError(
                f"No patient has the event_value {listed(sorted(named))} in column {column.name!r}, "
                f"whose values are {values_of(column)}."
            )
        others = sorted(present - named - rivals)
        if competing is None and len(others) > 1 and not all(map(_is_censoring, others)):
            raise InputError(
                f"Besides the event, column {column.name!r} has the values {listed(others, most=8)}. Name "
                "those that prevent the event, such as death from another cause, with competing= "
                "(--competing). If they all mean censoring, pass competing=[] (--competing alone)."
            )
        return cls(tuple(sorted(named)), tuple(others), tuple(sorted(rivals)))

    def place_of(self, cause: object) -> int:
        """0 for the event of interest, or for None, and then the competing values in order."""
        if cause is None or _code(cause) in self.events:
            return 0
        if _code(cause) not in self.competing:
            known = listed([*self.events, *self.competing], most=10)
            raise InputError(f"There is no cause {cause!r}. The fit has {known or 'just one event'}.")
        return 1 + self.competing.index(_code(cause))

    def decode(self, column: pd.Series) -> Ints:
        """Each row's `Outcome.cause`; the column must have no missing cells."""
        positions, values = pd.factorize(column)
        codes = [_code(value) for value in values]
        if self.events:
            if unseen := set(codes) - {*self.events, *self.censored, *self.competing}:
                raise InputError(
                    f"Column {column.name!r} has the values {listed(sorted(unseen))}, "
                    "which no training patient had. Code it as it was in training."
                )
            causes = [0 if code in self.censored else 1 + self.place_of(code) for code in codes]
            return np.asarray(np.array(causes)[positions], np.int64)
        meanings = [_meaning(code) for code in codes]
        if None in meanings:
            raise InputError(
                f"Cannot tell which values of column {column.name!r} are events: it has {values_of(column)}. "
                + HOW_TO_SAY
            )
        return np.asarray(np.array(meanings)[positions], np.int64)


def is_unknown(column: pd.Series, *meaningful: EventValue) -> Bools:
    """Whose status is empty, or says that it is not known."""
    positions, values = pd.factorize(column)
    codes = [_code(value) for value in values]
    present = set(codes)
    unknown = {code for code in present if UNKNOWN.fullmatch(code)}
    # Beside "+", a dash is a value; and 9 is one among many causes, but not after 0, 1 and 2.
    unknown -= {"+", "-"} if "+" in present else set()
    unknown |= {"9"} if len(present) > 2 and not present & {"7", "8"} else set()
    unknown = unknown.difference(*map(_named, meaningful))
    # An empty cell has the position −1.
    return np.asarray(np.array([*(code in unknown for code in codes), True])[positions])


def values_of(column: pd.Series) -> str:
    return listed(sorted(as_labels(column.dropna()).unique()), most=8)


def _named(event_value: EventValue) -> set[str]:
    if isinstance(event_value, Collection) and not isinstance(event_value, str):
        return {_code(value) for value in event_value}
    return set() if event_value is None else {_code(event_value)}


def _code(value: object) -> str:
    code = as_label(value).lower()
    return {"true": "1", "false": "0"}.get(code, code)


def _is_censoring(code: str) -> bool:
    return _meaning(code) is False or bool(LEAVING.fullmatch(code))


def _meaning(code: str) -> bool | None:
    """True for an event, False for censoring; cBioPortal's "1:DECEASED" goes by its digit."""
    if prefixed := re.fullmatch(r"([01])\s*:\s*(.+)", code):
        is_event = prefixed[1] == "1"
        return None if prefixed[2] in (CENSORED_WORDS if is_event else EVENT_WORDS) else is_event
    return True if code in EVENT_WORDS else False if code in CENSORED_WORDS else None
