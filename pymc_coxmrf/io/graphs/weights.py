"""Which column or attribute holds the edges' weights, and on what scale."""

from dataclasses import replace

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable
from pymc_coxmrf.io.wording import counted, plain_name

# In order of preference. Cytoscape calls STRING's combined score stringdb::score.
STRING_SCORES = ("combinedscore", "stringdbscore")
WEIGHT_NAMES = ("weight", "weights", *STRING_SCORES, "score", "confidence", "strength")


def on_one_scale(weights: Floats, name: str) -> tuple[Floats, str]:
    """STRING's bulk downloads give scores in thousandths, its other exports as probabilities."""
    if plain_name(name) not in STRING_SCORES or not (weights > 1).any():
        return weights, f"Weights come from {name!r}."
    if (weights > 1000).any() or (weights.round() != weights).any():
        raise InputError("STRING's combined scores must all be from 0 to 1, or whole numbers up to 1000.")
    return weights / 1000, "Weights are STRING's scores divided by 1000."


def strong_edges(graph: EdgeTable, min_score: float) -> EdgeTable:
    if (graph.weights == 1).all():
        raise InputError(
            "min_score needs weights, but every edge has weight 1. Leave it out, or call the column or "
            "attribute that holds the scores 'weight'."
        )
    kept = graph.weights >= min_score
    if not kept.any():
        raise InputError(
            f"min_score={min_score:g} leaves no edge: the largest weight is {graph.weights.max():g}. "
            "STRING's scores count from 0 to 1 here, so 700 is 0.7."
        )
    strong = replace(graph, first=graph.first[kept], second=graph.second[kept], weights=graph.weights[kept])
    return strong.noting(f"Dropped {counted((~kept).sum(), 'edge')} with a weight below {min_score:g}.")
