"""Counts, lists and names as they appear in messages, and as they are compared."""

import re
import sys
from collections.abc import Iterable

import numpy as np

LONGEST_NAME = 60
# Colour codes, and what else can move a terminal's cursor or reverse its text. Tabs and line feeds are safe.
CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "≈": "~", "→": "->"})


def listed(items: Iterable[object], most: int = 5) -> str:
    """For example "'a', 'b' and 7 more"."""
    everything = list(items)
    shown = ", ".join(repr(str(item)[:LONGEST_NAME]) for item in everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"


def counted(count: int | np.integer, noun: str) -> str:
    """For example "1 patient" or "2,000 patients"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Text that can be printed, also where Windows redirects output to a file in code page 1252."""
    text, encoding = CONTROLS.sub("", text), getattr(sys.stdout, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(PLAIN_SIGNS)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def plain_name(name: object) -> str:
    """In lower case, without spaces or punctuation."""
    text = str(name).lower()
    return text if text.isalnum() else re.sub(r"[\W_]", "", text)


def source_name(layer: str) -> str:
    return f"layer {layer!r}" if layer else "the table"


def span(values: np.ndarray) -> str:
    """For example "0.5" or "0.1 to 0.5"."""
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (np.min(values), np.max(values))))
