"""Graphs that come from the data themselves, and so must be made without the held-out patients."""

import logging
from collections.abc import Mapping
from typing import Any

import networkx as nx
import pandas as pd

from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.declaring import only
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.preparing import prepare
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")


def prepare_before_learning(table: Table, options: Mapping[str, Any]) -> Study:
    """The study, without a graph if that is still to be learned."""
    unlearned = {"graph": None} if callable(options.get("graph")) else {}
    return prepare(table, **only(StudyOptions, options) | unlearned)


def training_graph(table: Table, **options: Any) -> Any:
    """The graph or, if it is a function, what that makes of these patients' standardised features."""
    if not callable(graph := options.get("graph")):
        return graph
    # One graph serves all subgroups, so the features are not split by group here.
    if options.get("subgroups") is not None:
        options["strata"] = options.pop("subgroups")
    study = prepare_before_learning(table, options)
    return graph(pd.DataFrame(study.features, study.patients, study.recipe.features.index))


def warn_if_learned(graph: Any) -> None:
    if isinstance(graph, nx.Graph) and graph.graph.get("from_data"):
        log.warning(
            "If this co-expression graph was made from the same cohort, it has seen the held-out patients. "
            "Pass the function, graph=cm.coexpression_graph, to make one from each training set."
        )
