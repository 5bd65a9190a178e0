"""The comparison that the samplers' tests rest on must be able to fail."""

import numpy as np
import pytest

from tests.problems import assert_mean


def test_stuck_chains_and_wrong_means_do_not_pass():
    draws = np.random.default_rng(0).normal(size=(2, 1000))
    assert_mean(draws, 0)
    with pytest.raises(AssertionError, match="z = "):
        assert_mean(draws, 0.2)
    with pytest.raises(AssertionError, match="ESS = "):
        assert_mean(np.repeat([[0], [1]], 1000, axis=1), 0.9)
