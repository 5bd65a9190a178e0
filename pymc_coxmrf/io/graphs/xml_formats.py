"""KEGG's KGML and GraphML."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

import networkx as nx
import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.conversion import from_networkx
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, check_edge_count, expand_edges, node_table

MAX_XML_CHARACTERS = 200_000_000
# In order of preference, as written by igraph, Cytoscape, Gephi and yEd.
NAME_ATTRIBUTES = ("symbol", "gene_symbol", "hgnc_symbol", "gene", "display name", "name", "label")


def parse_xml_graph(text: str) -> EdgeTable:
    if len(text) > MAX_XML_CHARACTERS:
        raise InputError(f"XML is read up to {MAX_XML_CHARACTERS:,} characters. Export an edge list instead.")
    text = text.lstrip()
    try:
        root = ElementTree.fromstring(text)
    except DefusedXmlException as error:
        raise InputError("The XML declares entities, which are not expanded. Remove them.") from error
    except ParseError as error:
        raise InputError(f"The XML is damaged or incomplete: {error}.") from error
    kind = root.tag.rpartition("}")[2]
    if kind == "pathway":
        return _parse_kgml(root)
    if kind == "graphml":
        return _parse_graphml(text)
    raise InputError(f"The XML starts with <{kind}>, so it is neither KGML (<pathway>) nor GraphML.")


def _parse_kgml(pathway: Element) -> EdgeTable:
    """A relation joins every gene of one entry to every gene of the other."""
    entries = {entry.get("id"): entry for entry in pathway.iterfind("{*}entry")}
    if len(entries) < len(pathway.findall("{*}entry")):
        raise InputError("Two KGML entries have the same id.")
    names: list[str] = []
    positions: list[tuple[float, float]] = []
    gene_rows: dict[str | None, range] = {}
    for key, entry in entries.items():
        if entry.get("type") == "gene":
            genes = entry.get("name", "").split()
            gene_rows[key] = range(len(names), len(names) + len(genes))
            names += genes
            positions += [_position(entry)] * len(genes)
    if not names:
        raise InputError(
            "The pathway has no genes. Reference maps (map, ko, ec) list none: use an organism's own "
            "version, such as hsa05224."
        )

    ends = [(relation.get("entry1"), relation.get("entry2")) for relation in pathway.iterfind("{*}relation")]
    number = {key: row for row, key in enumerate(dict.fromkeys(key for pair in ends for key in pair))}
    members: list[int] = []
    owners: list[int] = []
    for key, owner in number.items():
        rows = [row for part in _parts(key, entries) for row in gene_rows.get(part, ())]
        members += rows
        owners += [owner] * len(rows)
        check_edge_count(len(members))
    related = np.array([(number[a], number[b]) for a, b in ends if a != b], np.int64).reshape(-1, 2)
    left, right, _ = expand_edges(related[:, 0], related[:, 1], np.array(owners, np.int64), len(number))
    table = build_edges(
        node_table(names, *np.transpose(positions)), np.take(members, left), np.take(members, right)
    )
    if not len(table.weights):
        raise InputError("The pathway has no relation between two genes, so it gives no edges.")
    # A map draws the same genes in several places, so its repeats are no news.
    return replace(table, notes=())


def _parts(key: str | None, entries: dict[str | None, Element]) -> set[str | None]:
    """The entry itself and, for a group, its members at any depth."""
    found, waiting = set(), [key]
    while waiting:
        key = waiting.pop()
        if key not in entries:
            raise InputError(f"The KGML refers to entry {key}, which it does not define.")
        if key not in found:
            found.add(key)
            waiting += [component.get("id") for component in entries[key].iterfind("{*}component")]
    return found


def _position(entry: Element) -> tuple[float, float]:
    graphics = entry.find("{*}graphics[@x][@y]")
    if graphics is None:  # Overview maps draw genes as lines.
        return np.nan, np.nan
    x, y = pd.to_numeric([graphics.get("x"), graphics.get("y")], errors="coerce")
    return float(x), float(y)


def _parse_graphml(text: str) -> EdgeTable:
    try:
        graph = nx.parse_graphml(text, force_multigraph=True)
    except (nx.NetworkXError, KeyError, ValueError) as error:
        raise InputError(f"The GraphML is not valid: {error}.") from error
    default_weight = graph.graph.get("edge_default", {}).get("weight", 1.0)
    for _, _, attributes in graph.edges(data=True):
        lowered = {key.lower(): value for key, value in attributes.items()}
        attributes["weight"] = lowered.get("weight", default_weight)

    records = [{key.lower(): value for key, value in data.items()} for _, data in graph.nodes(data=True)]
    source = next((key for key in NAME_ATTRIBUTES if any(key in record for record in records)), None)
    if source is None:
        return from_networkx(graph)
    names = {}
    for node, record in zip(graph, records, strict=True):
        name = str(record.get(source, "")).strip()
        names[node] = node if name in ("", "NA") else name
        # Serial numbers could pass for Entrez IDs; any other id may be the name that the data use.
        if names[node] != node and not re.fullmatch(r"n?\d+", node):
            graph.nodes[node].setdefault("other_names", node)
    return from_networkx(nx.relabel_nodes(graph, names)).noting(f"Nodes were named by their {source!r}.")
