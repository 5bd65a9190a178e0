"""The Cox-MRF model with its subset of features fixed, in the form that marginal likelihoods take."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import scipy
import xarray as xr
from scipy.special import logsumexp

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.marginal import Latent
from pymc_coxmrf.cox.assembly import as_rows
from pymc_coxmrf.cox.basis import principal_components
from pymc_coxmrf.cox.coefficients import Mandatory, SpikeScale, SpikeSlab
from pymc_coxmrf.cox.support import given_expressions
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.results.family import Family


def with_subset(family: Family, subset: Bools, sample: Callable[[pm.Model], xr.Dataset]) -> Latent:
    structure, likelihood, rows = family.structure, family.integrated(), len(family.study.time)
    if not structure.linked:
        raise InputError("Marginal likelihoods need the blocks cm.Indicators and cm.SpikeSlab.")
    expressions = given_expressions(structure, structure.blocks)
    given = {
        name: family.required(part) for name, part in expressions.items() if name not in ("a", "coupling")
    }
    if "subject" in given:
        given["beta_matrix"] = given["beta_matrix"][given["subject"]]
    features = as_rows(given.get("beta_matrix"), len(subset), rows) * np.reshape(given["unit"], (-1, 1))
    effects = (features * np.reshape(given["slab"], (-1, 1)))[subset]
    covariates = (given.get("mandatory_matrix", np.zeros((rows, 0))) * given.get("mandatory_sd", 1)).T
    background = np.zeros((0, rows))
    if not structure.point_mass and not subset.all():
        # However many features are excluded, they act through at most one direction for each patient.
        spike = np.broadcast_to(given.get("tau", 1.0), len(subset))
        background, _ = principal_components(features[~subset], spike[~subset])
    learned, offset = "tau" in structure.blocks and len(background) > 0, np.zeros(rows) + given["offset"]

    parts = {"effect": effects, "covariate": covariates, "direction": background}
    coords = family.study.coords | {name: range(len(matrix)) for name, matrix in parts.items()}
    with pm.Model(coords=coords, model=None) as model:
        predictor, tau, limit = offset, 1.0, float(given["tau_limit"]) if learned else 1.0
        if learned:
            spread, absent = given["tau_scale"] * np.sqrt(len(background)), 1 - given["tau_weights"][-1]
            tau = SpikeScale("tau", background_sd=spread, limit=limit, absent=absent, dims="direction")
        matrix = np.vstack([effects, background])
        # One block holds the effects, always included, and the background, never included.
        included = np.arange(len(matrix)) < len(effects)
        if len(matrix):
            model.add_coord("coefficient", range(len(matrix)))
            heavy_tails, unit = len(given["slab_widths"]) > 1, np.where(included, 0.25 / limit, 1)
            coefficients = SpikeSlab(
                "u",
                included.astype(np.int8),
                tau=tau,
                slab_sd=4 * limit,
                heavy_tails=heavy_tails,
                unit=unit,
                dims="coefficient",
            )
            predictor = predictor + matrix.T @ coefficients
        if len(covariates):
            predictor = predictor + covariates.T @ Mandatory("mandatory", 1.0)
        family.observe(predictor)
    draws = sample(model)
    none = draws["h"].to_numpy()[..., :0]
    u = np.concatenate([draws.get("u", none), draws.get("mandatory", none)], axis=2)

    def log_prior(log_tau: Floats) -> Floats:
        scales, tau = given["tau_scale"] * given["tau_widths"], np.exp(log_tau)[:, None]
        parts = scipy.stats.truncnorm.logpdf(tau, 0, limit / scales, scale=scales) + np.log(
            given["tau_weights"]
        )
        return np.asarray(logsumexp(parts, axis=1) + log_tau)

    def log_tails(u: Floats) -> Floats:
        theta, widths = u[:, : len(effects), None], given["slab_widths"]
        parts = np.log(given["slab_weights"] / widths) + theta**2 / 2 * (1 - widths**-2.0)
        return np.asarray(logsumexp(parts, axis=2).sum(axis=1))

    return Latent(
        likelihood,
        offset,
        np.vstack([matrix, covariates]).T,
        np.append(~included & learned, np.zeros(len(covariates), bool)),
        log_prior if learned else None,
        u,
        np.log(draws["tau"].to_numpy()) if learned else np.zeros(u.shape[:2]),
        log_tails,
    )
