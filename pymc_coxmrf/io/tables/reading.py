"""Tables indexed by patient, from files, frames or AnnData."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import scipy.sparse
from pandas.api.types import is_string_dtype

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import as_label, tidy_column
from pymc_coxmrf.io.tables.files import FilePath, read_frame
from pymc_coxmrf.io.tables.identifiers import check_unique, index_by_id, index_by_position, is_id_name
from pymc_coxmrf.io.wording import listed


@runtime_checkable
class Annotated(Protocol):
    """The parts of AnnData that are used, so that it need not be installed."""

    obs: pd.DataFrame
    var_names: pd.Index
    X: Any


type Table = pd.DataFrame | FilePath | Annotated


def read_table(
    path: FilePath,
    *,
    id_column: str | None = None,
    features_in_rows: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV (either may be gzipped), Excel or Parquet file into a frame indexed by patient.

    Parameters
    ----------
    path
        The file. Its format is recognised from its content.
    id_column
        The column of IDs, which are kept as text. By default it is the first one with a name such as
        ``patient_id`` or ``sample``, or else a first column of distinct words. With no such column,
        the rows are numbered.
    features_in_rows
        Whether the patients are the file's columns. Layers do not need this; they are turned as required.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    decimal
        ``"."`` or ``","``, for a file whose numbers leave it in doubt.
    """
    is_id = is_id_name if id_column is None else lambda name: name == id_column
    frame = read_frame(path, as_text=is_id, sheet=sheet, decimal=decimal)
    if id_column is None:
        frame = index_by_position(frame, 0) if features_in_rows else index_by_id(frame)
    elif id_column in frame.columns:
        frame = index_by_position(frame, frame.columns.tolist().index(id_column))
    else:
        raise InputError(f"{path} has no column {id_column!r}; it has {listed(frame.columns)}.")
    if features_in_rows:
        check_unique(frame.index, "feature names", str(path))
    frame = with_text_names(frame, str(path))
    return tidy(frame.T.rename_axis(columns=None)) if features_in_rows else frame


def load(table: Table, source: str, *, reserved: Collection[str] = (), with_obs: bool = True) -> pd.DataFrame:
    """Any kind of table as a frame. The columns in ``reserved`` are not taken for IDs."""
    if isinstance(table, str | PathLike):
        if Path(table).suffix != ".h5ad":
            frame = read_frame(table, as_text=lambda name: is_id_name(name) and name not in reserved)
            return index_by_id(frame, reserved)
        table = _read_h5ad(table)
    if isinstance(table, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(table)
        limits.check_shape(len(frame), len(frame.columns), source)
    elif isinstance(table, Annotated):
        frame = _annotated_frame(table, source, with_obs)
    else:
        raise InputError(f"Expected a DataFrame, a path or AnnData for {source}, not {type(table).__name__}.")
    if isinstance(frame.index, pd.MultiIndex) or isinstance(frame.columns, pd.MultiIndex):
        raise InputError(f"There is a MultiIndex in {source}; give each row and column a single label.")
    return index_by_id(frame, reserved)


def with_text_names(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    frame = frame.set_axis([as_label(name) for name in frame.columns.tolist()], axis="columns")
    check_unique(frame.columns[frame.columns != ""], "column names", source)
    if (unnamed := frame.columns == "").any() and not (unnamed.sum() == 1 and unnamed[0]):
        after = frame.columns[np.flatnonzero(unnamed[1:])[0]]
        raise InputError(f"The column after {after!r} in {source} has values but no name.")
    return frame


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Trim words, blank out markers such as "[Not Available]" and convert numbers stored as text."""
    text = frame.loc[:, [is_string_dtype(dtype) for dtype in frame.dtypes]].reset_index(drop=True)
    if text.columns.empty:
        return frame
    tidied = pd.DataFrame({name: tidy_column(column) for name, column in text.items()})
    others = frame.drop(columns=text.columns).reset_index(drop=True)
    return pd.concat([others, tidied], axis="columns")[frame.columns].set_axis(frame.index)


def _read_h5ad(path: FilePath) -> Any:
    try:
        import anndata

        return anndata.read_h5ad(path)
    except ImportError as error:
        raise InputError(f"Reading {path} needs AnnData: pip install 'pymc-coxmrf[anndata]'.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _annotated_frame(annotated: Annotated, source: str, with_obs: bool) -> pd.DataFrame:
    obs = annotated.obs
    limits.check_shape(len(obs), len(annotated.var_names), source)
    if annotated.X is None:
        raise InputError(f"The AnnData given as {source} has no X; pass adata.to_df(layer) or adata.obs.")
    values = annotated.X[:]
    dense = values.toarray() if scipy.sparse.issparse(values) else np.asarray(values)
    matrix = pd.DataFrame(dense, index=obs.index, columns=annotated.var_names, copy=False)
    frame = pd.concat([obs, matrix], axis="columns") if with_obs else matrix
    is_numbered = obs.index.name is None and obs.index.tolist() == [str(i) for i in range(len(obs))]
    return frame.reset_index(drop=True) if is_numbered else frame
