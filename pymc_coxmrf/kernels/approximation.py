"""The Gaussian approximation of the likelihood that shapes the proposals."""

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.kernels.risk_sets import sum_over_intervals, sum_over_patients
from pymc_coxmrf.kernels.state import Approximation
from pymc_coxmrf.kernels.vectors import dot


@inner_loop
def apply_precision(out: Floats, approximation: Approximation, direction: Floats, scratch: Floats) -> None:
    """out = precision @ direction. `scratch` has two rows of one number per interval."""
    weight, sums = approximation.weight, scratch[0]
    for i in range(len(out)):
        out[i] = weight[i] * direction[i]
    sum_over_patients(sums, approximation.risk, out, scratch[1])
    for k in range(len(sums)):
        sums[k] *= approximation.feedback[k]
    sum_over_intervals(out, approximation.risk, sums, scratch[1])
    for i in range(len(out)):
        out[i] = approximation.expected[i] * direction[i] - weight[i] * out[i]


@kernel
def precision_along(approximation: Approximation, rows: Floats) -> Floats:
    """The approximation's precision along each row."""
    result, image = np.zeros(len(rows)), np.zeros(rows.shape[1])
    scratch = np.zeros((2, len(approximation.feedback)))
    for j in range(len(rows)):
        apply_precision(image, approximation, rows[j], scratch)
        result[j] = max(dot(image, rows[j]), 0.0)
    return result


@inner_loop
def background_gaussian(approximation: Approximation, k: int, prior_sd: float) -> tuple[float, float]:
    """The approximate posterior mean and SD of one coordinate of the background."""
    variance = 1 / (1 / prior_sd**2 + approximation.background_precision[k])
    return variance * approximation.background_pull[k], np.sqrt(variance)
