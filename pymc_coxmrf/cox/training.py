"""What a fit needs from the training data and the model, worked out once so that neither has to be saved."""

import numpy as np
import xarray as xr
from pytensor.graph.replace import graph_replace

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.pointwise import log_likelihood
from pymc_coxmrf.baseline.layout import new_likelihood, risk_sets
from pymc_coxmrf.findings.blocks import blocks
from pymc_coxmrf.findings.posterior import Slab
from pymc_coxmrf.results.family import TrainingSummary
from pymc_coxmrf.sampling.draws import evaluate_draws, flat, times_columns
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.structure import Structure, unwrapped
from pymc_coxmrf.study.study import Study

_TRIAL_DRAWS, _SCALE_DRAWS = 5, 50


def summarise_training(structure: Structure, posterior: xr.Dataset) -> TrainingSummary:
    model, study, h = structure.model, structure.study, structure.inputs("likelihood")["h"]
    matrices, extra = _split_predictor(structure)
    offsets = evaluate_draws(model, posterior, sum(extra[1:], extra[0])) if extra else None
    hazards = evaluate_draws(model, posterior, h)
    if offsets is not None:
        offsets = np.broadcast_to(offsets.reshape(len(hazards), -1), (len(hazards), len(study.time)))
    likelihood = new_likelihood(
        risk_sets(study, structure.partial, structure.fixed(structure.outcome)), collapsed=False
    )
    pinned, widths, totals = pin(likelihood), study.grid.cuts - study.grid.lower, np.zeros(len(hazards))
    coefficients = {name: flat(posterior[name]) for name in matrices}
    wide = "beta" in matrices and study.features.shape[1] > len(study.features)
    risks = times_columns(coefficients["beta"], study.features) if wide else None
    for block in blocks(len(hazards), max(400, len(study.time) // 50)):
        predictors = np.zeros((len(hazards[block]), len(study.time)))
        for name, matrix in matrices.items():
            if name == "beta" and risks is not None:
                predictors += _by_row(risks[block], study)
            else:
                predictors += _by_row(times_columns(coefficients[name][block], matrix), study)
        if offsets is not None:
            predictors += offsets[block]
        for draw, values in enumerate(predictors, block.start):
            likelihood.hazard[:] = hazards[draw]
            totals[draw] = log_likelihood(pinned, values, widths, study.grid.grouped)

    # Where the study's columns are among the other terms, they are taken out again.
    for name, matrix in _own_matrices(structure).items():
        if offsets is not None and name not in matrices:
            offsets = offsets - _by_row(flat(posterior[name]) @ matrix.T, study)
    unscaled = [
        name
        for name, matrix in _own_matrices(structure).items()
        if (extra or name not in matrices) and not _acts_through(structure, posterior, name, matrix)
    ]
    return TrainingSummary(
        study.grid,
        totals,
        _slab(structure, posterior),
        offsets,
        bool(extra),
        tuple(unscaled),
        feature_risks=risks,
    )


def _by_row(values: Floats, study: Study) -> Floats:
    return values if values.shape[-1] == len(study.time) else values[..., study.subject]


def _slab(structure: Structure, posterior: xr.Dataset) -> Slab | None:
    """At the posterior mean of any scale that is learned."""
    if not (scales := structure.inputs("beta")):
        return None
    some, features = _few_draws(posterior, _SCALE_DRAWS), structure.study.features.shape[1]
    slab, spike = (
        np.zeros(features)
        + (evaluate_draws(structure.model, some, scales[name]).mean(axis=0) if name in scales else 0)
        for name in ("slab", "tau")
    )
    unit, widths, weights = (
        structure.fixed(scales[name]) for name in ("unit", "slab_widths", "slab_weights")
    )
    return Slab(widths[:, None] * slab * unit, weights, spike * unit)


def _few_draws(posterior: xr.Dataset, each_chain: int) -> xr.Dataset:
    return posterior.isel(draw=slice(None, None, -(-posterior.sizes["draw"] // each_chain)))


def _own_matrices(structure: Structure) -> dict[str, Floats]:
    matrices = {"beta": structure.study.features, "mandatory": structure.study.covariates}
    return {name: matrix for name, matrix in matrices.items() if name in structure.model.named_vars}


def _acts_through(structure: Structure, posterior: xr.Dataset, name: str, matrix: Floats) -> bool:
    """Whether shifting these coefficients shifts the predictor as the study's matrix would have it."""
    predictor, variable = structure.inputs("likelihood")["predictor"], unwrapped(structure.model[name])
    shift = np.sin(1 + np.arange(matrix.shape[1]))
    moved = graph_replace(predictor, {variable: variable + shift}, strict=False)
    some = _few_draws(posterior, _TRIAL_DRAWS)
    expected = _by_row(matrix @ shift, structure.study)
    return np.allclose(evaluate_draws(structure.model, some, moved - predictor), expected, atol=1e-6)


def _split_predictor(structure: Structure) -> tuple[dict[str, Floats], list[Tensor]]:
    """The study's own matrices by the name of their coefficients, and the predictor's other terms."""
    own, model = _own_matrices(structure), structure.model
    found, _ = structure.split_predictor({name: model[name] for name in own})
    matrices = {name: own[name] for name in found if np.array_equal(structure.fixed(found[name]), own[name])}
    return matrices, structure.split_predictor({name: model[name] for name in matrices})[1]
