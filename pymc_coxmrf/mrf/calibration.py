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
LARGEST_DEFAULT_SHARE = 0.1
# A dense module switches itself on once a feature's couplings add up to twice its −a. They get this many.
_COUPLING_BUDGET = 1.85
# A small module gets less, so that all of it being on stays as rare as this many independent features.
_MODULE_RARITY = 1.25
# When a or b is given, the other backs off until the prior's model size is within this factor of the aim.
_TOLERATED_EXCESS = 1.5
_BACKING_OFF = np.linspace(0, 1, 6)
_TRIAL_SWEEPS = 100
_LEVEL_ITERATIONS, _HIGHEST_LEVEL = 60, 5.0
# The graph may lift a feature past a half only if its own a already makes it this likely.
_LIKELY_ALONE = 0.3


def calibrate(
    graph: Any, expected_features: float | None = None, *, a: Any = None, b: float | None = None
) -> MRFPrior:
    """A prior for the indicators that uses a graph, but does not select features by itself.

    Parameters
    ----------
    graph
        A symmetric matrix of weights, such as `study.graph`.
    expected_features
        The prior's mean number of included features.
    a, b
        At most one of these, which is then kept. A given `b` applies to the graph's own weights.

    Returns
    -------
    MRFPrior
        `a`, `b` and the rescaled graph.

    Examples
    --------
    >>> gamma = cm.Indicators("gamma", *cm.calibrate(study.graph))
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
        return min(EXPECTED_FEATURES / features, LARGEST_DEFAULT_SHARE)
    if not 0 < expected_features < features:
        raise InputError(
            f"expected_features must be above 0 and below the {features:,} features in the model."
        )
    return expected_features / features


def level_without_graph(prior: MRFPrior) -> Floats:
    """The `a` that the same settings give without a graph: that of `expected_features`, or the one given."""
    couplings = csr_array(2 * prior.b * prior.graph)
    if not couplings.count_nonzero():
        return prior.a
    pull = couplings.sum(axis=1)
    for caution in _BACKING_OFF:
        # The feature with the weakest pull tells the level, and the others whether `a` came about so.
        weakest, level = [int(pull.argmin())], float(prior.a.max())
        for _ in range(_LEVEL_ITERATIONS):
            gap = prior.a[weakest[0]] - _cautious(couplings[weakest], float(expit(level)), caution)[0]
            level = min(level + gap, _HIGHEST_LEVEL)
            if abs(gap) < 1e-12:
                break
        # Where all features have the same pull any `a` looks levelled, so then b must look calibrated too.
        telling = np.ptp(pull) > 1e-9 or np.isclose(
            2 * _scaled(prior.graph, expit(level))[0], couplings.max()
        )
        if telling and np.allclose(_cautious(couplings, float(expit(level)), caution), prior.a, atol=1e-5):
            return np.full(len(pull), level)
    return prior.a


def weakened(prior: MRFPrior, level: Floats, factor: float) -> MRFPrior:
    """With b times `factor`, and `a` levelled again unless it was given."""
    if np.array_equal(prior.a, level):
        return prior._replace(b=factor * prior.b)
    return _given_b(prior.graph, float(expit(level[0])), factor * prior.b)


def at_level(graph: csr_array, level: Floats) -> MRFPrior:
    """The calibrated prior for features whose log-odds without the graph are `level`."""
    return calibrate(graph, a=level) if np.ptp(level) else calibrate(graph, float(expit(level).sum()))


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


def _cautious(couplings: csr_array, share: float, caution: float) -> Floats:
    """At full caution no set of features gains anything from being on together."""
    ceiling: Floats = logit(share) - caution * couplings.sum(axis=1) / 2
    return np.minimum(_levelled(couplings, share), ceiling)


def _given_b(graph: csr_array, share: float, b: float) -> MRFPrior:
    for caution in _BACKING_OFF:
        prior = MRFPrior(_cautious(2 * b * graph, share, caution), b, graph)
        if _is_tame(prior, np.full(len(prior.a), share)):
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
