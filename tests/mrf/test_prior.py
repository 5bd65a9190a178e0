import networkx as nx
import numpy as np
import pymc as pm
import pytest
from scipy.sparse import csr_array
from scipy.special import comb

import pymc_coxmrf as cm
from pymc_coxmrf.mrf.fixed_prior import MRFPrior
from pymc_coxmrf.mrf.kernels import Field
from pymc_coxmrf.mrf.normaliser import log_normaliser
from tests.problems import PATH, all_subsets, assert_mean, clique, mrf_probabilities, small_model

GRAPHS = {
    "star": nx.star_graph(40),
    "clique": nx.complete_graph(30),
    "biclique": nx.complete_bipartite_graph(19, 10),
    "triangles": nx.caveman_graph(60, 3),
    "small cliques": nx.caveman_graph(40, 5),
    "ring": nx.cycle_graph(100),
    "scale-free": nx.barabasi_albert_graph(200, 3, seed=1),
    "modules": nx.connected_caveman_graph(20, 6),
}


def padded(graph, features=200):
    matrix = nx.to_scipy_sparse_array(graph, dtype=float)
    matrix.resize(features, features)
    return matrix


def test_prior_predictive_draws_come_from_the_mrf():
    with small_model(), pytest.warns(UserWarning, match="Potentials"):
        idata = pm.sample_prior_predictive(4000, random_seed=1)
    gamma = idata.prior["gamma"].to_numpy()
    assert_mean((gamma[:, :, None] == all_subsets(3)).all(axis=-1), mrf_probabilities(-1.5, 0.4, PATH))
    assert_mean(idata.prior["beta"] ** 2 / np.where(gamma, 0.75, 0.0375) ** 2, np.ones(3))
    assert idata.prior_predictive["outcome"].shape == (1, 4000, 40, 2)


@pytest.mark.parametrize("b", [0.25, 0.285, 0.3, 0.4])
def test_prior_draws_weigh_both_modes_of_a_clique(b):
    sizes = np.arange(16)
    weights = comb(15, sizes) * np.exp(-4 * sizes + b * sizes * (sizes - 1))
    with pm.Model(coords={"feature": range(15)}):
        draws = pm.draw(
            cm.Indicators("gamma", -4, b, clique(15, 15)), 1500, random_seed=1, mode="FAST_COMPILE"
        )
    assert_mean(draws.sum(axis=1)[None], weights @ sizes / weights.sum())


def test_path_sampling_gives_the_normalising_constant():
    graph = nx.to_scipy_sparse_array(nx.wheel_graph(10), dtype=float)
    for a, b in [(-2.0, 0.2), (-3.0, 0.8), (0.5, 0.1)]:
        field = Field(np.full(10, a), graph.indptr.astype(int), graph.indices.astype(int), b * graph.data)
        exact = -np.log(mrf_probabilities(a, b, graph.toarray())[0])
        assert_mean([[log_normaliser(field, np.random.default_rng(seed)) for seed in range(150)]], exact)


@pytest.mark.parametrize("name", GRAPHS)
def test_calibration_gives_hubs_and_leaves_the_same_chance(name):
    prior = cm.calibrate(padded(GRAPHS[name]), expected_features=4)
    sample = prior.simulate()
    assert sample.mixed
    assert sample.inclusion.sum() == pytest.approx(4, rel=0.25)
    assert 0.01 < sample.inclusion.min() < sample.inclusion.max() < 0.04
    # Yet the graph counts: a feature whose neighbours are all in has at least 20 times the odds.
    lift = 2 * prior.b * prior.graph.sum(axis=1)
    assert lift.max() > np.log(20)


def test_a_dense_corner_does_not_weaken_the_sparse_parts():
    alone = cm.calibrate(padded(nx.path_graph(5)))
    beside = cm.calibrate(padded(nx.disjoint_union(nx.path_graph(5), nx.complete_graph(60))))
    np.testing.assert_allclose((alone.b * alone.graph)[:5].toarray(), (beside.b * beside.graph)[:5].toarray())


def test_what_is_given_is_kept_and_the_rest_stays_below_the_transition():
    graph = padded(GRAPHS["clique"]) / 2
    given_b, given_a = cm.calibrate(graph, b=1.0), cm.calibrate(graph, a=-3.0)
    assert given_b.b == 1
    assert (given_b.graph != graph).nnz == 0
    assert given_b.simulate().inclusion.sum() < 7
    assert (given_a.a == -3).all()
    assert given_a.b > 0
    assert given_a.simulate().inclusion.max() < 0.1


def test_the_phase_diagram_shows_the_leap():
    diagram = MRFPrior(np.full(200, -4.0), 1.0, csr_array(clique(15, 200))).phase_diagram([0, 0.2, 0.4])
    np.testing.assert_allclose(diagram["mean_size"], [3.6, 3.6, 18.3], atol=0.2)
    assert list(diagram["selected"]) == [0, 0, 15]
