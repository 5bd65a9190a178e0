"""Laying out a chain's arrays for the kernels."""

from collections.abc import Collection
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.kernels import state
from pymc_coxmrf.kernels.likelihood import Likelihood
from pymc_coxmrf.kernels.mrf import Field, new_cluster
from pymc_coxmrf.kernels.risk_sets import RiskSets
from pymc_coxmrf.model.likelihood import entry_exposure
from pymc_coxmrf.study.study import Study

# Principal components with less than this share of the largest's variance are rounding error.
_NEGLIGIBLE_VARIANCE = 1e-11
_FAINTEST = 1e-6


def risk_sets(study: Study, outcome: Floats) -> RiskSets:
    time, event = outcome.T
    if len(time) != len(study.time) or not np.isin(event, (0, 1)).all() or not (time >= 0).all():
        raise InputError(
            "The observed outcomes must be one (time, event) row per patient, with events 0 or 1."
        )
    last, fraction = study.grid.locate(time, study.stratum, event > 0)
    first, missed = (np.zeros(0), np.zeros(0)) if study.entry is None else entry_exposure(study)
    return RiskSets(
        event.astype(float),
        last.astype(np.uint32),
        fraction,
        first.astype(np.uint32),
        missed,
        study.grid.stratum_starts,
        study.grid.grouped,
    )


def no_risk_sets(intervals: int) -> RiskSets:
    """For a model without outcomes: one patient, who is never at risk."""
    nobody = np.zeros(0, np.uint32)
    starts = np.array([0, intervals])
    return RiskSets(np.zeros(1), np.zeros(1, np.uint32), np.zeros(1), nobody, np.zeros(0), starts, False)


def count_events(risk: RiskSets) -> Floats:
    """The number of events in each interval."""
    return np.bincount(risk.last, risk.event, minlength=risk.stratum_starts[-1]).astype(float)


def new_likelihood(risk: RiskSets, *, collapsed: bool) -> Likelihood:
    intervals = risk.stratum_starts[-1]
    prior_rate, hazard, rate, scratch = np.ones((4, intervals))
    own_risk = risk._replace(fraction=risk.fraction.copy())
    # Until the prior is filled in, a vague one stands in for it.
    shape = count_events(risk) + 1 / intervals
    return Likelihood(own_risk, shape, prior_rate, collapsed, hazard, np.ones(len(risk.event)), rate, scratch)


def as_rows(matrix: Any, count: int, patients: int) -> Floats:
    """A patients × variables matrix as one contiguous row per variable; zeros if it is absent."""
    if matrix is None:
        return np.zeros((count, patients))
    if matrix.shape != (patients, count) or not np.isfinite(matrix).all():
        raise InputError(
            f"The predictor needs a finite {patients} × {count} matrix, not this {matrix.shape} one."
        )
    return np.require(matrix.T, float, ["C", "W"])


def principal_components(rows: Floats) -> tuple[Floats, Floats]:
    """Orthogonal vectors B with BᵀB = rowsᵀ·rows, and their squared lengths."""
    wide = len(rows) > rows.shape[1]
    # The result must not depend on the number of threads.
    with threadpool_limits(1, "blas"):
        variances, axes = np.linalg.eigh(rows.T @ rows if wide else rows @ rows.T)
        kept = variances > _NEGLIGIBLE_VARIANCE * variances.max(initial=0)
        variances, axes = variances[kept], axes[:, kept].T
        return np.ascontiguousarray(axes * np.sqrt(variances)[:, None] if wide else axes @ rows), variances


def new_design(features: Floats, covariates: Floats, *, spike_dimensions: int | None) -> state.Design:
    """`spike_dimensions` is 0 for one τ, 1 for a τ per feature, and None if there is no background."""
    lengths = np.einsum("ji,ji->j", features, features)
    # Among columns of very different scales, the components of the small ones would be lost to rounding.
    rotated = spike_dimensions == 0 and not np.any(lengths[lengths > 0] < _FAINTEST * lengths.max(initial=0))
    if rotated:
        basis, squared_lengths = principal_components(features)
    else:
        basis, squared_lengths = features[: 0 if spike_dimensions is None else None], np.zeros(0)
    return state.Design(features, covariates, np.zeros(features.shape[1]), basis, squared_lengths, rotated)


def new_chain(
    owned: Collection[str], design: state.Design, risk: RiskSets, field: Field, *, point_mass: bool
) -> state.Chain:
    features, patients, rank = len(field.a), len(risk.event), len(design.basis)
    variables, intervals = features + len(design.covariates), risk.stratum_starts[-1]
    updates = state.Updates(
        gibbs="gamma" in owned and not point_mass,
        coefficients="beta" in owned or "mandatory" in owned,
        jumps="gamma" in owned and "beta" in owned,
        tau="tau" in owned,
    )
    scalars = np.zeros(1, state.SCALARS).view(np.recarray)[0]
    halfway = np.where(risk.event * risk.grouped, 0.5, risk.fraction)
    return state.Chain(
        updates,
        design._replace(offset=np.zeros(patients)),
        new_likelihood(risk, collapsed="h" in owned),
        field,
        state.Scales(np.zeros(variables), np.ones(variables)),
        state.Values(
            np.zeros(features, np.int8),
            *map(np.zeros, [features, len(design.covariates), intervals, patients]),
        ),
        state.Position(*map(np.zeros, [rank, patients, patients])),
        state.Approximation(
            risk._replace(fraction=halfway),
            *map(np.zeros, [patients, patients, intervals, patients, rank, rank]),
        ),
        state.Rates(np.ones(features), np.ones(features), np.zeros((0, 2), np.int64), np.zeros(0), 0.0),
        state.Totals(*map(np.zeros, [rank, patients, patients, features])),
        new_cluster(max(features, 2)),
        scalars,
    )
