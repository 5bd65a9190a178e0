"""Counts and lists as they appear in messages."""

from collections.abc import Iterable

import numpy as np

LONGEST_NAME = 60


def listed(items: Iterable[object], most: int = 5) -> str:
    """For example "'a', 'b' and 7 more"."""
    everything = list(items)
    shown = ", ".join(repr(str(item)[:LONGEST_NAME]) for item in everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"


def counted(count: int | np.integer, noun: str) -> str:
    """For example "1 patient" or "2,000 patients"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def source_name(layer: str) -> str:
    return f"layer {layer!r}" if layer else "the table"


def span(values: np.ndarray) -> str:
    """For example "0.5" or "0.1 to 0.5"."""
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (np.min(values), np.max(values))))
