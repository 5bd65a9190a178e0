"""Files to text or to a frame: compression, encodings and formats."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine
from bs4.dammit import UnicodeDammit

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import parse_cells, text_cells
from pymc_coxmrf.io.tables.layout import find_delimiter, split_cells
from pymc_coxmrf.io.wording import listed

type FilePath = str | PathLike[str]

GZIP, PARQUET, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
CHUNK_BYTES = 2**24


def read_text(path: FilePath) -> str:
    """The content of a text file, gzipped or not, in UTF-8, UTF-16 or Windows-1252; lines end in "\\n"."""
    return _decode(_read_bytes(path), str(path))


def read_frame(
    path: FilePath,
    *,
    header: bool = True,
    as_text: bool | Callable[[str], bool] = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A delimited, Excel or Parquet file as a frame with numbered rows.

    Title rows, comments and empty rows are skipped, and a header such as ``#node1`` loses its ``#``.
    Names may repeat or be ``""``; without a header they are 0, 1, …. ``as_text`` keeps every column,
    or those whose names it accepts, as trimmed strings in which only blank cells are missing.
    """
    source, content = str(path), _read_bytes(path)
    is_text = as_text if callable(as_text) else lambda _: as_text
    delimiter = "\t"
    if content.startswith(PARQUET):
        cells = _parquet_cells(content, source)
    elif content.startswith((ZIP, OLD_EXCEL)):
        cells = split_cells(_sheet_text(content, sheet, source), delimiter, header, source)
    else:
        text = _decode(content, source)
        delimiter = find_delimiter(text)
        cells = split_cells(text, delimiter, header, source)

    names = cells.column_names
    columns = dict(enumerate(cells.columns))
    kept = {i: text_cells(column) for i, column in columns.items() if is_text(names[i])}
    parsed = {i: column for i, column in columns.items() if i not in kept}
    columns |= kept | parse_cells(parsed, names, decimal=decimal, semicolons=delimiter == ";", source=source)
    frame = pa.table({str(i): column for i, column in columns.items()}).to_pandas(use_threads=False)
    return frame.set_axis(names if header else range(len(names)), axis="columns")


def _read_bytes(path: FilePath) -> bytes:
    try:
        file = Path(path).expanduser()
        limits.check_limit(file.stat().st_size, limits.MAX_BYTES, "bytes", str(path))
        if not (packed := file.read_bytes()).startswith(GZIP):
            return packed
        stream, content = gzip.GzipFile(fileobj=io.BytesIO(packed)), io.BytesIO()
        while content.write(stream.read(CHUNK_BYTES)):
            limits.check_unpacked(content.tell(), len(packed), str(path))
        return content.getvalue()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _decode(content: bytes, source: str) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _parquet_cells(content: bytes, source: str) -> pa.Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, source)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {source} as Parquet: {error}") from error
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    return pa.Table.from_pandas(frame.rename(columns=lambda name: str(name).strip()), preserve_index=False)


def _sheet_text(content: bytes, sheet: str | None, source: str) -> str:
    """One sheet as tab-separated text, so that its header and cells follow the rules for text files."""
    try:
        if content.startswith(ZIP):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            limits.check_unpacked(size, len(content), source)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}, only {listed(book.sheet_names)}.")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        rows = next((found.to_python() for found in sheets if found.width > 1), [])
    except (zipfile.BadZipFile, python_calamine.CalamineError) as error:
        raise InputError(
            f"Cannot read {source} as a workbook ({error}). If it is a zip archive, unpack it first."
        ) from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue()
