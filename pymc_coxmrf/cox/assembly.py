"""Laying out a chain's arrays for the kernels."""

from typing import Any

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood
from pymc_coxmrf.cox.basis import Basis
from pymc_coxmrf.cox.kernels import state
from pymc_coxmrf.cox.kernels.design import Design
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import new_cluster, new_field, new_rungs
from pymc_coxmrf.sampling.kernels.metropolis import STATS, new_record, new_tallies


def as_rows(matrix: Any, count: int, patients: int) -> Floats:
    """A patients × variables matrix as one contiguous row per variable; zeros if it is absent."""
    if matrix is None:
        return np.zeros((count, patients))
    if matrix.shape != (patients, count) or not np.isfinite(matrix).all():
        raise InputError(
            f"The predictor needs a finite {patients} × {count} matrix, not this {matrix.shape} one."
        )
    return np.require(matrix.T, float, ["C", "W"])


def new_design(features: Floats, subject: Any, covariates: Floats, basis: Basis) -> Design:
    """`subject` is each row's patient, or None. Tuning turns the basis, so each design has its own copy."""
    rank, rows = len(basis.vectors), covariates.shape[1]
    vectors = basis.vectors.copy() if subject is None else basis.vectors.take(subject, axis=1)
    subject = np.array([] if subject is None else subject, np.uint32)
    scratch = np.zeros(rows, np.float32), np.zeros(rank, np.float32)
    return Design(features, subject, covariates, np.zeros(rows), vectors, *scratch)


def new_chain(
    updates: state.Updates,
    design: Design,
    head: int,
    likelihood: Likelihood,
    fixed: dict[str, Any],
    features: int,
) -> state.Chain:
    """`fixed` holds those inputs of the blocks that never change."""
    risk = likelihood.risk
    rows, rank = len(risk.event), len(design.basis)
    variables, intervals = features + len(design.covariates), risk.stratum_starts[-1]
    tails, tau_prior = (
        state.Mixture(*(np.array(fixed.get(f"{name}_{part}", [1]), float) for part in state.Mixture._fields))
        for name in ("slab", "tau")
    )
    tau_leaps = tau_prior._replace(weights=np.full_like(tau_prior.weights, 1 / len(tau_prior.weights)))
    halfway = risk.fraction.copy()
    halfway[risk.latent] = 0.5
    scales = np.zeros(variables), np.ones(rank), np.ones(variables), np.ones(variables)
    approximation = state.Approximation(
        risk._replace(fraction=halfway),
        weight=np.zeros(rows),
        expected=np.zeros(rows),
        feedback=np.zeros(intervals),
        pull=np.zeros(rows),
        background_precision=np.zeros(rank),
        background_pull=np.zeros(rank),
        rotation=np.eye(head),
        overlaps=np.zeros((variables, head), np.float32),
        known=np.zeros(variables, np.int8),
    )
    return state.Chain(
        updates,
        design,
        likelihood,
        new_field(features, fixed.get("starts"), fixed.get("neighbours")),
        new_rungs(fixed),
        state.Scales(*scales, tails, tau_prior, tau_leaps),
        state.Values(np.zeros(features, np.int8), *map(np.zeros, [features, variables, intervals])),
        state.Position(*map(np.zeros, [rank, rows, rows])),
        approximation,
        state.Rates(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros((0, 2), np.int64), np.zeros(0), 0.0),
        state.Totals(*map(np.zeros, [rank, rows, rows, variables, variables, 1])),
        new_cluster(max(features, 2)),
        new_tallies(),
        new_record(state.SCALARS),
    )


def new_draws(chain: state.Chain, count: int) -> state.Draws:
    values = chain.values
    return state.Draws(
        gamma=np.zeros((count, len(values.gamma)), np.int8),
        theta=np.zeros((count, len(values.theta))),
        background=np.zeros((count, len(chain.position.background))),
        tau=np.zeros(count),
        log_hazard=np.zeros((count, len(values.log_hazard))),
        stats=np.zeros((count, len(STATS))),
    )
