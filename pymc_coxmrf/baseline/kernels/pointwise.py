"""Summaries of the training likelihood that are stored with a fit."""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.likelihood import (
    Likelihood,
    draw_baseline,
    draw_event_fractions,
    update_rates,
)
from pymc_coxmrf.baseline.kernels.risk_sets import sum_over_intervals
from pymc_coxmrf.sampling.kernels.compiling import kernel
from pymc_coxmrf.sampling.kernels.vectors import exp_into


@kernel
def log_likelihoods(
    likelihood: Likelihood,
    predictor: Floats,
    widths: Floats,
    held_out: Floats,
    generators: list[np.random.Generator],
) -> float:
    """Return the log-likelihood at `likelihood.hazard`, and write each patient's for leave-one-out.

    An untied event alone determines its h[k], so leaving it out would change h[k] beyond what importance
    sampling can follow. In `held_out` the patient's own h[k] is therefore integrated out.
    """
    risk, hazard, weight = likelihood.risk, likelihood.hazard, likelihood.weight
    draw_event_fractions(likelihood, predictor, generators[0])
    exp_into(weight, predictor)
    update_rates(likelihood)
    sum_over_intervals(held_out, risk, hazard, likelihood.scratch)
    total = 0.0
    for i in range(len(predictor)):
        k, event = risk.last[i], risk.event[i] > 0
        share = risk.fraction[i]
        if len(risk.first) and risk.first[i] == k:
            share -= risk.missed[i]
        earlier = weight[i] * max(held_out[i] - share * hazard[k], 0.0)
        rate = max(likelihood.rate[k] - share * weight[i], likelihood.prior_rate[k])
        shape = max(likelihood.shape[k] - event, 1e-300)
        if event and risk.grouped:
            total += math.log(-math.expm1(-weight[i] * hazard[k])) - earlier
            held_out[i] = math.log(-math.expm1(-shape * math.log1p(weight[i] / rate))) - earlier
            continue
        total -= earlier + share * weight[i] * hazard[k]
        held_out[i] = -earlier - likelihood.shape[k] * math.log1p(share * weight[i] / rate)
        if event:
            total += math.log(weight[i] * hazard[k] / widths[k])
            held_out[i] += math.log(weight[i] * shape / (rate * widths[k]))
    return total


@kernel
def mean_baseline(
    likelihood: Likelihood, predictor: Floats, sweeps: int, generators: list[np.random.Generator]
) -> Floats:
    """The posterior mean of h given a fixed predictor, by Gibbs sampling from `likelihood.hazard`."""
    mean, log_hazard = np.zeros(len(likelihood.hazard)), np.zeros(len(likelihood.hazard))
    for _ in range(sweeps):
        draw_event_fractions(likelihood, predictor, generators[0])
        draw_baseline(likelihood, predictor, log_hazard, generators[0])
        for k in range(len(mean)):
            mean[k] += likelihood.shape[k] / likelihood.rate[k] / sweeps
    return mean
