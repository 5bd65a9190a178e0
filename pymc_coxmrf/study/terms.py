"""Terms, the model's columns, and their values for a set of patients.

A frame of terms says where each comes from (``layer``, ``label``), which category it indicates
(``level``), whom it applies to (``group``) and how it is transformed (see `Recipe`).
Training and prediction both go through `standardised`, so they cannot drift apart.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study import taming
from pymc_coxmrf.study.columns import as_floats, in_blocks, is_numeric, level_codes, numbers, require_columns
from pymc_coxmrf.study.roles import full_name

type Tables = Mapping[str, pd.DataFrame]
type Levels = Mapping[str, tuple[str, ...]]

POINTS = [*taming.KNOTS, *taming.SCORES]
TERM_COLUMNS = {
    **dict.fromkeys(["layer", "label", "level", "group", "unit"], "str"),
    "log2": "bool",
    **dict.fromkeys(["fill", "centre", "scale", "gap", "low", "high", "after", "until", *POINTS], "float64"),
}
COPY_COLUMNS = {
    **dict.fromkeys(["of", "layer", "label", "group"], "str"),
    "sign": "float64",
    "scale": "float64",
}
# Squares of anything larger would overflow.
LARGEST_VALUE = 1e150


def with_units(terms: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    """Say of each term what its hazard ratio compares."""
    units = np.where(terms["log2"], "per doubling", "per unit").astype(object)
    # The logarithm leaves 0 and 1 as they are.
    two_valued = (
        (terms["gap"] == 1) & (terms["high"] - terms["low"] == 1) & (~terms["log2"] | (terms["low"] == 0))
    )
    units[two_valued] = [f"{low + 1:.10g} against {low + 0:.10g}" for low in terms["low"][two_valued]]
    units[terms[POINTS[0]].notna()] = "per normal score"
    categories = (terms["level"] != "").to_numpy()
    columns = terms.loc[categories, ["layer", "label"]].itertuples(index=False)
    units[categories] = [f"against {levels[full_name(*column)][0]}" for column in columns]
    return terms.assign(unit=units)


def standardised(
    terms: pd.DataFrame,
    tables: Tables,
    levels: Levels,
    groups: np.ndarray,
    account: list[str],
    hold: bool = False,
) -> Floats:
    """Patients × terms in Fortran order.

    ``groups`` holds each patient's subgroup. With ``hold``, outliers are held at `taming.bounds`.
    """
    result = np.empty((len(groups), len(terms)), order="F")
    filled, held = np.zeros((2, len(terms)), np.int64)
    for positions, values in raw_blocks(terms, tables, levels):
        block, missing = terms.iloc[positions], np.isnan(values)
        if (lacking := missing & block["fill"].isna().to_numpy()).any():
            raise InputError(
                f"The mandatory {listed(block['label'][lacking.any(axis=0)].unique())} has no value in rows "
                f"{listed(tables[''].index[lacking.any(axis=1)])}. Fill it in, or leave those patients out."
            )
        taming.tame(values, block[POINTS].to_numpy())
        np.copyto(values, block["fill"].to_numpy(), where=missing)
        for group in set(block["group"]) - {""}:
            own = (block["group"] == group).to_numpy()
            outside = np.ix_(groups != group, own)
            values[outside], missing[outside] = block["centre"].to_numpy()[own], False
        filled[positions] = missing.sum(axis=0)
        if hold:
            lower, upper = taming.bounds(block)
            held[positions] = ((values < lower) | (values > upper)).sum(axis=0)
            values.clip(lower, upper, out=values)
        values -= block["centre"].to_numpy()
        values /= block["scale"].to_numpy()
        result[:, positions] = values
    for counts, action, noun, how in (
        (filled, "Filled", "missing cell", "with the training median"),
        (held, "Held", "outlying value", f"at {taming.NEW_PATIENTS_SDS} SDs from the training mean"),
    ):
        if counts.any():
            names = terms.index[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]
            account.append(f"{action} {counted(counts.sum(), noun)} {how}, in {listed(names)}.")
    return result


def raw_blocks(terms: pd.DataFrame, tables: Tables, levels: Levels) -> Iterator[tuple[np.ndarray, Floats]]:
    """Positions in ``terms`` with their values before taming and scaling; missing cells are NaN."""
    for layer, positions in terms.groupby("layer", sort=False).indices.items():
        frame = tables[layer]
        require_columns(frame, terms["label"].iloc[positions].unique().tolist(), source_name(layer))
        numeric = is_numeric(frame)
        for block in in_blocks(positions, len(frame)):
            yield block, _raw_values(terms.iloc[block], frame, numeric, layer, levels)


def _raw_values(
    terms: pd.DataFrame, frame: pd.DataFrame, numeric: np.ndarray, layer: str, levels: Levels
) -> Floats:
    source = source_name(layer)
    columns = frame.columns.get_indexer(terms["label"])
    plain = numeric[columns] & (terms["level"] == "").to_numpy()
    values = np.empty((len(frame), len(terms)), order="F")
    values[:, plain] = as_floats(frame.iloc[:, columns[plain]])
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
