"""From a graph of genes to the adjacency matrix of the model's features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.conversion import as_edge_table, from_matrix
from pymc_coxmrf.io.graphs.edges import (
    EdgeTable,
    check_edge_count,
    expand_edges,
    pairs_within,
    strongest_edges,
)
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.study.graph.mismatches import case_mismatches, explain_no_match, untranslated_nodes
from pymc_coxmrf.study.graph.pairing import column_names, feature_genes, pair_features

type Links = tuple[Ints, Ints, Floats]


class NoEdgeMatched(InputError):
    """The graph has edges, but none of them joins two features."""


class GraphMatch(NamedTuple):
    """The graph in the order of the features, what happened on the way, and drawing positions (or NaN)."""

    adjacency: sparse.csr_array
    account: tuple[str, ...]
    positions: Floats


def match_graph(graph: object, features: pd.DataFrame, candidates: pd.DataFrame) -> GraphMatch:
    """Give each feature the edges of its genes.

    `features` and `candidates` are indexed by feature name and have the columns `layer` and `label`;
    `features` also has `group`. `candidates` holds every selectable column before any was dropped, in the
    order of an unlabelled matrix.
    """
    table, pairs = _paired(graph, features, candidates)
    links, edge_matched = _graph_links(table, pairs, features)
    if len(edge_matched) and not edge_matched.any():
        raise NoEdgeMatched(explain_no_match(table, pairs, features, in_graph(graph, candidates)))

    account = ["No graph was given."]
    if graph is not None:
        account = [
            f"Graph: {pairs['feature'].nunique():,} of {counted(len(features), 'feature')} matched "
            f"{pairs['node'].nunique():,} of {counted(len(table.nodes), 'node')}; "
            f"{edge_matched.sum():,} of {counted(len(edge_matched), 'edge')} matched.",
            *table.notes,
            *case_mismatches(table, pairs, features),
            *untranslated_nodes(table, pairs),
        ]
    by_gene = pairs[pairs["by"] == "gene"]
    account += _shared_genes(by_gene, features)
    # A graph that spells out its layers, or has no edges on purpose, is taken as it is.
    spells_layers = len(by_gene) < len(pairs) and (features["layer"].iloc[by_gene["feature"]] == "").all()
    if len(edge_matched) and features["layer"].nunique() > 1 and not spells_layers:
        links.append(_layer_links(by_gene, features))
        account.append(
            f"Edges apply within each layer; added {counted(len(links[-1][0]), 'edge')} "
            "between features of the same gene in different layers."
        )
    if features["group"].nunique() > 1:
        links.append(_group_links(features))
        account.append(
            f"Edges apply within each group; added {counted(len(links[-1][0]), 'edge')} "
            "between copies of the same feature in different groups."
        )

    first, second, weights = strongest_edges(*map(np.concatenate, zip(*links, strict=True)))
    check_edge_count(len(weights))
    upper = sparse.csr_array((weights, (first, second)), (len(features), len(features)))
    if upper.nnz != edge_matched.sum():
        account.append(f"The model's graph has {counted(upper.nnz, 'edge')}.")
    positions = table.nodes[["x", "y"]].iloc[pairs["node"]].groupby(pairs["feature"].to_numpy()).first()
    positions = positions.reindex(range(len(features))).to_numpy(np.float64)
    return GraphMatch(upper + upper.T, tuple(account), positions)


def in_graph(graph: object, candidates: pd.DataFrame) -> Bools:
    """Which candidates a node stands for; in an unlabelled matrix, which have an edge."""
    _, pairs = _paired(graph, candidates.assign(group=""), candidates)
    return np.isin(np.arange(len(candidates)), pairs["feature"])


def _paired(
    graph: object, features: pd.DataFrame, candidates: pd.DataFrame
) -> tuple[EdgeTable, pd.DataFrame]:
    if table := as_edge_table(graph, candidates.index):
        return table, pair_features(table.nodes, features)

    table = from_matrix(graph, candidates.index)
    # By label, so that a column's indicators and its copies in each group all take the column's row.
    rows = candidates[["layer", "label"]].assign(node=np.arange(len(candidates)))
    nodes = features[["layer", "label"]].merge(rows, how="left", validate="many_to_one")["node"]
    pairs = pd.DataFrame({"feature": np.arange(len(features)), "node": nodes.astype("int64"), "by": "layer"})
    return table, pairs[pairs["node"].isin(np.union1d(table.first, table.second))]


def _graph_links(table: EdgeTable, pairs: pd.DataFrame, features: pd.DataFrame) -> tuple[list[Links], Bools]:
    """The links that the graph's edges give, and which edges gave any."""
    links: list[Links] = []
    matched = np.zeros(len(table.weights), bool)
    feature, node = pairs["feature"].to_numpy(), pairs["node"].to_numpy()

    def keep(left: Ints, right: Ints, edge: Ints, allowed: Bools) -> None:
        links.append((left[allowed], right[allowed], table.weights[edge[allowed]]))
        matched[edge[allowed]] = True
        check_edge_count(sum(len(weights) for _, _, weights in links))

    block = features.groupby(["group", "layer"], sort=False).ngroup().to_numpy()[feature]
    for number in range(block.max(initial=0) + 1):
        own = block == number
        left, right, edge = expand_edges(table.first, table.second, node[own], len(table.nodes))
        left, right = feature[own][left], feature[own][right]
        keep(left, right, edge, left != right)

    # An edge crosses layers if an end names its layer, and groups if both ends name theirs.
    specific = np.isin(np.arange(len(table.nodes)), node[pairs["by"] != "gene"])
    if specific.any() and len(np.unique(block)) > 1:
        crossing = np.flatnonzero(specific[table.first] | specific[table.second])
        left, right, edge = expand_edges(table.first[crossing], table.second[crossing], node, len(specific))
        group, names_group = features["group"].factorize()[0][feature], (pairs["by"] == "group").to_numpy()
        allowed = (group[left] == group[right]) | (names_group[left] & names_group[right])
        keep(feature[left], feature[right], crossing[edge], allowed & (block[left] != block[right]))
    return links, matched


