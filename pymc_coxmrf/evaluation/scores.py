"""How well a fit predicts patients whom it has not seen."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation import metrics, references
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX, Layers
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.study.outcome import Outcome

log = logging.getLogger("pymc_coxmrf")

HIGHER_IS_BETTER = {"C": True, "Uno's C": True, "IBS": False, "IPA": True, "mean AUC": True}
STEPS = 100
# Later than this quantile of the observed times, a few heavily weighted patients decide the scores.
HORIZON_QUANTILE = 0.8
NO_DELAYED_ENTRY = "The scores assume that everyone is at risk from time 0, so they cannot take entry times."


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Scores on one test set, for the fit first and then the reference models.

    `summary` has one row per model. `brier` and `auc` are times × models. `calibration` sets the fit's
    predicted survival at the `horizon` against that observed, with a 95% interval.
    """

    summary: pd.DataFrame
    brier: pd.DataFrame
    auc: pd.DataFrame
    calibration: pd.DataFrame
    horizon: float
    patients: int
    events: int

    @property
    def ipa(self) -> pd.DataFrame:
        """1 − Brier / Kaplan–Meier's Brier, times × models."""
        return 1 - self.brier.div(self.brier[KAPLAN_MEIER].replace(0, np.nan), axis=0)

    def __repr__(self) -> str:
        size = f"{counted(self.patients, 'patient')}, {counted(self.events, 'event')}"
        return f"{size}; scored up to time {self.horizon:.4g}\n{self.summary.round(3)}"


def score(
    fit: Fit,
    table: Table,
    *,
    layers: Layers = None,
    times: ArrayLike | None = None,
    training: Table | None = None,
    **options: Any,
) -> Scores:
    """Score a fit on test patients, beside Kaplan–Meier and a Cox model of the mandatory covariates.

    Parameters
    ----------
    fit
        The fitted model.
    table, layers
        The test patients, with their outcomes, and their omics tables.
    times
        When to score. The last is the horizon, up to which IBS, Uno's C and the mean AUC run.
    training
        The table that was fitted. Only the Cox model of a fit that was loaded from a file needs it.
    **options
        Those of `Fit.predict`, such as `method`.

    Returns
    -------
    Scores

    Examples
    --------
    >>> cm.score(fit, test, times=[12, 36, 60]).summary
    """
    recipe = fit.context.recipe
    if recipe.entry is not None:
        raise InputError(NO_DELAYED_ENTRY)
    frame = recipe.read(table)
    if frame.empty:
        raise InputError("The test table has no patients.")
    prediction = fit.predict(frame, layers=layers, **options)
    design = prediction.design
    test = recipe.outcomes(frame.loc[frame.index.isin(design.patients)])
    if times is None:
        times = time_steps(usual_horizon(test.stop, fit.context.grid.follow_up.min()))[1:]
    shown = _checked_times(times, test)
    grid = np.union1d(shown, time_steps(shown[-1]))

    patients, outcomes = references.training_outcomes(fit)
    if seen := (pd.Series(outcomes.stop, patients).reindex(design.patients) == test.stop).sum():
        log.warning("The fit was trained on %s of the test set, which flatters it.", counted(seen, "patient"))
    survival = prediction.survival(grid).to_numpy()
    # Across strata the linear predictor does not order the patients, but the time that they lose does.
    risk = -survival.mean(axis=1) if len(recipe.strata) > 1 else prediction.risk().to_numpy()
    forecasts = {
        fit.context.model: Forecast(risk, survival),
        KAPLAN_MEIER: references.kaplan_meier(outcomes, len(risk), grid),
    }
    if len(recipe.covariates):
        if (known := references.training_design(fit, training, layers)) is None:
            log.warning("For a Cox model of the mandatory covariates, pass the fitted table as training=.")
        else:
            old, new = (references.clinical_columns(part, len(recipe.strata)) for part in (known, design))
            forecasts[MANDATORY_COX] = references.cox(outcomes, old, new, grid)
    return score_forecasts(forecasts, test, grid, shown)


def score_forecasts(forecasts: Mapping[str, Forecast], test: Outcome, grid: Floats, shown: Floats) -> Scores:
    """Score any models, Kaplan–Meier among them, whose curves are given on a grid from 0 to the horizon."""
    horizon, index = float(grid[-1]), pd.Index(grid, name="time")
    brier, auc, rows = pd.DataFrame(index=index), pd.DataFrame(index=index), {}
    for name, (risk, survival) in forecasts.items():
        brier[name] = metrics.brier(test, survival, grid)
        auc[name], mean_auc = metrics.auc(test, risk, grid)
        rows[name] = {
            "C": metrics.harrell_c(test, risk),
            "Uno's C": metrics.uno_c(test, risk, horizon),
            "IBS": np.trapezoid(brier[name], grid) / horizon,
            "mean AUC": mean_auc,
        }
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    summary["IPA"] = 1 - summary["IBS"] / (summary["IBS"][KAPLAN_MEIER] or np.nan)
    return Scores(
        summary=summary[list(HIGHER_IS_BETTER)],
        brier=brier.loc[shown],
        auc=auc.loc[shown],
        calibration=metrics.calibration(test, next(iter(forecasts.values())).survival[:, -1], horizon),
        horizon=horizon,
        patients=len(test),
        events=int(test.event.sum()),
    )


def time_steps(horizon: float) -> Floats:
    return np.linspace(0, horizon, STEPS + 1)


def usual_horizon(time: Floats, limit: float) -> float:
    return float(min(np.quantile(time, HORIZON_QUANTILE), last_scorable_time(time), limit))


def last_scorable_time(time: Floats) -> float:
    """Someone must be known to outlive a time for it to be scored."""
    return float(time.max() * (1 - 1e-6))


def check_method(method: str) -> None:
    """Before anything is sampled. Whether this model has the method is for its fit to say."""
    if method not in (methods := ("average", "mpm", "paper")):
        raise InputError(f"method must be one of {listed(methods)}, not {method!r}.")


def _checked_times(times: ArrayLike, test: Outcome) -> Floats:
    try:
        values = np.unique(np.asarray(times, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers: {error}.") from error
    if not (len(values) and values[0] >= 0 and 0 < values[-1] < test.stop.max()):
        raise InputError(
            f"times must lie between 0 and the end of the test set's follow-up, {test.stop.max():g}, "
            "and before that end."
        )
    return values
