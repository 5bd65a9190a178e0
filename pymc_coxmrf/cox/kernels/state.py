"""What one chain of the Cox sampler holds.

Inside a step, each coefficient is split in two: β = ε + γ·θ, with a dense background ε ~ N(0, τ²) and a
sparse effect θ ~ N(0, slab² − τ²). The background acts only through Xε, so it is kept as coordinates in a
basis of at most min(n, p) vectors. Mandatory covariates are effects that are always present; they are
numbered after the features.
"""

from typing import Any, NamedTuple

import numpy as np

from pymc_coxmrf._typing import Flags, Floats, Ints
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets
from pymc_coxmrf.mrf.kernels import Cluster, Field
from pymc_coxmrf.sampling.kernels.compiling import inlined, inner_loop
from pymc_coxmrf.sampling.kernels.metropolis import Tallies

SCALARS = np.dtype(
    [
        ("log_likelihood", float),
        ("tau", float),
        # A learned τ is half-normal with this scale, cut off at the limit.
        ("tau_scale", float),
        ("tau_limit", float),
        ("tau_step", float),
        ("hamiltonian_step", float),
        ("effects", np.int64),
        ("tuned_sweeps", np.int64),
        ("tuned_scans", np.int64),
    ]
)


class Updates(NamedTuple):
    """Which variables a step owns. Whether it owns h is `Likelihood.collapsed`."""

    gibbs: bool
    coefficients: bool
    jumps: bool
    tau: bool


class Design(NamedTuple):
    """Matrices have one row per variable and one column per patient."""

    features: Floats
    covariates: Floats
    offset: Floats
    # The features themselves when τ differs among them; otherwise their principal components, which are
    # orthogonal, with these squared lengths.
    basis: Floats
    squared_lengths: Floats
    rotated: bool


class Scales(NamedTuple):
    """Prior SDs of the features and then the covariates. The spike's is `scalars.tau` times `spike`."""

    spike: Floats
    slab: Floats


class Values(NamedTuple):
    """The model's variables, as a step receives and returns them."""

    gamma: Flags
    beta: Floats
    mandatory: Floats
    log_hazard: Floats
    # Xβ, which is costly enough to be worth keeping from one step to the next.
    fitted: Floats


class Position(NamedTuple):
    """The background's coordinates, the linear predictor, and the log-likelihood's gradient in it."""

    background: Floats
    predictor: Floats
    residual: Floats


class Approximation(NamedTuple):
    """A Gaussian approximation of the likelihood, fixed after tuning. It shapes proposals and nothing else.

    Its precision in the predictor is diag(expected) − W·E·diag(feedback)·Eᵀ·W, with E the exposures and W
    the weights; `pull` is that precision times its mean.
    """

    risk: RiskSets
    weight: Floats
    expected: Floats
    feedback: Floats
    pull: Floats
    background_precision: Floats
    background_pull: Floats
    # Its precision along each feature.
    information: Floats


class Rates(NamedTuple):
    """How often, per sweep, each jump is proposed. Fixed after tuning."""

    add: Floats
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


class Chain(NamedTuple):
    updates: Updates
    design: Design
    likelihood: Likelihood
    field: Field
    scales: Scales
    values: Values
    position: Position
    approximation: Approximation
    rates: Rates
    totals: Totals
    cluster: Cluster
    tallies: Tallies
    scalars: Any


@inlined
def column(design: Design, j: int) -> Floats:
    features = len(design.features)
    values: Floats = design.features[j] if j < features else design.covariates[j - features]
    return values


@inner_loop
def effect_variance(scales: Scales, tau: float, j: int) -> float:
    return float(scales.slab[j] ** 2 - (tau * scales.spike[j]) ** 2)
