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


class Integrated(NamedTuple):
    likelihood: Likelihood
    deaths: Deaths
    # The terms of the log-likelihood that the kernels leave out.
    constant: float

    def log_likelihoods(self, predictors: Floats) -> Floats:
        """Exact, for each row."""
        values, predictors = np.zeros(len(predictors)), np.ascontiguousarray(predictors)
        if self.likelihood.risk.grouped:
            integrated_log_likelihoods(values, self.likelihood, self.deaths, predictors)
        else:
            evaluate_rows(values, np.zeros_like(predictors), self.likelihood, predictors)
        return values + self.constant

    def gradients(self, predictors: Floats) -> Floats:
        """Approximate on a grouped grid, where each death is put halfway through its interval."""
        risk, gradients = self.likelihood.risk, np.zeros(predictors.shape)
        if risk.grouped:
            risk.fraction[self.deaths.patients] = 0.5
        evaluate_rows(np.zeros(len(predictors)), gradients, self.likelihood, np.ascontiguousarray(predictors))
        return gradients


def on_timeline(line: Timeline, a0: float) -> Integrated:
    """Kalbfleisch's likelihood."""
    nobody = np.zeros(0, np.uint32)
    last, starts = line.last.astype(np.uint32), line.grid.stratum_starts
    risk = RiskSets(line.event, last, np.ones(len(last)), nobody, np.zeros(0), starts, True)
    return _integrated(risk, line.shapes, a0, line.log_intensity.sum())


def on_grid(risk: RiskSets, shapes: Floats, a0: float, widths: Floats) -> Integrated:
    """The Cox-MRF model's likelihood."""
    events = count_events(risk)
    if risk.grouped:
        return _integrated(risk, shapes, a0, -gammaln(shapes[events > 0]).sum())
    return _integrated(
        risk, shapes, a0, np.sum(gammaln(shapes + events) - gammaln(shapes) - events * np.log(widths))
    )


def _integrated(risk: RiskSets, shapes: Floats, a0: float, constant: float) -> Integrated:
    likelihood, events = new_likelihood(risk, collapsed=True), count_events(risk)
    likelihood.shape[:], likelihood.prior_rate[:] = shapes + events, a0
    dying = np.flatnonzero(risk.event)
    deaths = Deaths(
        dying[np.argsort(risk.last[dying], kind="stable")], np.append(0, events.cumsum()).astype(np.int64)
    )
    return Integrated(likelihood, deaths, float(constant + shapes.sum() * np.log(a0)))
