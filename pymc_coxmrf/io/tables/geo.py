"""GEO's series matrices: lines that describe the samples, then a table of probes by samples."""

import csv
import re
from collections import Counter
from typing import Any

import pyarrow as pa

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import PADDING

BEGIN, END = "!series_matrix_table_begin", "!series_matrix_table_end"
DESCRIPTION = re.compile(r"!Sample_(title|source_name|characteristics)(?:_ch(\d))?")
# A colon within brackets, as in "status (1: dead): 1", is part of the key. Without a colon, "=" serves.
PAIR = re.compile(r"((?:[^:(]|\([^)]*\))++(?=:)|[^:=(]++(?==)).(.*)", re.DOTALL)


def split_series(text: str, source: str) -> tuple[str, str]:
    """A series' description and its table. Any other text is all table."""
    if BEGIN not in text:
        return "", text
    description, _, rest = text.partition(BEGIN)
    table, end, _ = rest.partition("\n")[2].partition(END)
    if not end:
        raise InputError(f"{source} was cut short: it lacks the line {END}. Download it again.")
    return description + BEGIN, table.rpartition("\n")[0].strip("\n")


def is_series(preamble: str) -> bool:
    return preamble.endswith(BEGIN)


def characteristics(description: str, delimiter: str, source: str) -> pa.Table:
    """A row of text for each sample, with its accession first and a column for each key of "key: value"."""
    lines = [line for line in description.split("\n") if line.lstrip(PADDING).startswith("!Sample_")]
    # GEO does not escape quotation marks, but has no tabs within a cell either.
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    try:
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting)
        rows = [[cell.strip(PADDING) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read the samples' characteristics in {source}: {error}.") from error
    accessions = next((list(filter(None, row[1:])) for row in rows if row[0] == "!Sample_geo_accession"), [])
    if not accessions:
        raise InputError(f"{source} lacks the line !Sample_geo_accession, which names its samples.")
    columns: dict[str, list[str]] = {"sample_id": accessions}
    seen = Counter[str]()
    for label, *cells in rows:
        if not (field := DESCRIPTION.fullmatch(label)):
            continue
        seen[label] += 1
        name = field[1] if seen[label] == 1 else f"{field[1]} {seen[label]}"
        channel = "" if field[2] in (None, "1") else f" (channel {field[2]})"
        # A sample that lacks a key has its later ones a line higher, so each cell is read by its own key.
        for sample, cell in enumerate(cells[: len(accessions)]):
            for key, value in _pairs(cell, name) if field[1] == "characteristics" else [(name, cell)]:
                key = f"{key} (submitted)" if key == "sample_id" else key + channel
                if key not in columns:
                    limits.check_shape(len(accessions), len(columns), source)
                    columns[key] = [""] * len(accessions)
                earlier = columns[key][sample]
                columns[key][sample] = value if earlier in ("", value) else f"{earlier}; {value}"
    return pa.table(columns)


def _pairs(cell: str, name: str) -> list[tuple[str, str]]:
    """Older series put several pairs in one cell, or a value without a key."""
    for parts in (cell.rstrip("; ").split(";"), cell.split(",")):
        found = [pair for part in parts if (pair := PAIR.fullmatch(part))]
        if len(found) == len(parts) > 1:
            return [(pair[1].strip(), pair[2].strip()) for pair in found]
    if pair := PAIR.fullmatch(cell):
        return [(pair[1].strip(), pair[2].strip())]
    return [(name, cell)] if cell else []
