import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logit, logsumexp, softmax

import pymc_coxmrf as cm
from pymc_coxmrf.mrf.calibration import level_without_graph
from pymc_coxmrf.mrf.fixed_prior import MRFPrior
from pymc_coxmrf.mrf.reweighting import LEAST_OVERLAP, Sample, bridge, jackknife, log_normaliser
from tests.evidence.enumeration import GRAPHS, SUBSETS, adjacency

EVERY = csr_array(SUBSETS)
COMPLETE = csr_array(1 - np.eye(10))


@pytest.mark.parametrize("b", [0, 0.3, 1, 3])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_normaliser_agrees_with_enumeration(name, b):
    graph, a = adjacency(GRAPHS[name]), np.linspace(-4, -1, 10)
    exact = logsumexp(SUBSETS @ a + b * ((SUBSETS @ graph) * SUBSETS).sum(axis=1))
    found, error = log_normaliser(
        MRFPrior(a, b, csr_array(graph)), np.full(10, -2.0), np.random.default_rng(1)
    )
    assert abs(found - exact) <= 4.5 * error + 1e-12
    assert error < 0.15


def test_runs_that_do_not_overlap_are_bridged():
    rng, evidence = np.random.default_rng(1), SUBSETS @ np.linspace(0, 2, 10)

    def draw(prior, count):
        return EVERY[rng.choice(len(SUBSETS), count, p=softmax(prior.energy(EVERY) + evidence))]

    ends = [MRFPrior(np.full(10, -5.0), b, COMPLETE) for b in (0.0, 1.0)]
    samples, pool = bridge(draw, [Sample(prior, draw(prior, 500)) for prior in ends], 500)
    assert len(samples) > 3
    assert pool.overlaps().min() >= LEAST_OVERLAP
    found, error = jackknife(pool.log_ratio(ends[1], ends[0]))
    exact = np.diff([logsumexp(prior.energy(EVERY) + evidence) for prior in ends])[0]
    assert abs(found - exact) < 4.5 * error < 1


@pytest.mark.parametrize(
    "graph",
    [*map(adjacency, GRAPHS.values()), adjacency(nx.star_graph("ABCDEFGHIJ")), COMPLETE],
    ids=range(5),
)
def test_the_settings_are_read_back_from_a_prior(graph):
    np.testing.assert_allclose(level_without_graph(cm.calibrate(graph, 0.7)), logit(0.07))
    for a in np.full(10, -3.0), np.linspace(-4, -2, 10):
        for prior in cm.calibrate(graph, a=a), MRFPrior(a, 0.2, csr_array(graph)):
            np.testing.assert_array_equal(level_without_graph(prior), a)
    if graph is not COMPLETE:
        for b in 0.2, 2:
            np.testing.assert_allclose(level_without_graph(cm.calibrate(graph, 0.7, b=b)), logit(0.07))
