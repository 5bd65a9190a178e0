"""How well a fit predicts patients whom it has not seen."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation import references
from pymc_coxmrf.evaluation.held_out import prediction_table
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX, Offsets, is_proportional
from pymc_coxmrf.evaluation.rivals import named_rivals, need_training, rival_forecast
from pymc_coxmrf.evaluation.scores import Scores
from pymc_coxmrf.evaluation.splits import usual_horizon
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.results.training import training_outcome, training_study
from pymc_coxmrf.study.rows import first_rows
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")

STEPS = 100


def score(
    fit: Fit,
    table: Table,
    *,
    layers: Layers = None,
    times: ArrayLike | None = None,
    rivals: Any = None,
    signature: int | None = None,
    training: Table | None = None,
    **options: Any,
) -> Scores:
    """Score a fit on test patients, beside Kaplan–Meier and the model without the features.

    Parameters
    ----------
    fit
        The fitted model.
    table, layers
        The test patients, with their outcomes, and their omics tables. Those who have several rows are
        predicted from their first.
    times
        When to score. The last is the horizon, up to which IBS, Uno's C and the mean AUC run.
    rivals
        One, a list or a dict by name of: "lasso", "ridge", an estimator with scikit-survival's conventions,
        or a Series of risks by patient. All but the last are trained on the fit's own patients and columns.
    signature
        Also score the fit's signature of so many features.
    training
        The table that was fitted. The other models need it if the fit was loaded from a file.
    **options
        Those of `Fit.predict`, such as `method`.

    Returns
    -------
    Scores

    Examples
    --------
    >>> scores = cm.score(fit, test, times=[12, 36, 60], rivals="ridge")
    >>> scores.summary, scores.compare("C")
    """
    recipe = fit.context.recipe
    frame = recipe.read(table)
    if frame.empty:
        raise InputError("The test table has no patients.")
    # That a patient has later rows says that they lived, so those must not inform the prediction.
    prediction = fit.predict(first_rows(frame) if recipe.takes_rows else frame, layers=layers, **options)
    test = prediction.design
    outcome = recipe.outcomes(frame.loc[test.patients] if recipe.takes_rows else test.table)
    test = replace(test, outcome=replace(outcome, stratum=test.stratum))
    rivals = named_rivals(rivals, test)
    if times is None:
        times = np.linspace(0, usual_horizon(test.time, fit.context.grid.follow_up.min()), STEPS + 1)[1:]
    shown = _checked_times(times, test.time.max())
    grid = np.union1d(shown, np.linspace(0, shown[-1], STEPS + 1))

    forecasts = {fit.context.model: _forecast(prediction, grid)}
    if signature is not None:
        shared = {name: options[name] for name in ("offset", "rescale") if name in options}
        forecasts[f"Signature of {signature}"] = signature_forecast(fit, signature, test, grid, **shared)
    known = _trained_on(fit, training, layers, features=need_training(rivals))
    offsets = _known_offsets(fit, prediction)
    forecasts |= _references(fit, known, test, grid, offsets)
    if taken := [name for name in rivals if name in forecasts]:
        raise InputError(f"A rival cannot be called {listed(taken)}.")
    forecasts |= {
        name: rival_forecast(name, rival, known, test, grid, offsets) for name, rival in rivals.items()
    }
    predictions, method = (
        prediction_table(forecasts, test.outcome, test.patients),
        options.get("method", "average"),
    )
    return Scores(
        predictions,
        forecasts,
        grid,
        shown,
        method,
        fit.context.settings["fingerprint"],
        is_proportional(recipe),
    )


def signature_forecast(fit: Fit, size: int, test: Study, times: Floats, **options: Any) -> Forecast:
    # The fit's own prediction has already settled whether the times may pass the end of follow-up.
    return _forecast(
        fit.signature(size).predict(test.table, layers=test.layers, extrapolate=True, **options), times
    )


def check_method(method: str) -> None:
    """Before anything is sampled. Whether this model has the method is for its fit to say."""
    if method not in (methods := ("average", "mpm", "paper")):
        raise InputError(f"method must be one of {listed(methods)}, not {method!r}.")


def _forecast(prediction: Prediction, times: Floats) -> Forecast:
    risk, survival = prediction.risk().to_numpy(), 1 - prediction.cumulative_incidence(times).to_numpy()
    return references.forecast(prediction.design, risk, survival)


def _trained_on(fit: Fit, training: Table | None, layers: Layers, *, features: bool) -> Study | None:
    if (posterior := fit.answers.posterior) is not None:
        return posterior.study
    recipe = fit.context.recipe
    recipe = recipe if features else replace(recipe, features=recipe.features.iloc[:0])
    return None if training is None else training_study(fit.idata, recipe, training, layers)


def _known_offsets(fit: Fit, prediction: Prediction) -> Offsets:
    """The other models must have these too, or the features would get the credit for them."""
    known = (fit.answers.get("training") or {}).get("known_offset", 0.0)
    return (known, prediction.offset.mean(axis=0)) if np.ptp(known) else None


def _references(
    fit: Fit, training: Study | None, test: Study, times: Floats, offsets: Offsets
) -> dict[str, Forecast]:
    recipe, (patients, outcome) = test.recipe, training_outcome(fit.idata)
    if seen := (pd.Series(outcome.stop, patients).reindex(test.patients) == test.time).sum():
        log.warning("The fit was trained on %s of the test set, which flatters it.", counted(seen, "patient"))
    if training is not None:
        outcome = training.outcome
    elif recipe.entry is not None or len(recipe.strata) > 1 or recipe.coding.competing:
        # Kaplan–Meier alone would be wrong, or would make the strata look like skill.
        raise InputError(
            "With strata, entry times or competing events, a loaded fit needs the fitted table as training=."
        )
    forecasts = {KAPLAN_MEIER: references.kaplan_meier(outcome, len(test.patients), times)}
    if len(recipe.covariates) or len(recipe.strata) > 1 or offsets:
        if training is None:
            log.warning("For a Cox model of the mandatory covariates, pass the fitted table as training=.")
        else:
            forecasts[MANDATORY_COX] = references.cox(training, test, times, offsets)
    return forecasts


def _checked_times(times: ArrayLike, end: float) -> Floats:
    try:
        values = np.unique(np.asarray(times, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers: {error}.") from error
    if not (len(values) and values[0] >= 0 and 0 < values[-1] < end):
        raise InputError(
            f"times must lie between 0 and the end of the test set's follow-up, {end:g}, and before that end."
        )
    return values
