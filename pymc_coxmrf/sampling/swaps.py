"""The search for features that may stand in for each other."""

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.sampling.kernels.vectors import dot_rows

# An included feature hides its correlates from the tuning, so the likeliest are paired with theirs.
_LEAST_PIP, _LEAST_CORRELATION, _PARTNERS, _MOST_SWAPPERS = 0.03, 0.6, 5, 50


class Swaps:
    """Remembers each feature's closest correlates. `features` has one row for each."""

    def __init__(self, features: Floats) -> None:
        self._features = features
        self._lengths = np.maximum(np.einsum("ji,ji->j", features, features), np.finfo(float).tiny ** 0.25)
        self._partners: dict[int, dict[tuple[int, int], float]] = {}

    def among(self, inclusion: Floats) -> tuple[Ints, Floats]:
        """The pairs worth trying under these inclusion probabilities, and their squared correlations."""
        swaps: dict[tuple[int, int], float] = {}
        for j in np.argsort(-inclusion, kind="stable")[:_MOST_SWAPPERS]:
            if inclusion[j] >= _LEAST_PIP:
                swaps |= self._partners_of(j)
        return np.array(list(swaps), np.int64).reshape(-1, 2), np.array(list(swaps.values()), float)

    def _partners_of(self, j: int) -> dict[tuple[int, int], float]:
        if j not in self._partners:
            products = np.zeros(len(self._features))
            dot_rows(products, self._features, self._features[j])
            shared = products**2 / (self._lengths * self._lengths[j])
            shared[j] = 0
            close = np.flatnonzero(shared > _LEAST_CORRELATION**2)
            closest = close[np.argsort(-shared[close], kind="stable")[:_PARTNERS]]
            self._partners[j] = {(min(j, k), max(j, k)): shared[k] for k in closest}
        return self._partners[j]
