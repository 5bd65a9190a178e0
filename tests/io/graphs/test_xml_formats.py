import gzip

import networkx as nx
import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import read_graph
from tests.io.graphs.samples import KGML, SYMBOL_EDGES, columns, edges_of, match

KGML_EDGES = {(f"hsa:{a}", f"hsa:{b}"): 1 for a, b in ("13", "14", "23", "24", "34")}
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="s" for="node" attr.name="Symbol" attr.type="string"/>
  <key id="w" for="edge" attr.name="weight" attr.type="double"><default>0.25</default></key>
  <graph edgedefault="directed">
    <node id="1"><data key="s">A</data></node><node id="p53"><data key="s">B</data></node><node id="C"/>
    <edge source="1" target="p53"><data key="w">2</data></edge>
    <edge source="p53" target="1"><data key="w">1</data></edge>
    <edge source="p53" target="C"/>
  </graph>
</graphml>"""


def kgml(*entries, relations):
    """An entry is some genes, "cpd", "map" or the numbers of a group's members; a relation is two numbers."""
    text = ""
    for key, entry in enumerate(entries):
        if isinstance(entry, str):
            kind = {"cpd": "compound", "map": "map"}.get(entry[:3], "gene")
            text += f'<entry id="{key}" name="{entry}" type="{kind}"/>'
        else:
            parts = "".join(f'<component id="{part}"/>' for part in entry)
            text += f'<entry id="{key}" name="undefined" type="group">{parts}</entry>'
    text += "".join(f'<relation entry1="{a}" entry2="{b}"/>' for a, b in relations)
    return f'<pathway name="made up">{text}</pathway>'


def graphml(nodes, edges):
    """Nodes are dicts of attributes, and edges pairs of their numbers with such a dict."""
    graph = nx.DiGraph()
    graph.add_nodes_from((f"n{i}", own) for i, own in enumerate(nodes))
    graph.add_edges_from((f"n{a}", f"n{b}", own) for a, b, own in edges)
    return "\n".join(nx.generate_graphml(graph))


def pairs(graph):
    return " ".join(sorted("".join(edge) for edge in edges_of(graph)))


@pytest.mark.parametrize(
    ("entries", "relations", "expected", "left_out"),
    [
        (["A", "cpd", "B", "C", "D", (3, 4)], ["01", "12", "25"], "AB BC BD CD", 0),
        (["A", "B", "cpd", "C", "D"], ["02", "12", "23", "24"], "AC AD BC BD", 0),
        (["A", "cpd1", "cpd2", "B"], ["01", "12", "21", "23"], "AB", 0),
        (["A", "cpd1", "B", "cpd2", "C"], ["01", "12", "23", "34"], "AB BC", 0),
        (["A", "cpd", "cpd", "B"], ["01", "23"], "AB", 0),
        (["A B", "C", (0, 1)], [], "AC BC", 0),
        (["A", "B", "cpd", (0, 1, 2), "C", (3, 4)], [], "AB AC BC", 0),
        (["A", "B", (0, 1), "cpd", "C"], ["23", "34"], "AB AC BC", 0),
        (["A B", "cpd", "C"], ["01", "10", "02"], "AC BC", 0),
        (["A", "B", "map", "C", "cpd1", "cpd2"], ["01", "12", "23", "04", "53"], "AB", 4),
    ],
    ids=range(10),
)
def test_kgml_complexes_and_compounds(write, entries, relations, expected, left_out):
    graph = read_graph(write("map.xml", kgml(*entries, relations=relations)))
    assert pairs(graph) == expected
    source, _, notes = graph.graph["reading_notes"].partition("\n")
    assert source.startswith("Read the graph from '")
    assert notes.startswith(f"Left out {left_out} of the 5 relations") if left_out else not notes


def test_a_kgml_group_cannot_multiply_without_limit(write):
    with pytest.raises(InputError, match="more than 1,000,000"):
        read_graph(write("map.xml", kgml(*map(str, range(2000)), range(2000), relations=[])))


@pytest.mark.parametrize(
    "nodes",
    [
        [{"label": "AB", "entrezIds": "1,2"}, {"label": "c", "entrezIds": "3"}],
        [{"name": "A, A1, A2...", "KEGG_ID": "hsa:1 hsa:2"}, {"name": "c", "KEGG_ID": "hsa:3"}],
        [{"symbol": "A", "entrez": "1|2"}, {"symbol": "C", "entrez": "3"}],
        [{"genes": "['A', 'B']"}, {"genes": "['C']"}],
        [{"symbol": "A /// B"}, {"symbol": "C"}],
        [{"label": "A; B"}, {"label": "C"}],
        [{"name": "hsa:1 hsa:2"}, {"name": "hsa:3"}],
    ],
    ids=range(7),
)
def test_graphml_nodes_with_several_genes(write, nodes):
    path = write("map.graphml", graphml(nodes, [(0, 1, {"weight": 0.5}), (0, 0, {"weight": 1.0})]))
    assert edges_of(read_graph(path, ids=dict(enumerate("ABC", 1)))) == {("A", "C"): 0.5, ("B", "C"): 0.5}


