"""The cells of the report's tables."""

import math
from collections.abc import Mapping
from typing import Any

from pymc_coxmrf.results import numbers
from pymc_coxmrf.results.gene_sets import RATIOS
from pymc_coxmrf.results.summary import CLINICAL, IF_INCLUDED

_RATIOS = {names[0]: names for names in (RATIOS, IF_INCLUDED, CLINICAL, [f"alone_{x}" for x in RATIOS])}
_INTERVALS = {"sd": ("sd_lower", "sd_upper"), "difference": ("lower", "upper")}
_COUNTS = {"programme_size", "visits", "nodes", "edges", "features", "size"}
_SMALLEST_P, _LARGEST_FACTOR = 1e-99, 1000


def cell(row: Mapping[str, Any], column: str) -> str:
    """One value in words, with its interval if the row has one."""
    value = row[column]
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or math.isnan(value):
        return "–"
    if column in _RATIOS:
        return numbers.ratio(*(row[name] for name in _RATIOS[column]))
    if column in _INTERVALS:
        digits = 2 if column == "sd" else 3
        middle, lower, upper = (f"{row[name]:z.{digits}f}" for name in (column, *_INTERVALS[column]))
        return f"{middle} ({lower} to {upper})"
    if column in _COUNTS:
        return f"{value:,.0f}"
    if column.endswith(("pip", "probability")):
        return numbers.probability(value)
    if column in ("p_value", "q_value"):
        return f"{value:.2g}" if value >= _SMALLEST_P else f"<{_SMALLEST_P}"
    if column in ("bayes_factor", "own_bayes_factor"):
        return f">{_LARGEST_FACTOR:,}" if value > _LARGEST_FACTOR else numbers.number(value, 2)
    return f"{value:.6g}" if column == "coefficient" else f"{value:z.3f}"
