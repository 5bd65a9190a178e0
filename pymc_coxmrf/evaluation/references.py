"""The plain models that a fit has to beat, fitted to the same training patients."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.metrics import Forecast, structured, survival_at
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.structure import read_structure
from pymc_coxmrf.study.event_coding import without_zero_times
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study

type Layers = Mapping[str, Table] | None

KAPLAN_MEIER, MANDATORY_COX = "Kaplan–Meier", "Mandatory Cox"
# A normal prior of SD 10: enough to keep collinear or separating covariates finite, too weak to shrink.
_PENALTY = 0.01


def training_outcomes(fit: Fit) -> tuple[pd.Index, Outcome]:
    observed = fit.idata["observed_data"].to_dataset()
    outcome = next(values for values in observed.values() if "outcome_part" in values.dims)
    time, event = outcome.to_numpy().T
    return outcome.get_index("patient"), Outcome.of(time, event == 1)


def training_design(fit: Fit, training: Table | None, layers: Layers) -> Study | None:
    """The training patients' mandatory covariates and strata, which a saved fit does not hold."""
    if training is None:
        structure = None if fit.model is None else read_structure(fit.model)
        return None if structure is None or structure.likelihood is None else structure.study
    recipe = replace(fit.context.recipe, features=fit.context.recipe.features.iloc[:0])
    frame, (patients, outcomes) = recipe.read(training), training_outcomes(fit)
    if len(missing := patients.difference(frame.index)):
        raise InputError(f"training lacks the fit's patients {listed(missing)}.")
    frame = frame.loc[patients]
    given = recipe.outcomes(frame)
    time, event = given.stop, given.event
    if not np.array_equal(event, outcomes.event) or not np.allclose(without_zero_times(time), outcomes.stop):
        raise InputError("training is not the table that was fitted: its outcomes differ.")
    return recipe.apply(frame, layers)


def kaplan_meier(training: Outcome, patients: int, times: Floats) -> Forecast:
    curve = survival_at(times, *kaplan_meier_estimator(training.event, training.stop))
    return Forecast(np.zeros(patients), np.tile(curve, (patients, 1)))


def cox(training: Outcome, known: Floats, new: Floats, times: Floats) -> Forecast:
    """Cox's model with Breslow's baseline, fitted to the `known` covariates and applied to the `new`."""
    model = CoxPHSurvivalAnalysis(alpha=_PENALTY).fit(known, structured(training))
    curves = model.predict_survival_function(new)
    return Forecast(model.predict(new), np.array([survival_at(times, curve.x, curve.y) for curve in curves]))


def clinical_columns(design: Study, strata: int) -> Floats:
    """The mandatory covariates, and the strata as indicators."""
    return np.column_stack([design.covariates, design.stratum[:, None] == np.arange(1, strata)])
