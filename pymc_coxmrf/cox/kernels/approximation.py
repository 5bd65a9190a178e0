"""The Gaussian approximation of the likelihood that shapes the proposals."""

import numpy as np

from pymc_coxmrf._typing import Floats, Singles
from pymc_coxmrf.baseline.kernels.risk_sets import sum_over_intervals, sum_over_patients
from pymc_coxmrf.cox.kernels.design import add_column
from pymc_coxmrf.cox.kernels.state import Approximation, Chain
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import clear, copy_into, dot


@inner_loop
def apply_precision(
    out: Floats, approximation: Approximation, direction: Floats, sums: Floats, scratch: Floats
) -> None:
    """out = precision @ direction. `sums` and `scratch` have one number per interval."""
    weight = approximation.weight
    for i in range(len(out)):
        out[i] = weight[i] * direction[i]
    sum_over_patients(sums, approximation.risk, out, scratch)
    for k in range(len(sums)):
        sums[k] *= approximation.feedback[k]
    sum_over_intervals(out, approximation.risk, sums, scratch)
    for i in range(len(out)):
        out[i] = approximation.expected[i] * direction[i] - weight[i] * out[i]


@kernel
def images(chain: Chain, rows: Singles) -> Singles:
    """The precision times each row."""
    result, row, image = np.empty_like(rows), np.empty(rows.shape[1]), np.empty(rows.shape[1])
    sums, scratch = np.empty_like(chain.likelihood.rate), np.empty_like(chain.likelihood.rate)
    for j in range(len(rows)):
        copy_into(row, rows[j])
        apply_precision(image, chain.approximation, row, sums, scratch)
        copy_into(result[j], image)
    return result


@kernel
def precision_along(chain: Chain, features: bool) -> Floats:
    """The precision along each feature, or else along each vector of the basis."""
    design, approximation = chain.design, chain.approximation
    result = np.empty(len(design.features) if features else len(design.basis))
    row, image = np.empty_like(design.offset), np.empty_like(design.offset)
    sums, scratch = np.empty_like(chain.likelihood.rate), np.empty_like(chain.likelihood.rate)
    for j in range(len(result)):
        if features:
            clear(row)
            add_column(row, 1.0, design, j)
        else:
            copy_into(row, design.basis[j])
        apply_precision(image, approximation, row, sums, scratch)
        result[j] = max(dot(image, row), 0.0)
    return result


@inner_loop
def background_variances(out: Floats, chain: Chain, tau: float) -> None:
    """Each coordinate's approximate posterior variance, given the effects."""
    precision, scale = chain.approximation.background_precision, chain.scales.background
    for k in range(len(out)):
        prior = (tau * scale[k]) ** 2
        out[k] = prior / (1 + prior * precision[k])
