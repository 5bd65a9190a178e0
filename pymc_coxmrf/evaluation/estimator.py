"""The Cox-MRF model as a scikit-learn estimator, with scikit-survival's conventions."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.api import fit
from pymc_coxmrf.cox.priors import Priors
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.metrics import harrell_c
from pymc_coxmrf.evaluation.scoring import check_method
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.study.follow_up import without_zero_times
from pymc_coxmrf.study.outcome import Outcome

# Names that no column of X is likely to have.
_TIME, _EVENT = "(time)", "(event)"


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A curve that takes the value `y` from each time `x` on, and can be called with times up to the last."""

    x: Floats
    y: Floats

    @property
    def domain(self) -> tuple[float, float]:
        return self.x[0], self.x[-1]

    def __call__(self, times: ArrayLike) -> Any:
        times = np.asarray(times, float)
        if not ((times >= self.x[0]) & (times <= self.x[-1])).all():
            raise InputError(f"Times must lie between {self.x[0]:g} and {self.x[-1]:g}.")
        return self.y[np.searchsorted(self.x, times, side="right") - 1]


@dataclass(eq=False, repr=False)
class CoxMRFSurvival(BaseEstimator):
    """`cm.fit` for `Pipeline`, `cross_val_score` and `GridSearchCV`. `score` is Harrell's C.

    X is numeric; an array's columns are called x0, x1… y is a structured array of event and time.

    Parameters
    ----------
    graph
        As in `cm.fit`, or a function, such as `cm.coexpression_graph`, of the standardised features.
    mandatory, priors, draws, tune, chains, cores
        As in `cm.fit`.
    method
        How to predict: "average" or "mpm".
    random_state
        As elsewhere in scikit-learn.

    Attributes
    ----------
    coef_
        The posterior mean log hazard ratio per unit of each column, or per normal score of one that was
        tamed; with method="mpm", that model's.
    pip_
        Each column's inclusion probability: 1 if it is mandatory, 0 if it was dropped. Identical columns
        share one probability, and the first of them has the whole coefficient.
    unique_times_
        The training times, at which `return_array=True` evaluates the curves.
    fit_
        The `Fit`, without its PyMC model, so that the estimator can be pickled.

    Examples
    --------
    >>> cm.CoxMRFSurvival(graph, random_state=1).fit(X, y).predict(X_new)
    """

    graph: Any = None
    _: KW_ONLY
    mandatory: str | Sequence[str] = ()
    priors: Priors | None = None
    method: str = "average"
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = 1
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X
            Patients × features: numbers, which may be missing.
        y
            A structured array of the event (bool) and the time.

        Returns
        -------
        CoxMRFSurvival
            Itself.
        """
        check_method(self.method)
        table = self._table(X, reset=True)
        event, time = _event_and_time(y, len(table))
        cohort = table.assign(**{_TIME: time, _EVENT: event})
        options = self.get_params(deep=False) | {"time": _TIME, "event": _EVENT, "features": table.columns}
        del options["method"]
        seed = int(_as_input(check_random_state, options.pop("random_state")).randint(2**31))
        # A bootstrap sample repeats rows on purpose.
        fitted = fit(cohort, **options, distinct_patients=True, random_seed=seed, progressbar=False)
        # Left to itself, a search would go on to the next candidate after Ctrl-C.
        if fitted.context.settings["interrupted"]:
            raise KeyboardInterrupt
        self.fit_ = replace(fitted, model=None)
        self.unique_times_ = np.unique(without_zero_times(time)[event | (time > 0)])

        recipe, prediction = fitted.context.recipe, fitted.predict(table.iloc[:1], method=self.method)
        scale = pd.concat([recipe.features["scale"], recipe.covariates["scale"]])
        coefficients = np.hstack([prediction.beta, prediction.mandatory]).mean(axis=0) / scale
        self.coef_ = coefficients.reindex(table.columns, fill_value=0.0).to_numpy()
        pip = pd.Series(1.0, scale.index)
        pip.update(fitted.summary().get("pip", {}))
        pip = pd.concat([pip, recipe.copies["of"].map(pip)])
        self.pip_ = pip.reindex(table.columns, fill_value=0.0).to_numpy()
        return self

    def predict(self, X: Any) -> Floats:
        """Risk scores: higher means an earlier event.

        Parameters
        ----------
        X
            Patients × features, with the columns that were fitted.

        Returns
        -------
        numpy.ndarray
        """
        return np.array(self._prediction(X).risk())

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Any:
        """Each patient's survival curve.

        Parameters
        ----------
        X
            Patients × features, with the columns that were fitted.
        return_array
            Give a matrix, patients × `unique_times_`, in place of functions.

        Returns
        -------
        numpy.ndarray
            Of step functions.
        """
        return self._curves(self._prediction(X).survival, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Any:
        """Each patient's cumulative hazard.

        Parameters
        ----------
        X
            Patients × features, with the columns that were fitted.
        return_array
            Give a matrix, patients × `unique_times_`, in place of functions.

        Returns
        -------
        numpy.ndarray
            Of step functions.
        """
        return self._curves(self._prediction(X).cumulative_hazard, return_array)

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C.

        Parameters
        ----------
        X
            Patients × features, with the columns that were fitted.
        y
            A structured array of the event (bool) and the time.

        Returns
        -------
        float
        """
        risk = self.predict(X)
        event, time = _event_and_time(y, len(risk))
        return harrell_c(Outcome.of(time, event), risk)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        values = _as_input(
            validate_data, self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
        )
        numbered = [f"x{column}" for column in range(values.shape[1])]
        # A named index keeps a column that is called "ID" from being taken for the patients' labels.
        rows = pd.RangeIndex(len(values), name="(row)")
        return pd.DataFrame(values, rows, getattr(self, "feature_names_in_", numbered))

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self, "fit_")
        return self.fit_.predict(self._table(X, reset=False), method=self.method)

    def _curves(self, curve: Callable[[Floats], pd.DataFrame], return_array: bool) -> Any:
        times = np.append(0, self.unique_times_)
        values = np.array(curve(times))
        return values[:, 1:] if return_array else np.array([StepFunction(times, row) for row in values])


def _event_and_time(y: Any, rows: int) -> tuple[Bools, Floats]:
    names = y.dtype.names if isinstance(y, np.ndarray) else None
    if not (names and len(names) == 2 and y.dtype[0].kind == "b" and y.dtype[1].kind in "fiu"):
        raise InputError("y must be a structured array of two fields: the event as a bool, then the time.")
    event, time = y[names[0]], y[names[1]].astype(float)
    if time.shape != (rows,) or not (np.isfinite(time) & (time >= 0)).all():
        raise InputError(f"y must have a finite time of at least 0 for each of the {rows:,} rows of X.")
    return event, time


def _as_input(check: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return check(*arguments, **options)
    except ValueError as error:
        raise InputError(str(error)) from error
