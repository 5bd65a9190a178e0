"""Choosing a, b and the edges' scaling from the graph and the number of features expected.

The aim is a prior under which every feature is equally likely on its own, so that the graph says only which
features go together, as strongly as it can short of the phase transition.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.fixed_prior import MRFPrior

EXPECTED_FEATURES = 5
# Among few features the default expects at most this share of them.
_LARGEST_DEFAULT_SHARE = 0.1
# A dense module switches itself on once a feature's couplings add up to twice its −a. They get this many.
_COUPLING_BUDGET = 1.85
# A small module gets less, so that all of it being on stays as rare as this many independent features.
_MODULE_RARITY = 1.25
# When a or b is given, the other backs off until the prior's model size is within this factor of the aim.
_TOLERATED_EXCESS = 1.5
_BACKING_OFF = np.linspace(0, 1, 6)
_TRIAL_SWEEPS = 100
# The graph may lift a feature past a half only if its own a already makes it this likely.
_LIKELY_ALONE = 0.3


def calibrate(
    graph: Any, expected_features: float | None = None, *, a: Any = None, b: float | None = None
) -> MRFPrior:
    """An MRF prior on a symmetric graph, for `Indicators("gamma", *calibrate(study.graph))`.

    At most one of `a` and `b` may be given, and is then kept. A given `b` applies to the graph's own weights.
    """
    graph = csr_array(graph, dtype=float, copy=True)
    graph.eliminate_zeros()
    features = graph.shape[0]
    if a is not None:
        if b is not None or expected_features is not None:
            raise InputError(
                "With a given there is only b left to choose: leave out b and expected_features."
            )
        return _given_a(graph, np.broadcast_to(np.asarray(a, dtype=float), features))
    share = expected_share(features, expected_features)
    if b is not None:
        return _given_b(graph, share, b)
    b, graph = _scaled(graph, share)
    return MRFPrior(_levelled(2 * b * graph, share), b, graph)


def expected_share(features: int, expected_features: float | None) -> float:
    if expected_features is None:
        return min(EXPECTED_FEATURES / features, _LARGEST_DEFAULT_SHARE)
    if not 0 < expected_features < features:
        raise InputError(
            f"expected_features must be above 0 and below the {features:,} features in the model."
        )
    return expected_features / features


def _scaled(graph: csr_array, share: float) -> tuple[float, csr_array]:
    """b, and edge weights of at most 1.

    Dividing by √(degree · degree) caps the largest eigenvalue at 1, so no part of the graph, however dense,
    gets more than the budget for each feature, while sparse parts get as much.
    """
    if not graph.nnz:
        return 0.0, graph
    degree, neighbours = graph.sum(axis=1), np.diff(graph.indptr)
    weights = graph.data / np.sqrt(np.repeat(degree, neighbours) * degree[graph.indices])
    smallest_module = 1 + np.maximum(np.repeat(neighbours, neighbours), neighbours[graph.indices])
    budget = np.minimum(_COUPLING_BUDGET, 2 - 2 * _MODULE_RARITY / smallest_module)
    # The second bound keeps an included feature from bringing in more than about one neighbour, which is
    # where a sparse graph's own transition lies.
    couplings = np.minimum(budget * max(-logit(share), 1) * weights, np.log1p(weights / share))
    strongest = couplings.max()
    return float(strongest / 2), csr_array((couplings / strongest, graph.indices, graph.indptr), graph.shape)


def _levelled(couplings: csr_array, share: float) -> Floats:
    """The a that gives every feature this probability, by Bethe's approximation, which is exact on trees."""
    # For an edge whose ends have these marginals, the odds ratio exp(coupling) fixes P(both on).
    inverse = np.exp(-np.minimum(couplings.data, 30))
    middle = inverse + 2 * (1 - inverse) * share
    both = 2 * share**2 / (middle + np.sqrt(middle**2 - 4 * (1 - inverse) * share**2))
    lift = logit(share) - np.log((share - both) / (1 - 2 * share + both))
    return np.asarray(
        logit(share) - csr_array((lift, couplings.indices, couplings.indptr), couplings.shape).sum(axis=1)
    )


def _given_b(graph: csr_array, share: float, b: float) -> MRFPrior:
    levelled = _levelled(2 * b * graph, share)
    for caution in _BACKING_OFF:
        # At full caution no set of features gains anything from being on together.
        prior = MRFPrior(np.minimum(levelled, logit(share) - caution * b * graph.sum(axis=1)), b, graph)
        if _is_tame(prior, np.full(len(levelled), share)):
            break
    return prior


def _given_a(graph: csr_array, a: Floats) -> MRFPrior:
    b, graph = _scaled(graph, float(np.clip(expit(a).mean(), 1e-12, 0.5)))
    for caution in _BACKING_OFF:
        prior = MRFPrior(a, (1 - caution) * b, graph)
        if _is_tame(prior, expit(a)):
            break
    return prior


def _is_tame(prior: MRFPrior, aim: Floats) -> bool:
    sample, connected = prior.simulate(_TRIAL_SWEEPS), np.diff(prior.graph.indptr) > 0
    inflated = sample.inclusion[connected].sum() > _TOLERATED_EXCESS * aim[connected].sum()
    return sample.mixed and not inflated and not ((sample.inclusion > 0.5) & (aim < _LIKELY_ALONE)).any()
