"""Graphs that come from the data themselves, and so must be made without the held-out patients."""

import logging
from inspect import signature
from typing import Any

import networkx as nx
import pandas as pd

from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.study.cohort import prepare_cohort

log = logging.getLogger("pymc_coxmrf")

# How the note begins that `coexpression_graph` leaves on its graphs.
_COEXPRESSION_NOTE = "Edges join each feature"


def training_graph(table: Table, *, graph: Any = None, subgroups: str | None = None, **options: Any) -> Any:
    """The graph or, if it is a function, what that makes of these patients' standardised features."""
    if not callable(graph):
        return graph
    known = {name: options[name] for name in signature(prepare_cohort).parameters if name in options}
    # One graph serves all subgroups, so the features are not split by group here.
    if subgroups is not None:
        known["strata"] = subgroups
    cohort = prepare_cohort(table, **known)
    return graph(pd.DataFrame(cohort.features, cohort.patients, cohort.recipe.features.index))


def warn_if_learned(graph: Any) -> None:
    if isinstance(graph, nx.Graph) and _COEXPRESSION_NOTE in graph.graph.get("reading_notes", ""):
        log.warning(
            "If this co-expression graph was made from the same cohort, it has seen the held-out patients. "
            "Pass the function, graph=cm.coexpression_graph, to make one from each training set."
        )
