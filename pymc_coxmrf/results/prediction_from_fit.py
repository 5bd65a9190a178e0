"""Which of a fit's coefficients and hazards go into a `Prediction`, by each method."""

from dataclasses import replace
from typing import Any

import numpy as np

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.at_risk import AtRisk
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.display import OWN_DESIGN
from pymc_coxmrf.results.findings import Findings
from pymc_coxmrf.results.incidence import with_competing
from pymc_coxmrf.results.paths import along_paths
from pymc_coxmrf.results.prediction import MOST_DRAWS, Prediction, offsets_of, on_event_grid
from pymc_coxmrf.results.residual import ResidualPrediction
from pymc_coxmrf.results.selection import draws_of
from pymc_coxmrf.sampling.draws import flat
from pymc_coxmrf.study.study import Study


def check_predictable(context: Context, method: str) -> None:
    if method not in ("average", "mpm") and not (context.process and method == "paper"):
        raise InputError(
            f"method must be 'average' or 'mpm', or 'paper' for a plain g-prior fit, not {method!r}."
        )
    if context.unscaled:
        raise InputError(OWN_DESIGN)


def prediction_from(fit: Findings, design: Study, offset: Any, method: str, extrapolate: bool) -> Prediction:
    context, posterior, answers = fit.context, fit._posterior, fit.answers
    draws = [draws_of(posterior, name) for name in ("beta", "mandatory", "h")]
    offsets = offsets_of(design, offset, context.has_offset, len(draws[0]))
    grid, kept = context.grid, slice(None, None, -(-len(draws[0]) // MOST_DRAWS))
    if method == "mpm":
        model, at_risk = answers.require("median_model"), None
        beta, mandatory, hazard = (model[name][None] for name in ("beta", "mandatory", "hazard"))
        sigma, offsets = model.get("sigma"), offsets.mean(axis=0, keepdims=True)
        if "on_fit_grid" not in model:
            grid, hazard = on_event_grid(answers.require("setting"), hazard)
    else:
        beta, mandatory, hazard, offsets = (
            np.ascontiguousarray(part[kept], float) for part in (*draws, offsets)
        )
        sigma = np.sqrt(flat(posterior["sigma2"])[kept]) if context.model == "g-prior" else None
        at_risk = AtRisk(**arrays) if (arrays := answers.get("at_risk")) else None
    parts = design, grid, beta, mandatory, hazard, offsets, extrapolate, at_risk
    if sigma is not None:
        return ResidualPrediction(*parts, sigma=sigma, process=context.process if method == "paper" else None)
    # The causes share their columns, and the account of them has been given.
    design = replace(design, account=())
    others = [prediction_from(other, design, None, method, extrapolate) for other in fit._others]
    return with_competing(along_paths(Prediction(*parts)), others)
