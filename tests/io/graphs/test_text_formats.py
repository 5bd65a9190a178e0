from itertools import combinations

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs import edges
from pymc_coxmrf.io.graphs.line_formats import read_gene_sets
from pymc_coxmrf.io.graphs.reading import load_graph, read_graph
from tests.io.graphs.samples import edges_of

PLAIN = {("A", "B"): 1, ("B", "C"): 1}
WEIGHTED = {("A", "B"): 0.9, ("B", "C"): 0.4}
genes = st.sampled_from(["TP53", "HLA-A", "7157", "hsa:1", "C1orf112", "NKX2.1", "NAN"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "source,target\nA,B\nB,C\n"),
        ("a.csv", "A,B\nB,C\n"),
        ("a.csv", "#A,C\nA,B\n#C,A\nB,C\n"),
        ("a.txt", "# from a screen in 2020\nA B\nB  C\n"),
        ("a.csv", '"","From","To"\n"1","A","B"\n"2","B","C"\n'),
        ("a.csv", "\ufeffMy network\n\nGene 1;Gene 2\r\n A ; B\r\n;\r\nB;C\r\n"),
        ("a.tsv", "source\tkind\ttarget\nA\tbinds\tB\nB\tbinds\tC\n"),
        ("a.tsv", "A\tbinds\tB\nB\tbinds\tC\n"),
        ("a.tsv", "A\tB\tbinds\nB\tC\tbinds\n"),
        ("a.csv", "source,target\nA,B\nB,C\nA,NA\nC,NA\nC,\n"),
        ("a.csv", ",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n"),
        ("a.csv", ",A,B,C\nA,FALSE,TRUE,FALSE\nB,TRUE,FALSE,TRUE\nC,FALSE,TRUE,FALSE\n"),
        ("a.csv", ",A,B,C\nA,NA,1,0\nB,1,,1\nC,0,1,Inf\n"),
        ("a.csv", "source,target\nA,B\nB,C\nTotal,\n"),
        ("a.csv", "A,B,C\n0,1,0\n1,0,1\n0,1,0\n"),
        ("a.txt", '"A" "B" "C"\n"A" 0 1 0\n"B" 1 0 1\n"C" 0 1 0\n'),
        ("a.sif", "B pp A C\n"),
        ("a.sif", "\n# a comment\n  A  pp  B \n\nB pp C"),
        ("a.sif", "source\tinteraction\ttarget\nA\tbinds to\tB\t\t\nB\tNA\tC\n"),
        ("a.gmt", "one\t\tA\tB\tA\t\t\n\ntwo\tsecond set\tC\tB\n"),
    ],
)
def test_unweighted_files(write, name, text):
    graph = read_graph(write(name, text))
    assert edges_of(graph) == PLAIN
    assert set(graph) == {"A", "B", "C"}


@pytest.mark.parametrize(
    "text",
    [
        "from,to,weight\nA,B,0.9\nB,C,0.4\nB,A,0.2\nC,C,1\nA,C,0\n",
        "A,B,0.9\nB,C,0.4\n",
        "left,weight,right\nA,0.9,B\nB,0.4,C\n",
        "left;right;Weight\nA;B;0,9\nB;C;0,4\n",
        "#node1\tnode2\thomology\tcombined_score\nA\tB\t0\t0.900\nB\tA\t0\t0.900\nB\tC\t0.1\t0.400\n",
        "protein1 protein2 combined_score\nA B 900\nB C 400\n",
        "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore\nx\ty\tA\tB\t0.9\ny\tz\tB\tC\t0.4\n",
        "gene,A,B,C\nC,0,0.4,1\nA,1,0.9,0\nB,0.9,1,0.4\n",
        ";A;B;C\nA;0;1,8;0\nB;0;0;0,8\nC;0;0;0\n",
    ],
)
def test_weighted_tables(write, text):
    assert edges_of(read_graph(write("a.txt", text))) == WEIGHTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "source,target,weight\nA,B,-1\n", "a.csv: .*from A to B has weight -1"),
        ("a.csv", "source,target,weight\nA,B,1\nB,C,\n", "from B to C has weight nan"),
        ("a.csv", "source,target,weight\nA,B,1\nB,C,high\n", "column 'weight' holds 'high'"),
        ("a.csv", "source,target,pvalue\nA,B,0.01\n", "whether column 'pvalue' holds edge weights"),
        ("a.csv", "node1,node2,combined_score\nA,B,0.5\nB,C,900\n", "combined scores"),
        ("a.csv", "source,target\n", "lists no edges"),
        ("a.csv", "source,target,weight\n,A,1\n,B,1\n", "lists no edges"),
        ("a.csv", "target,weight\nA,0.5\nB,1\n", "two genes beside its weight"),
        ("a.csv", "A,0.5,B\nB,0.7,C\n", "which two columns"),
        ("a.csv", "A,x,B\nC,y,D\n", "which two columns"),
        ("a.csv", "genes\nA\nB\n", "only one column"),
        ("a.csv", ",A,B,C\nA,0,1,0\nB,1,0,1\n", "nor a square adjacency table"),
        ("a.csv", ",A,B\nA,0,1\nC,1,0\n", "no row is named 'B'"),
        ("a.csv", "0,1,0\n1,0,1\n0,1,0\n", "names as its header"),
        ("a.csv", "0,1,0,0\n1,0,1,0\n0,1,0,0\n0,0,0,0\n", "names as its header"),
        ("a.sif", "A pp B\nB C\n", "Line 2 is not 'source interaction target'"),
        ("a.sif", "A\tpp\tB\t0.7\n", "Line 1 has the number 0.7"),
        ("a.sif", "from\tkind\tto\tdatabase\nA\tpp\tB\tKEGG\n", "header of a table with further columns"),
        ("a.sif", "A,pp,B\n", "lists no edges"),
        ("a.sif", "", "lists no edges"),
        ("a.gmt", "set,about,A,B\n", "separated by tabs"),
    ],
)
def test_bad_files(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(name, text))


