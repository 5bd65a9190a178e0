"""The Cox-MRF model with its subset of features fixed, in the form that marginal likelihoods take."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import xarray as xr
from scipy import stats

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.gamma_process import GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox
from pymc_coxmrf.baseline.integrated import on_grid
from pymc_coxmrf.baseline.layout import risk_sets
from pymc_coxmrf.baseline.marginal import Latent
from pymc_coxmrf.cox.assembly import as_rows, principal_components
from pymc_coxmrf.cox.coefficients import Mandatory, SpikeScale, SpikeSlab
from pymc_coxmrf.cox.support import given_expressions
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.results.family import Family


def with_subset(family: Family, subset: Bools, sample: Callable[[pm.Model], xr.Dataset]) -> Latent:
    structure = family.structure
    study, blocks, patients = structure.study, structure.blocks, len(structure.study.time)
    if not structure.linked or structure.inputs("likelihood")["h"] is not blocks.get("h"):
        raise InputError(
            "Marginal likelihoods need the blocks cm.Indicators, cm.SpikeSlab and cm.GammaProcess."
        )
    expressions = given_expressions(structure, blocks)
    given = {
        name: family.required(part) for name, part in expressions.items() if name not in ("a", "coupling")
    }
    features = as_rows(given.get("beta_matrix"), len(subset), patients)
    effects = (features * np.reshape(given["slab"], (-1, 1)))[subset]
    if "mandatory_matrix" in given:
        effects = np.vstack([effects, (given["mandatory_matrix"] * given["mandatory_sd"]).T])
    learned, background = "tau" in blocks, np.zeros((0, patients))
    if not structure.point_mass and not subset.all():
        # However many features are excluded, they act through at most one direction for each patient.
        background, _ = principal_components((features * np.reshape(given.get("tau", 1), (-1, 1)))[~subset])
    learned &= len(background) > 0
    offset, shapes, a0 = np.zeros(patients) + given["offset"], given["shape"], float(given["rate"])

    coords = study.coords | {"effect": range(len(effects)), "direction": range(len(background))}
    with pm.Model(coords=coords, model=None) as model:
        predictor, tau, limit = offset, 1.0, float(given.get("tau_limit", 1))
        if learned:
            spread = given["tau_scale"] * np.sqrt(len(background))
            tau = SpikeScale("tau", background_sd=spread, limit=limit, dims="direction")
        if len(effects):
            predictor = predictor + effects.T @ Mandatory("effects", 1.0, dims="effect")
        if len(background):
            excluded = np.zeros(len(background), np.int8)
            spike = SpikeSlab("background", excluded, tau=tau, slab_sd=2 * limit, dims="direction")
            predictor = predictor + background.T @ spike
        GroupedCox("outcome", predictor, GammaProcess("h", study, a0, shapes=shapes), study)
    draws = sample(model)
    none = draws["h"].to_numpy()[..., :0]
    u = np.concatenate([draws.get("effects", none), draws.get("background", none)], axis=2)

    def log_prior(log_tau: Floats) -> Floats:
        scale = given["tau_scale"]
        return np.asarray(stats.truncnorm.logpdf(np.exp(log_tau), 0, limit / scale, scale=scale) + log_tau)

    return Latent(
        on_grid(risk_sets(study, given["outcome"]), shapes, a0, study.grid.cuts - study.grid.lower),
        offset,
        np.vstack([effects, background]).T,
        (np.arange(u.shape[2]) >= len(effects)) & learned,
        log_prior if learned else None,
        u,
        np.log(draws["tau"].to_numpy()) if learned else np.zeros(u.shape[:2]),
    )
