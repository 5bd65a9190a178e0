import networkx as nx
import numpy as np
import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.study.redundancy import adjacency_for


def layered(graph):
    rng, patients = np.random.default_rng(1), pd.Index([f"P{i}" for i in range(40)], name="patient_id")
    table = pd.DataFrame({"time": rng.exponential(size=40), "event": rng.random(40) < 0.7}, patients)
    expr, cnv = (
        pd.DataFrame(rng.normal(size=(40, len(own))), patients, list(own)) for own in ("ABCD", "ABE")
    )
    layers = {"expr": expr, "cnv": cnv.assign(C=cnv["A"])}
    return cm.prepare(table, time="time", event="event", layers=layers, graph=graph)


def test_nodes_and_edges_by_layer():
    table = layered(nx.Graph(["AB", "BC"])).graph_summary()
    # cnv:C is a copy of cnv:A, which takes its edges.
    assert table.fillna(-1).T.to_dict("list") == {
        "expr": [4, 3, 2],
        "cnv": [3, 2, 1],
        "expr – cnv": [-1, -1, 3],
        "all": [7, 5, 6],
    }
    assert layered(None).graph_summary()["edges"].tolist() == [0, 0, 0]


def test_a_later_graph_is_matched_as_the_first_would_be():
    graph = nx.Graph(["CE", "AD"])
    expected = layered(graph).graph.toarray()
    np.testing.assert_array_equal(adjacency_for(graph, layered(None).recipe).toarray(), expected)
