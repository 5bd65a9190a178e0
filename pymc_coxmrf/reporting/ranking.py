"""Which features a plot shows."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.results.fit import Fit

type Features = int | str | Iterable[str] | None

_MOST_ROWS = 40
# A summary of 20,000 features takes a second, and every plot starts from one.
_summaries: WeakKeyDictionary[Fit, pd.DataFrame] = WeakKeyDictionary()


def summary_of(fit: Fit) -> pd.DataFrame:
    if fit not in _summaries:
        _summaries[fit] = fit.summary()
    return _summaries[fit]


def leading(ranked: pd.DataFrame, features: Features, fewest: int) -> pd.DataFrame:
    """The named rows, or the first so many. By default the selected ones, within bounds on their number."""
    if features is None:
        selected = int(ranked["selected"].sum()) if "selected" in ranked else 0
        features = min(max(selected, fewest), _MOST_ROWS)
    if not isinstance(features, Iterable):
        if features < 1:
            raise InputError(f"features must be a list of names or a number from 1 up, not {features}.")
        return ranked.head(features)
    names = [features] if isinstance(features, str) else list(dict.fromkeys(features))
    if unknown := [name for name in names if name not in ranked.index]:
        raise InputError(f"These are not among the selectable features: {listed(unknown)}.")
    return ranked.loc[names]
