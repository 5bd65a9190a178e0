"""Other models, trained on the same patients and columns as a fit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation import penalised
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.evaluation.references import Offsets, cox
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.study import Study

_TUNED = {"lasso": penalised.lasso, "ridge": penalised.ridge}


def named_rivals(rivals: Any, study: Study) -> dict[str, Any]:
    """The rivals by name, once it is known that they can be scored on these patients."""
    if not isinstance(rivals, Mapping):
        several = isinstance(rivals, list | tuple | set)
        given: Iterable[Any] = () if rivals is None else rivals if several else [rivals]
        rivals = {_name(rival): rival for rival in given}
        if several and len(rivals) < len(list(given)):
            raise InputError("Two rivals have the same name. Give them as a dict, by name.")
    for name, rival in rivals.items():
        if isinstance(rival, pd.Series):
            _own_risks(name, rival, study.patients)
        elif rival not in _TUNED if isinstance(rival, str) else not hasattr(rival, "fit"):
            raise InputError(
                f"The rival {name!r} is not 'lasso', 'ridge', an estimator or a Series of risks by patient."
            )
        elif not study.features.size:
            raise InputError(f"There are no features for the rival {name!r} to use.")
        elif study.recipe.has_periods:
            raise InputError(f"The rival {name!r} cannot take periods; your own risks can.")
        elif rival != "ridge" and study.recipe.entry is not None:
            raise InputError(f"The rival {name!r} cannot take entry times; 'ridge' and your own risks can.")
        elif rival == "lasso" and find_spec("sksurv") is None:
            raise InputError("The lasso needs scikit-survival: pip install 'pymc-coxmrf[rivals]'.")
    return dict(rivals)


def need_training(rivals: Mapping[str, Any]) -> bool:
    return not all(isinstance(rival, pd.Series) for rival in rivals.values())


def rival_forecast(
    name: str, rival: Any, training: Study | None, test: Study, times: Floats, offsets: Offsets = None
) -> Forecast:
    no_curves = np.full((len(test.patients), len(times)), np.nan)
    if isinstance(rival, pd.Series):
        risk = _own_risks(name, rival, test.patients)
        return Forecast(risk, risk, no_curves)
    if training is None:
        raise InputError(f"To train the rival {name!r}, pass the fitted table as training=.")
    if offsets is not None:
        training, test = map(_with_offset, (training, test), offsets)
    if isinstance(rival, str):
        beta = _TUNED[rival](training)
        mandatory, beta = np.split(beta, [training.covariates.shape[1]])
        known, new = (
            part.covariates @ mandatory + (part.features @ beta)[part.subject] for part in (training, test)
        )
        return cox(training, test, times, (known, new), free=False)
    model = clone(rival, safe=False)
    model.fit(_columns(training), penalised.structured(training.outcome))
    risk = np.asarray(model.predict(new := _columns(test)), float)
    # scikit-survival's accelerated failure time models predict times, and say so.
    risk = risk if getattr(model, "_predict_risk_score", True) else -risk
    if risk.shape != (len(new),) or not np.isfinite(risk).all():
        raise InputError(f"The rival {name!r} did not predict one finite risk for each patient.")
    # Coxnet has the method even when it has not been asked to fit a baseline.
    has_curves = hasattr(model, "predict_survival_function") and getattr(model, "fit_baseline_model", True)
    # Its curves would treat competing events as censoring.
    if not has_curves or test.recipe.coding.competing:
        return Forecast(risk, risk, no_curves)
    survival = np.array(
        [_step(curve.x, curve(curve.x), times) for curve in model.predict_survival_function(new)]
    )
    # A forest's risks are no log hazards, but its curves give some.
    return Forecast(risk, np.log(-np.log(survival[:, -1].clip(1e-12, 1 - 1e-12))), survival)


def _with_offset(study: Study, offset: Floats) -> Study:
    """Few estimators take an offset, so a rival gets it as one more mandatory covariate."""
    terms = study.recipe.covariates
    recipe = replace(study.recipe, covariates=terms.reindex([*terms.index, "(offset)"]))
    return replace(study, recipe=recipe, covariates=np.column_stack([study.covariates, offset]))


def _name(rival: Any) -> str:
    if isinstance(rival, pd.Series):
        return "Own risks" if rival.name is None else str(rival.name)
    return rival.capitalize() if isinstance(rival, str) else type(rival).__name__


def _own_risks(name: str, risks: pd.Series, patients: pd.Index) -> Floats:
    if risks.index.has_duplicates:
        raise InputError(f"The rival {name!r} has several risks for one patient.")
    values = pd.to_numeric(risks, errors="coerce").reindex(patients).to_numpy(float, na_value=np.nan)
    if (lacking := ~np.isfinite(values)).any():
        raise InputError(f"The rival {name!r} has no numeric risk for patients {listed(patients[lacking])}.")
    return np.asarray(values)


def _columns(study: Study) -> pd.DataFrame:
    recipe = study.recipe
    strata = [f"{recipe.strata_column}={level}" for level in recipe.strata[1:]]
    values = np.hstack([penalised.stratum_indicators(study), study.covariates, study.features])
    return pd.DataFrame(values, study.patients, [*strata, *recipe.covariates.index, *recipe.features.index])


def _step(knots: Floats, values: Floats, times: Floats) -> Floats:
    return np.asarray(np.append(1.0, values)[np.searchsorted(knots, times, side="right")])
