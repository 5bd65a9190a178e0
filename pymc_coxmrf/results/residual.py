"""Survival of new patients under the g-prior model, whose log-risks have an unknown residual."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.results.prediction import Prediction

# The trapezoid rule covers this many SDs each way. Nodes 1 apart in log-risk give survival to about 1e-4.
_REACH, _MOST_NODES = 4.5, 61
_NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ResidualPrediction(Prediction):
    """Within each draw, survival is averaged over the residual ε ~ N(0, σ²).

    With a `process`, the baseline's prior replaces its posterior: S = (a0/(a0 + exp W))^(a0·Λ*(t)).
    """

    sigma: Floats
    process: Process | None

    def _mixture(self, risks: Floats) -> tuple[Floats, Floats]:
        """The nodes' weights, and their multiples of the baseline as nodes × patients × draws."""
        count = min(int(2 * _REACH * max(self.sigma.max(), 1)) + 2, _MOST_NODES)
        nodes = np.linspace(-_REACH, _REACH, count)
        weights = np.exp(-(nodes**2) / 2)
        rates = np.exp(np.clip(risks + nodes[:, None, None] * self.sigma, -300, 300))
        if self.process is not None:
            rates = self.process.a0 * np.log1p(rates / self.process.a0)
        return weights / weights.sum(), rates

    def _baseline(self, times: Floats, stratum: int) -> Floats:
        posterior = super()._baseline(times, stratum)
        if self.process is None:
            return posterior
        return np.broadcast_to(
            self.process.mean(np.minimum(times, self.grid.cuts[-1]))[:, None], posterior.shape
        )

    def _scaled(self, risks: Floats, baselines: Floats) -> Iterator[Floats]:
        weights, rates = self._mixture(risks)
        for baseline in baselines:
            # Relative to the lowest node, so that the sum cannot underflow and is 1 at time 0.
            lowest, total = rates[0] * baseline, np.zeros_like(risks)
            for weight, rate in zip(weights, rates, strict=True):
                total += weight * np.exp(lowest - rate * baseline)
            yield lowest - np.log(total / sum(weights))

    def _halving_baselines(self, risks: Floats) -> Floats:
        weights, rates = self._mixture(risks)
        # Survival is convex in the baseline, so Newton's steps from 0 rise to the root without passing it.
        level = np.zeros_like(risks)
        for _ in range(_NEWTON_STEPS * len(weights)):
            terms = weights[:, None, None] * np.exp(-rates * level)
            survival = terms.sum(axis=0)
            level += np.log(2 * survival) * survival / (terms * rates).sum(axis=0)
            if survival.max() < 0.5 + 1e-4:
                break
        return level

    def _times_at(self, levels: Floats, curves: Floats, knots: Floats) -> Floats:
        if self.process is None:
            return super()._times_at(levels, curves, knots)
        times = self.process.time_of(levels)
        return np.where(times <= knots[-1], times, np.inf)
