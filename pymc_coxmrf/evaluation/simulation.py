"""The simulated cohorts and the 13 graphs of Hermansen et al. (2025); see docs/reproduction.md."""

from collections.abc import Iterable
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError, check_counts, checked_seed
from pymc_coxmrf.io.wording import listed

FEATURES = tuple(f"x{number:03}" for number in range(1, 201))
EFFECTS = (
    -0.45376, 0.607437, -0.379402, -0.202954, -0.451711, 0.775706, -0.280091, -0.87714, -0.57252, 0.358789,
    -0.110727, -0.352843, -0.72266, -0.453648, 0.125875, 0.5431, -0.207713, -0.132286, -0.939152, -0.594533,
)  # fmt: skip
CORRELATED, CORRELATION = 15, 0.5
# η and κ of the cumulative hazard η·t^κ.
EVENT_WEIBULL, CENSORING_WEIBULL = (0.216594, 0.855551), (1.147817e-8, 8.605045)
# Of the true matrix's non-zero entries, numbered from 1 by column: the first that is kept, and the step.
THINNINGS = {50: (2, 2), 75: (3, 4), 86: (6, 7), 94: (15, 16)}


class Simulation(NamedTuple):
    """A cohort (time, event, x001…x200), the true graph and the true log hazard ratios."""

    table: pd.DataFrame
    graph: nx.Graph
    effects: pd.Series


def simulate(patients: int = 200, *, random_seed: int | None = None) -> Simulation:
    """Draw a cohort in which 20 of 200 features matter, and the first 15 of those are correlated.

    Parameters
    ----------
    patients
        The number of rows.
    random_seed
        A whole number, for a cohort that can be drawn again.

    Returns
    -------
    Simulation
        The `table`, the true `graph` and the true `effects`.

    Examples
    --------
    >>> table, graph, effects = cm.simulate(200, random_seed=1)
    """
    check_counts(patients=patients)
    rng = np.random.default_rng(checked_seed(random_seed))
    values, shared = rng.standard_normal((patients, len(FEATURES))), rng.standard_normal((patients, 1))
    values[:, :CORRELATED] = np.sqrt(1 - CORRELATION) * values[:, :CORRELATED] + np.sqrt(CORRELATION) * shared
    effects = np.pad(EFFECTS, (0, len(FEATURES) - len(EFFECTS)))
    death = _weibull_times(rng, np.exp(values @ effects), *EVENT_WEIBULL)
    censoring = _weibull_times(rng, np.ones(patients), *CENSORING_WEIBULL)

    ids = pd.Index([f"P{number:03}" for number in range(1, patients + 1)], name="patient_id")
    outcome = pd.DataFrame({"time": np.minimum(death, censoring), "event": 1 * (death <= censoring)}, ids)
    return Simulation(
        outcome.join(pd.DataFrame(values, ids, list(FEATURES))),
        _as_graph(_true_matrix()),
        pd.Series(effects, pd.Index(FEATURES, name="feature"), name="effect"),
    )


def study_graphs(random_seed: int | None = 0) -> dict[str, nx.Graph]:
    """The graphs of studies I and II by name.

    Parameters
    ----------
    random_seed
        Places the false edges.

    Returns
    -------
    dict of networkx.Graph
    """
    true, rng = _true_matrix(), np.random.default_rng(checked_seed(random_seed))
    matrices = {"empty": np.zeros_like(true), "true": true}
    for percent, (first, step) in THINNINGS.items():
        kept = np.zeros(true.size)
        kept[np.flatnonzero(true)[first - 1 :: step]] = 1
        matrices[f"{percent}% removed"] = kept.reshape(true.shape, order="F")
    for suffix in ("", " plus"):
        for size in (5, 10):
            matrix = matrices[f"{size}×{size}{suffix}"] = true.copy()
            reach = None if suffix else size
            matrix[:size, :reach] = matrix[:reach, :size] = 0
    absent = np.argwhere(np.triu(true == 0, k=1))
    for percent in (50, 100, 200):
        rows, columns = rng.choice(absent, int(true.sum()) // 2 * percent // 100, replace=False).T
        matrix = matrices[f"{percent}% false"] = true.copy()
        matrix[rows, columns] = matrix[columns, rows] = 1
    return {name: _as_graph(matrix) for name, matrix in matrices.items()}


def selection_accuracy(selected: Iterable[str], effects: pd.Series) -> pd.Series:
    """Sensitivity, specificity and accuracy of a selection.

    Parameters
    ----------
    selected
        The names of the selected features.
    effects
        Every feature's true effect. Those that are not 0 should have been selected.

    Returns
    -------
    pandas.Series
    """
    selected = list(selected)
    if unknown := [name for name in selected if name not in effects.index]:
        raise InputError(f"effects has no value for the selected features {listed(unknown)}.")
    matters = effects != 0
    right = matters == effects.index.isin(selected)
    among = {"sensitivity": right[matters], "specificity": right[~matters], "accuracy": right}
    return pd.Series({name: features.mean() for name, features in among.items()})


def _weibull_times(rng: np.random.Generator, hazard_ratios: Floats, eta: float, kappa: float) -> Floats:
    return (rng.standard_exponential(len(hazard_ratios)) / (eta * hazard_ratios)) ** (1 / kappa)


def _true_matrix() -> Floats:
    return np.pad(1 - np.eye(CORRELATED), (0, len(FEATURES) - CORRELATED))


def _as_graph(matrix: Floats) -> nx.Graph:
    # The thinned matrices are not symmetric. Averaging with the transpose leaves γᵀGγ as it is.
    return nx.from_numpy_array((matrix + matrix.T) / 2, nodelist=FEATURES)
