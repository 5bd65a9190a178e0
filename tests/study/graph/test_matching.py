from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import load_graph
from pymc_coxmrf.study.graph.matching import in_graph, match_graph
from pymc_coxmrf.study.preparing import prepare
from tests.io.graphs.samples import KGML, columns, in_groups, match

ABC = columns("A", "B", "C")
MATRIX = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]])
EDGES = {("A", "B"): 2, ("B", "C"): 0.5}


def ones(*pairs):
    return {tuple(sorted(pair.split(" "))): 1 for pair in pairs}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_classes(kind):
    graph = kind()
    graph.add_weighted_edges_from(
        [("B", "A", 1), ("A", "B", 2), ("C", "B", 0.5), ("C", "C", 1), ("C", "Z", 1)]
    )
    edges, account = match(graph, columns("C", "A", "B", "D"))
    assert edges == EDGES
    assert account.startswith("Graph: 3 of 4 features matched 3 of 4 nodes; 2 of 3 edges matched.")
    assert "Dropped 1 self-loop." in account


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        MATRIX.tolist(),
        MATRIX + np.eye(3),
        2 * np.triu(MATRIX),
        sparse.coo_array(MATRIX),
        sparse.csc_matrix(MATRIX),
        pd.DataFrame(MATRIX),
        pd.DataFrame(MATRIX, columns=list("ABC")),
        pd.DataFrame(MATRIX, list("ABC"), list("ABC")).loc[list("CAB"), list("BCA")],
    ],
)
def test_matrices_follow_the_candidates_order(matrix):
    assert match(matrix, ABC)[0] == EDGES
    assert match(matrix, ABC, ABC.loc[["C", "B"]])[0] == {("B", "C"): 0.5}


def test_indicators_take_their_columns_edges():
    features = ABC.iloc[[0, 1, 1]].set_axis(["A", "B=x", "B=y"])
    assert match(MATRIX, ABC, features)[0] == {("A", "B=x"): 2, ("A", "B=y"): 2}
    assert match(nx.Graph([("A", "B")]), ABC, features)[0] == ones("A B=x", "A B=y")
    assert match(nx.Graph([("A", "B=y")]), ABC, features)[0] == ones("A B=y")


@given(st.lists(st.sampled_from([0.0, 0.5, 3.0]), min_size=9, max_size=9), st.tuples(*[st.booleans()] * 3))
def test_averaging_keeps_the_quadratic_form(values, included):
    matrix, gamma = np.reshape(values, (3, 3)) * (1 - np.eye(3)), np.array(included, float)
    adjacency = match_graph(matrix, ABC.assign(group=""), ABC).adjacency
    assert gamma @ adjacency @ gamma == gamma @ matrix @ gamma


@pytest.mark.parametrize("graph", [None, nx.Graph(), nx.empty_graph(["A", "Z"]), np.zeros((2, 2))])
def test_empty_graphs_stay_empty(graph):
    assert match(graph, columns(expr="A", mut="A"))[0] == {}


