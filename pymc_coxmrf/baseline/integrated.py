"""Laying out either model's likelihood, with the baseline integrated out, for the kernels."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.kernels.integrated import Deaths, evaluate_rows, integrated_log_likelihoods
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets
from pymc_coxmrf.baseline.layout import count_events, new_likelihood
from pymc_coxmrf.baseline.timeline import Timeline
from pymc_coxmrf.study.grid import TimeGrid


class Integrated(NamedTuple):
    likelihood: Likelihood
    deaths: Deaths
    # The terms of the log-likelihood that the kernels leave out.
    constant: float
    # Whether events fall on the cuts, rather than at known places between them.
    grouped: bool

    def log_likelihoods(self, predictors: Floats) -> Floats:
        """Exact, for each row."""
        values, predictors = np.zeros(len(predictors)), np.ascontiguousarray(predictors)
        if self.grouped:
            integrated_log_likelihoods(values, self.likelihood, self.deaths, predictors)
        else:
            evaluate_rows(values, np.zeros_like(predictors), self.likelihood, predictors)
        return values + self.constant

    def gradients(self, predictors: Floats) -> Floats:
        """Approximate on a grouped grid, where each tied death is put halfway through its interval."""
        risk, gradients = self.likelihood.risk, np.zeros(predictors.shape)
        if self.grouped:
            risk.fraction[self.deaths.patients], risk.fraction[risk.latent] = 1.0, 0.5
        evaluate_rows(np.zeros(len(predictors)), gradients, self.likelihood, np.ascontiguousarray(predictors))
        return gradients


def on_timeline(line: Timeline, a0: float) -> Integrated:
    """Kalbfleisch's likelihood."""
    nobody = np.zeros(0, np.uint32)
    last, starts = line.last.astype(np.uint32), line.grid.stratum_starts
    risk = RiskSets(
        line.event, last, np.ones(len(last)), nobody, np.zeros(0), starts, np.flatnonzero(line.event), False
    )
    return _integrated(risk, line.shapes, a0, line.log_intensity.sum() + line.shapes.sum() * np.log(a0), True)


def on_grid(risk: RiskSets, shapes: Floats, a0: float, grid: TimeGrid) -> Integrated:
    """The likelihood of `GroupedCox`. Cox's own leaves out the constant of h's nearly flat prior."""
    events = count_events(risk)
    constant = 0.0 if risk.partial else np.sum(shapes * np.log(a0) - (events > 0) * gammaln(shapes))
    if not grid.grouped:
        constant += np.sum((gammaln(shapes + events) - events * np.log(grid.cuts - grid.lower))[events > 0])
    return _integrated(risk, shapes, a0, constant, grid.grouped)


def _integrated(risk: RiskSets, shapes: Floats, a0: float, constant: float, grouped: bool) -> Integrated:
    likelihood, events = new_likelihood(risk, collapsed=True), count_events(risk)
    likelihood.shape[:], likelihood.prior_rate[:] = shapes + events, a0
    dying = np.flatnonzero(risk.event)
    deaths = Deaths(
        dying[np.argsort(risk.last[dying], kind="stable")], np.append(0, events.cumsum()).astype(np.int64)
    )
    return Integrated(likelihood, deaths, float(constant), grouped)
