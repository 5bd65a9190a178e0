"""Files to text or to a frame."""

import re
from collections.abc import Callable
from os import PathLike
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.tables import binary, geo
from pymc_coxmrf.io.tables.cells import parse_cells, text_cells
from pymc_coxmrf.io.tables.layout import checked_delimiter, find_delimiter, split_cells
from pymc_coxmrf.io.tables.unpacking import read_bytes

type FilePath = str | PathLike[str]


class Cells(NamedTuple):
    """A file's table before its text is turned into numbers. ``preamble`` is the text above the header."""

    table: pa.Table
    source: str
    delimiter: str = ""
    preamble: str = ""

    def to_frame(self, as_text: Callable[[str], bool], decimal: str | None = None) -> pd.DataFrame:
        names, columns = self.table.column_names, dict(enumerate(self.table.columns))
        kept = {i: text_cells(column) for i, column in columns.items() if as_text(names[i])}
        others = {i: column for i, column in columns.items() if i not in kept}
        semicolons = self.delimiter == ";"
        columns |= kept | parse_cells(
            others, names, decimal=decimal, semicolons=semicolons, source=self.source
        )
        frame = pa.table({str(i): column for i, column in columns.items()}).to_pandas(use_threads=False)
        return frame.set_axis(names, axis="columns")


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """The content of a text file, compressed or not; lines end in "\\n"."""
    return _decode(read_bytes(as_path(path), str(path)), encoding, str(path))


def read_frame(path: FilePath, *, header: bool = True, as_text: bool = False) -> pd.DataFrame:
    """A table of any format as a frame with numbered rows.

    Names may repeat or be ``""``; without a header they are 0, 1, …. ``as_text`` keeps every column
    as trimmed strings in which only blank cells are missing.
    """
    frame = read_cells(path, header=header).to_frame(lambda _: as_text)
    return frame if header else frame.set_axis(range(frame.shape[1]), axis="columns")


def read_cells(
    path: FilePath,
    *,
    header: bool = True,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Cells:
    """Title rows, comments and empty rows are skipped, and a header such as ``#node1`` loses its ``#``."""
    source = str(path)
    content = read_bytes(as_path(path), source)
    if (table := binary.typed_columns(content, encoding, source)) is not None:
        if not table.num_columns:
            raise InputError(f"{source} has no columns.")
        return Cells(table, source)
    if re.match(binary.WORKBOOK, content):
        text, delimiter = binary.sheet_text(content, sheet, source), "\t"
    else:
        text = _decode(content, encoding, source)
    del content
    metadata, text = geo.split_series(text, source)
    delimiter = find_delimiter(text) if delimiter is None else checked_delimiter(delimiter)
    if metadata and "\n" not in text:
        # Series of sequencing data keep their values in other files.
        return Cells(pa.table({}), source, delimiter, metadata)
    preamble, table = split_cells(text, delimiter, header, source)
    return Cells(table, source, delimiter, metadata or preamble)


def _decode(content: bytes, encoding: str | None, source: str) -> str:
    try:
        text = (
            content.decode(encoding)
            if encoding
            else UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {source} with encoding={encoding!r}: {error}.") from error
    if text is None or "\0" in text:
        raise InputError(f"{source} is not text. If it is, name its encoding, as in encoding='utf-16-le'.")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