def test_graphml_labels_in_words_stay_whole(write):
    path = write(
        "map.graphml", graphml([{"label": "Cell cycle, G1 phase"}, {"label": "A B|x"}], [(0, 1, {})])
    )
    assert set(read_graph(path)) == {"Cell cycle, G1 phase", "A B|x"}


@pytest.mark.parametrize(
    ("name", "scores"),
    [("stringdb::score", (0.16, 0.9)), ("combined_score", (160, 900)), ("Score", ("0.16", "0.9"))],
)
def test_graphml_scores(write, name, scores):
    edges = [(0, i + 1, {"stringdb::textmining": 0.8, name: score}) for i, score in enumerate(scores)]
    path = write("string.graphml", graphml([{"display name": gene} for gene in "ABC"], edges))
    assert edges_of(read_graph(path, min_score=0.7)) == {("A", "C"): 0.9}


def test_min_score_needs_weights(write):
    with pytest.raises(InputError, match="min_score needs weights"):
        read_graph(write("map.xml", KGML), min_score=0.7)


def test_kgml_joins_genes_of_related_entries_and_groups(write):
    graph = read_graph(write("map.xml", KGML))
    assert edges_of(graph) == KGML_EDGES
    assert dict(graph.nodes(data=True)) == {
        "hsa:1": {"x": 10, "y": 20},
        "hsa:2": {"x": 10, "y": 20},
        "hsa:3": {"x": 30, "y": 40},
        "hsa:4": {},
        "hsa:5": {"x": 99, "y": 99},
    }


@pytest.mark.parametrize(
    "text",
    [
        KGML.replace('name="undefined" type="group"', 'name="hsa:3 hsa:4" type="genes"'),
        KGML.replace("<pathway ", '<pathway xmlns="urn:kgml" '),
        KGML.replace('<component id="3"/>', '<component id="3"/><component id="4"/>'),
        "\n" + KGML,
    ],
    ids=["old group", "namespace", "group within itself", "blank line"],
)
def test_kgml_dialects(write, text):
    assert edges_of(read_graph(write("map.kgml", text))) == KGML_EDGES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.XML.gz", gzip.compress(KGML.encode())),
        ("a.xml.txt", KGML.encode("utf-16")),
        ("kgml", KGML.encode()),
        ("hsa99999.txt", KGML.encode()),
    ],
    ids=["gzip", "utf-16", "no ending", "text"],
)
def test_kgml_as_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert edges_of(read_graph(tmp_path / name)) == KGML_EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KGML[:-30], "map.xml: The XML is damaged"),
        ("<html/>", "starts with <html>"),
        (KGML.replace('entry2="4"', 'entry2="44"'), "entry 44"),
        (KGML.replace('entry id="5"', 'entry id="1"'), "same id"),
        (KGML.replace('"gene"', '"ortholog"'), "has no genes"),
        (kgml("A", "B", "cpd", relations=["02", "12"]), "gives no edges"),
        (KGML.replace('SYSTEM "KGML_v0.7.2_.dtd"', '[<!ENTITY a "b">]'), "declares entities"),
        ('<!DOCTYPE graphml [<!ENTITY a "b">]>' + GRAPHML, "declares entities"),
        (GRAPHML.replace(">2<", ">high<"), "GraphML is not valid.*high"),
        (GRAPHML.replace(">2<", ">-2<"), "from A to B has weight -2"),
    ],
    ids=range(10),
)
def test_bad_xml(write, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write("map.xml", text))


def test_graphml_names_nodes_by_attribute(write):
    graph = read_graph(write("net.graphml", GRAPHML))
    assert edges_of(graph) == {("A", "B"): 2, ("B", "C"): 0.25}
    assert match(graph, columns("1", "p53", "C"))[0] == {("C", "p53"): 0.25}


def test_a_graph_survives_graphml(write, tmp_path):
    graph = read_graph(write("map.xml", KGML), ids={1: "AAA", 2: "BBB", 3: "CCC", 4: "DDD"})
    nx.write_graphml(graph, tmp_path / "saved.graphml")
    again = read_graph(tmp_path / "saved.graphml")
    assert edges_of(again) == SYMBOL_EDGES
    assert again.nodes["AAA"] == {"x": 10, "y": 20, "other_names": "1"}
