"""What a cell means: a number, a word or nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pymc_coxmrf.errors import InputError

PADDING = ' \t\n\u00a0\u200b\u202f"'
# Thousands separators that cannot be decimal marks.
GROUPING = " \u00a0\u202f'’"

MISSING = pa.array(
    [
        *("", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#na", "'--", "not available"),
        *(
            "[not available]",
            "[not applicable]",
            "[not evaluated]",
            "[unknown]",
            "[discrepancy]",
            "[pending]",
        ),
    ]
)
# Among words these can be categories, as "-" is beside "+".
MISSING_AMONG_NUMBERS = pa.array([".", "-", "--", "–", "—", "?", "unknown", "missing", "not reported"])

NA, BLANK, NULL = pa.scalar("NA"), pa.scalar(""), pa.scalar(None, pa.string())
PROBED_CELLS = 20

type Column = pa.ChunkedArray


def text_cells(column: Column) -> Column:
    """Trimmed strings; only blank cells are missing."""
    trimmed = pc.utf8_trim(column.cast(pa.string()), PADDING)
    blank = pc.equal(trimmed, BLANK)
    return pc.if_else(blank, NULL, trimmed) if pc.any(blank).as_py() else trimmed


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
    words = {i: _number_cells(column) for i, column in parsed.items() if column.type == pa.string()}
    punctuated = {
        i: cells
        for i, cells in words.items()
        if cells.null_count < len(cells) and _all_match(cells, rf"[-+]?[\d.,{GROUPING}]*\d([eE][-+]?\d+)?")
    }
    plain = [i for i in parsed if i not in words]
    # Semicolons suggest decimal commas, and then 1.234 is a whole number, unless a value such as 0.5 occurs.
    suspect = semicolons and all(_all_match(_number_cells(_words(strings[i])), _number(",")) for i in plain)
    if not (punctuated or suspect or decimal == ","):
        return columns | parsed

    numeric = punctuated | {i: _number_cells(_words(strings[i])) for i in plain}
    readable = {
        i: [mark for mark in ".," if _all_match(cells, _number(mark))] for i, cells in numeric.items()
    }
    shown = {decimal} if decimal else {marks[0] for marks in readable.values() if len(marks) == 1}
    for i, marks in sorted(readable.items()):
        cells = numeric[i]
        if len(shown) == 1 and shown <= set(marks):
            parsed[i] = _to_numbers(cells, *shown)
        elif len(marks) == 2 and (doubtful := cells.filter(pc.match_substring_regex(cells, "[.,]"))):
            if i in punctuated or semicolons or shown:
                raise InputError(
                    f"In {source}, {doubtful[0].as_py()!r} in column {names[i]!r} could be a decimal or a "
                    "whole number in thousands. Say which with read_table(path, decimal='.') or "
                    "decimal=',', or save the file without thousands separators."
                )
        elif "." in marks and decimal != ",":
            parsed[i] = _to_numbers(cells, ".")
    return columns | parsed


def is_text(dtype: Any) -> bool:
    """Strings and Python objects, but not categoricals, whose values are meant as they stand."""
    return dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype)


def tidy_column(column: pd.Series) -> pd.Series:
    """A text column of a user's frame as it would have been read from a file."""
    if pd.api.types.infer_dtype(column) == "boolean":
        return column.astype("boolean")
    strings = pa.chunked_array([pa.array(column.astype("str"), from_pandas=True)]).cast(pa.string())
    return _plain_numbers_or_words(strings).to_pandas().set_axis(column.index).rename(column.name)


def as_label(value: object) -> str:
    """An ID or a category as text, the same whether it was stored as 7, 7.0, " 7" or "7.0"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = str(value).strip(PADDING)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def as_labels(column: pd.Series) -> pd.Series:
    """`as_label` for every cell; missing cells stay missing."""
    return column.astype(object).map(as_label, na_action="ignore").astype(object)


def _plain_numbers_or_words(column: Column) -> Column:
    # The first two attempts are shortcuts for clean numbers and for R's way of writing gaps.
    if (numbers := _plain_numbers(column)) is not None:
        return numbers
    if (numbers := _plain_numbers(pc.if_else(pc.equal(column, NA), NULL, column))) is not None:
        return numbers
    words = _words(column)
    cells = _number_cells(words)
    numbers = _plain_numbers(cells) if cells.null_count < len(cells) else None
    return words if numbers is None else numbers


def _plain_numbers(column: Column) -> Column | None:
    try:
        # Arrow is slow to fail on every cell of a column of words, so try a few first.
        column[:PROBED_CELLS].cast(pa.float64())
        return _narrowed(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _words(column: Column) -> Column:
    return _without(pc.utf8_trim(column.cast(pa.string()), PADDING), MISSING)


def _number_cells(words: Column) -> Column:
    return pc.replace_substring(_without(words, MISSING_AMONG_NUMBERS), "−", "-")


def _without(column: Column, markers: pa.Array) -> Column:
    return pc.if_else(pc.is_in(pc.ascii_lower(column), markers), NULL, column)


def _number(decimal: str) -> str:
    thousands = "," if decimal == "." else "."
    return rf"[-+]?(\d*|[1-9]\d{{0,2}}([{thousands}{GROUPING}]\d{{3}})+)([{decimal}]\d+)?([eE][-+]?\d+)?"


def _all_match(cells: Column, pattern: str) -> bool:
    """True also if every cell is missing."""
    return bool(pc.all(pc.match_substring_regex(cells, f"^({pattern})$"), min_count=0).as_py())


def _to_numbers(cells: Column, decimal: str) -> Column:
    ungrouped = pc.replace_substring_regex(cells, f"[{',' if decimal == '.' else '.'}{GROUPING}]", "")
    return _narrowed(pc.replace_substring(ungrouped, ",", ".").cast(pa.float64()))


def _narrowed(numbers: Column) -> Column:
    """Whole numbers as integers."""
    values = numbers.to_numpy()
    if (np.rint(values) == values).all() and np.abs(values).max(initial=0) < 2**53:
        return numbers.cast(pa.int64())
    return numbers
