"""Stages and grades that could not be assessed, such as TX, GX or "Stage X", which are missing values."""

import re
from collections.abc import Collection

import pandas as pd

from pymc_coxmrf.io.tables.cells import as_label, as_labels
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.columns import MAX_LEVELS, is_numeric
from pymc_coxmrf.study.roles import full_name
from pymc_coxmrf.study.terms import Levels

# The scale, and then the step on it or X. Clinical, pathological and treated cases have a prefix.
STAGED = re.compile(
    r"(?P<scale>stage|grade|[ycpra]{0,2}(?:[tnmgrlvs]|pn)|)[ _:-]*"
    r"(?:(?P<unassessed>x)(?:\W.*)?|(?:[0-4]|i{1,3}|iv|is)(?:[a-e]\d?|mic?|s)?(?:\W.*)?)"
)
IN_WORDS = re.compile(r".*\b(can ?not|could not) be (assessed|evaluated|determined)\b.*")


def without_unassessed(
    frame: pd.DataFrame, labels: Collection[str], layer: str, known: Levels, account: list[str]
) -> pd.DataFrame:
    """Blank them in these columns. A level that a fit already has, in ``known``, stays one."""
    words = frame.columns[~is_numeric(frame)].intersection(labels)
    blanked, found, cells = {}, set[str](), 0
    for label in words.tolist():
        column, levels = frame[label], known.get(full_name(layer, label), ())
        if len(values := column.dropna().unique()) > MAX_LEVELS:
            continue
        if codes := _unassessed([*levels, *map(as_label, values)]).difference(levels):
            coded = as_labels(column).isin(codes)
            blanked[label], found, cells = column.mask(coded), found | codes, cells + coded.sum()
    if not blanked:
        return frame
    account.append(
        f"Took {listed(sorted(found))} (cannot be assessed) for a missing value in {counted(cells, 'cell')} "
        f"of {listed(blanked, 3)}."
    )
    frame = frame.copy(deep=False)
    for label, column in blanked.items():
        frame[label] = column
    return frame


def _unassessed(values: Collection[str]) -> set[str]:
    """X counts only beside steps of the same scale, since TX may be Texas and X a chromosome."""
    staged = {value: found for value in values if (found := STAGED.fullmatch(value.lower()))}
    scales = {found["scale"].lstrip("ycpa") for found in staged.values() if not found["unassessed"]}
    is_one_scale = len(staged) == len(set(values)) and bool(scales)
    return {value for value in values if IN_WORDS.fullmatch(value.lower())} | {
        value
        for value, found in staged.items()
        if found["unassessed"] and (is_one_scale or found["scale"].lstrip("ycpa") in scales - {""})
    }
