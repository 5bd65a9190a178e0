"""A column's values as numbers or as categories, with an error where it is neither."""

import difflib
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import are_numbers, as_label, as_labels
from pymc_coxmrf.io.wording import listed

NUMERIC_KINDS = "fiub"
# Age bands and stages also begin with a digit, but there are only a few of them.
MAX_DIGIT_LED_LEVELS = 10
MIN_WORD_LETTERS = 4
MAX_LEVELS = 50
STAGE = r"(?i)\d(?:[a-e]\d?|s|is|mi|\+)"
BLOCK_COLUMNS, BLOCK_CELLS = 2048, 500_000


def require_columns(frame: pd.DataFrame, names: Iterable[str], source: str) -> None:
    present = set(frame.columns.tolist())
    missing = [name for name in names if name not in present]
    if not missing:
        return
    if missing[0] in frame.index:
        hint = "It has a row of that name; use read_table(path, features_in_rows=True)."
    else:
        known = {name.lower(): name for name in frame.columns}
        close = [known[name] for name in difflib.get_close_matches(missing[0].lower(), known)]
        hint = f"Did you mean {listed(close)}?" if close else f"It has {listed(frame.columns, most=10)}."
    raise InputError(f"There is no column {listed(missing)} in {source}. {hint}")


def require_values(frame: pd.DataFrame, names: list[str]) -> None:
    require_columns(frame, names, "the table")
    for name in names:
        if (missing := frame[name].isna().to_numpy()).any():
            raise InputError(f"Column {name!r} has no value in rows {listed(frame.index[missing])}.")


def numbers(column: pd.Series, source: str) -> Floats:
    """The column as floats, NaN where missing."""
    if column.dtype.kind not in NUMERIC_KINDS:
        text = as_labels(column)
        column = pd.to_numeric(text, errors="coerce")
        if (stray := column.isna() & text.notna()).any():
            raise InputError(
                f"Column {column.name!r} of {source} should hold numbers but has "
                f"{listed(text[stray].unique(), most=3)} in rows {listed(text.index[stray], most=3)}. "
                "Correct or empty those cells; if the values are categories, name the column in "
                "categorical= (--categorical)."
            )
    return as_floats(column)


def as_floats(frame: pd.DataFrame | pd.Series) -> Floats:
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    # R's NA is a NaN of a kind on which arithmetic warns.
    return np.where(missing, np.nan, values) if (missing := np.isnan(values)).any() else np.asarray(values)


def is_numeric(frame: pd.DataFrame) -> Bools:
    return np.array([dtype.kind in NUMERIC_KINDS for dtype in frame.dtypes.tolist()], dtype=bool)


def in_blocks(columns: Ints, rows: int) -> Iterator[Ints]:
    """The positions of a few columns at a time, which keeps the temporary arrays small."""
    width = min(BLOCK_COLUMNS, 1 + BLOCK_CELLS // (1 + rows))
    return (columns[start : start + width] for start in range(0, len(columns), width))


def numeric_blocks(frame: pd.DataFrame, labels: pd.Index) -> Iterator[tuple[pd.Index, Floats]]:
    """Those of the columns that hold numbers, a few at a time."""
    wanted = is_numeric(frame) & (labels.unique().get_indexer(frame.columns) >= 0)
    for positions in in_blocks(np.flatnonzero(wanted), len(frame)):
        block = frame.iloc[:, positions]
        yield block.columns, as_floats(block)


def is_meant_as_numbers(column: pd.Series) -> bool:
    """Whether a column of text is a measurement spoilt by stray words, units or signs such as "<0.1"."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "Mm" or column.isna().all():
        return False
    text = as_labels(column.dropna())
    if (staged := text.str.fullmatch(STAGE)).any() and (staged | text.str.fullmatch(r"\d|\D+")).all():
        return False
    decorated = text.str.fullmatch(r"[<>≤≥=~$€£('+\- ]*\d[\d.,'’\s]*\D*")
    is_date = text.str.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}")
    many = text[decorated & ~is_date].nunique() > MAX_DIGIT_LED_LEVELS
    return bool(are_numbers(text).mean() >= 0.5 or many)


def is_free_text(column: pd.Series) -> bool:
    """Whether a column that does not hold numbers has dates, IDs or too many categories."""
    distinct, declared = column.nunique(), isinstance(column.dtype, pd.CategoricalDtype)
    hardly_repeats = distinct > max(5, column.count() / 2) and not declared
    return bool(column.dtype.kind in "Mmc" or distinct > MAX_LEVELS or hardly_repeats)


def find_levels(column: pd.Series, source: str) -> tuple[str, ...]:
    """The values that occur, in a Categorical's own order or else sorted."""
    values = column.dropna().unique()
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in NUMERIC_KINDS:
        return tuple(dict.fromkeys(as_label(value) for value in pd.Series(values).sort_values()))
    levels = pd.Series(sorted({as_label(value) for value in values}), dtype=object)
    # Short codes, such as the genotypes AA and Aa, may differ in case alone.
    words = levels[(levels.str.len() >= MIN_WORD_LETTERS) | levels.str.fullmatch(STAGE)]
    if (clash := words.str.lower().duplicated(keep=False)).any():
        raise InputError(
            f"Column {column.name!r} of {source} spells a category in several ways: {listed(words[clash])}."
        )
    return tuple(levels)


def level_codes(column: pd.Series, levels: tuple[str, ...], source: str) -> Ints:
    """Each cell's position in ``levels``, or −1 if it is missing."""
    text = as_labels(column)
    codes = pd.Index(levels, dtype=object).get_indexer(text)
    if (unseen := (codes < 0) & text.notna().to_numpy()).any():
        raise InputError(
            f"Column {column.name!r} of {source} has {listed(text[unseen].unique())}, which no training "
            f"patient had; they had {listed(levels, most=10)}."
        )
    return np.asarray(codes, dtype=np.int64)
