"""What a cell means: a number, a word or nothing."""

import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import CONTROLS

PADDING = ' \t\n\u00a0\u200b\u202f"'
# Thousands separators that cannot be decimal marks.
GROUPING = " \u00a0\u202f'’"

# By decimal mark; the other mark may separate thousands.
NUMBER = {
    mark: rf"[-+−]?(\d+|\d*[{mark}]\d+|[1-9]\d?\d?([{other}{GROUPING}]\d{{3}})+([{mark}]\d+)?)([eE][-+]?\d+)?"
    for mark, other in (".,", ",.")
}

TCGA_GAPS = ["not available", "not applicable", "not evaluated", "unknown", "discrepancy", "pending"]
GAPS = ["na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#na", "'--", "not available"]
# What a spreadsheet shows where it has no value; SPSS exports the first.
CELL_ERRORS = ["#null!", "#div/0!", "#value!", "#num!", "#ref!", "#nv"]
# SAS and Stata write a dot, with a letter for each kind of gap.
DOTS = [f".{kind}" for kind in ["", "_", *ascii_lowercase]]
MISSING = pa.array([*GAPS, *CELL_ERRORS, *DOTS, *(f"[{gap}]" for gap in TCGA_GAPS)])
# Among words these can be categories, as "-" is beside "+".
MISSING_AMONG_NUMBERS = pa.array(["-", "--", "–", "—", "?", "unknown", "missing", "not reported"])

NA, BLANK, NULL = pa.scalar("NA"), pa.scalar(""), pa.scalar(None, pa.string())
PROBED_CELLS = 20

type Column = pa.ChunkedArray


def are_numbers(cells: Collection[str]) -> Bools:
    """Which cells of text are numbers, with either decimal mark. A missing cell is not one."""
    text = pa.array(cells, pa.string(), from_pandas=True)
    return np.asarray(pc.match_substring_regex(text, f"^({NUMBER['.']}|{NUMBER[',']})$").fill_null(False))


def text_cells(column: Column) -> Column:
    """Trimmed strings; only blank cells are missing."""
    trimmed = pc.utf8_trim(column.cast(pa.string()), PADDING)
    return pc.if_else(pc.equal(trimmed, BLANK), NULL, trimmed)


def parse_cells(
    columns: dict[int, Column], names: Sequence[str], *, decimal: str | None, semicolons: bool, source: str
) -> dict[int, Column]:
    """Turn each column of strings into numbers if all its cells are numbers, or else into tidy words.

    The decimal mark is that of the whole file, because one column alone may not show it.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    strings = {i: column for i, column in columns.items() if column.type in (pa.string(), pa.large_string())}
    parsed = {i: _plain_numbers_or_words(column) for i, column in strings.items()}
    words = {i: column for i, column in parsed.items() if column.type == pa.string()}
    plain = [i for i in parsed if i not in words]
    punctuated = [i for i, column in words.items() if _marks(column) and _number_cells(column).drop_null()]
    # Semicolons suggest decimal commas, and then 1.234 is a whole number, unless a value such as 0.5 occurs.
    if not (punctuated or decimal == "," or (semicolons and all("," in _marks(strings[i]) for i in plain))):
        return columns | parsed

    readable = {i: _marks(strings[i]) for i in sorted(plain + punctuated)}
    shown = {decimal} if decimal else {marks[0] for marks in readable.values() if len(marks) == 1}
    for i, marks in readable.items():
        cells = _number_cells(strings[i])
        in_doubt = len(marks) == 2 and (i in words or semicolons or shown)
        if len(shown) == 1 and shown <= set(marks):
            parsed[i] = _to_numbers(cells, *shown)
        elif in_doubt and (doubtful := cells.filter(pc.match_substring_regex(cells, "[.,]"))):
            raise InputError(
                f"In {source}, {doubtful[0].as_py()!r} in column {names[i]!r} could be a decimal or a "
                "whole number in thousands. Say which with read_table(path, decimal='.') or "
                "decimal=',', or save the file without thousands separators."
            )
        elif "." in marks and decimal != ",":
            parsed[i] = _to_numbers(cells, ".")
    return columns | parsed


def tidy_column(column: pd.Series) -> pd.Series:
    """A text column of a user's frame as it would have been read from a file."""
    if pd.api.types.infer_dtype(column) == "boolean":
        return column.astype("boolean")
    strings = pa.chunked_array([pa.array(column.astype("str"), from_pandas=True)]).cast(pa.string())
    return _plain_numbers_or_words(strings).to_pandas().set_axis(column.index).rename(column.name)


def as_label(value: object) -> str:
    """An ID or a category as text, the same whether it was stored as 7, 7.0, " 7" or "7.0"."""
    if type(value) is str and value.isascii() and (value.isidentifier() or value.isalnum()):
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    # An accented letter may be typed as one character or as two.
    text = unicodedata.normalize("NFC", CONTROLS.sub("", str(value))).strip(PADDING)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def as_labels(column: pd.Series) -> pd.Series:
    """`as_label` for every cell; missing cells stay missing."""
    if column.dtype != object:
        codes, values = column.factorize()
        labels = np.array([*map(as_label, values.astype(object)), np.nan], dtype=object)
        return pd.Series(labels[codes], column.index, dtype=object, name=column.name)
    return column.map(as_label, na_action="ignore").astype(object)


def _plain_numbers_or_words(column: Column) -> Column:
    # The first two attempts are shortcuts for clean numbers and for R's way of writing gaps.
    with suppress(pa.ArrowInvalid):
        return _plain_numbers(column)
    with suppress(pa.ArrowInvalid):
        return _plain_numbers(pc.if_else(pc.equal(column, NA), NULL, column))
    with suppress(pa.ArrowInvalid):
        if (cells := _number_cells(column)).null_count < len(cells):
            return _plain_numbers(cells)
    return _words(column)


def _plain_numbers(column: Column) -> Column:
    """Floats, or integers if all are whole."""
    # Arrow is slow to fail on every cell of a column of words, so try a few first.
    column[:PROBED_CELLS].cast(pa.float64())
    numbers = column.cast(pa.float64())
    values = numbers.to_numpy()
    is_whole = (np.rint(values) == values).all() and np.abs(values).max(initial=0) < 2**53
    return numbers.cast(pa.int64()) if is_whole else numbers


def _words(column: Column) -> Column:
    return _without(text_cells(column), MISSING)


def _number_cells(column: Column) -> Column:
    return pc.replace_substring(_without(_words(column), MISSING_AMONG_NUMBERS), "−", "-")


def _without(column: Column, markers: pa.Array) -> Column:
    return pc.if_else(pc.is_in(pc.ascii_lower(column), markers), NULL, column)


def _marks(column: Column) -> list[str]:
    """The decimal marks with which every cell is a number."""
    cells = _number_cells(column)
    fits = {mark: pc.match_substring_regex(cells, f"^({pattern})$") for mark, pattern in NUMBER.items()}
    return [mark for mark in fits if pc.all(fits[mark], min_count=0).as_py()]


def _to_numbers(cells: Column, decimal: str) -> Column:
    ungrouped = pc.replace_substring_regex(cells, f"[{',' if decimal == '.' else '.'}{GROUPING}]", "")
    return _plain_numbers(pc.replace_substring(ungrouped, ",", "."))
