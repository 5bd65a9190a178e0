"""What a fit needs from the training data and the model, worked out once so that neither has to be saved."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from pytensor.graph.replace import graph_replace

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.kernels.pinning import pin
from pymc_coxmrf.kernels.pointwise import log_likelihoods, mean_baseline
from pymc_coxmrf.kernels.sweep import hold
from pymc_coxmrf.model.baseline import GammaProcessRV
from pymc_coxmrf.model.parameters import Tensor, fixed_value, free_parents
from pymc_coxmrf.model.structure import Structure, is_a, matrix_product, summands, unwrapped
from pymc_coxmrf.results.draws import evaluate_draws, flat
from pymc_coxmrf.results.selection import mpm_coefficients
from pymc_coxmrf.steps.assembly import count_events, new_likelihood, risk_sets

_BASELINE_SWEEPS = 100
_DRAWS_AT_ONCE = 250
_TRIAL_DRAWS = 5
# The gamma prior that holds h at its draws, for when it is fixed or other terms inform it.
_CERTAIN_RATE = 1e12


class TrainingSummary(NamedTuple):
    total_log_likelihood: Floats
    # None where each patient has a latent variable, which leaving them out would change too much.
    held_out_log_likelihood: Floats | None
    # The posterior mean of h under the median probability model's coefficients.
    mpm_hazard: Floats
    # Whether the linear predictor holds more than the features and the mandatory covariates.
    has_offset: bool
    events: int
    # The coefficients that the model uses in some way of its own, so that their units are unknown.
    unscaled: tuple[str, ...] = ()


def summarise_training(structure: Structure, posterior: xr.Dataset) -> TrainingSummary:
    model, study, outcome = structure.model, structure.study, structure.likelihood
    assert outcome is not None
    _, predictor, h = outcome.owner.inputs
    matrices, extra = _split_predictor(structure, predictor)
    offsets = evaluate_draws(model, posterior, sum(extra[1:], extra[0])) if extra else None
    hazards = evaluate_draws(model, posterior, h)
    if is_a(h, GammaProcessRV) and h in model.free_RVs and h not in structure.obstacles():
        shapes, rates = (evaluate_draws(model, posterior, part) for part in h.owner.inputs[1:])
    else:
        shapes, rates = hazards * _CERTAIN_RATE, np.full(len(hazards), _CERTAIN_RATE)

    risk = risk_sets(study, fixed_value(model, model.rvs_to_values[outcome]))
    likelihood, events = new_likelihood(risk, collapsed=False), count_events(risk)
    rng, widths = np.random.default_rng(0), study.grid.cuts - study.grid.lower
    generators, pinned = hold(rng), pin(likelihood)
    totals, held_out = np.zeros(len(hazards)), np.zeros((len(hazards), len(study.time)))
    coefficients = {name: flat(posterior[name]) for name in matrices}
    mean_predictor = np.zeros(len(study.time))
    for start in range(0, len(hazards), _DRAWS_AT_ONCE):
        batch = slice(start, start + _DRAWS_AT_ONCE)
        predictors = np.zeros_like(held_out[batch])
        for name, matrix in matrices.items():
            predictors += coefficients[name][batch].astype(float) @ matrix.T
        if offsets is not None:
            predictors += offsets[batch].reshape(len(predictors), -1)
        mean_predictor += predictors.sum(axis=0) / len(hazards)
        for draw, values in enumerate(predictors, start):
            likelihood.hazard[:], likelihood.prior_rate[:] = hazards[draw], rates[draw]
            np.add(shapes[draw], events, out=likelihood.shape)
            totals[draw] = log_likelihoods(pinned, values, widths, held_out[draw], generators)

    if "beta" in posterior:
        mean_beta = flat(posterior["beta"]).mean(axis=0, dtype=float)
        mean_predictor += study.features @ (mpm_coefficients(posterior) - mean_beta)
    likelihood.shape[:], likelihood.prior_rate[:] = shapes.mean(axis=0) + events, rates.mean()
    mpm_hazard = mean_baseline(pinned, mean_predictor, _BASELINE_SWEEPS, generators)
    unscaled = [
        name
        for name, matrix in _own_matrices(structure).items()
        if (extra or name not in matrices) and not _acts_through(structure, posterior, name, matrix)
    ]
    return TrainingSummary(totals, held_out, mpm_hazard, bool(extra), int(events.sum()), tuple(unscaled))


def _own_matrices(structure: Structure) -> dict[str, Floats]:
    matrices = {"beta": structure.study.features, "mandatory": structure.study.covariates}
    return {name: matrix for name, matrix in matrices.items() if name in structure.model.named_vars}


def _acts_through(structure: Structure, posterior: xr.Dataset, name: str, matrix: Floats) -> bool:
    """Whether shifting these coefficients shifts the predictor as the study's matrix would have it."""
    assert structure.likelihood is not None
    predictor, variable = structure.likelihood.owner.inputs[1], unwrapped(structure.model[name])
    shift = np.sin(1 + np.arange(matrix.shape[1]))
    moved = graph_replace(predictor, {variable: variable + shift}, strict=False)
    some = posterior.isel(draw=slice(None, None, -(-posterior.sizes["draw"] // _TRIAL_DRAWS)))
    return np.allclose(evaluate_draws(structure.model, some, moved - predictor), matrix @ shift, atol=1e-6)


def _split_predictor(structure: Structure, predictor: Tensor) -> tuple[dict[str, Floats], list[Tensor]]:
    """The study's own matrices by the name of their coefficients, and the predictor's other terms."""
    model, wanted = structure.model, _own_matrices(structure)
    names = {unwrapped(model[name]): name for name in wanted}
    matrices, extra = {}, []
    for term in summands(predictor):
        matrix, vector = matrix_product(term) or (None, None)
        name = names.pop(vector, None)
        if (
            name
            and not free_parents(model, [matrix])
            and np.array_equal(fixed_value(model, matrix), wanted[name])
        ):
            matrices[name] = wanted[name]
        else:
            extra.append(term)
    return matrices, extra
