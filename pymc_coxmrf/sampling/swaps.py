"""The search for features that may stand in for each other."""

import numpy as np

from pymc_coxmrf._typing import Floats, Ints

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
        likely = [
            j for j in np.argsort(-inclusion, kind="stable")[:_MOST_SWAPPERS] if inclusion[j] >= _LEAST_PIP
        ]
        if new := [j for j in likely if j not in self._partners]:
            for j, products in zip(new, self._features[new] @ self._features.T, strict=True):
                self._partners[j] = self._closest(j, products)
        swaps = {pair: shared for j in likely for pair, shared in self._partners[j].items()}
        return np.array(list(swaps), np.int64).reshape(-1, 2), np.array(list(swaps.values()), float)

    def _closest(self, j: int, products: Floats) -> dict[tuple[int, int], float]:
        # Rounded, since the products' last digits depend on which others were worked out with them.
        shared = np.round(products**2 / (self._lengths * self._lengths[j]), 4)
        shared[j] = 0
        close = np.flatnonzero(shared > _LEAST_CORRELATION**2)
        closest = close[np.argsort(-shared[close], kind="stable")[:_PARTNERS]]
        return {(min(j, k), max(j, k)): shared[k] for k in closest}
