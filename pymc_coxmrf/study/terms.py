"""Terms, the model's columns, and their values for a set of patients.

A frame of terms says where each comes from (``layer``, ``label``), which category it indicates
(``level``), whom it applies to (``group``) and how it is transformed (``log2``, ``fill``, ``centre``,
``scale``). Training and prediction both go through `standardised`, so they cannot drift apart.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study.columns import NUMERIC_KINDS, level_codes, numbers, require_columns
from pymc_coxmrf.study.roles import full_name

type Tables = Mapping[str, pd.DataFrame]
type Levels = Mapping[str, tuple[str, ...]]

TERM_COLUMNS = {
    **dict.fromkeys(["layer", "label", "level", "group"], "str"),
    "log2": "bool",
    **dict.fromkeys(["fill", "centre", "scale"], "float64"),
}
# Working on a few columns at a time keeps the temporary arrays small.
BLOCK_COLUMNS = 1024
# Squares of anything larger would overflow.
LARGEST_VALUE = 1e150


def standardised(
    terms: pd.DataFrame, tables: Tables, levels: Levels, groups: np.ndarray, account: list[str]
) -> Floats:
    """Patients × terms in Fortran order. ``groups`` holds each patient's subgroup."""
    result, filled = np.empty((len(groups), len(terms)), order="F"), np.zeros(len(terms), np.int64)
    for positions, values in raw_blocks(terms, tables, levels):
        block = terms.iloc[positions]
        missing = np.isnan(values)
        filled[positions] = missing.sum(axis=0)
        np.copyto(values, block["fill"].to_numpy(), where=missing)
        values -= block["centre"].to_numpy()
        values /= block["scale"].to_numpy()
        for group in set(block["group"]) - {""}:
            values[np.ix_(groups != group, (block["group"] == group).to_numpy())] = 0
        result[:, positions] = values
    if filled.any():
        names = terms.index[np.argsort(-filled, kind="stable")[: np.count_nonzero(filled)]]
        cells = counted(filled.sum(), "missing cell")
        account.append(f"Filled {cells} with the training median, in {listed(names)}.")
    return result


def raw_blocks(terms: pd.DataFrame, tables: Tables, levels: Levels) -> Iterator[tuple[np.ndarray, Floats]]:
    """Positions in ``terms`` with their values before imputation and scaling; missing cells are NaN."""
    for layer, positions in terms.groupby("layer", sort=False).indices.items():
        frame = tables[layer]
        require_columns(frame, terms["label"].iloc[positions].unique().tolist(), source_name(layer))
        numeric = np.array([dtype.kind in NUMERIC_KINDS for dtype in frame.dtypes], dtype=bool)
        for start in range(0, len(positions), BLOCK_COLUMNS):
            block = positions[start : start + BLOCK_COLUMNS]
            yield block, _raw_values(terms.iloc[block], frame, numeric, layer, levels)


def _raw_values(
    terms: pd.DataFrame, frame: pd.DataFrame, numeric: np.ndarray, layer: str, levels: Levels
) -> Floats:
    source = source_name(layer)
    columns = frame.columns.get_indexer(terms["label"])
    plain = numeric[columns] & (terms["level"] == "").to_numpy()
    values = np.empty((len(frame), len(terms)), order="F")
    values[:, plain] = frame.iloc[:, columns[plain]].to_numpy(dtype=float, na_value=np.nan)
    for j in np.flatnonzero(~plain):
        column, level = frame.iloc[:, columns[j]], terms["level"].iloc[j]
        if level:
            known = levels[full_name(layer, column.name)]
            codes = level_codes(column, known, source)
            values[:, j] = np.where(codes < 0, np.nan, codes == known.index(level))
        else:
            values[:, j] = numbers(column, source)

    def refuse(bad: np.ndarray, fault: str) -> None:
        if bad.any():
            raise InputError(
                f"There are {fault} in {source}: columns {listed(terms['label'][bad.any(axis=0)].unique())}; "
                f"rows {listed(frame.index[bad.any(axis=1)])}."
            )

    refuse(np.abs(values) > LARGEST_VALUE, "infinite values")
    if (logged := terms["log2"].to_numpy()).any():
        refuse((values < 0) & logged, "negative values, which cannot be counts for log2,")
        values[:, logged] = np.log2(values[:, logged] + 1)
    return values
