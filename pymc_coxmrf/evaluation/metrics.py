"""Measures of prediction, for outcomes with one row a patient. What a test set cannot tell is NaN.

Censoring and delayed entry are undone by the test set's own Kaplan–Meier curve S: an event at T stands for
S(T−)/(number at risk) of the population, and those followed beyond t share S(t). Without delayed entry these
are the usual 1/G(T−) and 1/G(t), over n. A patient with a competing event never has the event.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.findings.aalen_johansen import AalenJohansen
from pymc_coxmrf.findings.clinical import centre_within
from pymc_coxmrf.findings.kaplan_meier import KaplanMeier
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import fit_submodel
from pymc_coxmrf.study.outcome import Outcome

PATIENTS_PER_GROUP, MOST_GROUPS = 20, 5


class Forecast(NamedTuple):
    """One model's view of the test patients."""

    # Orders all patients, whatever their strata.
    risk: Floats
    # Relative to the baseline of the patient's stratum.
    log_hazard: Floats
    # Patients × times: 1 − the event's cumulative incidence. NaN if the model gives no curves.
    survival: Floats

    def take(self, rows: Ints) -> "Forecast":
        return Forecast(*(part[rows] for part in self))


def brier(test: Outcome, survival: Floats, times: Floats) -> Floats:
    cases, controls = _weights(test, times)
    return np.asarray((cases * survival**2 + controls * (1 - survival) ** 2).sum(axis=0))


def auc(test: Outcome, risk: Floats, times: Floats) -> tuple[Floats, float]:
    """The cumulative/dynamic AUC at each time, and its mean over the distribution of event times."""
    cases, controls = _weights(test, times)
    order = np.argsort(risk)
    running = np.cumsum(np.pad(controls[order], ((1, 0), (0, 0))), axis=0)
    below, up_to = (running[np.searchsorted(risk[order], risk, side)] for side in ("left", "right"))
    incidence = cases.sum(axis=0)
    values = _ratio((cases * (below + up_to)).sum(axis=0) / 2, incidence * running[-1])
    rises = np.diff(incidence, prepend=0) * ~np.isnan(values)
    return values, float(_ratio(np.nansum(values * rises), rises.sum()))


def harrell_c(test: Outcome, risk: Floats) -> float:
    return _concordance(test, risk, np.ones(len(test)), test.event)


def uno_c(test: Outcome, risk: Floats, horizon: float) -> float:
    return _concordance(test, risk, _masses(test)[0], test.event & (test.stop <= horizon))


