"""Graphs saved as tables: edge lists, STRING's among them, and adjacency tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs import databases
from pymc_coxmrf.io.graphs.conversion import from_labelled_matrix
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, check_edge_count, node_table
from pymc_coxmrf.io.graphs.weights import WEIGHT_NAMES, on_one_scale
from pymc_coxmrf.io.tables.cells import are_numbers, parse_cells
from pymc_coxmrf.io.tables.files import read_frame
from pymc_coxmrf.io.wording import counted, listed, plain_name

# Headers are compared in lower case without punctuation. Symbols come before the identifiers beside them.
END_COLUMNS = [
    ("preferrednamea", "preferrednameb"),  # STRING's API
    ("sourcegenesymbol", "targetgenesymbol"),  # OmniPath
    ("officialsymbolinteractora", "officialsymbolinteractorb"),  # BioGRID
    ("officialsymbola", "officialsymbolb"),
    ("idinteractora", "idinteractorb"),  # PSI-MITAB
    ("idsinteractora", "idsinteractorb"),
    ("source", "target"),
    ("from", "to"),
    ("src", "dest"),
    ("fromnode", "tonode"),  # WGCNA
    ("tf", "target"),
    ("regulator", "target"),
    *(
        (stem + first, stem + second)
        for stem in ("node", "symbol", "gene", "protein", "feature", "participant", "interactor", "id")
        for first, second in ("12", "ab")
    ),
]


def read_text_frame(path: Path) -> pd.DataFrame:
    """The file's cells as text, with its first row as the column names whether or not it is a header."""
    try:
        return read_frame(path, as_text=True)
    except InputError:
        # A file of one row is a header without data, or a single edge.
        if len(row := read_frame(path, header=False, as_text=True)) != 1:
            raise
    return row.set_axis(row.iloc[0].fillna("").tolist(), axis="columns").iloc[:0]


def end_columns(header: list[str]) -> tuple[str, str] | None:
    return next((pair for pair in END_COLUMNS if set(pair) <= set(header)), None)


