import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.study.graph import from_features
from pymc_coxmrf.study.graph.from_features import coexpression_graph, dependence_graph
from tests.io.graphs.samples import edges_of


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    values = np.repeat(rng.normal(size=(60, 4)), 6, axis=1) + 0.7 * rng.normal(size=(60, 24))
    return pd.DataFrame(values * rng.choice([-1, 1], 24)).add_prefix("G")


@pytest.mark.parametrize("neighbours", [2, 100])
def test_agrees_with_the_dense_correlation_matrix(frame, monkeypatch, neighbours):
    monkeypatch.setattr(from_features, "BLOCK_CELLS", 5 * 24)
    strength = frame.corr("spearman").abs()
    expected = {
        tuple(sorted((gene, partner))): value
        for gene in frame
        for partner, value in strength[gene].drop(gene).nlargest(neighbours).items()
        if value >= 0.6
    }
    assert len(expected) > 20
    assert edges_of(coexpression_graph(frame, neighbours=neighbours)) == pytest.approx(expected)


def test_order_and_scale_do_not_matter_even_with_ties(frame):
    frame = frame.assign(copy=frame["G0"], again=frame["G0"])
    shuffled = np.exp(frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2))
    assert edges_of(coexpression_graph(shuffled, neighbours=1)) == pytest.approx(
        edges_of(coexpression_graph(frame, neighbours=1))
    )


def test_gaps_and_constant_columns(frame):
    gappy = frame["G0"].where(frame.index > 1)
    graph = coexpression_graph(frame.assign(gappy=gappy, flat=1, empty=np.nan, rare=gappy[:25]))
    assert graph.edges["G0", "gappy"]["weight"] > 0.9
    assert [graph.degree[name] for name in ("flat", "empty", "rare")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({"OS_MONTHS": 1.0}, {}, "look like outcomes.*'OS_MONTHS'"),
        ({"stage": "II"}, {}, "not numeric: 'stage'"),
        ({"G1": np.inf}, {}, "infinite values: 'G1'"),
        ({}, {"min_correlation": 0.99}, "Lower min_correlation"),
        ({}, {"min_correlation": 0}, "must be above 0"),
        ({}, {"neighbours": 0}, "whole number"),
    ],
)
def test_bad_input(frame, extra, options, message):
    with pytest.raises(InputError, match=message):
        coexpression_graph(frame.assign(**extra), **options)


def chain(rng, patients, order):
    """Each feature depends on the one before it alone, though all are correlated."""
    values = rng.normal(size=(patients, len(order)))
    for j in range(1, len(order)):
        values[:, j] = 0.6 * values[:, j - 1] + 0.8 * values[:, j]
    return pd.DataFrame(values, columns=list(order))


def test_dependence_is_direct_and_ignores_scale(monkeypatch):
    frame = chain(np.random.default_rng(1), 2000, "ABCDEFGH")
    expected = dict.fromkeys(zip("ABCDEFG", "BCDEFGH", strict=True), 1)
    assert frame.corr().loc["A", "C"] > 0.3
    assert edges_of(dependence_graph(frame)) == expected
    monkeypatch.setattr(from_features, "BLOCK_CELLS", 24)
    monkeypatch.setattr(from_features, "SCREENED", 4)
    assert edges_of(dependence_graph(np.exp(3 * frame).assign(flat=1).iloc[:, ::-1])) == expected
    assert not dependence_graph(frame, penalty=0.9).edges
    with pytest.raises(InputError, match="penalty must be"):
        dependence_graph(frame, penalty=2)


def test_independent_features_rarely_get_an_edge():
    rng = np.random.default_rng(1)
    with_edges = [bool(dependence_graph(pd.DataFrame(rng.normal(size=(50, 40)))).edges) for _ in range(100)]
    assert 2 <= sum(with_edges) <= 20


def test_the_simulations_block_is_recovered():
    table, truth, _ = cm.simulate(random_seed=1)
    graph = dependence_graph(table.drop(columns=["time", "event"]))
    assert max(nx.connected_components(graph), key=len) == max(nx.connected_components(truth), key=len)


def test_a_function_learns_a_graph_for_each_subgroup():
    rng = np.random.default_rng(2)
    table = pd.concat(
        [chain(rng, 1000, order).assign(site=order) for order in ("ABC", "BAC")], ignore_index=True
    )
    table = table.assign(time=rng.exponential(size=2000), event=rng.random(2000) < 0.7)
    study = cm.prepare(table, time="time", event="event", subgroups="site", graph=dependence_graph)
    within, across = study.subgroup_graphs()
    graph = nx.from_numpy_array(within.toarray(), nodelist=study.coords["feature"])
    assert set(edges_of(graph)) == {
        ("ABC:A", "ABC:B"),
        ("ABC:B", "ABC:C"),
        ("BAC:A", "BAC:B"),
        ("BAC:A", "BAC:C"),
    }
    assert across.nnz == 2 * 3
