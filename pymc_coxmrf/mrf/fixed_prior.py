"""An MRF prior with fixed a and b, and what it implies before any data are seen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from pymc_coxmrf._typing import Flags, Floats
from pymc_coxmrf.mrf.kernels import BURN_IN_SWEEPS, Field, new_rungs, record_prior, simulate_prior
from pymc_coxmrf.sampling.draws import as_sparse

# A simulation visits about this many features and edges, within the bounds on its sweeps.
_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 10_000_000, 100, 2000
_KEPT_DRAWS = 500


class PriorSample(NamedTuple):
    """Each feature's prior inclusion probability, and draws of γ."""

    inclusion: Floats
    draws: Flags
    # Whether chains started all-off and all-on agree.
    mixed: bool


class MRFPrior(NamedTuple):
    """p(γ) ∝ exp(aᵀγ + b·γᵀ·graph·γ). Its fields are the arguments of `Indicators`."""

    a: Floats
    b: float
    graph: csr_array

    def field(self) -> Field:
        """As the kernels take it."""
        coupling = csr_array(self.b * self.graph)
        coupling.eliminate_zeros()
        indices = coupling.indptr.astype(np.int64), coupling.indices.astype(np.int64)
        return Field(np.array(self.a, float), *indices, coupling.data)

    def inputs(self) -> dict[str, Any]:
        """As a step's inputs, in place of any ladder."""
        return self.field()._asdict() | new_rungs({})._asdict()

    def energy(self, draws: csr_array) -> Floats:
        """aᵀγ + b·γᵀ·graph·γ for each row."""
        return np.asarray(draws @ self.a + self.b * ((draws @ self.graph) * draws).sum(axis=1))

    def same_as(self, other: "MRFPrior") -> bool:
        gap = abs(self.b * self.graph - other.b * other.graph).max()
        return bool(np.allclose(self.a, other.a) and gap < 1e-6)

    def affordable_sweeps(self) -> int:
        return int(np.clip(_WORK // (len(self.a) + self.graph.nnz), _FEWEST_SWEEPS, _MOST_SWEEPS))

    def draw(self, count: int, rng: np.random.Generator) -> csr_array:
        """Successive draws of γ, as rows."""
        draws = np.zeros((count, len(self.a)), np.int8)
        record_prior(self.field(), draws, rng)
        return as_sparse(draws)

    def simulate(self, sweeps: int | None = None) -> PriorSample:
        """Run one chain from all-off and one from all-on. The seed is fixed, so the result is too."""
        graph, features = self.graph, len(self.a)
        rng = np.random.default_rng(0)
        if not graph.nnz or not self.b:
            inclusion = expit(self.a)
            draws = [rng.random(features) < inclusion for _ in range(_KEPT_DRAWS)]
            return PriorSample(inclusion, np.array(draws, np.int8), True)
        field, sweeps = self.field(), sweeps or self.affordable_sweeps()
        kept = min(sweeps, _KEPT_DRAWS // 2)
        inclusion, chains = np.zeros(features), np.zeros((2, kept, features), np.int8)
        for start, chain in enumerate(chains):
            gamma = np.full(features, start, np.int8)
            simulate_prior(field, gamma, BURN_IN_SWEEPS, rng)
            for draw in chain:
                inclusion += simulate_prior(field, gamma, sweeps // kept, rng) / (2 * kept)
                draw[:] = gamma
        # A feature that one chain almost always has and the other almost never marks a barrier.
        disagreement = np.abs(np.diff(chains.mean(axis=1), axis=0))
        return PriorSample(inclusion, chains.reshape(-1, features), bool(disagreement.max() < 0.75))

    def phase_diagram(self, b: Iterable[float] | None = None) -> pd.DataFrame:
        """The prior's model size for each b, by default from 0 to three times its own, with `a` held fixed.

        Where the size leaps, the graph has begun to switch features on by itself.
        """
        values = np.linspace(0, 3 * self.b or 1, 16) if b is None else list(b)
        rows = []
        for value in values:
            sample = self._replace(b=value).simulate(_FEWEST_SWEEPS)
            lower, upper = np.quantile(sample.draws.sum(axis=1), [0.05, 0.95])
            rows.append((sample.inclusion.sum(), lower, upper, (sample.inclusion > 0.5).sum()))
        columns = ["mean_size", "size_5%", "size_95%", "selected"]
        return pd.DataFrame(rows, index=pd.Index(values, name="b"), columns=columns)
