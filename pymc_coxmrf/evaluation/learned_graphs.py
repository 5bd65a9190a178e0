"""Graphs that come from the data themselves, and so must be made without the held-out patients."""

import logging
from collections.abc import Mapping
from typing import Any

import networkx as nx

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


def warn_if_learned(graph: Any) -> None:
    if isinstance(graph, nx.Graph) and graph.graph.get("from_data"):
        log.warning(
            "If this graph was learned from the same cohort, it has seen the held-out patients. "
            "Pass the function, as in graph=cm.coexpression_graph, to make one from each training set."
        )
