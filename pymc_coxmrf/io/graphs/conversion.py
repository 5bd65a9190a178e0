"""Between the edge table and the graphs that users hold: networkx graphs and matrices."""

from itertools import pairwise
from os import PathLike
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, check_edge_count, check_weights, node_table
from pymc_coxmrf.io.graphs.names import among, node_names
from pymc_coxmrf.io.wording import listed


def to_networkx(table: EdgeTable) -> nx.Graph:
    graph = nx.Graph(reading_notes="\n".join(table.notes))
    for name, x, y, other_names in table.nodes[["x", "y", "other_names"]].itertuples():
        graph.add_node(name, **({} if np.isnan(x) else {"x": x, "y": y}))
        if other_names:
            graph.nodes[name]["other_names"] = other_names

    # Filling in one node's neighbours at a time takes half as long as adding edges one by one.
    ends, others = np.append(table.second, table.first), np.append(table.first, table.second)
    order = np.argsort(ends, kind="stable")
    attributes = np.array([{"weight": weight} for weight in table.weights.tolist()], object)
    neighbours, shared = table.nodes.index.to_numpy(object)[others[order]], np.tile(attributes, 2)[order]
    bounds = pairwise(np.searchsorted(ends[order], np.arange(len(graph) + 1)))
    for (_, own), (start, stop) in zip(graph.adjacency(), bounds, strict=True):
        own.update(zip(neighbours[start:stop].tolist(), shared[start:stop].tolist(), strict=True))
    return graph


def as_edge_table(graph: object, columns: pd.Index) -> EdgeTable | None:
    """Any graph whose nodes have names; None for a matrix, whose rows are `columns`."""
    if isinstance(graph, str | PathLike):
        raise InputError(f"Read the graph first: graph=read_graph({str(graph)!r}).")
    if graph is None or callable(graph):  # A graph that is still to be learned has no nodes yet.
        graph = nx.Graph()
    if isinstance(graph, nx.Graph):
        return from_networkx(graph)
    if isinstance(graph, pd.DataFrame) and not _has_default_labels(graph.columns, columns):
        return from_labelled_matrix(graph)
    return graph if isinstance(graph, EdgeTable) else None


def from_networkx(graph: nx.Graph) -> EdgeTable:
    notes = graph.graph.get("reading_notes", "").splitlines()
    notes += ["Edge directions were ignored."] if graph.is_directed() else []
    return build_edges(node_attributes(graph), *edge_arrays(graph), *notes)


def node_attributes(graph: nx.Graph) -> pd.DataFrame:
    drawn = pd.DataFrame([own for _, own in graph.nodes(data=True)], columns=["x", "y", "other_names"])
    x, y = (pd.to_numeric(drawn[axis], errors="coerce").to_numpy(float) for axis in "xy")
    return node_table(graph, x, y, drawn["other_names"].astype("str").fillna("").to_numpy())


def edge_arrays(graph: nx.Graph, weight: str = "weight", default: float = 1.0) -> tuple[Ints, Ints, Floats]:
    check_edge_count(graph.number_of_edges() // 2)
    row = {node: number for number, node in enumerate(graph)}
    try:
        edges = np.fromiter(
            ((row[u], row[v], value) for u, v, value in graph.edges(data=weight, default=default)),
            dtype=[("first", np.int64), ("second", np.int64), ("weight", np.float64)],
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Edge weights must be numbers: {error}.") from error
    return edges["first"], edges["second"], edges["weight"]


def from_labelled_matrix(frame: pd.DataFrame) -> EdgeTable:
    """Rows are aligned to the columns by name; unnamed rows are taken in the columns' order."""
    if frame.shape[0] != frame.shape[1]:
        raise InputError(
            f"An adjacency table must be square, but this one has {frame.shape[0]:,} rows and "
            f"{frame.shape[1]:,} columns. If it lists edges, read it with read_graph or convert it with "
            "networkx.from_pandas_edgelist."
        )
    columns = node_names(frame.columns)
    rows = columns if _has_default_labels(frame.index, columns) else node_names(frame.index)
    if not columns.is_unique:
        raise InputError(f"The adjacency table repeats the names {listed(columns[columns.duplicated()])}.")
    if not among(columns, rows).all():
        # R rewrites HLA-A as HLA.A in the header only.
        if not rows.str.replace("-", ".").equals(columns):
            raise InputError(
                "An adjacency table needs the same names on its rows and columns, but no row is named "
                f"{listed(columns.difference(rows, sort=False))}."
            )
        columns = rows
    return from_matrix(frame.iloc[rows.get_indexer(columns)], columns)


def _has_default_labels(axis: pd.Index, names: pd.Index) -> bool:
    """Whether the axis merely counts 0, 1, 2… and those numbers are not the names in use."""
    return axis.equals(pd.RangeIndex(len(axis))) and not among(node_names(axis), node_names(names)).all()


def from_matrix(matrix: Any, names: pd.Index) -> EdgeTable:
    if not sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"A graph must be a networkx graph, a square DataFrame or a matrix of numbers: {error}."
            ) from error
    if matrix.shape != (len(names), len(names)):
        raise InputError(
            f"The graph's matrix has shape {matrix.shape}, but there are {len(names):,} selectable columns "
            f"({listed(names)}). It needs a row and a column for each, in the table's order, and none for "
            "outcomes or mandatory covariates. A square DataFrame is matched by name instead."
        )
    check_edge_count(((matrix != 0).sum() - len(names)) // 2)
    entries = sparse.csr_array(matrix, dtype=np.float64, copy=True).tocoo()
    # The diagonal is dropped, so it may be missing, as in a table of correlations or distances.
    entries.data[(entries.row == entries.col) & ~np.isfinite(entries.data)] = 0
    check_weights(names, entries.row, entries.col, entries.data)
    matrix = entries.tocsr()
    notes = []
    if (matrix != matrix.T).nnz:
        matrix = (matrix + matrix.T) / 2
        notes.append("The matrix is not symmetric, so it was averaged with its transpose.")
    upper = sparse.triu(matrix, format="coo")
    return build_edges(node_table(names), upper.row, upper.col, upper.data, *notes)
