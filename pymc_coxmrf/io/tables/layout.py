"""Delimited text to columns of strings: the delimiter, the header and rows that hold no data."""

import csv
import re
from collections import Counter
from itertools import chain, islice

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import PADDING, are_numbers, text_cells

DELIMITERS = [",", ";", "\t", " "]
SAMPLE_ROWS = 40
SAMPLE_WIDTH = 1000
# Arrow parses a block at a time. Small blocks save memory, but each cuts every column into another piece.
BLOCK_BYTES_A_COLUMN, LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES = 2**13, 2**23, 2**27

LINE = re.compile(r"[^\n]+")
QUOTED = re.compile(r'"[^"]*(?:"|$)')
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median):?", re.IGNORECASE)
# An apostrophe, as in 5' or O'Brien, quotes nothing; and the library judges each distinct cell just once.
SIMPLER = str.maketrans("'023456789", "q111111111")

type Row = list[str]


def find_delimiter(text: str) -> str:
    starts = (
        text[line.start() : min(line.end(), line.start() + SAMPLE_WIDTH)] for line in LINE.finditer(text)
    )
    # Only the start of each line is shown to the library, so it must not see a quotation cut in half.
    lines = (QUOTED.sub("q", start).strip(" ") for start in starts if not start.startswith("#"))
    sample = "\n".join(islice(lines, SAMPLE_ROWS)).translate(SIMPLER)
    # Pipes also join names, as in TP53|7157, so they count only where nothing more usual is on every line.
    is_usual = any(all(mark in line for line in sample.split("\n")) for mark in ",;\t")
    delimiters = DELIMITERS if is_usual else [*DELIMITERS, "|"]
    dialect = clevercsv.Detector().detect(sample, delimiters=delimiters, method="consistency")
    return (dialect and dialect.delimiter) or ","


def checked_delimiter(delimiter: str) -> str:
    # A tab is hard to type in a shell.
    if delimiter in ("\\t", "tab"):
        return "\t"
    if not (isinstance(delimiter, str) and re.fullmatch(r"[\t !#-~]", delimiter)):
        raise InputError(f"delimiter must be one character, such as ';' or '|', or 'tab', not {delimiter!r}.")
    return delimiter


def split_cells(text: str, delimiter: str, header: bool, source: str) -> tuple[str, pa.Table]:
    """The text above the table, and the table, with every cell a string or null."""
    if delimiter == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"  +", " ", text))
    by_start = _first_rows(text, delimiter, source)
    starts, rows = list(by_start), list(by_start.values())
    first = _first_table_row(rows, header)
    body = rows[first + header :]
    if not body:
        raise InputError(f"{source} holds no rows of data.")
    width = _usual_length(body)
    limits.check_shape(text.count("\n"), width, source)
    columns = _parse(text, starts[first + header], delimiter, width, source)

    names = _column_names(rows[first], body, source) if header else [""] * width
    used = [i for i in range(width) if names[i] or _has_values(columns[i])]
    if not used:
        raise InputError(f"{source} holds no rows of data.")
    table = pa.table([columns[i] for i in used], names=[names[i] for i in used])
    table = _without_empty_rows(table)
    while header and len(table) and SUMMARY.fullmatch((table[0][-1].as_py() or "").strip(PADDING)):
        table = table[:-1]
    return text[: starts[first]], table


def _first_rows(text: str, delimiter: str, source: str) -> dict[int, Row]:
    """The leading comments and the first rows after them, by their position in the text."""
    rows: dict[int, Row] = {}
    plain = 0
    lines = LINE.finditer(text)
    for line in lines:
        record = line[0]
        limits.check_limit(record.count(delimiter) + 1, limits.MAX_COLUMNS, "columns", source)
        try:
            # The reader takes further lines when a quoted cell contains a line break.
            reader = csv.reader(chain([record], (later[0] for later in lines)), delimiter=delimiter)
            cells = record.split(delimiter) if record.startswith("#") else next(reader)
        except csv.Error as error:
            raise InputError(f"Cannot read {source} as a table: {error}.") from error
        row = [cell.strip(PADDING) for cell in cells]
        if any(row) and not (_is_comment(row) and len(rows) > SAMPLE_ROWS and not any(row[1:])):
            rows[line.start()] = row
            plain += not _is_comment(row)
        if plain == SAMPLE_ROWS or len(rows) > 100 * SAMPLE_ROWS:
            break
    if not rows:
        raise InputError(f"{source} is empty.")
    return rows


