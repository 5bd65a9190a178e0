"""The log-likelihood of a draw, which a fit stores for its diagnostics."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import (
    Likelihood,
)
from pymc_coxmrf.baseline.kernels.risk_sets import sum_over_intervals
from pymc_coxmrf.sampling.kernels.compiling import kernel
from pymc_coxmrf.sampling.kernels.vectors import exp_into


@kernel
def log_likelihood(likelihood: Likelihood, predictor: Floats, widths: Floats, grouped: bool) -> float:
    """At `likelihood.hazard`."""
    risk, hazard, weight = likelihood.risk, likelihood.hazard, likelihood.weight
    exp_into(weight, predictor)
    exposure, total = np.zeros(len(predictor)), 0.0
    ending = np.zeros(len(hazard))
    sum_over_intervals(exposure, risk, hazard, likelihood.scratch)
    for i in range(len(predictor)):
        k, event = risk.last[i], risk.event[i] > 0
        share = risk.fraction[i]
        if len(risk.first) and risk.first[i] == k:
            share -= risk.missed[i]
        total -= weight[i] * max(exposure[i] - share * hazard[k], 0.0)
        if event and grouped:
            total += math.log(-math.expm1(-weight[i] * hazard[k]))
            ending[k] += weight[i] * hazard[k] / math.expm1(weight[i] * hazard[k])
            continue
        total -= share * weight[i] * hazard[k]
        if event:
            total += math.log(weight[i] * hazard[k] / widths[k])
    for k in range(len(ending) if risk.partial else 0):
        total += math.log(ending[k]) if ending[k] else 0.0
    return total
