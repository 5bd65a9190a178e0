"""The plain models that a fit has to beat, fitted to the same training patients."""

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.findings.clinical import weak_ridge
from pymc_coxmrf.findings.kaplan_meier import KaplanMeier
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import fit_submodel
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study

KAPLAN_MEIER, MANDATORY_COX = "Kaplan–Meier", "Mandatory Cox"


def kaplan_meier(training: Outcome, patients: int, times: Floats) -> Forecast:
    curve = KaplanMeier.bridged(training).at(times)
    return Forecast(np.zeros(patients), np.zeros(patients), np.tile(curve, (patients, 1)))


def cox(
    training: Study, test: Study, times: Floats, predictors: tuple[Floats, Floats] | None = None
) -> Forecast:
    """The model without the features or, given both sets' linear predictors, just its baselines."""
    risk_sets = RiskSets(training.outcome)
    if predictors is None:
        model = fit_submodel(risk_sets, training.covariates, ridge=weak_ridge(training.covariates))
        log_hazard = test.covariates @ model.coefficients
    else:
        model, log_hazard = fit_submodel(risk_sets, training.covariates[:, :0], predictors[0]), predictors[1]
    return forecast(test, log_hazard, model.survival(log_hazard, test.stratum, times))


def forecast(test: Study, log_hazard: Floats, survival: Floats) -> Forecast:
    # Across strata the linear predictor does not order the patients, but the time that they lose does.
    return Forecast(
        -survival.mean(axis=1) if len(test.recipe.strata) > 1 else log_hazard, log_hazard, survival
    )
