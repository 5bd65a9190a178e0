"""Which features a plot shows."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.results.copies import require_features
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.gene_sets import RATIOS

type Features = int | str | Iterable[str] | None

PER_NORMAL_SCORE, PRESENT = "per normal score", "1 against 0"
_MOST_ROWS, _MARKER_ROWS = 40, 10
# A summary of 20,000 features takes a second, and every plot starts from one.
_summaries: WeakKeyDictionary[Fit, pd.DataFrame] = WeakKeyDictionary()


def summary_of(fit: Fit) -> pd.DataFrame:
    if fit not in _summaries:
        _summaries[fit] = fit.summary()
    return _summaries[fit]


def leading(ranked: pd.DataFrame, features: Features, fewest: int, fit: Fit | None = None) -> pd.DataFrame:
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
        if fit is not None:
            require_features(fit.context.recipe, unknown)  # It knows those that were merged.
        raise InputError(f"These are not among the selectable features: {listed(unknown)}.")
    return ranked.loc[names]


def reversed_features(fit: Fit) -> pd.Index:
    """The selected markers whose effect on their own is opposite to that given the others."""
    summary, own = summary_of(fit), fit.answers.get("markers")
    if own is None or "selected" not in summary:
        return summary.index[:0]
    own = own.loc[summary.index]
    opposite = (own["beta"] * summary["beta_mean"] < 0) & (own["q_value"] <= FALSE_DISCOVERY_RATE)
    return summary.index[summary["selected"] & opposite]


def leading_markers(fit: Fit, features: Features = None) -> pd.DataFrame:
    """Rows of `fit.markers()`, with each programme's size. Those that are per unit become per SD.

    By default the selected markers and each layer's best come first, and then each programme's best, or
    hundreds of transcripts that rise and fall together would hide a mutation.
    """
    table, terms = fit.markers(), fit.context.recipe.features
    sizes = table["programme"].value_counts()
    if features is None:
        found = table[table["q_value"] <= FALSE_DISCOVERY_RATE]
        best = found.groupby(terms["layer"]).head(1).index
        order = np.lexsort([~found.index.isin(sizes.index), ~(found["pip"] > 0.5), ~found.index.isin(best)])
        shown = found.iloc[np.sort(order[:_MARKER_ROWS])]
    else:
        shown = leading(table, features, _MARKER_ROWS, fit)
    is_kept = shown["unit"].str.startswith("against") | shown["unit"].isin([PER_NORMAL_SCORE, PRESENT])
    scale = fit.answers.require("markers")["scale"][shown.index].mask(is_kept, 1)
    return shown.assign(
        **shown[RATIOS].pow(scale, axis=0),
        unit=shown["unit"].where(is_kept, "per SD"),
        programme_size=shown["programme"].map(sizes),
    )
