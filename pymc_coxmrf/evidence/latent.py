"""Either model, with its subset of features fixed, in one form.

The log-risks are offset + loadings·u. Each u[k] is N(0, θ²) if it is `scaled` and N(0, 1) if not, where θ is
the g-prior model's σ or the Cox-MRF model's τ. The baseline is integrated out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr
from scipy import stats

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.blocks import (
    GammaProcess,
    GroupedCox,
    Kalbfleisch,
    LatentRisk,
    Mandatory,
    SpikeScale,
    SpikeSlab,
)
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.kernels.gprior.span import new_span, rebuild
from pymc_coxmrf.model.gprior.structure import GPriorStructure
from pymc_coxmrf.model.parameters import Tensor, fixed_value, free_parents
from pymc_coxmrf.model.structure import Structure
from pymc_coxmrf.steps.assembly import as_rows, principal_components, risk_sets
from pymc_coxmrf.steps.inputs import given_expressions
from pymc_coxmrf.steps.integrated import Integrated, on_grid, on_timeline

type Sampler = Callable[[pm.Model], xr.Dataset]


class Latent(NamedTuple):
    likelihood: Integrated
    offset: Floats
    loadings: Floats
    scaled: Bools
    # The density of log θ, or None if θ is 1.
    log_prior: Callable[[Floats], Floats] | None
    # Posterior draws, as chains × draws × anything.
    u: Floats
    log_theta: Floats


def fixed_subset(structure: Structure, subset: Bools, sample: Sampler) -> Latent:
    """Draw from the posterior given that exactly these features are included."""
    obstacles, outcome = structure.obstacles(), structure.model.rvs_to_values[structure.likelihood]
    for role, variable in structure.blocks.items():
        if role != "gamma" and variable in obstacles:
            raise _too_general(obstacles[variable])
    study = structure.study
    if not np.array_equal(_fixed(structure, outcome), np.column_stack([study.time, study.event])):
        raise InputError(
            "The model's outcomes have been replaced. Build it again from a table that has them."
        )
    if isinstance(structure, GPriorStructure):
        return _gprior(structure, subset, sample)
    return _cox(structure, subset, sample)


def _too_general(name: str) -> InputError:
    return InputError(
        f"Marginal likelihoods need a model of the blocks alone, but this one also has {name!r}. "
        "fit.subsets() gives the subsets' posterior probabilities in any model."
    )


def _fixed(structure: Structure, expression: Tensor) -> Any:
    if parents := free_parents(structure.model, [expression]):
        raise _too_general(min(parent.name for parent in parents))
    return np.asarray(fixed_value(structure.model, expression))


def _gprior(structure: GPriorStructure, subset: Bools, sample: Sampler) -> Latent:
    study, process, parts = structure.study, structure.process, structure.parts
    c, rows = _fixed(structure, parts["c"]), np.require(_fixed(structure, parts["rows"]), float, ["C", "W"])
    gamma, span, patients = subset.astype(np.int8), new_span(*rows.shape), len(study.time)
    if not rebuild(span, rows, gamma):
        raise InputError("A subset's features and the mandatory covariates are linearly dependent.")
    projection, identity = span.columns[: span.size[0]].T @ span.duals[: span.size[0]], np.eye(patients)
    learned = "sigma2" in structure.blocks
    inputs = structure.blocks["sigma2"].owner.inputs[-2:] if learned else [parts["sigma2"]]
    settings = [_fixed(structure, part) for part in inputs]
    with pm.Model(coords=study.coords, model=None) as model:
        risk = LatentRisk(
            "W", gamma, pm.InverseGamma("sigma2", *settings) if learned else settings[0], study, c=c
        )
        Kalbfleisch("outcome", risk, study, process.a0, eta=np.exp(process.log_eta), kappa=process.kappa)
    draws, unit = sample(model), 1.0 if learned else np.sqrt(settings[0])
    u = draws["W"].to_numpy() @ (identity + (1 / np.sqrt(1 + c) - 1) * projection) / unit

    def log_prior(log_sigma: Floats) -> Floats:
        density = stats.invgamma.logpdf(np.exp(2 * log_sigma), settings[0], scale=settings[1])
        return np.asarray(density + 2 * log_sigma + np.log(2))

    return Latent(
        on_timeline(structure.timeline(), process.a0),
        np.zeros(patients),
        unit * (identity + (np.sqrt(1 + c) - 1) * projection),
        np.full(patients, learned),
        log_prior if learned else None,
        u,
        np.log(draws["sigma2"].to_numpy()) / 2 if learned else np.zeros(u.shape[:2]),
    )


def _cox(structure: Structure, subset: Bools, sample: Sampler) -> Latent:
    study, blocks, patients = structure.study, structure.blocks, len(structure.study.time)
    assert structure.likelihood is not None
    if not structure.linked or structure.likelihood.owner.inputs[2] is not blocks.get("h"):
        raise InputError(
            "Marginal likelihoods need the blocks cm.Indicators, cm.SpikeSlab and cm.GammaProcess."
        )
    expressions = given_expressions(structure, blocks)
    given = {
        name: _fixed(structure, part) for name, part in expressions.items() if name not in ("a", "coupling")
    }
    features = as_rows(given.get("beta_matrix"), len(subset), patients)
    effects = (features * np.reshape(given["slab"], (-1, 1)))[subset]
    if "mandatory_matrix" in given:
        effects = np.vstack([effects, (given["mandatory_matrix"] * given["mandatory_sd"]).T])
    learned, background = "tau" in blocks, np.zeros((0, patients))
    if not structure.point_mass and not subset.all():
        # However many features are excluded, they act through at most one direction for each patient.
        background, _ = principal_components((features * np.reshape(given.get("spike", 1), (-1, 1)))[~subset])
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