def parse_table(cells: pd.DataFrame, path: Path) -> EdgeTable:
    header = [plain_name(name) for name in cells.columns]
    if "componentsgenesymbols" in header:  # OmniPath's table of complexes
        complexes = cells.iloc[:, header.index("componentsgenesymbols")].dropna()
        return databases.with_complexes_opened(build_edges(node_table(complexes), [], []), complexes)
    ends = end_columns(header)
    # A matrix may name its genes gene1, gene2, gene3.
    if ends and ends[0][:-1] + "3" not in header and not _rows_repeat_header(cells):
        return _parse_named_columns(cells, header, [header.index(end) for end in ends])
    if cells.shape[1] < 2:
        raise InputError("There is only one column, but an edge needs two genes.")
    if cells.shape[1] > 2 and set(cells.columns) <= {"0", "1"}:
        raise InputError("An adjacency table needs the genes' names as its header.")
    last_is_name = not are_numbers(cells.columns[-1:])[0]
    is_square = cells.shape in ((2, 2), (3, 3)) and set(np.diag(cells)) <= {"0", "0.0", "1", "1.0"}
    if cells.shape[1] > 3 or header[0] == "" or (is_square and last_is_name) or _rows_repeat_header(cells):
        return _parse_adjacency(cells.replace({"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}))
    unweighted = [i for i, name in enumerate(header) if name not in WEIGHT_NAMES]
    if len(unweighted) < 2:
        raise InputError(f"An edge needs two genes beside its weight, but the columns are {listed(cells)}.")
    if cells.shape[1] == 3 and (len(unweighted) == 2 or (last_is_name and _is_numeric(cells.iloc[:, 2]))):
        return _parse_named_columns(cells, header, unweighted[:2])
    # Read again, as the supposed header may be the first edge or one that is commented out.
    return _parse_bare_columns(read_frame(path, header=False, as_text=True))


def _rows_repeat_header(cells: pd.DataFrame) -> bool:
    names = cells.columns[1:]
    return (
        len(cells) == len(names) > 1 and set(cells.iloc[:, 0]) == set(names) and _is_numeric(cells.iloc[:, 1])
    )


def _parse_named_columns(cells: pd.DataFrame, header: list[str], ends: list[int]) -> EdgeTable:
    cells, notes = databases.usable_rows(cells, header)
    weights: Floats | float = 1.0
    unused = [i for i, name in enumerate(header) if name and i not in ends]
    if databases.has_own_scales(header):
        notes.append("Every edge has weight 1, since BioGRID's scores differ in meaning between studies.")
    elif weight := [header.index(name) for name in WEIGHT_NAMES if name in header][:1]:
        weights, note = on_one_scale(_numbers(cells.iloc[:, weight])[:, 0], cells.columns[weight[0]])
        notes.append(note)
    elif numeric := [cells.columns[i] for i in unused if _is_numeric(cells.iloc[:, i])]:
        if len(unused) == 1:
            raise InputError(
                f"It is unclear whether column {listed(numeric)} holds edge weights. "
                "Name it 'weight' if it does, and remove it if not."
            )
        notes.append(f"Every edge has weight 1: {listed(numeric)} went unused, as none is named 'weight'.")
    table = named_edges(cells.iloc[:, ends[0]], cells.iloc[:, ends[1]], weights).noting(*notes)
    return databases.with_complexes_opened(table, databases.complex_names(cells, header, ends))


def _parse_bare_columns(rows: pd.DataFrame) -> EdgeTable:
    """Two genes a row, with a weight after them or a kind of interaction after or between them."""
    if rows.shape[1] not in (2, 3):
        raise InputError("The rows do not hold two genes each.")
    if rows.shape[1] == 2:
        note = f"The first row was read as an edge: {listed(rows.iloc[0])}."
        return named_edges(rows[0], rows[1]).noting(note)
    if _is_numeric(rows[2]):
        are_ids = rows[0].str.isdigit().all() and rows[2].str.isdigit().all()
        if are_ids and not rows[1].str.contains(r"\d").any():  # 7157 activates 4193
            return named_edges(rows[0], rows[2])
        return named_edges(rows[0], rows[1], _numbers(rows[[2]])[:, 0]).noting("Weights come from column 3.")
    partners = [i for i in (1, 2) if rows[i].isin(rows[0].unique()).any()]
    if len(partners) != 1 or _is_numeric(rows[3 - partners[0]]):
        raise InputError(
            "It is unclear which two columns hold the genes. Name them 'source' and 'target' in a header."
        )
    return named_edges(rows[0], rows[partners[0]])


def _parse_adjacency(cells: pd.DataFrame) -> EdgeTable:
    is_bare = len(cells) == cells.shape[1] and cells.columns[0] != "" and _is_numeric(cells.iloc[:, 0])
    body, rows = (cells, cells.columns) if is_bare else (cells.iloc[:, 1:], cells.iloc[:, 0])
    if body.shape[0] != body.shape[1] or not _is_numeric(body.iloc[:, 0]):
        raise InputError(
            "The table is neither an edge list, whose header should call the two gene columns 'source' and "
            f"'target', nor a square adjacency table of numbers: it has {len(cells):,} rows under "
            f"the columns {listed(cells.columns)}."
        )
    return from_labelled_matrix(pd.DataFrame(_numbers(body), pd.Index(rows), body.columns))


def named_edges(
    first: pd.Series, second: pd.Series, weights: Floats | float = 1.0, lone: pd.Series | None = None
) -> EdgeTable:
    """The graph of two columns of genes; `lone` genes are nodes even without an edge."""
    check_edge_count(len(first) // 2)
    codes, names = pd.concat([first, second, lone], ignore_index=True).factorize()
    ends, lone_codes = codes[: 2 * len(first)].reshape(2, -1), codes[2 * len(first) :]
    # Blank (code -1) and NA both stand for a gene without a name; as a node, NA would be a false hub.
    named = np.append(~names.isin(["NA", "-"]) & ~names.str.startswith("#"), False)
    complete = named[ends[0]] & named[ends[1]]
    if not complete.any():
        raise InputError("The file lists no edges: no row has two genes.")
    ends, weights = ends.compress(complete, axis=1), np.broadcast_to(weights, complete.shape)[complete]
    is_node = np.zeros_like(named)
    is_node[ends], is_node[lone_codes] = True, named[lone_codes]
    table = build_edges(node_table(names[is_node[:-1]]), *(is_node.cumsum() - 1)[ends], weights)
    if skipped := (~complete).sum():
        return table.noting(f"Skipped {counted(skipped, 'row')} with a blank or NA gene or a leading #.")
    return table


def _is_numeric(column: pd.Series) -> bool:
    """Whether the column starts with mostly numbers; `_numbers` then names any cell that is not one."""
    filled = column.head(100).dropna()
    return bool(2 * are_numbers(filled).sum() > len(filled))


def _numbers(cells: pd.DataFrame) -> Floats:
    names = [str(name) for name in cells.columns]
    text = pa.Table.from_pandas(cells.set_axis(range(len(names)), axis="columns"), preserve_index=False)
    parsed = parse_cells(dict(enumerate(text.columns)), names, decimal=None, semicolons=False, source="it")
    for i, column in parsed.items():
        if column.type == pa.string() and len(words := column.drop_null()):
            raise InputError(
                f"Edge weights must be numbers with one decimal mark, but column {names[i]!r} holds "
                f"{listed(words.filter(~are_numbers(words)).unique() or words, 3)}."
            )
    return np.column_stack([column.to_numpy() for column in parsed.values()]).astype(np.float64)
