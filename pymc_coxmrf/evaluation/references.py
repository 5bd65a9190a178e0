"""The plain models that a fit has to beat, fitted to the same training patients."""

from dataclasses import replace

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.findings.aalen_johansen import AalenJohansen, chances_of_ending
from pymc_coxmrf.findings.clinical import covariate_ridge, membership
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import fit_submodel
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study

KAPLAN_MEIER, MANDATORY_COX = "Kaplan–Meier", "Mandatory Cox"


def kaplan_meier(training: Outcome, patients: int, times: Floats) -> Forecast:
    curve = 1 - AalenJohansen.of(training).at(times)
    return Forecast(np.zeros(patients), np.zeros(patients), np.tile(curve, (patients, 1)))


def cox(
    training: Study, test: Study, times: Floats, predictors: tuple[Floats, Floats] | None = None
) -> Forecast:
    """The model without the features or, given both sets' linear predictors, just its baselines."""
    log_hazard, hazards = _hazards(training, test, times, predictors)
    if not (causes := training.recipe.coding.competing):
        return forecast(test, log_hazard, np.exp(-hazards))
    every = np.stack([hazards, *(_hazards(training.for_cause(cause), test, times)[1] for cause in causes)])
    rises = np.diff(every, prepend=0)
    ending = np.exp((rises - every).sum(axis=0)) * chances_of_ending(rises)[0]
    return forecast(test, log_hazard, 1 - ending.cumsum(axis=1))


def _hazards(
    training: Study, test: Study, times: Floats, predictors: tuple[Floats, Floats] | None = None
) -> tuple[Floats, Floats]:
    """The test patients' log hazards, and their cumulative hazards at the times."""
    risk_sets, recipe = RiskSets(training.outcome), test.recipe
    if predictors is None:
        model = fit_submodel(risk_sets, training.covariates, ridge=covariate_ridge(training.covariates))
        log_hazard = test.covariates @ model.coefficients
    else:
        model, log_hazard = fit_submodel(risk_sets, training.covariates[:, :0], predictors[0]), predictors[1]
    if not recipe.has_periods:
        return log_hazard, model.cumulative_hazard(log_hazard, test.stratum, times)
    path = replace(recipe, features=recipe.features.iloc[:0]).apply(test.table, test.layers)
    left, entered = (
        model.cumulative_hazard(
            path.covariates @ model.coefficients, path.stratum, np.minimum(times, ends[:, None])
        )
        for ends in (path.outcome.stop, path.outcome.start)
    )
    return log_hazard, membership(path.subject) @ (left - entered)


def forecast(test: Study, log_hazard: Floats, survival: Floats) -> Forecast:
    # Across strata, periods or causes the linear predictor does not order patients, but the time lost does.
    recipe = test.recipe
    by_time = len(recipe.strata) > 1 or recipe.has_periods or recipe.coding.competing
    return Forecast(-survival.mean(axis=1) if by_time else log_hazard, log_hazard, survival)
