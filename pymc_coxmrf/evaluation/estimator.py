"""The Cox-MRF model as a scikit-learn estimator, with scikit-survival's conventions."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from sksurv.base import SurvivalAnalysisMixin
from sksurv.functions import StepFunction
from sksurv.util import check_array_survival

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.api import fit
from pymc_coxmrf.cox.priors import Priors
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.learned_graphs import training_graph
from pymc_coxmrf.evaluation.scores import check_method
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.study.event_coding import without_zero_times

# Names that no column of X is likely to have.
_TIME, _EVENT = "(time)", "(event)"


@dataclass(eq=False, repr=False)
class CoxMRFSurvival(SurvivalAnalysisMixin, BaseEstimator):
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
        The posterior mean log hazard ratio per unit of each column; with method="mpm", that model's.
    pip_
        Each column's inclusion probability: 1 if it is mandatory, 0 if it was dropped.
    unique_times_
        The training times, at which `return_array=True` evaluates the curves.
    fit_
        The `Fit`, without its PyMC model, so that the estimator can be pickled.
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
        check_method(self.method)
        table = self._table(X, reset=True)
        event, time = _as_input(check_array_survival, table, y)
        cohort = table.assign(**{_TIME: time, _EVENT: event})
        options = self.get_params(deep=False) | {"time": _TIME, "event": _EVENT, "features": table.columns}
        del options["method"]
        seed = int(_as_input(check_random_state, options.pop("random_state")).randint(2**31))
        options["graph"] = training_graph(cohort, **options)
        fitted = fit(cohort, **options, random_seed=seed, progressbar=False)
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
        self.pip_ = pip.reindex(table.columns, fill_value=0.0).to_numpy()
        return self

    def predict(self, X: Any) -> Floats:
        """Risk scores: higher means an earlier event."""
        return np.array(self._prediction(X).risk())

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Any:
        """A `StepFunction` for each patient, or an array of patients × `unique_times_`."""
        return self._curves(self._prediction(X).survival, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Any:
        return self._curves(self._prediction(X).cumulative_hazard, return_array)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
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
        # Without a knot at 0, a StepFunction would extend its first step back to the start.
        times = np.append(0, self.unique_times_)
        values = np.array(curve(times))
        return values[:, 1:] if return_array else np.array([StepFunction(times, row) for row in values])


def _as_input(check: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return check(*arguments, **options)
    except ValueError as error:
        raise InputError(str(error)) from error
