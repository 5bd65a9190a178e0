"""Formats whose lines differ in length: Cytoscape's SIF and the GMT gene sets of MSigDB."""

import re
import warnings
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import (
    MAX_EDGES,
    EdgeTable,
    build_edges,
    check_edge_count,
    node_table,
    pairs_within,
)
from pymc_coxmrf.io.graphs.table_formats import end_columns, named_edges
from pymc_coxmrf.io.tables.cells import PADDING, are_numbers
from pymc_coxmrf.io.tables.files import read_text
from pymc_coxmrf.io.wording import counted, listed, plain_name

LARGE_SET = 500
MANY_PAIRS = 1_000_000
# Pathway Commons' header; the group is the delimiter.
EXTENDED_SIF = re.compile(r'(?im)^[" ]*PARTICIPANT.?A[" ]*([\t,;])[" ]*INTERACTION.?TYPE')

# The first, second and further filled fields of each line, indexed by its number.
type Fields = tuple[pd.Series, pd.Series, pd.Series]


def parse_sif(text: str) -> EdgeTable:
    """Each line is `source kind target target…`, or a lone node. Any tab makes tabs the only delimiter."""
    check_edge_count(text.count("\n") // 2)
    sources, kinds, targets = _split_fields(text, "\t" if "\t" in text else None)
    if kinds.empty and targets.empty:
        raise InputError("The file lists no edges. SIF's fields are split by tabs or spaces.")
    first = sources.reindex(targets.index)
    incomplete = [*kinds.index[~kinds.index.isin(targets.index)], *first.index[first.isna()]]
    if incomplete:
        raise InputError(
            f"Line {min(incomplete)} is not 'source interaction target', as SIF requires. "
            "Give a plain list of gene pairs the ending .tsv or .csv."
        )
    distinct = targets.cat.categories  # Whole numbers are Entrez IDs.
    if len(weights := targets[targets.isin(distinct[are_numbers(distinct) & distinct.str.contains("[.,]")])]):
        raise InputError(
            f"Line {weights.index[0]} has the number {weights.iloc[0]} for a target, but SIF has "
            "no weights. Use a .tsv file with the header source, target, weight."
        )
    if len(first) and end_columns([plain_name(first.iloc[0]), plain_name(targets.iloc[0])]):
        header = first.index[0]
        if (targets.index == header).sum() > 1:
            raise InputError(
                f"Line {header} is the header of a table with further columns, which SIF would take for "
                "genes. Give the file the ending .tsv."
            )
        sources, first, targets = sources.drop(header), first.iloc[1:], targets.iloc[1:]
    return named_edges(first, targets, lone=sources)


def parse_extended_sif(text: str) -> EdgeTable:
    """Only the third field is a target, and a second table, of the participants, may follow."""
    _, delimiter, table = EXTENDED_SIF.split(text, maxsplit=1)
    edges = re.split(r'(?i)\n[" ]*PARTICIPANT\b', table, maxsplit=1)[0].partition("\n")[2]
    sources, _, targets = _split_fields(edges, delimiter, most=3)
    return named_edges(sources.reindex(targets.index), targets)


def read_gene_sets(path: str | PathLike[str]) -> dict[str, list[str]]:
    """The genes of each set in a GMT file."""
    names, _, genes = _gene_sets(read_text(path))
    if names.duplicated().any():
        raise InputError(f"{path} has several sets called {listed(names[names.duplicated()].unique())}.")
    return {names.get(line, f"line {line}"): own.tolist() for line, own in genes.groupby(level=0)}


def parse_gmt(text: str) -> EdgeTable:
    """All genes of a set are joined to each other."""
    names, descriptions, genes = _gene_sets(text)
    sizes = genes.groupby(level=0).size()
    pairs = int((sizes * (sizes - 1) // 2).sum())
    note = (
        f"Joining all genes within each of {counted(len(sizes), 'gene set')} gives {counted(pairs, 'pair')}; "
        f"the largest set, {names.get(sizes.idxmax())}, has {sizes.max():,} genes."
    )
    if pairs > MAX_EDGES:
        raise InputError(f"{note} The limit is {MAX_EDGES:,} edges: keep fewer or smaller sets.")
    if sizes.max() > LARGE_SET or pairs > MANY_PAIRS:
        warnings.warn(f"{note} Memory and time grow with the square of a set's size.", stacklevel=2)

    table = build_edges(node_table(genes), *pairs_within(genes.index.to_numpy()))
    notes = [note]
    if descriptions.isin(genes).any():
        notes.append("The second field of each line was skipped as a description, though some name a gene.")
    return replace(table, notes=tuple(notes))


def _gene_sets(text: str) -> Fields:
    """Each line is `name description gene gene…`."""
    names, descriptions, genes = _split_fields(text, "\t")
    if genes.empty:
        raise InputError("GMT needs a name, a description and the genes on each line, separated by tabs.")
    return names, descriptions, genes[~genes.reset_index().duplicated().to_numpy()]


def _split_fields(text: str, delimiter: str | None, most: int | None = None) -> Fields:
    """Comments are skipped, and so is what follows the first `most` fields."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    if delimiter:
        rows = pc.split_pattern(lines, delimiter, max_splits=most)
    else:
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    line, starts = pc.list_parent_indices(rows).to_numpy(), rows.offsets.to_numpy()[:-1]
    place = np.arange(len(line)) - starts[line]
    encoded = rows.flatten().dictionary_encode()
    trimmed, distinct = pc.utf8_trim(encoded.dictionary, PADDING).to_pandas().factorize()
    codes = trimmed[encoded.indices.to_numpy()]
    words = pd.Series(pd.Categorical.from_codes(codes, distinct, validate=False), line + 1)
    is_comment = distinct.str.startswith("#")[codes[starts]]
    kept = (words != "").to_numpy() & ~is_comment[line] & (place != most)
    return words[kept & (place == 0)], words[kept & (place == 1)], words[kept & (place >= 2)]
