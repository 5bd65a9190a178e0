"""Learning which features are worth proposing, in windows of doubling length, until tuning ends."""

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.kernels.gprior.selection import add_inclusion
from pymc_coxmrf.kernels.gprior.state import Chain, Proposals
from pymc_coxmrf.kernels.vectors import dot_rows

# Every feature keeps some chance, whatever tuning saw: this share of the proposals is uniform.
_EXPLORING_SHARE = 0.2
_PROPOSALS_PER_INCLUDED, _FEWEST_PROPOSALS, _MOST_PROPOSALS = 6, 8, 200
# An included feature hides its correlates from the tuning, so the likeliest are paired with theirs.
_SWAPPING_PIP, _SWAPPING_CORRELATION, _PARTNERS, _MOST_SWAPPERS = 0.05, 0.6, 5, 50


def first_proposals(features: int, patients: int) -> Proposals:
    return _proposals(
        np.full(features, min(0.5, 5 / features)), np.zeros((0, 2), np.int64), np.zeros(patients)
    )


class Tuner:
    def __init__(self, chain: Chain, tune: int) -> None:
        self._window_ends = {tune >> power for power in range(tune.bit_length())}
        self._steps = self._noted = 0
        self._inclusion, self._risk = np.zeros(len(chain.gamma)), np.zeros(len(chain.position.risk))

    def after_step(self, chain: Chain, pinned: Chain) -> Proposals | None:
        """New proposals, if a window has ended."""
        if not chain.moves_gamma:
            return None
        add_inclusion(self._inclusion, pinned)
        self._risk += chain.position.risk
        self._steps, self._noted = self._steps + 1, self._noted + 1
        if self._steps not in self._window_ends:
            return None
        inclusion = self._inclusion / self._noted
        proposals = _proposals(inclusion, _pairs(chain.rows[: len(inclusion)], inclusion), self._risk.copy())
        self._inclusion[:] = self._risk[:] = self._noted = 0
        return proposals


def _proposals(inclusion: Floats, pairs: Ints, guide: Floats) -> Proposals:
    inclusion = np.maximum(inclusion, 1e-12)
    chance = (1 - _EXPLORING_SHARE) * inclusion / inclusion.sum() + _EXPLORING_SHARE / len(inclusion)
    count = int(np.clip(_PROPOSALS_PER_INCLUDED * inclusion.sum(), _FEWEST_PROPOSALS, _MOST_PROPOSALS))
    return Proposals(chance, chance.cumsum(), count, pairs, guide)


def _pairs(features: Floats, inclusion: Floats) -> Ints:
    pairs, products = set(), np.zeros(len(features))
    for j in np.argsort(-inclusion, kind="stable")[:_MOST_SWAPPERS]:
        if inclusion[j] < _SWAPPING_PIP:
            break
        dot_rows(products, features, features[j])
        # The features are standardised, so all have this one's length.
        closeness = np.abs(products) / products[j]
        closeness[j] = 0
        close = np.flatnonzero(closeness > _SWAPPING_CORRELATION)
        pairs |= {
            (min(j, k), max(j, k)) for k in close[np.argsort(-closeness[close], kind="stable")[:_PARTNERS]]
        }
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)
