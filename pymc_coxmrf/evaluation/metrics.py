"""scikit-survival's metrics, made to work on any test set. What a test set cannot tell is NaN.

The censoring weights come from the test set itself, since it is that set's censoring which they undo.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sksurv import metrics
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.study.outcome import Outcome

PATIENTS_PER_GROUP, MOST_GROUPS = 20, 5


class Forecast(NamedTuple):
    """One model's view of the test patients: a risk each, and survival as patients × times."""

    risk: Floats
    survival: Floats


def structured(outcome: Outcome, horizon: float = np.inf) -> Any:
    """As scikit-survival wants it. Events past the horizon are hidden: their weight can be infinite."""
    return Surv.from_arrays(outcome.event & (outcome.stop <= horizon), outcome.stop)


def brier(test: Outcome, survival: Floats, times: Floats) -> Floats:
    # scikit-survival refuses times before the first patient's, and sets without events. A patient who dies
    # at time 0, as predicted, lifts both limits, adds no error and leaves the censoring curve as it is.
    padded = Surv.from_arrays(np.append(True, test.event), np.append(0.0, test.stop))
    _, scores = metrics.brier_score(padded, padded, np.pad(survival, ((1, 0), (0, 0))), times)
    return np.asarray(scores * len(padded) / len(test))


def harrell_c(test: Outcome, risk: Floats) -> float:
    first = test.stop[test.event].min(initial=np.inf)
    if not np.where(test.event, test.stop > first, test.stop >= first).any():
        return np.nan
    return float(metrics.concordance_index_censored(test.event, test.stop, risk)[0])


def uno_c(test: Outcome, risk: Floats, horizon: float) -> float:
    if not (test.stop[test.event] <= horizon).any():
        return np.nan
    return float(metrics.concordance_index_ipcw(structured(test), structured(test, horizon), risk)[0])


def auc(test: Outcome, risk: Floats, times: Floats) -> tuple[Floats, float]:
    """The cumulative/dynamic AUC at each time, and its mean over the distribution of event times."""
    values, has_cases = np.full(len(times), np.nan), times >= test.stop[test.event].min(initial=np.inf)
    if not has_cases.any():
        return values, np.nan
    cases = structured(test, times[-1])
    values[has_cases], mean = metrics.cumulative_dynamic_auc(structured(test), cases, risk, times[has_cases])
    return values, float(mean)


def calibration(test: Outcome, predicted: Floats, time: float) -> pd.DataFrame:
    """Predicted against Kaplan–Meier survival at one time, in groups of similar predictions."""
    count = np.clip(len(predicted) // PATIENTS_PER_GROUP, 1, MOST_GROUPS)
    groups = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    rows = [
        (predicted[members].mean(), *_observed_survival(test.take(members), time), members.sum())
        for members in (groups == group for group in np.unique(groups))
    ]
    return pd.DataFrame(rows, columns=["predicted", "observed", "lower", "upper", "patients"])


def survival_at(times: Floats | float, knots: Floats, values: Floats) -> Floats:
    """A curve that starts at 1 and steps to each value at its knot."""
    return np.asarray(np.append(1.0, values)[np.searchsorted(knots, times, side="right")])


def _observed_survival(group: Outcome, time: float) -> tuple[float, float, float]:
    knots, curve, band = kaplan_meier_estimator(group.event, group.stop, conf_type="log-log")
    observed, lower, upper = (float(survival_at(time, knots, values)) for values in (curve, *band))
    if observed > 0 and time > knots[-1]:
        return np.nan, np.nan, np.nan
    # At 0 and 1 Greenwood's variance vanishes, so the interval is the exact binomial one of those followed.
    if observed == 1:
        return observed, 0.025 ** (1 / np.sum(group.stop >= time)), 1.0
    if observed == 0:
        return observed, 0.0, 1 - 0.025 ** (1 / np.sum(group.event))
    return observed, lower, upper
