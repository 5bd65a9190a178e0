"""Formats whose lines differ in length: Cytoscape's SIF and the GMT gene sets of MSigDB."""

import warnings
from dataclasses import replace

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
from pymc_coxmrf.io.graphs.table_formats import named_edges
from pymc_coxmrf.io.tables.cells import PADDING
from pymc_coxmrf.io.wording import counted

LARGE_SET = 500
MANY_PAIRS = 1_000_000


def parse_sif(text: str) -> EdgeTable:
    """Each line is `source kind target target…`, or a lone node. Any tab makes tabs the only delimiter."""
    check_edge_count(text.count("\n") // 2)
    sources, kinds, targets = _split_fields(text, "\t" if "\t" in text else None)
    first = sources.reindex(targets.index)
    incomplete = [*kinds.index[~kinds.index.isin(targets.index)], *first.index[first.isna()]]
    if incomplete:
        raise InputError(
            f"Line {min(incomplete)} is not 'source interaction target', as SIF requires. "
            "Give a plain list of gene pairs the ending .tsv or .csv."
        )
    if len(weights := targets[targets.str.fullmatch(r"-?\d*[.,]\d+")]):
        raise InputError(
            f"Line {weights.index[0]} has the number {weights.iloc[0]} for a target, but SIF has "
            "no weights. Use a .tsv file with the header source, target, weight."
        )
    if len(first) and (first.iloc[0].lower(), targets.iloc[0].lower()) == ("source", "target"):
        sources, first, targets = sources.drop(first.index[0]), first.iloc[1:], targets.iloc[1:]
    return named_edges(first, targets, lone=sources)


def parse_gmt(text: str) -> EdgeTable:
    """Each line is `name description gene gene…`; all genes of a set are joined to each other."""
    names, descriptions, genes = _split_fields(text, "\t")
    genes = genes[~genes.reset_index().duplicated().to_numpy()]
    if genes.empty:
        raise InputError("GMT needs a name, a description and the genes on each line, separated by tabs.")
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


def _split_fields(text: str, delimiter: str | None) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The lines' first, second and further filled fields, indexed by line number, without comments."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    if delimiter:
        rows = pc.split_pattern(lines, delimiter)
    else:
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    line, starts = pc.list_parent_indices(rows).to_numpy(), rows.offsets.to_numpy()[:-1]
    place = np.arange(len(line)) - starts[line]
    words = pc.utf8_trim(rows.flatten(), PADDING).dictionary_encode().to_pandas().set_axis(line + 1)
    kept = (words != "").to_numpy() & ~words.iloc[starts].str.startswith("#").to_numpy()[line]
    return words[kept & (place == 0)], words[kept & (place == 1)], words[kept & (place >= 2)]