def _shared_genes(by_gene: pd.DataFrame, features: pd.DataFrame) -> list[str]:
    blocks = features[["group", "layer"]].iloc[by_gene["feature"]].assign(node=by_gene["node"].to_numpy())
    shared = blocks.loc[blocks.duplicated(), "node"].nunique()
    if not shared:
        return []
    return [f"For {counted(shared, 'gene')} with several features in one table, each takes the gene's edges."]


def _layer_links(by_gene: pd.DataFrame, features: pd.DataFrame) -> Links:
    # Sharing a node also counts: one layer may use symbols and another the identifiers given in `ids`.
    by_node = pd.DataFrame({"feature": by_gene["feature"], "key": "node " + by_gene["node"].astype("str")})
    genes = pd.concat([feature_genes(features), by_node])
    return _join_namesakes(features, genes, same="group", different="layer")


def _group_links(features: pd.DataFrame) -> Links:
    columns = column_names(features.reset_index(names="name"))
    copies = pd.DataFrame({"feature": columns.index, "key": columns.array})
    return _join_namesakes(features, copies, same="layer", different="group")


def _join_namesakes(features: pd.DataFrame, keys: pd.DataFrame, *, same: str, different: str) -> Links:
    feature = keys["feature"].to_numpy()
    key = keys.groupby([keys["key"].to_numpy(), features[same].to_numpy()[feature]]).ngroup().to_numpy()
    left, right = (feature[members] for members in pairs_within(key))
    side = features[different].factorize()[0]
    across = side[left] != side[right]
    return strongest_edges(left[across], right[across], np.ones(across.sum()))
