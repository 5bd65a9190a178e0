"""Tables indexed by patient, from files, frames or AnnData."""

from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import scipy.sparse
from pandas.api.types import is_string_dtype

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.tables import geo, limits, long_tables
from pymc_coxmrf.io.tables.cells import as_label, tidy_column
from pymc_coxmrf.io.tables.files import Cells, FilePath, read_cells
from pymc_coxmrf.io.tables.genes import without_annotations
from pymc_coxmrf.io.tables.identifiers import (
    FEATURE_ID,
    check_unique,
    index_by_id,
    index_by_position,
    is_id_name,
    is_named,
    is_row_numbers,
)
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
    encoding: str | None = None,
    delimiter: str | None = None,
    all_sequenced: bool = False,
) -> pd.DataFrame:
    """Read a table into a frame indexed by patient.

    Parameters
    ----------
    path
        Delimited text, a workbook, Parquet, a Stata, SAS or SPSS data set, a GEO series matrix or a MAF,
        compressed or not. The format is recognised from the content.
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
    encoding
        Such as ``"cp1250"``, for text that is not in UTF-8, UTF-16 or Windows-1252.
    delimiter
        The character between cells, if it is not a comma, semicolon, tab, space or ``|``.
    all_sequenced
        For a MAF that will be a layer: a patient who is not in it has no mutation. By default such a
        patient is unknown, and is left out.

    Returns
    -------
    pandas.DataFrame
        A row for each patient or sample, with numbers as numbers and gaps as NaN.

    Examples
    --------
    >>> clinical = cm.read_table("clinical.csv", encoding="cp1250")
    >>> mutations = cm.read_table("data_mutations.txt", all_sequenced=True)
    """
    cells = read_cells(path, sheet=sheet, encoding=encoding, delimiter=delimiter)
    if id_column is None:
        frame = (_series if geo.is_series(cells.preamble) else _widened)(cells, is_id_name, decimal)
    else:
        frame = cells.to_frame(lambda name: name == id_column, decimal)
        if id_column not in frame.columns:
            raise InputError(f"{path} has no column {id_column!r}; it has {listed(frame.columns)}.")
    if all_sequenced:
        long_tables.mark_all_sequenced(frame, str(path))
    # Formats that say where their samples are have been indexed by them.
    features_in_rows &= is_row_numbers(frame.index)
    if id_column is not None:
        frame = index_by_position(frame, frame.columns.tolist().index(id_column))
    else:
        frame = index_by_position(frame, _column_of_names(frame)) if features_in_rows else index_by_id(frame)
    frame = with_text_names(_with_columns(frame, str(path)), str(path))
    if not features_in_rows:
        return frame
    check_unique(frame.index, "feature names", str(path))
    return tidy(without_annotations(frame).T)


def _column_of_names(frame: pd.DataFrame) -> int:
    """The first, unless that holds measurements and another is named like 'gene'."""
    named = (i for i, name in enumerate(frame.columns) if is_named(FEATURE_ID, name))
    return next(named, 0) if frame.iloc[:, 0].dtype.kind in "fi" else 0


def load(
    table: Table, source: str, *, reserved: Collection[str] = (), as_layer: bool = False
) -> pd.DataFrame:
    """Any kind of table as a frame. The columns in ``reserved`` are not taken for IDs."""
    if isinstance(table, str | PathLike):
        if Path(table).suffix != ".h5ad":
            return read_file(table, reserved=reserved, as_layer=as_layer)
        table = _read_h5ad(as_path(table))
    if isinstance(table, pd.DataFrame | pd.Series):
        frame = table.to_frame() if isinstance(table, pd.Series) else table
        limits.check_shape(len(frame), len(frame.columns), source)
    elif isinstance(table, Annotated):
        frame = _annotated_frame(table, source, with_obs=not as_layer)
    else:
        raise InputError(f"Expected a DataFrame, a path or AnnData for {source}, not {type(table).__name__}.")
    if isinstance(frame.index, pd.MultiIndex) or isinstance(frame.columns, pd.MultiIndex):
        raise InputError(f"There is a MultiIndex in {source}; give each row and column a single label.")
    return index_by_id(long_tables.widened(frame, source) if as_layer else frame, reserved)


def read_file(
    path: FilePath,
    *,
    reserved: Collection[str] = (),
    as_layer: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> pd.DataFrame:
    cells = read_cells(path, encoding=encoding, delimiter=delimiter)
    read: Callable[..., pd.DataFrame]
    if geo.is_series(cells.preamble):
        read = _probes if as_layer else _series
    else:
        read = _widened if as_layer else Cells.to_frame
    frame = read(cells, lambda name: is_id_name(name) and name not in reserved, decimal)
    return _with_columns(index_by_id(frame, reserved), str(path))


def _widened(cells: Cells, as_text: Callable[[str], bool], decimal: str | None) -> pd.DataFrame:
    # A MAF has a hundred columns of annotations, in which a number need not be readable.
    is_maf = long_tables.is_maf(cells.table.column_names)
    frame = cells.to_frame(lambda name: is_maf or as_text(name), decimal)
    return long_tables.widened(frame, cells.source, cells.preamble)


def _series(cells: Cells, as_text: Callable[[str], bool], decimal: str | None) -> pd.DataFrame:
    """GEO's samples, with their characteristics and then their probes."""
    described = Cells(geo.characteristics(cells.preamble, cells.delimiter, cells.source), cells.source)
    samples = index_by_position(described.to_frame(as_text, decimal), 0)
    if not cells.table.num_rows:
        return samples
    probes = _probes(cells, as_text, decimal)
    check_unique(probes.columns, "samples", cells.source)
    return pd.concat([samples, probes.T.reindex(samples.index)], axis="columns")


def _probes(cells: Cells, as_text: Callable[[str], bool], decimal: str | None) -> pd.DataFrame:
    if not cells.table.num_rows:
        raise InputError(f"{cells.source} only describes samples. Their values are in a supplementary file.")
    return index_by_position(cells.to_frame(lambda name: name == "ID_REF", decimal), 0)


def _with_columns(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if frame.columns.empty and not frame.attrs.get(long_tables.CHANGES_ONLY):
        raise InputError(
            f"{source} has no columns but {listed([frame.index.name or ''])}. If its cells are separated by "
            "an unusual character, name it with read_table(path, delimiter=...) or --delimiter."
        )
    return frame


def with_text_names(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    frame = frame.set_axis([as_label(name) for name in frame.columns.tolist()], axis="columns")
    check_unique(frame.columns[frame.columns != ""], "column names", source)
    if (unnamed := frame.columns == "").any() and not (unnamed.sum() == 1 and unnamed[0]):
        after = frame.columns[np.flatnonzero(unnamed[1:])[0]]
        raise InputError(f"The column after {after!r} in {source} has values but no name.")
    return frame


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Trim words, blank out markers such as "[Not Available]" and convert numbers stored as text."""
    text = frame.loc[
        :, [dtype.kind not in "fiub" and is_string_dtype(dtype) for dtype in frame.dtypes.tolist()]
    ].reset_index(drop=True)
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