def test_suffixes_that_hide_the_genes_are_named(cohort):
    table = cohort.rename(columns={"g0": "A_rna", "g1": "B_rna", "g2": "A_mut", "g3": "is_female"})
    with pytest.raises(InputError, match=r"suffixes=\['rna', 'mut'\] \(--suffixes rna mut\)"):
        prepare(table, time="time", event="event", graph=nx.Graph([("A", "B")]))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.Graph([("hsa:1", "hsa:2")]), "gene IDs and the other symbols.*ids="),
        (nx.Graph([("a", "b")]), "upper and lower case"),
        (nx.path_graph(3), "only numbered"),
        (nx.Graph([("A", "Y"), ("B", "Z")]), "no two of them are neighbours"),
        (nx.Graph([("Y", "Z")]), "The nodes are 'Y', 'Z'; the features are 'A', 'B', 'C'"),
        (nx.Graph([("A", "B", {"weight": -1})]), "from A to B has weight -1"),
        (nx.Graph([("A", "B", {"weight": "high"})]), "must be numbers"),
        (nx.Graph([("A", "B", {"weight": None})]), "numbers"),
        (np.array([[0, 2, 0], [-1, 0, 0], [0, 0, 0]]), "from B to A has weight -1"),
        (np.where(MATRIX == 2, np.nan, MATRIX), "has weight nan"),
        (np.ones((4, 4)), r"shape \(4, 4\), but there are 3 selectable columns"),
        (pd.DataFrame({"source": ["A"], "target": ["B"]}), "must be square"),
        (pd.DataFrame(MATRIX, list("AAB"), list("AAB")), "repeats the names 'A'"),
        ({"A": "B"}, "must be a networkx graph"),
        ("hsa05224", "Read the graph first"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(InputError, match=message):
        match(graph, ABC)


def test_losing_every_edge_to_dropped_columns_is_an_error():
    with pytest.raises(InputError, match="were dropped"):
        match(MATRIX, ABC, ABC.loc[["A", "C"]])


def test_edges_apply_within_layers_and_genes_join_across_them():
    edges, account = match(nx.Graph([("A", "B"), ("B", "C")]), columns("age", expr="ABZ", mut="ABCZ"))
    within = ones("expr:A expr:B", "mut:A mut:B", "mut:B mut:C")
    assert edges == within | ones("expr:A mut:A", "expr:B mut:B", "expr:Z mut:Z")
    assert "added 3 edges between features of the same gene" in account
    with pytest.raises(InputError, match="None of the graph's 1 edge"):
        match(nx.Graph([("A", "B")]), columns(expr="AZ", mut="BZ"))


@pytest.mark.parametrize(
    ("candidates", "pairs"),
    [
        (columns(expr="AB", mut="AB"), ["expr:A mut:B", "expr:A expr:B"]),
        (columns("A", "B", mut="AB"), ["A B", "A mut:A", "A mut:B"]),
        (columns("expr:A", "expr:B", "mut:A", "mut:B"), ["expr:A expr:B"]),
        (columns("A", "A.1", "B"), ["A B", "A A.1"]),
        (columns("A|x", "A|y", "B|x"), ["A|x B|x"]),
    ],
)
def test_a_graph_of_features_is_used_exactly(candidates, pairs):
    assert match(nx.Graph(list(ones(*pairs))), candidates)[0] == ones(*pairs)


def test_an_absent_layers_node_is_not_taken_for_a_gene():
    graph = nx.Graph([("expr:1", "expr:2"), ("mut:1", "mut:3")])
    assert match(graph, columns(expr="123", mut="3"))[0] == ones("expr:1 expr:2")


@pytest.mark.parametrize(
    ("node", "label"),
    [
        ("ACACB", "ACACA ACACB|ACC_pS79"),
        ("BIRC2", "BIRC2 |cIAP"),
        ("TP53", "TP53 (7157)"),
        ("TP53", "WRAP53 /// TP53"),
        ("HLA-A", "HLA.A"),
        ("hsa:7157", "7157"),
        (7157, "7157"),
        ("1e+05", "100000"),
        ("sce:YAL001C", "YAL001C"),
        ("ENSG00000141510", "ENSG00000141510.17"),
    ],
)
def test_names_that_match(node, label):
    assert match(nx.Graph([(node, "~")]), columns(label, "~"))[0] == {(label, "~"): 1}


def test_names_that_do_not_match():
    graph = nx.star_graph(["HUB", "OK", "TAZ", "MET", "NKX2"])
    edges, account = match(graph, columns("HUB", "OK", "WWTR1|TAZ", "met", "NKX2.1"))
    assert edges == ones("HUB OK")
    assert "case differ from the graph's: 'met'" in account


def test_features_of_several_genes_take_the_largest_weight():
    graph = nx.Graph()
    graph.add_weighted_edges_from([("A", "C", 0.5), ("B", "C", 0.75), ("A", "B", 1)])
    assert match(graph, columns("A B|x", "C", "C.1"))[0] == {("A B|x", "C"): 0.75, ("A B|x", "C.1"): 0.75}


def test_groups():
    features = in_groups(ABC, "g", "h").drop("h:C")
    across = ones("g:A h:A", "g:B h:B")
    assert match(None, ABC, features)[0] == across
    within = {("g:A", "g:B"): 2, ("h:A", "h:B"): 2, ("g:B", "g:C"): 0.5}
    assert match(MATRIX, ABC, features)[0] == within | across
    assert match(nx.from_numpy_array(MATRIX, nodelist=list("ABC")), ABC, features)[0] == within | across
    assert match(nx.Graph([("g:A", "h:B"), ("g:C", "A")]), ABC, features)[0] == across | ones(
        "g:A h:B", "g:A g:C"
    )


def test_positions_and_in_graph(write):
    graph, candidates = load_graph(write("map.xml", KGML)), columns("3", "age", "1", "4", "5")
    positions = match_graph(graph, candidates.assign(group=""), candidates).positions
    np.testing.assert_array_equal(positions, [[30, 40], [np.nan] * 2, [10, 20], [np.nan] * 2, [99, 99]])
    assert in_graph(graph, candidates).tolist() == [True, False, True, True, True]
    assert in_graph(None, ABC).tolist() == [False] * 3
    assert in_graph(MATRIX * (MATRIX > 1), ABC).tolist() == [True, True, False]


@given(st.data())
def test_agrees_with_the_rule_applied_pair_by_pair_in_any_order(data):
    genes = st.sampled_from("ABCDE")
    graph = nx.MultiDiGraph([("A", "B")])
    graph.add_weighted_edges_from(data.draw(st.lists(st.tuples(genes, genes, st.sampled_from([0.5, 2])))))
    labels = st.sets(st.sampled_from(["C", "D", "E", "Z", "A C|x", "A|y", "D E|z"]))
    candidates = columns(expr=["A", "B", *sorted(data.draw(labels))], mut=sorted(data.draw(labels)))
    features = in_groups(candidates, "g", "h")
    features = features.iloc[data.draw(st.permutations(range(len(features))))]

    expected = {}
    for one, other in combinations(features.itertuples(), 2):
        own, theirs = (set(feature.label.split("|")[0].split()) for feature in (one, other))
        if one.group != other.group:
            weight = (one.layer, one.label) == (other.layer, other.label)
        elif one.layer != other.layer:
            weight = bool(own & theirs)
        else:
            both_ways = [
                (a, b, w) for u, v, w in graph.edges(data="weight", default=1) for a, b in [(u, v), (v, u)]
            ]
            weight = max((w for a, b, w in both_ways if a != b and a in own and b in theirs), default=0)
        if weight:
            expected[tuple(sorted((one.Index, other.Index)))] = weight
    assert match(graph, candidates, features)[0] == expected
