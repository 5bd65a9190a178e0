"""KEGG's pathway maps: from boxes, complexes and compounds to edges between genes."""

from dataclasses import replace
from itertools import combinations
from xml.etree.ElementTree import Element

import networkx as nx
import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, expand_edges, node_table
from pymc_coxmrf.io.wording import counted

# Far above KEGG's largest maps. Nested groups and chains of compounds can multiply a few relations.
MAX_STEPS = 1_000_000

type Entries = dict[str, Element]
type Link = tuple[str, str]


def parse_kgml(pathway: Element) -> EdgeTable:
    """A relation joins every gene of one box to every gene of the other. A box's own are alternatives."""
    entries = {entry.get("id", ""): entry for entry in pathway.iterfind("{*}entry")}
    if len(entries) < len(pathway.findall("{*}entry")):
        raise InputError("Two KGML entries have the same id.")
    boxes = {key: entries[key].get("name", "").split() for key in _of_type(entries, "gene")}
    if not any(boxes.values()):
        raise InputError(
            "The pathway has no genes. Reference maps (map, ko, ec) list none: use an organism's own "
            "version, such as hsa05224."
        )
    relations = [(link.get("entry1", ""), link.get("entry2", "")) for link in pathway.iterfind("{*}relation")]
    parts = [(key, part.get("id", "")) for key in entries for part in entries[key].iterfind("{*}component")]
    if unknown := {key for link in relations + parts for key in link} - set(entries):
        raise InputError(f"The KGML refers to entry {min(unknown)}, which it does not define.")

    # A complex stands for its members, which are joined to each other.
    nested = _reached(parts, {*boxes, *(group for group, _ in parts)})
    members = {key: sorted(own & boxes.keys()) for key, own in nested.items()}
    _check_steps(sum(len(own) ** 2 for own in members.values()))
    links = [link for own in members.values() for link in combinations(own, 2)]

    # A compound that is drawn in several places is one compound, as a gene is.
    compounds = {key: entries[key].get("name", key) for key in _of_type(entries, "compound")}
    relations = [(compounds.get(a, a), compounds.get(b, b)) for a, b in relations]
    bridges, bridged = _through_compounds(relations, set(compounds.values()), set(members))
    related = [(a, b) for a, b in relations + bridges if a != b and a in members and b in members]
    _check_steps(sum(len(members[a]) * len(members[b]) for a, b in related))
    links += [(left, right) for a, b in related for left in members[a] for right in members[b]]

    table = _join_boxes(boxes, links, entries)
    if not len(table.weights):
        raise InputError("The pathway has no relation between two genes, so it gives no edges.")
    lost = sum(not (set(link) <= members.keys() or link in bridged) for link in relations)
    note = (
        f"Left out {lost:,} of the {counted(len(relations), 'relation')} of {pathway.get('name', 'a map')}, "
        "which end at another map or at a compound with no gene beyond it."
    )
    # A map draws the same genes in several places, so its repeats are no news.
    return replace(table, notes=(note,) if lost else ())


def _of_type(entries: Entries, kind: str) -> list[str]:
    return [key for key, entry in entries.items() if entry.get("type") == kind]


def _through_compounds(
    relations: list[Link], compounds: set[str], genes: set[str]
) -> tuple[list[Link], set[Link]]:
    """Links from the genes before a compound to those after it, and the relations that they use."""
    inward = [(a, b) for a, b in relations if a in genes and b in compounds]
    onward = [(a, b) for a, b in relations if a in compounds and (b in genes or b in compounds)]
    reached = _reached(onward, compounds)
    targets = {key: sorted(own & genes) for key, own in reached.items()}
    _check_steps(sum(len(targets[compound]) for _, compound in inward))
    entered = set().union(*(reached[compound] for compound in {compound for _, compound in inward}))
    used = {(a, b) for a, b in inward + onward if (a in genes or a in entered) and (b in genes or targets[b])}
    return [(gene, target) for gene, compound in inward for target in targets[compound]], used


def _reached(links: list[Link], starts: set[str]) -> dict[str, set[str]]:
    """For each start, itself and every entry that the links lead to, in any number of steps."""
    graph, reached, steps = nx.DiGraph(links), {}, 0
    graph.add_nodes_from(starts)
    for start in starts:
        reached[start] = nx.descendants(graph, start) | {start}
        steps += sum(len(graph[key]) for key in reached[start])
        _check_steps(steps)
    return reached


def _check_steps(steps: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"The pathway's groups and compounds give more than {MAX_STEPS:,} relations.")


def _join_boxes(boxes: dict[str, list[str]], links: list[Link], entries: Entries) -> EdgeTable:
    number = {key: row for row, key in enumerate(boxes)}
    box = np.repeat(np.arange(len(boxes)), [len(genes) for genes in boxes.values()])
    # Overview maps draw genes as lines, which have no one place.
    drawn = [entries[key].find("{*}graphics[@x][@y]") for key in boxes]
    places = pd.DataFrame([{} if shape is None else shape.attrib for shape in drawn], columns=["x", "y"])
    x, y = (pd.to_numeric(places[axis], errors="coerce").to_numpy(float)[box] for axis in "xy")
    first, second = np.array([(number[a], number[b]) for a, b in links], np.int64).reshape(-1, 2).T
    left, right, _ = expand_edges(first, second, box, len(boxes))
    return build_edges(node_table((gene for genes in boxes.values() for gene in genes), x, y), left, right)
