"""The plain models that a fit has to beat, fitted to the same training patients."""

from dataclasses import replace

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.findings.aalen_johansen import AalenJohansen, chances_of_ending
from pymc_coxmrf.findings.clinical import covariate_ridge, membership
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import fit_submodel
from pymc_coxmrf.results.paths import MOST_KNOTS
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.study import Study

KAPLAN_MEIER, MANDATORY_COX = "Kaplan–Meier", "Mandatory Cox"

# By row of the training outcome, and by test patient.
type Offsets = tuple[Floats, Floats] | None


def kaplan_meier(training: Outcome, patients: int, times: Floats) -> Forecast:
    curve = 1 - AalenJohansen.of(training).at(times)
    return Forecast(np.zeros(patients), np.zeros(patients), np.tile(curve, (patients, 1)))


def cox(
    training: Study, test: Study, times: Floats, offsets: Offsets = None, *, free: bool = True
) -> Forecast:
    """The model without the features. Unless the covariates are `free`, the offsets are whole predictors."""
    if not (causes := training.recipe.coding.competing):
        log_hazard, hazards = _hazards(training, test, times, offsets, free)
        return forecast(test, log_hazard, np.exp(-hazards))
    # As in a fit's own curves, the causes act at once at each event time, unless there are very many.
    knots = np.unique(training.time[training.outcome.cause > 0])
    at_once = len(knots) <= MOST_KNOTS
    steps = np.union1d(times, knots[knots < times[-1]]) if at_once else times
    log_hazard, own = _hazards(training, test, steps, offsets, free)
    others = (_hazards(training.for_cause(cause), test, steps, None, True)[1] for cause in causes)
    chances = chances_of_ending(np.diff([own, *others], prepend=0), at_once=at_once)
    left = np.cumprod(np.pad(1 - chances.sum(axis=0), ((0, 0), (1, 0)), constant_values=1), axis=1)
    incidence = (left[:, :-1] * chances[0]).cumsum(axis=1)
    return forecast(test, log_hazard, 1 - incidence[:, np.searchsorted(steps, times)])


def _hazards(
    training: Study, test: Study, times: Floats, offsets: Offsets, free: bool
) -> tuple[Floats, Floats]:
    """The test patients' log hazards, and their cumulative hazards at the times."""
    known, new = offsets or (0.0, np.zeros(len(test.patients)))
    kept, recipe = slice(None if free else 0), test.recipe
    columns = training.covariates[:, kept]
    model = fit_submodel(RiskSets(training.outcome), columns, known, covariate_ridge(columns))
    log_hazard = test.covariates[:, kept] @ model.coefficients + new
    if not recipe.has_periods:
        return log_hazard, model.cumulative_hazard(log_hazard, test.stratum, times)
    path = replace(recipe, features=recipe.features.iloc[:0]).apply(test.table, test.layers)
    predictor = path.covariates @ model.coefficients + new[path.subject]
    left, entered = (
        model.cumulative_hazard(predictor, path.stratum, np.minimum(times, ends[:, None]))
        for ends in (path.outcome.stop, path.outcome.start)
    )
    return log_hazard, membership(path.subject) @ (left - entered)


def is_proportional(recipe: Recipe) -> bool:
    """Whether, within a stratum, the patients' curves are about powers of one another."""
    return not (recipe.has_periods or recipe.coding.competing)


def forecast(test: Study, log_hazard: Floats, survival: Floats) -> Forecast:
    # Across strata, periods or causes the linear predictor does not order patients, but the time lost does.
    recipe = test.recipe
    by_time = len(recipe.strata) > 1 or not is_proportional(recipe)
    return Forecast(-survival.mean(axis=1) if by_time else log_hazard, log_hazard, survival)
