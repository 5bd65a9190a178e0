"""Files that are not text: workbooks, Parquet, and the data sets of Stata, SAS and SPSS."""

import csv
import io
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import python_calamine

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.wording import listed

# Each format is known by how its files begin.
WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
PARQUET = b"PAR1"
DATA_SETS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": pyreadstat.read_dta,
    rb"\0{12}\xc2\xea\x81\x60": pyreadstat.read_sas7bdat,
    rb"HEADER RECORD\*{7}LIB": pyreadstat.read_xport,
    rb"\$FL[23]": pyreadstat.read_sav,
}
REFUSED = {
    rb"RD[AXB][23]\n|X\n\0\0\0|A\n[23]\n": (
        "an R data file. In R, open it with readRDS() or load(), then use write.csv(x, 'table.csv')"
    ),
    rb"(?s).{257}ustar[ \0]": "a tar archive. Unpack it, and name the file to read",
}


def typed_columns(content: bytes, encoding: str | None, source: str) -> pa.Table | None:
    """The table of a format that stores each column's type, or None for text and workbooks."""
    for start, what in REFUSED.items():
        if re.match(start, content):
            raise InputError(f"{source} is {what}.")
    start = next((start for start in [PARQUET, *DATA_SETS] if re.match(start, content)), b"")
    if not start:
        return None
    try:
        frame = _parquet(content, source) if start == PARQUET else _data_set(content, start, encoding, source)
        return pa.Table.from_pandas(
            frame.rename(columns=lambda name: str(name).strip()), preserve_index=False
        )
    except InputError:
        raise
    # These libraries have no common error for a damaged file.
    except Exception as error:
        kind = "Parquet" if start == PARQUET else "a Stata, SAS or SPSS file"
        raise InputError(f"Cannot read {source} as {kind}: {error}") from error


def sheet_text(content: bytes, sheet: str | None, source: str) -> str:
    """One sheet as tab-separated text, so that its header and cells follow the rules for text files."""
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}, only {listed(book.sheet_names)}.")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        rows = next((found.to_python() for found in sheets if found.width > 1), [])
    except python_calamine.CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _parquet(content: bytes, source: str) -> pd.DataFrame:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, source)
    frame = file.read().to_pandas()
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    return frame


def _data_set(content: bytes, start: bytes, encoding: str | None, source: str) -> pd.DataFrame:
    """A variable whose values all have labels becomes those categories, in the order of their codes."""
    read: Any = DATA_SETS[start]
    _, metadata = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
    limits.check_shape(metadata.number_rows or 0, metadata.number_columns, source)
    frame, metadata = read(io.BytesIO(content), dates_as_pandas_datetime=True, encoding=encoding)
    for name, labels in metadata.variable_value_labels.items():
        if (codes := sorted(frame[name].dropna().unique())) and set(codes) <= set(labels):
            order = dict.fromkeys(labels[code] for code in codes)
            frame[name] = pd.Categorical(frame[name].map(labels), list(order))
    return frame
