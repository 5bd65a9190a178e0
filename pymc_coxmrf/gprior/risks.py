"""The latent log-risks of Lee's model, with the coefficients' g-prior integrated out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.logprob.abstract import _logprob
from pytensor.tensor.random.basic import InvGammaRV

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.kernels.span import LARGEST_INFLATION
from pymc_coxmrf.mrf.indicators import IndicatorsRV
from pymc_coxmrf.sampling.block import Block, symbolic_variable
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter
from pymc_coxmrf.sampling.structure import is_a
from pymc_coxmrf.study.study import Study

# Lets a singular subset be factorised, so that it can be recognised.
_RIDGE = 1e-12
_PAPERS_C = 100


class LatentRiskRV(Block, SymbolicRandomVariable):
    """Inputs: γ, σ², c, and one row for each feature and then each mandatory covariate."""

    name, role, parameters = "latent_risk", "W", ("gamma", "sigma2", "c", "rows")
    extended_signature = "[rng],(p),(),(),(v,n)->[rng],(n)"
    _print_name = ("LatentRisk", "\\operatorname{LatentRisk}")


def _orthonormal(gamma: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A basis of the included rows' span, their number, and whether they are regular."""
    included = pt.concatenate([pt.nonzero(gamma)[0], pt.arange(gamma.shape[0], rows.shape[0])])
    # A row of zeros keeps the matrices from being empty.
    chosen = pt.concatenate([rows[included], pt.zeros((1, rows.shape[1]), dtype="float64")])
    gram, identity = chosen @ chosen.T, pt.eye(chosen.shape[0], dtype="float64")
    factor = pt.linalg.cholesky(gram + _RIDGE * rows.shape[1] * identity)
    inverse = pt.linalg.solve_triangular(factor, identity, lower=True)
    inflation = pt.sum(inverse**2, axis=0) * pt.sum(chosen**2, axis=1)
    return inverse @ chosen, included.shape[0], pt.all(inflation < LARGEST_INFLATION)


@_logprob.register(LatentRiskRV)
def _logp(op: Any, values: Sequence[Tensor], rng: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    [risk], (gamma, sigma2, c, rows) = values, inputs
    basis, size, regular = _orthonormal(gamma, rows)
    squares = pt.sum(risk**2) - c / (1 + c) * pt.sum((basis @ risk) ** 2)
    density = -(squares / sigma2 + size * pt.log1p(c) + risk.shape[0] * pt.log(2 * np.pi * sigma2)) / 2
    return pt.switch(regular, density, -np.inf)


@_support_point.register(LatentRiskRV)
def _dispersed_start(op: Any, variable: Tensor, *inputs: Tensor) -> Tensor:
    # A draw can be astronomical under a vague prior, and undefined for a singular subset.
    return pt.clip(pt.switch(pt.isnan(variable), 0.0, variable), -3.0, 3.0)


def require_plain_outcome(study: Study) -> None:
    if study.has_rows or study.recipe.coding.competing:
        raise InputError(
            "The g-prior model gives each patient one log-risk for one event, so it cannot take several rows "
            "a patient, effects that change with time or competing events. Use the Cox-MRF model, cm.fit."
        )


def usual_c(study: Study) -> int:
    # Under a fixed c the prior of β narrows as patients are added. σ² grows to make room, and inflates β.
    return max(_PAPERS_C, len(study.patients))


def LatentRisk(name: str, gamma: Tensor, sigma2: Any, study: Study, *, c: Any = None) -> Tensor:
    """W = Xγ·β + ε, with ε ~ N(0, σ²I) and β ~ N(0, c·σ²·(XγᵀXγ)⁻¹) integrated out.

    Xγ holds the mandatory covariates and the features that γ includes. A subset whose columns are linearly
    dependent has probability 0. `cm.sample` draws β afterwards, exactly.

    Parameters
    ----------
    name
        The variable's name; `cm.sample` needs "W".
    gamma
        The `Indicators`.
    sigma2
        The residual variance: a number, or a variable. The compiled step takes a `pm.InverseGamma`.
    study
        From `cm.prepare`.
    c
        The g-prior's scale; by default the number of patients, and at least 100.

    Returns
    -------
    TensorVariable
        Each patient's log-risk, for `GroupedCox` or `Kalbfleisch`.
    """
    model, gamma = pm.modelcontext(None), pt.as_tensor(gamma)
    patients, features = study.features.shape
    require_plain_outcome(study)
    if not features:
        raise InputError("The g-prior model needs at least one feature to select.")
    if gamma.type.shape not in [(features,), (None,)]:
        raise InputError(f"gamma has shape {gamma.type.shape}, but the study has {features} features.")
    if study.covariates.size:
        correlation = study.covariates.T @ study.covariates / (patients - 1)
        inverse = np.linalg.inv(correlation + _RIDGE * np.eye(len(correlation)))
        # With a margin, so that the kernels' rounding cannot disagree.
        if inverse.diagonal().max() > LARGEST_INFLATION / 10:
            raise InputError("The mandatory covariates are collinear, so they have no g-prior. Drop one.")
    c = usual_c(study) if c is None else c
    sigma2, c = as_parameter("sigma2", sigma2, above=0), as_parameter("c", c, above=0)
    # A step is chosen by looking at the variable alone, so the variable has to say what it feeds.
    for variable, kind in [(gamma, IndicatorsRV), (sigma2, InvGammaRV)]:
        if is_a(variable, kind):
            variable.tag.step_name = "gprior_step"

    def draw(rng: Tensor, gamma: Tensor, sigma2: Tensor, c: Tensor, rows: Tensor) -> Tensor:
        rng, noise = rng.normal(0.0, pt.sqrt(sigma2), size=(patients,))
        basis = _orthonormal(gamma, rows)[0]
        return rng, noise + (pt.sqrt(1 + c) - 1) * ((basis @ noise) @ basis)

    rows = np.ascontiguousarray(np.vstack([study.features.T, study.covariates.T]))
    shared = pytensor.shared(rows, borrow=True, shape=rows.shape)
    variable = symbolic_variable(LatentRiskRV, draw, gamma, sigma2, c, shared)
    return model.register_rv(variable, name, dims=("patient",))
