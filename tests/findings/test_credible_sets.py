import numpy as np

from pymc_coxmrf.findings.credible_sets import find_sets
from tests.findings.cohorts import standardised


def in_blocks(sizes, rng):
    block = np.repeat(np.arange(len(sizes)), sizes)
    return standardised(
        rng.normal(size=(100, len(sizes)))[:, block] + 0.2 * rng.normal(size=(100, len(block)))
    )


def test_sets_are_the_fewest_correlated_features_that_cover_the_draws():
    rng = np.random.default_rng(0)
    gamma, draws = rng.random((1000, 40)) < 0.005, np.arange(1000)
    gamma[:, 0] = True
    gamma[draws, rng.choice([10, 11, 12, 13], 1000, p=[0.3, 0.5, 0.17, 0.03])] = True
    # One of these is always in, but they are not correlated.
    gamma[draws, rng.choice([20, 30], 1000)] = True
    sets = find_sets(gamma, in_blocks([10] * 4, rng), np.full(40, 0.005), 0.9)
    assert list(map(list, sets)) == [[0], [11, 10, 12]]


def test_a_block_that_only_has_its_prior_is_no_set_however_few_the_draws():
    rng = np.random.default_rng(1)
    for draws in 100, 2000:
        gamma = rng.random((draws, 1000)) < 0.005
        assert gamma.any(axis=1).mean() > 0.9
        assert not find_sets(gamma, in_blocks([1000], rng), np.full(1000, 0.005), 0.9)


def test_a_large_block_is_a_set_if_the_data_raise_its_odds():
    rng = np.random.default_rng(2)
    gamma = rng.random((4000, 1000)) < 0.002
    gamma[np.arange(4000), rng.integers(300, size=4000)] = True
    (found,) = find_sets(gamma, in_blocks([300, 700], rng), np.full(1000, 0.002), 0.9)
    assert found.max() < 300
    assert gamma[:, found].any(axis=1).mean() >= 0.9


def test_a_subgroups_features_correlate_within_it():
    rng = np.random.default_rng(3)
    features = np.kron(np.eye(3), in_blocks([2], rng))
    gamma = np.eye(6)[rng.choice([2, 3], 1000, p=[0.6, 0.4])]
    assert list(map(list, find_sets(gamma, features, np.full(6, 0.01), 0.9))) == [[2, 3]]
