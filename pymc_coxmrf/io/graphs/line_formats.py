"""Formats whose lines differ in length: Cytoscape's SIF and the GMT gene sets of MSigDB."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pymc_coxmrf._typing import Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import MAX_EDGES, EdgeTable, build_edges, check_edge_count, node_table
from pymc_coxmrf.io.tables.cells import PADDING
from pymc_coxmrf.io.wording import counted

LARGE_SET = 500
MANY_PAIRS = 1_000_000


class Fields(NamedTuple):
    """Every filled field of a file: which of the distinct `words` it is, its line and its place in it."""

    words: pd.Index
    word: Ints
    line: Ints
    place: Ints


def parse_sif(text: str) -> EdgeTable:
    """Each line is `source kind target target…`, or a lone node. Any tab makes tabs the only delimiter."""
    check_edge_count(text.count("\n") // 2)
    words, word, line, place = _split_fields(text, "\t" if "\t" in text else None)
    is_source, is_target = place == 0, place >= 2
    sources = np.full(line.max(initial=0) + 1, -1)
    sources[line[is_source]] = word[is_source]
    first, second = sources[line[is_target]], word[is_target]

    incomplete = np.zeros(len(sources), bool)
    incomplete[line[place == 1]] = True
    incomplete[line[is_target]] = first < 0
    if incomplete.any():
        raise InputError(
            f"Line {incomplete.argmax() + 1} is not 'source interaction target', as SIF requires. "
            "Give a plain list of gene pairs the ending .tsv or .csv."
        )
    is_weight = np.asarray(words.str.fullmatch(r"-?\d*[.,]\d+"))[second]
    if is_weight.any():
        at = is_weight.argmax()
        raise InputError(
            f"Line {line[is_target][at] + 1} has the number {words[second[at]]} for a target, but SIF has "
            "no weights. Use a .tsv file with the header source, target, weight."
        )
    nodes = word[is_source]
    if len(first) and (words[first[0]].lower(), words[second[0]].lower()) == ("source", "target"):
        first, second, nodes = first[1:], second[1:], nodes[nodes != first[0]]
    if not len(first):
        raise InputError(
            "The file lists no edges. SIF needs 'source interaction target', split by tabs or spaces."
        )
    return _edges_between_words(words, np.concatenate([nodes, second]), first, second)


def parse_gmt(text: str) -> EdgeTable:
    """Each line is `name description gene gene…`; all genes of a set are joined to each other."""
    words, word, line, place = _split_fields(text, "\t")
    members = np.unique(line[place >= 2] << 32 | word[place >= 2])
    if not len(members):
        raise InputError("GMT needs a name, a description and the genes on each line, separated by tabs.")
    genes = members & 0xFFFFFFFF
    lines, starts, sizes = np.unique(members >> 32, return_index=True, return_counts=True)
    pairs = int((sizes * (sizes - 1) // 2).sum())
    largest = words[word[np.searchsorted(line, lines[sizes.argmax()])]]
    note = (
        f"Joining all genes within each of {counted(len(sizes), 'gene set')} gives {counted(pairs, 'pair')}; "
        f"the largest set, {largest}, has {sizes.max():,} genes."
    )
    if pairs > MAX_EDGES:
        raise InputError(f"{note} The limit is {MAX_EDGES:,} edges: keep fewer or smaller sets.")
    if sizes.max() > LARGE_SET or pairs > MANY_PAIRS:
        warnings.warn(f"{note} Memory and time grow with the square of a set's size.", stacklevel=2)

    later = np.repeat(starts + sizes, sizes) - np.arange(len(genes)) - 1
    first = np.repeat(np.arange(len(genes)), later)
    second = first + 1 + np.arange(pairs) - np.repeat(np.cumsum(later) - later, later)
    notes = [note]
    if np.isin(word[place == 1], genes).any():
        notes.append("The second field of each line was skipped as a description, though some name a gene.")
    return replace(_edges_between_words(words, genes, genes[first], genes[second]), notes=tuple(notes))


def _split_fields(text: str, delimiter: str | None) -> Fields:
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    if delimiter:
        rows = pc.split_pattern(lines, delimiter)
    else:
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    encoded = rows.flatten().dictionary_encode()
    trimmed, words = pc.utf8_trim(encoded.dictionary, PADDING).to_pandas().factorize()
    word = trimmed[encoded.indices.to_numpy()]
    line = pc.list_parent_indices(rows).to_numpy()
    starts = rows.offsets.to_numpy()[:-1]
    place = np.arange(len(word)) - starts[line]

    kept = np.asarray(words != "")[word]
    is_comment = np.asarray(words.str.startswith("#"))
    if is_comment.any():
        kept &= ~is_comment[word[starts]][line]
    return Fields(words, word[kept], line[kept], place[kept])


def _edges_between_words(words: pd.Index, nodes: Ints, first: Ints, second: Ints) -> EdgeTable:
    is_node = np.zeros(len(words), bool)
    is_node[nodes] = True
    row = is_node.cumsum() - 1
    return build_edges(node_table(words[is_node]), row[first], row[second])
