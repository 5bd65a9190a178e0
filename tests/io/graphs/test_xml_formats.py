import gzip

import networkx as nx
import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import read_graph
from tests.io.graphs.samples import KGML, SYMBOL_EDGES, columns, edges_of, match

KGML_EDGES = {("hsa:1", "hsa:3"): 1, ("hsa:1", "hsa:4"): 1, ("hsa:2", "hsa:3"): 1, ("hsa:2", "hsa:4"): 1}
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
    ],
    ids=["gzip", "utf-16", "no ending"],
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
        (KGML.replace('entry1="1"', 'entry1="5"').replace('entry2="1"', 'entry2="5"'), "gives no edges"),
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
