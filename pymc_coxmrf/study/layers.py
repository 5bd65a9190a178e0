"""Omics tables, matched to the clinical table's patients by ID."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import identifiers as ids
from pymc_coxmrf.io.tables.reading import Table, load, tidy, with_text_names
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study.columns import numbers

HOW_TO_IDENTIFY = (
    "Layers are joined on patient ID, never on row order: name the ID column 'patient_id', "
    "or make it a named index."
)


def join_layers(
    patients: pd.Index, layers: Mapping[str, Table], account: list[str]
) -> tuple[Bools, dict[str, pd.DataFrame]]:
    """Which patients are in every layer, and the layers' rows for just those patients, in their order."""
    if not isinstance(layers, Mapping) or not all(isinstance(n, str) and n and ":" not in n for n in layers):
        raise InputError("layers must map names without ':' to tables, as in layers={'expr': table}.")
    if layers and ids.is_row_numbers(patients):
        raise InputError(f"The table has no patient IDs. {HOW_TO_IDENTIFY}")
    matched = {name: _match(patients, table, source_name(name), account) for name, table in layers.items()}
    everywhere = np.all([np.ones(len(patients)), *(rows >= 0 for _, rows in matched.values())], axis=0)
    if layers and not everywhere.any():
        raise InputError(f"No patient is in all of the layers {listed(layers)}.")
    return everywhere, {
        name: frame.iloc[rows[everywhere]].set_axis(patients[everywhere])
        for name, (frame, rows) in matched.items()
    }


def _match(
    patients: pd.Index, table: Table, source: str, account: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The layer with one row a patient, and each patient's row in it (−1 if absent)."""
    frame = load(table, source, with_obs=False)
    keys = ids.patient_keys(patients)
    if _has_features_in_rows(frame, keys, source):
        frame = _transposed(frame, source, account)
    frame = tidy(with_text_names(frame, source))
    if frame.columns.empty:
        raise InputError(f"There are no features in {source}.")
    ids.check_unique(frame.index, "patient IDs", source)

    # A row with no values at all was not measured, which is not the same as a few missing cells.
    measured = np.flatnonzero(frame.notna().any(axis="columns").to_numpy() & frame.index.notna())
    chosen = measured[ids.one_sample_each(frame.index[measured])]
    if skipped := len(measured) - len(chosen):
        account.append(f"Ignored {counted(skipped, 'normal or additional sample')} in {source}.")
    found = ids.patient_keys(frame.index[chosen]).get_indexer(keys)
    if (found < 0).all():
        raise InputError(f"No patient of the table has values in {source}, normal tissue aside.")
    if absent := int((found < 0).sum()):
        account.append(f"Dropped {counted(absent, 'patient')} absent from {source}.")
    if unmatched := len(chosen) - len(np.unique(found[found >= 0])):
        account.append(f"Ignored {counted(unmatched, 'sample')} in {source} with no usable clinical row.")
    return frame, np.where(found >= 0, chosen[found], -1)


def _has_features_in_rows(frame: pd.DataFrame, keys: pd.Index, source: str) -> bool:
    in_rows, in_columns = (
        0.0 if axis.empty or ids.is_row_numbers(axis) else ids.patient_keys(axis).isin(keys).mean()
        for axis in (frame.index, frame.columns)
    )
    if ids.is_row_numbers(frame.index):
        if in_columns:
            raise InputError(f"The rows of {source} need names. Call the column that holds them 'gene'.")
        raise InputError(f"There are no patient IDs in {source}. {HOW_TO_IDENTIFY}")
    if not (in_rows or in_columns):
        raise InputError(
            f"No patient ID in {source} matches the table's, which are like {listed(keys[:2])}. Its rows "
            f"are like {listed(frame.index[:2])} and its columns like {listed(frame.columns[:2])}."
        )
    if not all(key.isdigit() for key in keys):
        return bool(in_columns > in_rows)
    # Numeric patient IDs can coincide with Entrez IDs, so a few matches prove nothing.
    if ids.is_named(ids.FEATURE_ID, frame.index.name):
        return True
    if max(in_rows, in_columns) >= 0.5 and min(in_rows, in_columns) == 0:
        return bool(in_columns)
    if ids.is_named(ids.ANY_ID, frame.index.name) or in_rows == 1:
        return False
    raise InputError(
        f"Cannot tell whether the numbers that label the rows of {source} stand for patients. "
        "Name its first column (or index) 'patient_id' or 'gene'."
    )


def _transposed(frame: pd.DataFrame, source: str, account: list[str]) -> pd.DataFrame:
    """Patients in rows. Rows for the same gene are averaged, which does not depend on their order."""
    ids.check_unique(frame.columns, "patient IDs", source)
    frame = frame.loc[:, [not ids.is_named(ids.ANNOTATION, name) for name in frame.columns]]
    if unnamed := int(frame.index.isna().sum()):
        account.append(f"Dropped {counted(unnamed, 'row')} with no name from {source}.")
        frame = frame.loc[frame.index.notna()]
    frame = tidy(frame)
    if frame.index.has_duplicates:
        repeated = frame.index[frame.index.duplicated()].unique()
        account.append(f"Averaged repeated rows of {source} for {listed(repeated, most=3)}.")
        values = {name: numbers(column, source) for name, column in frame.items()}
        frame = pd.DataFrame(values, index=frame.index).groupby(level=0, sort=False).mean()
    return frame.T