@pytest.mark.parametrize("source", [[], 3, None, pd.DataFrame({"a": [1]})])
def test_bad_sources(source):
    with pytest.raises(InputError, match="is read from a file"):
        read_graph(source)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.sif"):
        read_graph(tmp_path / "absent.sif")


def test_a_matrix_of_numbered_genes_is_no_edge_list(write):
    graph = read_graph(write("a.csv", "gene1,gene2,gene3\n0,0,1\n0,0,0\n1,0,0\n"))
    assert edges_of(graph) == {("gene1", "gene3"): 1}


def test_the_graph_is_as_networkx_would_build_it(write):
    graph = read_graph(write("a.csv", "A,B,0.9\nB,C,0.4\nC,A,2\n"))
    expected = nx.Graph()
    expected.add_weighted_edges_from([("A", "B", 0.9), ("B", "C", 0.4), ("C", "A", 2)])
    for one in graph, expected:
        one["B"]["A"]["weight"] = 5
        one.remove_edge("A", "C")
    assert graph.adj == expected.adj


def test_parquet(tmp_path):
    pd.DataFrame({"source": ["A", "B"], "target": ["B", "C"], "weight": [0.9, 0.4]}).to_parquet(
        tmp_path / "a.pq"
    )
    assert edges_of(read_graph(tmp_path / "a.pq")) == WEIGHTED


def test_min_score_is_inclusive_and_on_one_scale(write):
    path = write("links.txt", "protein1 protein2 combined_score\nA B 700\nB C 699\n")
    assert edges_of(read_graph(path, min_score=0.7)) == {("A", "B"): 0.7}
    assert "Dropped 1 edge with a weight below 0.7." in load_graph(path, min_score=0.7).notes
    with pytest.raises(InputError, match=r"700 is 0\.7"):
        read_graph(path, min_score=700)
    with pytest.raises(InputError, match="min_score must be"):
        read_graph(path, min_score=float("nan"))


def test_merging_keeps_the_largest_weight_and_lone_nodes(write):
    graph = read_graph(
        [write("a.sif", "A pp B\nD\n"), write("b.csv", "B,A,0.5\nB,C,2\n"), write("c.csv", "C,A")]
    )
    assert edges_of(graph) == {("A", "B"): 1, ("B", "C"): 2, ("A", "C"): 1}
    assert "D" in graph


def test_large_gene_sets_warn_and_huge_ones_are_refused(write):
    def gene_set(size):
        return write("a.gmt", "BIG\t-\t" + "\t".join(f"G{i}" for i in range(size)))

    with pytest.warns(UserWarning, match="125,250 pairs; the largest set, BIG, has 501 genes"):
        assert len(load_graph(gene_set(501)).weights) == 125_250
    with pytest.raises(InputError, match=r"1,799,970,000 pairs.*The limit is 10,000,000"):
        load_graph(gene_set(60_000))


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.sif", " pp ")])
def test_edge_limit(write, monkeypatch, name, separator):
    monkeypatch.setattr(edges, "MAX_EDGES", 3)
    lines = [f"A{separator}B{i}\n" for i in range(4)]
    assert len(load_graph(write(name, "".join(lines[:3]))).weights) == 3
    with pytest.raises(InputError, match="the limit is 3"):
        load_graph(write(name, "".join(lines)))


@given(
    rows=st.lists(st.tuples(genes, genes, st.sampled_from([0.25, 1, 3])), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t "),
    header=st.booleans(),
)
def test_edge_lists_keep_the_strongest_of_each_pair(tmp_path_factory, rows, separator, header):
    path = tmp_path_factory.getbasetemp() / "edges.txt"
    lines = [("source", "target", "weight")] * header + rows
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    expected = {tuple(sorted((a, b))): w for a, b, w in sorted(rows, key=lambda row: row[2]) if a != b}
    assert edges_of(read_graph(path)) == expected


@given(st.lists(st.lists(genes, min_size=1), min_size=1, max_size=5))
def test_sets_become_cliques_in_gmt_and_stars_in_sif(tmp_path_factory, sets):
    folder = tmp_path_factory.getbasetemp()
    (folder / "a.gmt").write_text("".join("\t".join(["set", "", *own]) + "\n" for own in sets))
    cliques = {pair for own in sets for pair in combinations(sorted(set(own)), 2)}
    assert set(edges_of(read_graph(folder / "a.gmt"))) == cliques
    (folder / "a.sif").write_text(
        "".join(" ".join([f"!{i}", "pp", *own]) + "\n" for i, own in enumerate(sets))
    )
    stars = {(f"!{i}", gene) for i, own in enumerate(sets) for gene in own}
    assert set(edges_of(read_graph(folder / "a.sif"))) == stars


def test_gene_sets_by_name(write):
    path = write("a.gmt", "one\t\tB\tA\tB\t\n# a note\nnone\tempty\ntwo\tsecond set\tC\n")
    assert read_gene_sets(path) == {"one": ["B", "A"], "two": ["C"]}
    with pytest.raises(InputError, match="several sets called 'one'"):
        read_gene_sets(write("a.gmt", "one\t\tA\none\t\tB\n"))
