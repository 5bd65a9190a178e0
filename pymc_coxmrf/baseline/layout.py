"""Laying out the likelihood's arrays for the kernels."""

from typing import Any

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.grouped_cox import entry_exposure
from pymc_coxmrf.baseline.kernels.likelihood import Likelihood
from pymc_coxmrf.baseline.kernels.risk_sets import RiskSets
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.study.study import Study


def risk_sets(study: Study, partial: bool, outcome: Floats) -> RiskSets:
    time, event = outcome.T
    if len(time) != len(study.time) or not np.isin(event, (0, 1)).all() or not (time >= 0).all():
        raise InputError(
            "The observed outcomes must be one (time, event) row per patient, with events 0 or 1."
        )
    last, fraction = study.grid.locate(time, study.stratum, event > 0)
    first, missed = (np.zeros(0), np.zeros(0)) if study.entry is None else entry_exposure(study)
    dying = np.flatnonzero(event * study.grid.grouped)
    if partial:
        dying = dying[np.bincount(last[dying])[last[dying]] > 1]
    return RiskSets(
        event.astype(float),
        last.astype(np.uint32),
        fraction,
        first.astype(np.uint32),
        missed,
        study.grid.stratum_starts,
        dying[np.argsort(last[dying], kind="stable")],
        partial,
    )


def no_risk_sets(intervals: int) -> RiskSets:
    """For a model without outcomes: one patient, who is never at risk."""
    nobody = np.zeros(0, np.uint32)
    starts = np.array([0, intervals])
    return RiskSets(
        np.zeros(1), np.zeros(1, np.uint32), np.zeros(1), nobody, np.zeros(0), starts, starts[:0], False
    )


def count_events(risk: RiskSets) -> Floats:
    """The number of events in each interval."""
    return np.bincount(risk.last, risk.event, minlength=risk.stratum_starts[-1]).astype(float)


def new_likelihood(risk: RiskSets, *, collapsed: bool) -> Likelihood:
    intervals = risk.stratum_starts[-1]
    prior_rate, hazard, rate, scratch = np.ones((4, intervals))
    own_risk = risk._replace(fraction=risk.fraction.copy())
    # Until the prior is filled in, a vague one stands in for it.
    shape = count_events(risk) + 1 / intervals
    return Likelihood(own_risk, shape, prior_rate, collapsed, hazard, np.ones(len(risk.event)), rate, scratch)


def load_baseline(likelihood: Likelihood, log_hazard: Floats, given: dict[str, Any], *, logged: bool) -> None:
    """Copy in h and its prior, as far as they are given. A step that owns h has its logarithm."""
    if "shape" in given:
        likelihood.shape[:], likelihood.prior_rate[:] = (
            given["shape"] + count_events(likelihood.risk),
            given["rate"],
        )
    if "h" in given:
        log_hazard[:] = given["h"] if logged else np.log(np.maximum(given["h"], np.finfo(float).tiny))
