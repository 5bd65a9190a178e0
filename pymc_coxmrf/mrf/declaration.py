"""The indicators as either model declares them."""

from typing import Any

from scipy.special import logit

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.calibration import calibrate, expected_share
from pymc_coxmrf.mrf.indicators import Indicators, ladder_indicators
from pymc_coxmrf.mrf.ladder import Ladder, ladder_for
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter, by_label, is_number
from pymc_coxmrf.study.study import Study


def declare_indicators(
    study: Study, a: Any, b: Any, expected_features: float | None, b_between: Any = None
) -> Tensor:
    """γ, with whatever is left open calibrated to the study's graph."""
    a, graph = by_label("a", a, "feature"), study.graph
    if isinstance(b, str):
        if b != "learn" or a is not None or b_between is not None:
            raise InputError('b must be a number or "learn", and the latter takes neither a nor b_between.')
        prior = ladder_for(graph, study.recipe, expected_share(graph.shape[0], expected_features))
        return ladder_indicators("gamma", prior) if isinstance(prior, Ladder) else Indicators("gamma", *prior)
    strengths, graphs = [b], [graph]
    if b_between is not None:
        if b is None or not study.recipe.features["group"].any():
            raise InputError("b_between needs subgroups, and b for the edges within them.")
        strengths, graphs = [b, b_between], list(study.subgroup_graphs())
    if a is not None and is_number(a):
        as_parameter("a", a, dims="feature")
    if b is None:
        # The couplings that go with a random a are those for its usual level.
        level = a if is_number(a) else logit(expected_share(graph.shape[0], None))
        chosen = calibrate(graph, expected_features, a=level)
        return Indicators("gamma", chosen.a if a is None else a, chosen.b, chosen.graph)
    if a is None:
        known = [
            part * abs(as_parameter("b", value).data.item())
            for value, part in zip(strengths, graphs, strict=True)
            if is_number(value)
        ]
        a = calibrate(sum(known, 0 * graph), expected_features, b=1.0).a
    return Indicators("gamma", a, *((strengths, graphs) if len(graphs) > 1 else (b, graph)))
