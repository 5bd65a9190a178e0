"""Graphs from the features themselves, for those who have no pathway."""

import warnings
from collections.abc import Callable, Iterator
from numbers import Real

import networkx as nx
import numpy as np
import pandas as pd
import scipy
from scipy.special import ndtri

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.io.graphs.conversion import to_networkx
from pymc_coxmrf.io.graphs.edges import build_edges, check_edge_count, node_table
from pymc_coxmrf.io.graphs.names import node_names
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.leaks import is_outcome_name
from pymc_coxmrf.study.study import Study

BLOCK_CELLS = 2**22
MIN_PATIENTS = 10
FALSE_EDGE_CHANCE = 0.1
# Each lasso chooses among so many of a feature's closest correlates, which keeps the time nearly linear.
SCREENED = 200


def coexpression_graph(frame: pd.DataFrame, *, min_correlation: float = 0.6, neighbours: int = 5) -> nx.Graph:
    """Join each feature to those most correlated with it; the weight is Spearman's |ρ|.

    Parameters
    ----------
    frame
        Patients in rows, numeric features in columns, and no outcome. A missing cell takes the column's
        middle rank; constant or mostly missing columns get no edges.
    min_correlation
        The smallest |ρ| that makes an edge.
    neighbours
        How many partners each feature chooses, or more if they tie. An edge needs one end to choose it.

    Returns
    -------
    networkx.Graph
        Its attribute `from_data` is true, so that `evaluate` knows that it has seen the patients.
    """
    if not (isinstance(min_correlation, Real) and 0 < float(min_correlation) <= 1):
        raise InputError(f"min_correlation must be above 0 and at most 1, not {min_correlation!r}.")
    check_counts(neighbours=neighbours)
    scores = _unit_ranks(_checked_values(frame))
    rank = max(len(scores) - neighbours, 0)

    parts, count = [], 0
    for start, strength in _correlations(scores):
        weakest = np.maximum(np.partition(strength, rank, axis=1)[:, rank], min_correlation)
        rows, columns = np.nonzero(strength >= weakest[:, None])
        count += len(rows)
        check_edge_count(count // 2)
        parts.append((rows + start, columns, strength[rows, columns]))
    if not count:
        raise InputError(f"No two features have a correlation of {min_correlation:g}. Lower min_correlation.")

    rule = f"Each feature is joined to the {neighbours} most correlated, if |ρ| ≥ {min_correlation:g}."
    return _learned(frame, parts, rule)


def dependence_graph(frame: pd.DataFrame, *, penalty: float | None = None) -> nx.Graph:
    """Join the features that depend on each other given all the rest: a sparse Gaussian graphical model.

    This is Meinshausen and Bühlmann's neighbourhood selection, on normal scores: each feature is regressed
    on the others by scikit-learn's lasso, and joined with weight 1 to those that it keeps.

    Parameters
    ----------
    frame
        Patients in rows, numeric features in columns, and no outcome. A missing cell takes the column's
        middle rank; constant or mostly missing columns get no edges.
    penalty
        The lasso's, from 0 to 1; a larger one gives fewer edges. By default, independent features get any
        edge at all in about one cohort of ten.

    Returns
    -------
    networkx.Graph
        Its attribute `from_data` is true, so that `evaluate` knows that it has seen the patients.

    Examples
    --------
    >>> table = cm.simulate(random_seed=1).table
    >>> fit = cm.fit(table, time="time", event="event", graph=cm.dependence_graph)
    """
    from sklearn.linear_model import lasso_path  # Here, since it takes a second to load.

    values = _checked_values(frame)
    size, patients = values.shape
    if penalty is None:
        # The correlation that the largest among independent pairs rarely reaches, by Fisher's z.
        penalty = float(np.tanh(-ndtri(FALSE_EDGE_CHANCE / (size * (size - 1))) / np.sqrt(patients - 3)))
    if not (isinstance(penalty, Real) and 0 < float(penalty) < 1):
        raise InputError(f"penalty must be above 0 and below 1, not {penalty!r}.")
    scores, parts = _unit_ranks(values, normal=True), []
    for start, strength in _correlations(scores):
        for feature, own in enumerate(strength, start):
            if own.max() <= penalty:
                continue
            others = np.argsort(-own, kind="stable")[: min(SCREENED, size - 1)]
            others = others[own[others] > 0]
            with warnings.catch_warnings(action="ignore"):  # Near copies converge slowly, to the same edges.
                fit = lasso_path(scores[others].T, scores[feature], alphas=[penalty / patients], tol=1e-6)
            kept = others[fit[1][:, 0] != 0]
            parts.append((np.full(len(kept), feature), kept, np.ones(len(kept))))
    return _learned(
        frame, parts, f"Edges were learned from the features by lasso, with penalty {penalty:.2f}."
    )


def learn_graph(learner: Callable[[pd.DataFrame], object], study: Study) -> object:
    """What the function makes of the standardised features, in each subgroup by itself."""
    terms = study.recipe.features
    frame = pd.DataFrame(study.features, study.patients, terms.index, copy=False)
    if not terms["group"].any():
        return learner(frame)
    graphs = [
        learner(frame.loc[study.stratum == study.recipe.strata.index(group), names])
        for group, names in terms.groupby("group", sort=False).groups.items()
    ]
    if not all(isinstance(graph, nx.Graph) for graph in graphs):
        raise InputError("With subgroups, the function given as graph must return a networkx graph.")
    return nx.compose_all(graphs)


def _correlations(scores: Floats) -> Iterator[tuple[int, Floats]]:
    """Absolute correlations in blocks of rows, with the number of each block's first, and a zero diagonal."""
    block_rows = max(1, BLOCK_CELLS // len(scores))
    for start in range(0, len(scores), block_rows):
        # Rounding keeps ties tied, so that the order of rows and columns does not matter.
        strength = np.abs(scores[start : start + block_rows] @ scores.T).round(10)
        np.fill_diagonal(strength[:, start:], 0)
        yield start, strength


def _learned(frame: pd.DataFrame, parts: list[tuple[Ints, Ints, Floats]], rule: str) -> nx.Graph:
    first, second, weights = map(np.concatenate, zip(([], [], []), *parts, strict=True))
    graph = to_networkx(build_edges(node_table(frame.columns), first, second, weights))
    graph.graph.update(reading_notes=rule, from_data=True)
    return graph


def _checked_values(frame: pd.DataFrame) -> Floats:
    if not isinstance(frame, pd.DataFrame) or len(frame) < MIN_PATIENTS or frame.shape[1] < 2:
        raise InputError(
            f"Learning a graph needs a DataFrame of at least {MIN_PATIENTS} patients and 2 features."
        )
    names = node_names(frame.columns)
    problems = {
        "look like outcomes, which the graph must not use": [is_outcome_name(name) for name in names],
        "are not numeric": [not pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes],
        "have infinite values": frame.isin([np.inf, -np.inf]).any(),
        "are repeated": names.duplicated(),
    }
    for problem, columns in problems.items():
        if any(columns):
            raise InputError(f"These columns {problem}: {listed(names[columns])}. Leave them out.")
    return np.asarray(frame.to_numpy(np.float64, na_value=np.nan).T)


def _unit_ranks(values: Floats, *, normal: bool = False) -> Floats:
    """Each row's centred ranks, or normal scores, at length 1, so that dot products are correlations."""
    present = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True)
    ranks: Floats = scipy.stats.rankdata(values, axis=1, nan_policy="omit")
    if normal:
        ranks = ndtri(ranks / (present + 1))
    ranks = np.nan_to_num(ranks - np.nansum(ranks, axis=1, keepdims=True) / np.maximum(present, 1))
    lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
    ranks /= np.where((lengths > 0) & (2 * present >= values.shape[1]), lengths, np.inf)
    return ranks
