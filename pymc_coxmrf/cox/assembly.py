"""Laying out a chain's arrays for the kernels."""

from collections.abc import Collection
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets
from pymc_coxmrf.baseline.layout import new_likelihood
from pymc_coxmrf.cox.kernels import state
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import Field, new_cluster
from pymc_coxmrf.sampling.kernels.metropolis import new_record, new_tallies

# Principal components with less than this share of the largest's variance are rounding error.
_NEGLIGIBLE_VARIANCE = 1e-11
_FAINTEST = 1e-6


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
            *map(np.zeros, [patients, patients, intervals, patients, rank, rank, features]),
        ),
        state.Rates(np.ones(features), np.ones(features), np.zeros((0, 2), np.int64), np.zeros(0), 0.0),
        state.Totals(*map(np.zeros, [rank, patients, patients, features])),
        new_cluster(max(features, 2)),
        new_tallies(),
        new_record(state.SCALARS),
    )
