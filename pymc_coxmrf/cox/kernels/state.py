"""What one chain of the Cox sampler holds.

Each coefficient is split in two: β = ε + γ·θ, with a dense background ε ~ N(0, τ²) and a sparse effect
θ ~ N(0, slab² − τ²). The background acts only through Xε, so it is kept as coordinates in a basis of at most
min(n, p) vectors. Its leading coordinates, the head, move together with the effects. Mandatory covariates are
effects that are always present; they are numbered after the features.
"""

from typing import Any, NamedTuple

import numpy as np

from pymc_coxmrf._typing import Flags, Floats, Ints, Singles
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets
from pymc_coxmrf.cox.kernels.design import Design
from pymc_coxmrf.mrf.kernels import Cluster, Field, Rungs
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import Tallies

SCALARS = np.dtype(
    [
        ("log_likelihood", float),
        ("tau", float),
        ("tau_limit", float),
        ("tau_step", float),
        ("hamiltonian_step", float),
        ("effects", np.int64),
        ("tuned_sweeps", np.int64),
        # Whether `Values.beta` has been split into effects and background since it was loaded.
        ("split", bool),
    ]
)


class Updates(NamedTuple):
    """Which variables a step owns. Whether it owns h is `Likelihood.collapsed`."""

    gibbs: bool
    coefficients: bool
    jumps: bool
    tau: bool


class Mixture(NamedTuple):
    """A scale mixture of normals, or of half-normals."""

    widths: Floats
    weights: Floats


class Scales(NamedTuple):
    """Prior SDs of the features and then the covariates."""

    # These two are multiplied by `scalars.tau`. The second is by coordinate.
    spike: Floats
    background: Floats
    # A feature's slab is its usual one, times a width that is drawn from `tails` when it is included.
    usual: Floats
    slab: Floats
    tails: Mixture
    tau_prior: Mixture
    # The prior's parts with equal weights, since the data may well favour the one that it does not.
    tau_leaps: Mixture


class Values(NamedTuple):
    gamma: Flags
    beta: Floats
    # The features' effects and then the mandatory coefficients.
    theta: Floats
    log_hazard: Floats


class Position(NamedTuple):
    """The background's coordinates, the linear predictor, and the log-likelihood's gradient in it."""

    background: Floats
    predictor: Floats
    residual: Floats


class Approximation(NamedTuple):
    """A Gaussian approximation of the likelihood, fixed after tuning. It shapes proposals and nothing else.

    Its precision in the predictor is P = diag(expected) − W·E·diag(feedback)·Eᵀ·W, with E the exposures and W
    the weights; `pull` is P times its mean. The basis's head is turned so that P is diagonal in it.
    """

    risk: RiskSets
    weight: Floats
    expected: Floats
    feedback: Floats
    pull: Floats
    background_precision: Floats
    background_pull: Floats
    rotation: Floats
    # Each column's products with the head under P, worked out when they are first needed.
    overlaps: Singles
    known: Flags


class Rates(NamedTuple):
    """How often, per sweep, each jump is proposed. Fixed after tuning."""

    add: Floats
    # The running sum of −log(1 − add), along which features are drawn.
    cumulative: Floats
    drop: Floats
    pairs: Ints
    swap: Floats
    cluster: float


class Totals(NamedTuple):
    """Running sums from which the approximation and the rates are tuned."""

    background: Floats
    predictor: Floats
    residual: Floats
    inclusion: Floats
    theta: Floats
    tau: Floats


class Chain(NamedTuple):
    updates: Updates
    design: Design
    likelihood: Likelihood
    field: Field
    rungs: Rungs
    scales: Scales
    values: Values
    position: Position
    approximation: Approximation
    rates: Rates
    totals: Totals
    cluster: Cluster
    tallies: Tallies
    scalars: Any


class Draws(NamedTuple):
    """One row for each recorded draw."""

    gamma: Flags
    theta: Floats
    background: Floats
    tau: Floats
    log_hazard: Floats
    stats: Floats


@inner_loop
def effect_variance(scales: Scales, tau: float, j: int) -> float:
    return float(scales.slab[j] ** 2 - (tau * scales.spike[j]) ** 2)
