"""The array form that every graph takes inside the package, and the rules for loops and repeats."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.names import join_names, node_names, split_names
from pymc_coxmrf.io.wording import counted

MAX_EDGES = 10_000_000


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """An undirected graph that lists each edge once, with `first < second` and a positive weight.

    `nodes` is indexed by name and has the columns `x`, `y` and `other_names`; `first` and `second` are its
    row numbers. `notes` tell the user which rules were applied on the way.
    """

    nodes: pd.DataFrame
    first: Ints
    second: Ints
    weights: Floats
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> "EdgeTable":
        return replace(self, notes=(*self.notes, *notes))


def node_table(
    names: Iterable[object], x: ArrayLike = np.nan, y: ArrayLike = np.nan, aliases: ArrayLike = ""
) -> pd.DataFrame:
    nodes = pd.DataFrame({"x": x, "y": y, "other_names": aliases}, node_names(names))
    return nodes.astype({"other_names": "str"})


def build_edges(
    nodes: pd.DataFrame, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0, *notes: str
) -> EdgeTable:
    """Merge nodes of the same name, drop self-loops and zero weights, and keep the strongest of repeats."""
    first, second = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
    weights = np.broadcast_to(np.asarray(weights, np.float64), first.shape)
    check_edge_count(len(first) // 2)  # Files may list each edge both ways.
    check_weights(nodes.index, first, second, weights)
    if not nodes.index.is_unique:
        merged_row = nodes.index.factorize()[0]
        first, second, nodes = merged_row[first], merged_row[second], _merge_namesakes(nodes)

    kept = (weights > 0) & (first != second)
    table = EdgeTable(nodes, *strongest_edges(first[kept], second[kept], weights[kept]), notes)
    check_edge_count(len(table.weights))
    if loops := (weights > 0).sum() - kept.sum():
        table = table.noting(f"Dropped {counted(loops, 'self-loop')}.")
    if repeats := kept.sum() - len(table.weights):
        merged = counted(repeats, "repeated or reversed edge")
        table = table.noting(f"Merged {merged}, keeping the largest weight.")
    return table


def merge_graphs(graphs: Sequence[EdgeTable]) -> EdgeTable:
    if len(graphs) == 1:
        return graphs[0]
    starts = np.cumsum([0, *(len(graph.nodes) for graph in graphs[:-1])])
    return build_edges(
        pd.concat([graph.nodes for graph in graphs]),
        np.concatenate([graph.first + start for graph, start in zip(graphs, starts, strict=True)]),
        np.concatenate([graph.second + start for graph, start in zip(graphs, starts, strict=True)]),
        np.concatenate([graph.weights for graph in graphs]),
        *(note for graph in graphs for note in graph.notes),
    )


def strongest_edges(first: Ints, second: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Each unordered pair once, in sorted order, with its largest weight."""
    pairs = np.minimum(first, second) << 32 | np.maximum(first, second)
    if (weights == weights[:1]).all():
        pairs.sort()
    else:
        order = np.argsort(pairs)
        pairs, weights = pairs[order], weights[order]
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    if len(starts) < len(pairs):
        pairs, weights = pairs[starts], np.maximum.reduceat(weights, starts)
    return pairs >> 32, pairs & 0xFFFFFFFF, weights


def expand_edges(first: Ints, second: Ints, owners: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """Join every member of an edge's one end to every member of its other end.

    Member i belongs to `owners[i]`, one of `size` nodes. Returns the two members and the edge they came from.
    """
    counts = np.bincount(owners, minlength=size)
    members, starts = np.argsort(owners, kind="stable"), np.cumsum(counts) - counts
    products = counts[first] * counts[second]
    check_edge_count(products.sum())
    if counts.max(initial=0) <= 1:
        edge = np.flatnonzero(products)
        return members[starts[first[edge]]], members[starts[second[edge]]], edge
    edge = np.repeat(np.arange(len(first)), products)
    rank = np.arange(len(edge)) - (np.cumsum(products) - products)[edge]
    left, right = np.divmod(rank, counts[second[edge]])
    return members[starts[first[edge]] + left], members[starts[second[edge]] + right], edge


def pairs_within(owners: Ints) -> tuple[Ints, Ints]:
    """Every two members that have the same owner, once."""
    members = np.argsort(owners, kind="stable")
    later = np.searchsorted(owners[members], owners[members], side="right") - np.arange(len(members)) - 1
    check_edge_count(later.sum())
    first = np.repeat(np.arange(len(members)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return members[first], members[second]


def check_edge_count(count: int | np.integer) -> None:
    if count > MAX_EDGES:
        raise InputError(
            f"The graph would have {count:,} edges or more; the limit is {MAX_EDGES:,}. "
            "Use fewer pathways, smaller gene sets or only the strongest edges."
        )


def check_weights(names: pd.Index, first: Ints, second: Ints, weights: Floats) -> None:
    invalid = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(invalid):
        edge = invalid[0]
        advice = " For signed weights, give their absolute values." if weights[edge] < 0 else ""
        raise InputError(
            f"Edge weights must be finite numbers and not negative, but the edge from {names[first[edge]]} "
            f"to {names[second[edge]]} has weight {weights[edge]:g} ({len(invalid):,} such in all).{advice}"
        )


def _merge_namesakes(nodes: pd.DataFrame) -> pd.DataFrame:
    merged = nodes[["x", "y"]].groupby(level=0, sort=False).first()
    return merged.assign(other_names=join_names(split_names(nodes["other_names"]), merged.index))