def _first_table_row(rows: list[Row], header: bool) -> int:
    """The first row that spans the table, which titles and notes do not."""
    length, width = _usual_length(rows), _filled_width(rows)
    if not header:
        return next((i for i, row in enumerate(rows) if len(row) == length and not _is_comment(row)), 0)

    def spans(row: Row) -> bool:
        # The corner above the row labels may be blank (pandas) or left out (R).
        return len(row) >= width - 1 and sum(map(bool, row[1:])) + 1 > width / 2

    spanning = [i for i, row in enumerate(rows) if spans(row)]
    uncommented = [i for i in spanning if not _is_comment(rows[i])]
    if not uncommented:
        return min(spanning, default=0)
    first = uncommented[0]
    has_number = {i: are_numbers(row).any() for i, row in enumerate(rows[: first + 4])}
    names_then_numbers = not has_number[first] and any(map(has_number.get, range(first + 1, first + 4)))
    commented = [i for i in spanning if i < first and _filled_length(rows[i]) == width]
    if len(commented) == 1 and not names_then_numbers and not has_number[commented[0]]:
        return commented[0]  # STRING's "#node1", NCBI's "#tax_id"
    if len(rows[first]) < width and first + 1 in uncommented and not has_number[first + 1]:
        return first + 1  # a title that happens to be one cell short
    above = rows[first - 1]
    if first and are_numbers(rows[first][1:]).all() and all(above[1:] or [""]) and not _is_comment(above):
        return first - 1  # a header that is too short, to be reported rather than skipped
    return first


def _column_names(header: Row, body: list[Row], source: str) -> Row:
    length = _usual_length(body)
    names = [header[0].lstrip("# ") or header[0], *header[1:]]
    if len(names) == length - 1 and _filled_width(body) == length:
        return ["", *names]
    if _filled_length(names) > length:
        raise InputError(f"The header of {source} has {len(names)} cells, but most rows have {length}.")
    return (names + [""] * length)[:length]


def _parse(text: str, start: int, delimiter: str, width: int, source: str) -> list[pa.ChunkedArray]:
    ragged = []

    def skip_or_refuse(row: pyarrow.csv.InvalidRow) -> str:
        is_note = row.text.startswith("#") and row.actual_columns <= width / 2
        if is_note or not row.text.strip(PADDING + delimiter):
            return "skip"
        ragged.append(row)
        return "error"

    names, quoted = [str(i) for i in range(width)], '"' in text
    block = min(max(BLOCK_BYTES_A_COLUMN * width, LEAST_BLOCK_BYTES), MOST_BLOCK_BYTES)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text.encode()).slice(len(text[:start].encode()))),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quoted, invalid_row_handler=skip_or_refuse
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot read {source} as a table: {error}") from error
        row = ragged[0]
        line = f"\n{text}\n".partition(f"\n{row.text}\n")[0].count("\n") + 1
        raise InputError(
            f"Line {line} of {source} has {row.actual_columns} cells where the others have {width}: "
            f"{row.text[:60]!r}. Complete or delete it; a note must start with '#'."
        ) from error
    if quoted and text.count('"') % 2 and "\n" in (table.columns[-1][-1].as_py() or ""):
        raise InputError(f"{source} has a quotation mark that is never closed.")
    return list(table.columns)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    """Drop rows that are blank, or blank but for a comment in the first cell."""
    first, *others = table.columns
    empty = pc.starts_with(text_cells(first), "#").fill_null(True)
    for column in others:
        if not pc.any(empty).as_py():
            return table
        empty = pc.and_(empty, text_cells(column).is_null())
    return table.filter(pc.invert(empty))


def _has_values(column: pa.ChunkedArray) -> bool:
    return any(text_cells(cells).null_count < len(cells) for cells in (column[:SAMPLE_ROWS], column))


def _usual_length(rows: list[Row]) -> int:
    """The most common length, the longer one in a tie; lone cells count only if there is nothing else."""
    counts = Counter(map(len, _uncommented(rows)))
    return max(counts, key=lambda length: (length > 1, counts[length], length))


def _filled_width(rows: list[Row]) -> int:
    """How far the rows of the usual length have values."""
    length = _usual_length(rows)
    return max(_filled_length(row) for row in _uncommented(rows) if len(row) == length)


def _uncommented(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not _is_comment(row)] or rows


def _filled_length(row: Row) -> int:
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell), 0)


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#")
