"""Learning how much the graph counts: a prior on γ that is an equal mixture of a few fixed ones."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit, logsumexp, softmax

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.mrf.calibration import LARGEST_DEFAULT_SHARE, at_level, calibrate
from pymc_coxmrf.mrf.fixed_prior import MRFPrior, PriorSample
from pymc_coxmrf.mrf.kernels import Rungs
from pymc_coxmrf.mrf.own_edges import own_edges
from pymc_coxmrf.mrf.reweighting import log_normaliser
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.redundancy import adjacency_for

# On the top rung, features outside the graph keep this part of their probability, and the rest moves in.
_LEFT_OUTSIDE = 0.1
RUNG_NAMES = ("none", "calibrated", "concentrated")


class Ladder(NamedTuple):
    """p(γ) is the mean of the rungs' priors, named in `RUNG_NAMES`. All expect as many features.

    The rung is no variable of the model. The kernels draw it given γ before they move γ, and then forget it.
    """

    rungs: tuple[MRFPrior, ...]
    log_normalisers: Floats

    @property
    def calibrated(self) -> MRFPrior:
        return self.rungs[1]

    @property
    def b(self) -> float:
        return self.calibrated.b

    @property
    def graph(self) -> csr_array:
        return self.calibrated.graph

    def inputs(self) -> dict[str, Any]:
        """As the kernels take it: a field to start from, and every rung's numbers on that field's edges."""
        field = self.calibrated.field()
        rows = np.repeat(np.arange(len(field.a)), np.diff(field.starts))
        couplings = [rung.b * rung.graph[rows, field.neighbours] for rung in self.rungs]
        rungs = Rungs(np.array([rung.a for rung in self.rungs]), np.array(couplings), -self.log_normalisers)
        return field._asdict() | rungs._asdict()

    @classmethod
    def from_inputs(cls, inputs: dict[str, Any]) -> "Ladder":
        rungs = []
        for a, coupling in zip(inputs["rung_a"], inputs["rung_coupling"], strict=True):
            b = float(coupling.max())
            graph = csr_array(
                (coupling / (b or 1), inputs["neighbours"], inputs["starts"]), (len(a),) * 2, copy=True
            )
            graph.eliminate_zeros()
            rungs.append(MRFPrior(np.array(a), b, graph))
        return cls(tuple(rungs), -np.array(inputs["rung_offset"]))

    def _log_densities(self, draws: csr_array) -> Floats:
        """Of each draw under each rung, which has a row."""
        return np.asarray(
            np.array([rung.energy(draws) for rung in self.rungs]) - self.log_normalisers[:, None]
        )

    def energy(self, draws: csr_array) -> Floats:
        return np.asarray(logsumexp(self._log_densities(draws), axis=0))

    def shares(self, draws: csr_array) -> Floats:
        """Each rung's probability given each draw, with a row for each rung."""
        return np.asarray(softmax(self._log_densities(draws), axis=0))

    def simulate(self) -> PriorSample:
        samples = [rung.simulate() for rung in self.rungs]
        draws = np.concatenate([sample.draws[:: len(samples)] for sample in samples])
        inclusion = np.mean([sample.inclusion for sample in samples], axis=0)
        return PriorSample(inclusion, draws, all(sample.mixed for sample in samples))

    def phase_diagram(self, b: Iterable[float] | None = None) -> pd.DataFrame:
        return self.calibrated.phase_diagram(b)


type Prior = MRFPrior | Ladder


def in_parts(prior: Prior, draws: csr_array) -> list[tuple[MRFPrior, Floats]]:
    """The fixed priors of which this one consists, each with its probability given each draw."""
    if isinstance(prior, Ladder):
        return list(zip(prior.rungs, prior.shares(draws), strict=True))
    return [(prior, np.ones(draws.shape[0]))]


def top_rung(graph: csr_array, recipe: Recipe, level: Floats) -> tuple[MRFPrior, Floats] | None:
    """The top rung, and its features' log-odds on their own; None if nothing can move into the graph."""
    inside, share = np.diff(own_edges(graph, recipe).indptr) > 0, float(expit(level[0]))
    moved = (1 - _LEFT_OUTSIDE) * share * np.sum(~inside)
    share_inside = min(share + moved / max(inside.sum(), 1), LARGEST_DEFAULT_SHARE)
    if not inside.any() or share_inside <= share + 1e-12 or np.ptp(level):
        return None
    share_outside = (share * len(inside) - share_inside * inside.sum()) / np.sum(~inside)
    own_level = logit(np.where(inside, share_inside, share_outside))
    prior = calibrate(graph, share_inside * len(inside))
    return prior._replace(a=np.where(inside, prior.a, own_level)), own_level


def ladder_for(graph: csr_array, recipe: Recipe, share: float) -> Prior:
    """From what `graph=None` gives, up to this graph holding most of the effects."""
    level, plain = np.full(graph.shape[0], logit(share)), adjacency_for(None, recipe)
    if graph.nnz == plain.nnz:
        return calibrate(graph, share * len(level))
    rungs = [(at_level(plain, level), level), (at_level(graph, level), level)]
    rungs += [top] if (top := top_rung(graph, recipe, level)) else []
    # An error here only makes the rungs a little unequal. The fixed seed makes the model repeatable.
    rng = np.random.default_rng(0)
    constants = [log_normaliser(prior, own_level, rng)[0] for prior, own_level in rungs]
    return Ladder(tuple(prior for prior, _ in rungs), np.array(constants))
