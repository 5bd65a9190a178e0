"""GraphML, whose writers each keep the genes and the weights under attributes of their own."""

import re
import warnings
from typing import Any

import networkx as nx
import numpy as np

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.conversion import edge_arrays, node_attributes
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, expand_edges
from pymc_coxmrf.io.graphs.names import NAME_SEPARATOR, node_names
from pymc_coxmrf.io.graphs.weights import WEIGHT_NAMES, on_one_scale
from pymc_coxmrf.io.wording import plain_name

# In order of preference, as written by igraph, Cytoscape, Gephi, yEd and KEGGtranslator.
SYMBOLS = r"(gene|hgnc)?symbols?|genes?|genenames|members"
LABELS = ("displayname", "name", "label")
IDENTIFIERS = r"(entrez|ncbi)(gene)?(ids?)?|(kegg|gene)ids?"
GENE = re.compile(r"[\w.:@-]+")


def parse_graphml(text: str) -> EdgeTable:
    """A node that lists several genes gives each of them its edges, as a box does in KGML."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about ports and untyped keys, which do not matter
            graph = nx.parse_graphml(text, force_multigraph=True)
    except (nx.NetworkXError, KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The GraphML is not valid: {error}.") from error
    notes = graph.graph.get("reading_notes", "")
    notes = str(notes).splitlines() + (["Edge directions were ignored."] if graph.is_directed() else [])

    defaults = graph.graph.get("edge_default", {})
    attributes = {plain_name(key): key for *_, own in [(defaults,), *graph.edges(data=True)] for key in own}
    weight = next((attributes[name] for name in WEIGHT_NAMES if name in attributes), None)
    first, second, weights = edge_arrays(graph, weight or "weight", defaults.get(weight, 1.0))
    if weight:
        weights, note = on_one_scale(weights, weight)
        notes.append(note)

    genes, source = _genes(graph)
    notes += [f"Nodes were named by their {source!r}."] if source else []
    nodes = node_attributes(graph)
    sizes = np.array([len(own) for own in genes], np.int64)
    # Serial numbers could pass for Entrez IDs; any other id may be the name that the data use.
    is_name = (sizes == 1) & ~nodes.index.str.fullmatch(r"n?\d+") & (nodes.index != [own[0] for own in genes])
    nodes.loc[is_name, "other_names"] += NAME_SEPARATOR + nodes.index[is_name]
    nodes["other_names"] = nodes["other_names"].str.strip()
    box = np.repeat(np.arange(len(nodes)), sizes)
    nodes = nodes.iloc[box].set_axis(node_names(gene for own in genes for gene in own))
    kept = (first != second) | (sizes[first] == 1)
    left, right, edge = expand_edges(first[kept], second[kept], box, len(sizes))
    return build_edges(nodes, left, right, weights[kept][edge], *notes)


def _genes(graph: nx.MultiGraph) -> tuple[list[list[str]], str | None]:
    """Each node's genes, and the attribute that names them."""
    records: list[dict[str, Any]] = [own for _, own in graph.nodes(data=True)]
    keys = {plain_name(key): key for own in records for key in own}
    symbols = [keys[key] for key in keys if re.fullmatch(SYMBOLS, key)]
    identifiers = [keys[key] for key in keys if re.fullmatch(IDENTIFIERS, key)]
    labels = [keys[key] for key in LABELS if key in keys]
    lists = {
        key: [_listed(own.get(key, ""), is_label=key in labels) for own in records]
        for key in symbols + labels + identifiers
    }

    source = next(iter(lists), None)
    # Where a node has several genes, its label names only the first, or their family, or its synonyms.
    if any(len(own) > 1 for column in lists.values() for own in column):
        source = max(symbols + identifiers or labels[:1], key=lambda key: sum(map(len, lists[key])))
    named = lists[source] if source else [[]] * len(records)
    genes = [own or _listed(node, is_label=True) or [node] for node, own in zip(graph, named, strict=True)]
    return genes, source


def _listed(value: object, *, is_label: bool) -> list[str]:
    """The genes in a value. A label is split only if it is clearly a list, since it may be any text."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if text.startswith("['"):  # Python's way of writing a list
        text = text.strip("[]").replace("'", "")
    spaced = not is_label or all(":" in word for word in text.split())  # hsa:207 hsa:208
    parts = re.split(r"[,;|\s/]+" if spaced else r"[,;]|///", text)
    genes = [part.strip() for part in parts if part.strip()]
    if not all(map(GENE.fullmatch, genes)):
        genes = [text]
    return [gene for gene in genes if gene not in ("NA", "nan", "undefined")]
