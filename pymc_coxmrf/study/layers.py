"""Omics tables, matched to the clinical table's patients by ID."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import genes
from pymc_coxmrf.io.tables import identifiers as ids
from pymc_coxmrf.io.tables.long_tables import ALL_SEQUENCED, CHANGES_ONLY
from pymc_coxmrf.io.tables.reading import Table, load, tidy, with_text_names
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study.columns import numbers
from pymc_coxmrf.study.samples import CBIOPORTAL_SAMPLES, Owners, identify, one_each, owners_beside, owners_in

HOW_TO_IDENTIFY = (
    "Layers are joined on patient ID, never on row order: name the ID column 'patient_id', "
    "or make it a named index."
)
IF_SEQUENCED = " If they were sequenced, read it with all_sequenced=True (--all-sequenced)."


def join_layers(
    table: pd.DataFrame, layers: Mapping[str, Table], account: list[str], only: Collection[str] | None = None
) -> tuple[Bools, dict[str, pd.DataFrame]]:
    """Which of the table's patients are in every layer, and the layers' rows for just those, in their order.

    A layer outside ``only``, or with nothing but IDs, serves just to say whose the samples are.
    """
    if not isinstance(layers, Mapping) or not all(isinstance(n, str) and n and ":" not in n for n in layers):
        raise InputError("layers must map names without ':' to tables, as in layers={'expr': table}.")
    if not layers:
        return np.ones(len(table), dtype=bool), {}
    if ids.is_row_numbers(table.index):
        raise InputError(f"The table has no patient IDs. {HOW_TO_IDENTIFY}")
    keys = ids.patient_keys(table.index)
    frames = {name: load(layer, source_name(name), as_layer=True) for name, layer in layers.items()}
    owners = {name: owners_in(frame) for name, frame in (frames | {"": table}).items()}
    matched = {}
    for name, frame in frames.items():
        if (only is None or name in only) and (owners[name] is None or frame.shape[1] > 1):
            known = {source_name(other): found for other, found in owners.items()}
            known[CBIOPORTAL_SAMPLES] = owners_beside(layers[name])
            matched[name] = _match(
                frame, keys, owners[name], _usable(known, keys), source_name(name), account
            )
    everywhere = np.all([np.ones(len(keys)), *(rows >= 0 for _, rows in matched.values())], axis=0)
    if not everywhere.any():
        raise InputError(f"No patient is in all of the layers {listed(matched)}.")
    return everywhere, {
        name: frame.iloc[rows[everywhere]].set_axis(table.index[everywhere])
        for name, (frame, rows) in matched.items()
    }


def _usable(known: Mapping[str, Owners | None], keys: pd.Index) -> dict[str, Owners]:
    """Samples that are numbered anew for each patient identify nobody."""
    named = {where: owners[owners.index != ""] for where, owners in known.items() if owners is not None}
    return {
        where: owners
        for where, owners in named.items()
        if owners.index.is_unique and owners["patient"].isin(keys).any()
    }


def _match(
    frame: pd.DataFrame,
    keys: pd.Index,
    own: Owners | None,
    known: Mapping[str, Owners],
    source: str,
    account: list[str],
) -> tuple[pd.DataFrame, Ints]:
    """The layer with one row a sample, and each patient's row in it (−1 if absent)."""
    attrs = frame.attrs
    if own is not None and own["patient"].isin(keys).any():
        frame = frame.loc[:, [not ids.is_named(ids.ANY_ID, name) for name in frame.columns]]
    else:
        names = keys.append([owners.index for owners in known.values()])
        if (
            ids.is_row_numbers(frame.index)
            and (column := ids.find_column(frame, genes.GENE_SYMBOL, ids.FEATURE_ID)) is not None
        ):
            frame = frame.set_index(column.name)
        if _has_features_in_rows(frame, names, source):
            frame = _transposed(frame, names, source, account)
        ids.check_unique(frame.index, "patient IDs", source)
        own = identify(frame.index, keys, known, source, account)
    frame = _without_tallies(tidy(with_text_names(frame, source)), source, account)
    if frame.columns.empty and not attrs.get(CHANGES_ONLY):
        raise InputError(f"There are no features in {source}.")

    # A row with no values at all was not measured, which is not the same as a few missing cells.
    measured = np.flatnonzero(frame.notna().any(axis="columns").to_numpy() | frame.columns.empty)
    chosen = one_each(own.iloc[measured], source)
    if skipped := own["patient"].iloc[measured].count() - len(chosen):
        account.append(f"Ignored {counted(skipped, 'normal or additional sample')} in {source}.")
    found = chosen.index.get_indexer(keys)
    if (found < 0).all():
        raise InputError(f"No patient of the table has values in {source}, normal tissue aside.")
    rows = np.where(found >= 0, measured[chosen.to_numpy()[found]], -1)
    if absent := int((rows < 0).sum()):
        if attrs.get(ALL_SEQUENCED):
            account.append(f"Took {counted(absent, 'patient')} absent from {source} to have no alteration.")
            rows[rows < 0] = len(frame)
            frame = frame.reset_index(drop=True).reindex(range(len(frame) + 1), fill_value=0)
        else:
            remedy = IF_SEQUENCED if attrs.get(CHANGES_ONLY) else ""
            account.append(f"Dropped {counted(absent, 'patient')} absent from {source}.{remedy}")
    if unmatched := len(measured) - skipped - len(np.unique(found[found >= 0])):
        account.append(f"Ignored {counted(unmatched, 'sample')} in {source} with no usable clinical row.")
    frame.attrs = attrs
    return frame, rows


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
            f"are like {listed(frame.index[:2])} and its columns like {listed(frame.columns[:2])}. If these "
            "are samples, add a layer with the columns 'patient_id' and 'sample_id' that says whose they are."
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


def _transposed(frame: pd.DataFrame, keys: pd.Index, source: str, account: list[str]) -> pd.DataFrame:
    """Patients in rows. Rows for the same gene are averaged, which does not depend on their order."""
    ids.check_unique(frame.columns, "patient IDs", source)
    numbered = ids.find_column(frame.reset_index(drop=True), genes.GENE_NUMBER)
    if frame.index.has_duplicates:
        frame = frame.set_axis(genes.distinct_names(frame.index.to_series(), numbered).to_numpy())
    frame = genes.without_annotations(frame)
    if unnamed := int(frame.index.isna().sum()):
        account.append(f"Dropped {counted(unnamed, 'row')} with no name from {source}.")
        frame = frame.loc[frame.index.notna()]
    frame = tidy(frame)
    # Words in a column that is nobody's are remarks.
    is_words = np.array([dtype.kind == "O" for dtype in frame.dtypes], dtype=bool)
    frame = frame.loc[:, ~is_words | ids.patient_keys(frame.columns).isin(keys)]
    if frame.index.has_duplicates:
        repeated = frame.index[frame.index.duplicated()].unique()
        account.append(f"Averaged repeated rows of {source} for {listed(repeated, most=3)}.")
        values = {name: numbers(column, source) for name, column in frame.items()}
        frame = pd.DataFrame(values, index=frame.index).groupby(level=0, sort=False).mean()
    return frame.T


def _without_tallies(frame: pd.DataFrame, source: str, account: list[str]) -> pd.DataFrame:
    if not (tallies := [name for name in frame.columns.tolist() if ids.is_named(genes.READ_TALLY, name)]):
        return frame
    account.append(f"Dropped {listed(tallies, 3)} from {source}: these are totals, not genes.")
    return frame.drop(columns=tallies)
