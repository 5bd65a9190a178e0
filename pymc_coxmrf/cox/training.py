"""What a fit needs from the training data and the model, worked out once so that neither has to be saved."""

import numpy as np
import xarray as xr
from pytensor.graph.replace import graph_replace

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.pointwise import log_likelihoods, mean_baseline
from pymc_coxmrf.baseline.layout import count_events, new_likelihood, risk_sets
from pymc_coxmrf.results.family import TrainingSummary
from pymc_coxmrf.results.selection import mpm_coefficients
from pymc_coxmrf.sampling.draws import evaluate_draws, flat
from pymc_coxmrf.sampling.kernels.metropolis import hold
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.structure import Structure, inputs_of, unwrapped

_BASELINE_SWEEPS = 100
_DRAWS_AT_ONCE = 250
_TRIAL_DRAWS = 5
# The gamma prior that holds h at its draws, for when it is fixed or other terms inform it.
_CERTAIN_RATE = 1e12


def summarise_training(structure: Structure, posterior: xr.Dataset) -> TrainingSummary:
    model, study, h = structure.model, structure.study, structure.inputs("likelihood")["h"]
    matrices, extra = _split_predictor(structure)
    offsets = evaluate_draws(model, posterior, sum(extra[1:], extra[0])) if extra else None
    hazards = evaluate_draws(model, posterior, h)
    if h is structure.blocks.get("h") and h not in structure.obstacles():
        shapes, rates = (evaluate_draws(model, posterior, part) for part in inputs_of(h).values())
    else:
        shapes, rates = hazards * _CERTAIN_RATE, np.full(len(hazards), _CERTAIN_RATE)

    risk = risk_sets(study, structure.fixed(structure.outcome))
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
    return TrainingSummary(study.grid, totals, held_out, mpm_hazard, bool(extra), tuple(unscaled))


def _own_matrices(structure: Structure) -> dict[str, Floats]:
    matrices = {"beta": structure.study.features, "mandatory": structure.study.covariates}
    return {name: matrix for name, matrix in matrices.items() if name in structure.model.named_vars}


def _acts_through(structure: Structure, posterior: xr.Dataset, name: str, matrix: Floats) -> bool:
    """Whether shifting these coefficients shifts the predictor as the study's matrix would have it."""
    predictor, variable = structure.inputs("likelihood")["predictor"], unwrapped(structure.model[name])
    shift = np.sin(1 + np.arange(matrix.shape[1]))
    moved = graph_replace(predictor, {variable: variable + shift}, strict=False)
    some = posterior.isel(draw=slice(None, None, -(-posterior.sizes["draw"] // _TRIAL_DRAWS)))
    return np.allclose(evaluate_draws(structure.model, some, moved - predictor), matrix @ shift, atol=1e-6)


def _split_predictor(structure: Structure) -> tuple[dict[str, Floats], list[Tensor]]:
    """The study's own matrices by the name of their coefficients, and the predictor's other terms."""
    own, model = _own_matrices(structure), structure.model
    found, _ = structure.split_predictor({name: model[name] for name in own})
    matrices = {name: own[name] for name in found if np.array_equal(structure.fixed(found[name]), own[name])}
    return matrices, structure.split_predictor({name: model[name] for name in matrices})[1]
