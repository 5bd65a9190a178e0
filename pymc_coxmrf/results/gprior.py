"""What the g-prior model integrates out, drawn exactly for each draw of γ, W and σ²."""

import numpy as np
import xarray as xr

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.kernels.gprior.span import new_span, regress
from pymc_coxmrf.kernels.integrated import draw_baselines
from pymc_coxmrf.kernels.sweep import hold
from pymc_coxmrf.model.gprior.structure import GPriorStructure
from pymc_coxmrf.model.parameters import fixed_value
from pymc_coxmrf.results.draws import evaluate_draws, flat
from pymc_coxmrf.results.selection import mpm_coefficients
from pymc_coxmrf.results.training import TrainingSummary
from pymc_coxmrf.steps.integrated import on_timeline

_MPM_DRAWS = 500


def add_integrated_draws(structure: GPriorStructure, posterior: xr.Dataset, seed: int) -> TrainingSummary:
    """Put β, the mandatory coefficients and the baseline's increments into the posterior."""
    model, study, parts, line = structure.model, structure.study, structure.parts, structure.timeline()
    rng, features = np.random.default_rng(seed), study.features.shape[1]
    risk, gamma = np.array(flat(posterior["W"]), order="C"), (flat(posterior["gamma"]) != 0).astype(np.int8)
    sigma2, c = (evaluate_draws(model, posterior, parts[name])[:, None] for name in ("sigma2", "c"))
    rows = np.require(fixed_value(model, parts["rows"]), float, ["C", "W"])

    # Regressing this on Xγ gives N(V·XγᵀW, σ²V), with V = c/(1 + c)·(XγᵀXγ)⁻¹.
    targets = c / (1 + c) * risk + np.sqrt(c / (1 + c) * sigma2) * rng.standard_normal(risk.shape)
    coefficients = np.zeros((len(risk), len(rows)))
    regress(coefficients, new_span(*rows.shape), rows, gamma, targets)
    integrated, generators = on_timeline(line, structure.process.a0), hold(rng)

    def baselines(predictors: Floats) -> Floats:
        return draw_baselines(integrated.likelihood, integrated.deaths, predictors, generators)

    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    posterior["sigma2"] = ("chain", "draw"), np.array(sigma2).reshape(shape)
    for name, dimension, labels, values in [
        ("beta", "feature", study.coords["feature"], coefficients[:, :features]),
        ("mandatory", "covariate", study.coords["covariate"], coefficients[:, features:]),
        ("h", "stretch", np.arange(len(line.shapes)), baselines(risk)),
    ]:
        if len(labels):
            posterior[name] = ("chain", "draw", dimension), values.reshape(*shape, -1)
            posterior.coords[dimension] = np.asarray(labels)

    # The median probability model's baseline keeps each draw's residuals, and exchanges its coefficients.
    kept = slice(None, None, -(-len(risk) // _MPM_DRAWS))
    shift = (mpm_coefficients(posterior) - coefficients[kept, :features]) @ rows[:features]
    mpm_hazard = baselines(risk[kept] + shift).mean(axis=0)
    return TrainingSummary(integrated.log_likelihoods(risk), None, mpm_hazard, False, int(line.event.sum()))
