"""The Gaussian approximation of the likelihood that shapes the proposals."""

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.risk_sets import sum_over_intervals, sum_over_patients
from pymc_coxmrf.cox.kernels.state import Approximation
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.vectors import dot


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
def precision_along(approximation: Approximation, rows: Floats) -> Floats:
    """The approximation's precision along each row."""
    result, image = np.zeros(len(rows)), np.zeros(rows.shape[1])
    sums, scratch = np.zeros(len(approximation.feedback)), np.zeros(len(approximation.feedback))
    for j in range(len(rows)):
        apply_precision(image, approximation, rows[j], sums, scratch)
        result[j] = max(dot(image, rows[j]), 0.0)
    return result


@inner_loop
def background_gaussian(approximation: Approximation, k: int, prior_sd: float) -> tuple[float, float]:
    """The approximate posterior mean and SD of one coordinate of the background."""
    variance = 1 / (1 / prior_sd**2 + approximation.background_precision[k])
    return variance * approximation.background_pull[k], np.sqrt(variance)