def calibration(test: Outcome, predicted: Floats, time: float) -> pd.DataFrame:
    """Predicted against observed freedom from the event at one time, in groups of similar predictions."""
    count = np.clip(len(predicted) // PATIENTS_PER_GROUP, 1, MOST_GROUPS)
    groups = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    rows = [
        (predicted[members].mean(), *_observed_survival(test.take(members), time), members.sum())
        for members in (groups == group for group in np.unique(groups))
    ]
    return pd.DataFrame(rows, columns=["predicted", "observed", "lower", "upper", "patients"])


def calibration_slope(test: Outcome, log_hazard: Floats) -> tuple[float, float]:
    """Cox's coefficient of the predicted log hazard, within strata, and its standard error."""
    column = centre_within(np.unique(test.stratum, return_inverse=True)[1], log_hazard[:, None])
    if not test.event.any() or column.std() < 1e-9:
        return np.nan, np.nan
    fitted = fit_submodel(RiskSets(test), column)
    slope, variance = fitted.coefficients[0], fitted.covariance[0, 0]
    # Without a pair in the wrong order, or without one in the right order, the slope runs off to infinity.
    return (slope, np.sqrt(variance)) if 0 < variance * column.var() < 1e4 else (np.nan, np.nan)


def slope_at(test: Outcome, odds: Floats, time: float) -> tuple[float, float]:
    """The logistic coefficient of the predicted log-odds of the event by this time, and its robust error."""
    cases, controls = (part[:, 0] * len(test) for part in _weights(test, np.array([time])))
    if not (cases.any() and controls.any()) or odds.std() < 1e-9:
        return np.nan, np.nan
    columns, weights = np.column_stack([np.ones(len(odds)), odds - odds.mean()]), cases + controls

    def loss(beta: Floats) -> tuple[Floats, Floats]:
        fitted = columns @ beta
        return weights @ np.logaddexp(0, fitted) - cases @ fitted, (
            weights * special.expit(fitted) - cases
        ) @ columns

    beta = optimize.minimize(loss, np.zeros(2), jac=True).x
    chances = special.expit(columns @ beta)
    inverse = np.linalg.pinv((columns.T * weights * chances * (1 - chances)) @ columns)
    # As in `calibration_slope`.
    if not 0 < inverse[1, 1] * odds.var() < 1e4:
        return np.nan, np.nan
    return beta[1], float(np.linalg.norm((cases - weights * chances) * (columns @ inverse[1])))


def _masses(test: Outcome) -> tuple[Floats, KaplanMeier]:
    """The share of the population for which each patient's event stands, and the curve that is left."""
    curve = KaplanMeier.bridged(test)
    each = np.append(curve.steps[:-1] / curve.at_risk, 0)[np.searchsorted(curve.times, test.stop)]
    return each * (test.cause > 0) * np.isin(test.stop, curve.times), curve


def _weights(test: Outcome, times: Floats) -> tuple[Floats, Floats]:
    """Patients × times: the weights of those who have had the event, and of those who have not."""
    masses, curve = _masses(test)
    start, beyond = test.start[:, None], test.stop[:, None] > times
    # While nobody is under observation, the next to enter stand in.
    followed = beyond & (start <= np.maximum(times, np.where(beyond, start, np.inf).min(axis=0)))
    ended, event = ~beyond * masses[:, None], test.event[:, None]
    return ended * event, ended * ~event + followed * curve.at(times) / np.maximum(followed.sum(axis=0), 1)


def _concordance(test: Outcome, risk: Floats, weights: Floats, cases: Bools) -> float:
    """The weighted share of pairs in which the case has the higher risk. Equal risks count a half."""
    ranks, ones = np.unique(risk, return_inverse=True)[1], np.ones(len(test))
    time, weight = test.stop[cases], weights[cases]

    def among(keys: Floats, limits: Floats, sizes: Floats) -> Floats:
        """For each case, of the patients whose key is up to its limit: those of lower risk, and all."""
        order = np.argsort(keys)
        ends = np.searchsorted(keys[order], limits, side="right")
        lower = sum(_sum_below(ranks[order], sizes[order], ends, ranks[cases] + tie) for tie in (0, 1)) / 2
        return np.array([lower, np.append(0, np.cumsum(sizes[order]))[ends]])

    # A patient who is censored at the time of an event has outlived it.
    entered = among(np.where(test.start > 0, np.nextafter(test.start, np.inf), 0), time, ones)
    left = among(np.where(test.cause > 0, test.stop, np.nextafter(test.stop, np.inf)), time, ones)
    competing = among(test.stop, time, weights * (test.cause > 1))
    ordered, pairs = (weight * (entered - left) + competing) @ weight
    return float(_ratio(ordered, pairs))


def _sum_below(ranks: Ints, weights: Floats, ends: Ints, limits: Ints) -> Floats:
    """For each end and limit, the sum of weights[:end] where the rank is below the limit, in O(n log n).

    This is a wavelet matrix: bit by bit the items are split stably, and each range follows its limit's half.
    """
    total, ranges = np.zeros(len(ends)), np.array([np.zeros_like(ends), ends])
    for bit in reversed(range(len(ranks).bit_length())):
        low, above = (ranks >> bit) % 2 == 0, (limits >> bit) % 2 == 1
        counts, sums = (np.append(0, np.cumsum(part)) for part in (low, weights * low))
        total += above * (sums[ranges[1]] - sums[ranges[0]])
        ranges = np.where(above, counts[-1] + ranges - counts[ranges], counts[ranges])
        ranks, weights = (np.append(part[low], part[~low]) for part in (ranks, weights))
    return total


def _ratio(part: Floats | float, whole: Floats | float) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _observed_survival(group: Outcome, time: float) -> tuple[float, float, float]:
    curve, incidence = KaplanMeier.bridged(group), AalenJohansen.of(group)
    competing = (group.cause > 1).any()
    observed = 1 - float(incidence.at(time).round(12)) if competing else float(curve.at(time))
    if curve.at(time) > 0 and time > group.stop.max():
        return np.nan, np.nan, np.nan
    # At 0 and 1 Greenwood's variance vanishes, so the interval is the exact binomial one of those followed.
    if observed == 1:
        return observed, 0.025 ** (1 / np.sum((group.stop >= time) | (group.cause > 1))), 1.0
    if observed == 0:
        return observed, 0.0, 1 - 0.025 ** (1 / np.sum(group.event))
    if competing:
        lower, upper = incidence.interval(time)
        return observed, 1 - upper, 1 - lower
    return observed, *curve.interval(time)
