"""What one chain of the g-prior sampler holds.

With β integrated out, W ~ N(0, σ²·(I + c·P)), where P projects onto the included columns: its variance is
(1 + c)·σ² along their span and σ² across it.
"""

from typing import Any, NamedTuple

import numpy as np

from pymc_coxmrf._typing import Flags, Floats, Ints
from pymc_coxmrf.baseline.kernels.integrated import Deaths
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood, evaluate
from pymc_coxmrf.gprior.kernels.span import Span
from pymc_coxmrf.mrf.kernels import Cluster, Field, Rungs
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import Tallies
from pymc_coxmrf.sampling.kernels.vectors import copy_into

SCALARS = np.dtype(
    [
        ("log_likelihood", float),
        ("trial_log_likelihood", float),
        ("c", float),
        ("sigma2", float),
        ("sigma2_shape", float),
        ("sigma2_scale", float),
        ("leapfrog_step", float),
        ("residual_step", float),
        ("overall_step", float),
        ("tuned_sweeps", np.int64),
        ("tuned_scans", np.int64),
    ]
)


class Position(NamedTuple):
    """W, and the log-likelihood's gradient in it."""

    risk: Floats
    gradient: Floats


class Proposals(NamedTuple):
    """Fixed after tuning."""

    # Each feature's chance of being the one proposed for inclusion, and the running sum of those.
    chance: Floats
    cumulative: Floats
    per_sweep: int
    # Features that may stand in for each other.
    pairs: Ints
    # A typical W, which says with which sign one feature replaces another.
    guide: Floats


class Totals(NamedTuple):
    """Running sums from which the proposals are tuned."""

    inclusion: Floats
    risk: Floats


class Work(NamedTuple):
    """Scratch, with one number per patient."""

    direction: Floats
    mirror: Floats
    momentum: Floats
    velocity: Floats
    pull: Floats
    backup: Floats


class Chain(NamedTuple):
    moves_gamma: bool
    moves_sigma2: bool
    # One row for each feature and then each mandatory covariate.
    rows: Floats
    gamma: Flags
    span: Span
    field: Field
    rungs: Rungs
    cluster: Cluster
    likelihood: Likelihood
    # Kalbfleisch's likelihood has deaths, whose jumps are drawn afresh in each sweep; the others have h.
    deaths: Deaths
    log_hazard: Floats
    position: Position
    trial: Position
    work: Work
    proposals: Proposals
    totals: Totals
    tallies: Tallies
    scalars: Any


@inner_loop
def evaluate_trial(chain: Chain) -> float:
    """How far the trial's log-likelihood exceeds the position's."""
    scalars = chain.scalars
    scalars.trial_log_likelihood = evaluate(chain.likelihood, chain.trial.risk, chain.trial.gradient)
    return float(scalars.trial_log_likelihood - scalars.log_likelihood)


@inner_loop
def keep_trial(chain: Chain) -> None:
    copy_into(chain.position.risk, chain.trial.risk)
    copy_into(chain.position.gradient, chain.trial.gradient)
    chain.scalars.log_likelihood = chain.scalars.trial_log_likelihood
