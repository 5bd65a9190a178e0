"""Small sets of correlated features, of which at least one is needed."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.clinical import unit_length
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.sampling.draws import as_sparse

LEVEL, LEAST_CORRELATION, LEAST_BAYES_FACTOR = 0.9, 0.5, 10.0
# Sets grow from every feature with a fair PIP, and from so many more. Near copies of a failed one would fail.
_FAIR_PIP, _MORE_SEEDS, _NEAR_COPY = 0.1, 100, 0.9


def credible_sets(posterior: Posterior, level: float = LEVEL) -> pd.DataFrame:
    """One row for each member: the `set`'s number, the `feature`'s position, and the set's `correlation`.

    That is the smallest, in size, of a member with the set's first.
    """
    if posterior.gamma is None or posterior.prior_inclusion is None:
        raise InputError("Credible sets need a model whose indicators are sampled.")
    features, rows = posterior.study.features, list[tuple[int, int, float]]()
    for number, members in enumerate(find_sets(posterior.gamma, features, posterior.prior_inclusion, level)):
        own = unit_length(features[:, members])
        correlation = np.abs(own[:, 0] @ own).min()
        rows += [(number, feature, min(correlation, 1.0)) for feature in members]
    kinds = {"set": int, "feature": int, "correlation": float}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def find_sets(gamma: Floats, features: Floats, prior: Floats, level: float) -> list[Ints]:
    """Disjoint sets of standardised features, likeliest member first, with at least this probability.

    A large block of copy numbers holds an effect with a high probability before any data are seen. So a
    set's odds must also be ten times those that its members' `prior` inclusion probabilities give.
    """
    included = as_sparse(gamma).tocsc()
    pip = included.sum(axis=0) / len(gamma)
    free, tried = np.ones(len(pip), bool), pip == 0
    found, seeds = [], (pip >= _FAIR_PIP).sum() + _MORE_SEEDS
    likeliest = np.argsort(-pip, kind="stable")[:seeds]
    # A subgroup's features are 0 in the other patients, and so shorter.
    lengths = np.sqrt(np.einsum("ij,ij->j", features, features))
    correlations = np.abs(unit_length(features[:, likeliest]).T @ features) / lengths
    for seed, closeness in zip(likeliest, correlations, strict=True):
        if tried[seed] or not free[seed]:
            continue
        closeness[seed] = np.inf
        near = np.flatnonzero(free & (closeness >= LEAST_CORRELATION))
        near = near[np.argsort(-closeness[near], kind="stable")]
        members = near[_grow(included[:, near], prior[near], level)]
        tried |= closeness >= _NEAR_COPY
        if len(members):
            free[members] = False
            tried &= pip == 0
            found.append(members[np.argsort(-pip[members], kind="stable")])
    return found


def _grow(included: csc_array, prior: Floats, level: float) -> Ints:
    """The fewest of these columns that will do, if any will.

    A few columns picked for covering these very draws would cover them by luck. So the size is judged by how
    well the columns that each half of the draws picks cover the other half.
    """
    draws = included.shape[0]
    if len(np.unique(included.indices)) < level * draws:
        return np.zeros(0, np.int64)
    first, order = np.arange(draws) < draws // 2, _greedy_order(included, np.ones(draws, bool))
    held_out = sum(_covered(included, _greedy_order(included, half), ~half) for half in (first, ~first))
    covered = np.minimum(held_out, _covered(included, order, np.ones(draws, bool)))
    # Features that a graph joins come in together, so the chance of none is at least this.
    none = np.cumprod(1 - prior[order])
    enough = (covered >= level * draws) & (
        covered * none >= LEAST_BAYES_FACTOR * (1 - none) * np.maximum(draws - covered, 3)
    )
    return order[: enough.argmax() + 1 if enough.any() else 0]


def _greedy_order(included: csc_array, draws: Bools) -> Ints:
    """The columns, each covering the most of these draws not yet covered, and then the rest."""
    uncovered, order = draws.astype(float), []
    while (gains := uncovered @ included).max() > 0:
        order.append(best := int(gains.argmax()))
        uncovered[included.indices[included.indptr[best] : included.indptr[best + 1]]] = 0
    return np.append(order, np.setdiff1d(np.arange(included.shape[1]), order)).astype(np.int64)


def _covered(included: csc_array, order: Ints, draws: Bools) -> Ints:
    """How many of these draws include one of the first 1, 2, … columns."""
    entries, first = included[:, order].tocoo(), np.full(included.shape[0], len(order))
    np.minimum.at(first, entries.row, entries.col)
    return np.cumsum(np.bincount(first[draws], minlength=len(order) + 1))[:-1]
