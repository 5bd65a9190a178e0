"""A cohort together with its graph and time grid: everything that the blocks are built on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.study.cohort import Cohort, prepare_cohort
from pymc_coxmrf.study.graph.matching import in_graph, match_graph
from pymc_coxmrf.study.grid import Intervals, TimeGrid, make_grid


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Study(Cohort):
    """A `Cohort` with the features' adjacency matrix, their places in the pathway's drawing, and the grid."""

    graph: csr_array
    positions: Floats
    grid: TimeGrid

    @property
    def coords(self) -> dict[str, Any]:
        """Coordinates for `pm.Model`."""
        return {
            "patient": self.patients,
            "feature": self.recipe.features.index,
            "covariate": self.recipe.covariates.index,
            "interval": np.arange(len(self.grid.cuts)),
            "outcome_part": ["time", "event"],
        }

    def subgroup_graphs(self) -> tuple[csr_array, csr_array]:
        """The graph's edges within subgroups, and those that join one feature across them."""
        edges, group = self.graph.tocoo(), self.recipe.features["group"].to_numpy()
        within = csr_array((edges.data * (group[edges.row] == group[edges.col]), edges.coords), edges.shape)
        return within, self.graph - within

    def __repr__(self) -> str:
        patients, features = self.features.shape
        return "\n".join(
            [f"{patients} patients, {self.event.sum()} events, {features} features", *self.account]
        )


def prepare(
    table: Table, *, time: str, event: str, graph: Any = None, intervals: Intervals = None, **options: Any
) -> Study:
    """Read and standardise a cohort, match a graph to its features and lay out the time grid.

    `intervals` is a number of intervals or their cut points; by default each distinct event time is a cut.
    The other options (`mandatory`, `layers`, `strata`, ...) are described in docs/tables.md.
    """
    cohort = prepare_cohort(table, time=time, event=event, always_keep=partial(in_graph, graph), **options)
    match = match_graph(graph, cohort.recipe.features, cohort.recipe.candidates)
    return Study(
        **vars(replace(cohort, account=cohort.account + match.account)),
        graph=match.adjacency,
        positions=match.positions,
        grid=make_grid(cohort.time, cohort.event, cohort.stratum, intervals),
    )
