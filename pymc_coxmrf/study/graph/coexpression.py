"""A graph from the expression data themselves, for those who have no pathway."""

from numbers import Real

import networkx as nx
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.io.graphs.conversion import to_networkx
from pymc_coxmrf.io.graphs.edges import build_edges, check_edge_count, node_table
from pymc_coxmrf.io.graphs.names import node_names
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.roles import is_outcome_name

BLOCK_CELLS = 2**22
MIN_PATIENTS = 10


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
    size = len(scores)
    rank = max(size - neighbours, 0)

    parts, count = [], 0
    block_rows = max(1, BLOCK_CELLS // size)
    for start in range(0, size, block_rows):
        # Rounding keeps ties tied, so that the order of rows and columns does not matter.
        strength = np.abs(scores[start : start + block_rows] @ scores.T).round(10)
        np.fill_diagonal(strength[:, start:], 0)
        weakest = np.maximum(np.partition(strength, rank, axis=1)[:, rank], min_correlation)
        rows, columns = np.nonzero(strength >= weakest[:, None])
        count += len(rows)
        check_edge_count(count // 2)
        parts.append((rows + start, columns, strength[rows, columns]))
    if not count:
        raise InputError(f"No two features have a correlation of {min_correlation:g}. Lower min_correlation.")

    table = build_edges(node_table(frame.columns), *map(np.concatenate, zip(*parts, strict=True)))
    graph = to_networkx(table)
    rule = f"Each feature is joined to the {neighbours} most correlated, if |ρ| ≥ {min_correlation:g}."
    graph.graph.update(reading_notes=rule, from_data=True)
    return graph


def _checked_values(frame: pd.DataFrame) -> Floats:
    if not isinstance(frame, pd.DataFrame) or len(frame) < MIN_PATIENTS or frame.shape[1] < 2:
        raise InputError(
            f"Co-expression needs a DataFrame of at least {MIN_PATIENTS} patients and 2 features."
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


def _unit_ranks(values: Floats) -> Floats:
    """Each row's centred ranks at length 1, so that dot products are correlations."""
    present = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True)
    ranks: Floats = np.nan_to_num(rankdata(values, axis=1, nan_policy="omit") - (present + 1) / 2)
    lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
    ranks /= np.where((lengths > 0) & (2 * present >= values.shape[1]), lengths, np.inf)
    return ranks
