"""From draws of γ that were made under some priors, to what another prior would give.

The priors differ only in their energy, so the likelihood cancels. Draws from several are pooled by the
multistate bridge estimator (Meng and Wong 1996; Shirts and Chodera 2008), and errors come from leaving out
a tenth of every run at a time.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack
from scipy.special import expit, logsumexp, softmax

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.mrf.fixed_prior import MRFPrior

BLOCKS = 10
# Two runs that cannot be told apart overlap by 0.5. Below this, a run is added half way between them.
LEAST_OVERLAP, _MOST_RUNS = 0.15, 16

# Makes so many draws of γ under a prior, as rows.
type Draw = Callable[[MRFPrior, int], csr_array]


class HasEnergy(Protocol):
    def energy(self, draws: csr_array) -> Floats:
        """Each draw's log prior, up to a constant."""


class Sample[Prior: HasEnergy](NamedTuple):
    """Successive draws of γ, as rows, and the prior under which they were made."""

    prior: Prior
    draws: csr_array


def jackknife(estimates: Floats) -> tuple[Floats, Floats]:
    """An estimate and its Monte Carlo error, from rows as `Pool` gives them."""
    return estimates[0], estimates[1:].std(axis=0) * np.sqrt(BLOCKS - 1)


class Pool:
    """Each estimate has a row for all the draws, and then one for each tenth left out."""

    def __init__(self, samples: Sequence[Sample[Any]]) -> None:
        self.draws = csr_array(vstack([sample.draws for sample in samples]))
        sizes = [sample.draws.shape[0] for sample in samples]
        self._run = np.repeat(np.arange(len(sizes)), sizes)
        block = np.concatenate([np.arange(size) * BLOCKS // size for size in sizes])
        self._energies = np.array([sample.prior.energy(self.draws) for sample in samples])
        self._log_totals = self._solve(np.ones(len(block), bool), np.zeros(len(sizes)))
        self._log_shares = np.full((BLOCKS + 1, len(block)), -np.inf)
        for left_out, shares in enumerate(self._log_shares, -1):
            kept = block != left_out
            log_totals = self._solve(kept, self._log_totals)
            offsets = np.log(np.bincount(self._run[kept])) - log_totals
            shares[kept] = -logsumexp(self._energies[:, kept] + offsets[:, None], axis=0)

    def _solve(self, kept: Bools, start: Floats) -> Floats:
        """The log of each run's normalising constant, up to a common one. They minimise a convex loss."""
        energies, shares = self._energies[:, kept], np.bincount(self._run[kept]) / kept.sum()

        def loss(log_totals: Floats) -> tuple[float, Floats]:
            terms = energies + (np.log(shares) - log_totals)[:, None]
            mixed = logsumexp(terms, axis=0)
            return mixed.mean() + shares @ log_totals, shares - np.exp(terms - mixed).mean(axis=1)

        return np.asarray(minimize(loss, start, jac=True, method="BFGS", tol=1e-6).x)

    def log_weights(self, energies: Floats) -> Floats:
        """Of each draw, for a prior with these energies."""
        return np.asarray(energies + self._log_shares)

    def log_ratio(self, top: HasEnergy, bottom: HasEnergy) -> Floats:
        """log Σ exp(energy)·likelihood over all γ for `top`, less the same for `bottom`."""
        first, second = (logsumexp(self.log_weights(one.energy(self.draws)), axis=1) for one in (top, bottom))
        return np.asarray(first - second)

    def inclusion(self, energies: Floats) -> Floats:
        return np.asarray(softmax(self.log_weights(energies), axis=1) @ self.draws)

    def overlaps(self) -> Floats:
        """For each run and the next: how often a draw would be taken for the other's."""
        densities, found = self._energies - self._log_totals[:, None], []
        for one, other in pairwise(range(len(densities))):
            chance = expit(densities[other] - densities[one])
            found.append(min(chance[self._run == one].mean(), 1 - chance[self._run == other].mean()))
        return np.array(found)


def bridge(draw: Draw, samples: list[Sample[MRFPrior]], count: int) -> tuple[list[Sample[MRFPrior]], Pool]:
    """These runs, with as many of `count` draws between them as it takes for each to overlap the next."""
    samples = list(samples)
    while (overlaps := (pool := Pool(samples)).overlaps()).min() < LEAST_OVERLAP and len(
        samples
    ) < _MOST_RUNS:
        gap = int(overlaps.argmin())
        one, other = samples[gap].prior, samples[gap + 1].prior
        between = MRFPrior((one.a + other.a) / 2, 0.5, one.b * one.graph + other.b * other.graph)
        samples.insert(gap + 1, Sample(between, draw(between, count)))
    return samples, pool


def log_normaliser(prior: MRFPrior, level: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """log Z and its Monte Carlo error, by a bridge from independent features with log-odds `level`."""
    linked = np.diff(prior.graph.indptr) * prior.b != 0
    exact = float(np.logaddexp(0, np.where(linked, level, prior.a)).sum())
    if not linked.any():
        return exact, 0.0
    own = MRFPrior(prior.a[linked], prior.b, prior.graph[linked][:, linked])
    plain, count = MRFPrior(level[linked], 0.0, own.graph), own.affordable_sweeps()

    def draw(one: MRFPrior, count: int) -> csr_array:
        return one.draw(count, rng)

    _, pool = bridge(draw, [Sample(one, draw(one, count)) for one in (plain, own)], count)
    ratio, error = jackknife(pool.log_ratio(own, plain))
    return exact + float(ratio), float(error)
