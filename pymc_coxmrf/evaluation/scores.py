"""The scores of several models on one test set."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation import metrics
from pymc_coxmrf.evaluation.comparisons import HIGHER_IS_BETTER, check_comparison, t_test
from pymc_coxmrf.evaluation.held_out import HeldOut, outcome_of
from pymc_coxmrf.evaluation.metrics import Forecast
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER
from pymc_coxmrf.io.wording import counted, printable
from pymc_coxmrf.study.outcome import Outcome

RESAMPLES = 400


@dataclass(frozen=True, eq=False, repr=False)
class Scores(HeldOut):
    """The results of `score`: the fit's first, then those of the references and rivals.

    Attributes
    ----------
    predictions
        By model and patient: the outcome, the `risk` as a log hazard, and `survival` at the horizon.
    forecasts, grid
        Each model's whole curves, and their times, from 0 to the horizon.
    times
        Those at which `brier`, `ipa` and `auc` are given.
    method, fingerprint
        How the fit predicted, and a digest of its model, by which a report knows its own.
    proportional
        False with periods or competing events, where `calibration_slope` is that at the horizon.
    """

    predictions: pd.DataFrame
    forecasts: Mapping[str, Forecast]
    grid: Floats
    times: Floats
    method: str
    fingerprint: list[float]
    proportional: bool

    @cached_property
    def _test(self) -> Outcome:
        return outcome_of(self.predictions.xs(KAPLAN_MEIER, level="model"))

    @property
    def horizon(self) -> float:
        """The time up to which predictions are scored."""
        return float(self.grid[-1])

    @property
    def patients(self) -> int:
        """How many were scored."""
        return len(self._test)

    @property
    def events(self) -> int:
        """How many of them had the event."""
        return int(self._test.event.sum())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Models × scores."""
        scores = {name: _by_model(name, self._test, self.forecasts, self.grid) for name in HIGHER_IS_BETTER}
        return pd.DataFrame(scores, pd.Index(self.forecasts, name="model"))

    @cached_property
    def brier_curve(self) -> pd.DataFrame:
        """The Brier score at every time of the grid, times × models."""
        curves = {
            name: metrics.brier(self._test, one.survival, self.grid) for name, one in self.forecasts.items()
        }
        return pd.DataFrame(curves, pd.Index(self.grid, name="time"))

    @property
    def brier(self) -> pd.DataFrame:
        """The Brier score, times × models."""
        return self.brier_curve.loc[self.times]

    @property
    def ipa(self) -> pd.DataFrame:
        """1 − Brier / Kaplan–Meier's Brier, times × models."""
        return 1 - self.brier.div(self.brier[KAPLAN_MEIER].replace(0, np.nan), axis=0)

    @cached_property
    def auc(self) -> pd.DataFrame:
        """The cumulative/dynamic AUC, times × models."""
        curves = {
            name: metrics.auc(self._test, one.risk, self.times)[0] for name, one in self.forecasts.items()
        }
        return pd.DataFrame(curves, pd.Index(self.times, name="time"))

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The fit's predicted survival at the horizon against that observed, with a 95% interval."""
        own = next(iter(self.forecasts.values()))
        return metrics.calibration(self._test, own.survival[:, -1], self.horizon)

    def compare(self, metric: str = "IBS", alternative: str = "two-sided") -> pd.DataFrame:
        """The fit's score minus each other model's. The error comes from resampling the test patients.

        Parameters
        ----------
        metric
            A column of `summary`.
        alternative
            "two-sided"; or "less" or "greater", to test only whether the fit's score is that.

        Returns
        -------
        pandas.DataFrame
            By model: the `difference`, its 95% interval from `lower` to `upper`, and the `p_value`.
        """
        check_comparison(metric, alternative)
        rng, resampled, scores = np.random.default_rng(0), [], self.summary[metric]
        for rows in (rng.integers(self.patients, size=self.patients) for _ in range(RESAMPLES)):
            forecasts = {name: forecast.take(rows) for name, forecast in self.forecasts.items()}
            own, *others = _by_model(metric, self._test.take(rows), forecasts, self.grid)
            resampled.append(own - np.array(others))
        errors = pd.DataFrame(resampled, columns=scores.index[1:]).std()
        tests = {
            name: t_test(scores.iloc[0] - scores[name], error, self.patients - 1, alternative)
            for name, error in errors.items()
        }
        return pd.DataFrame.from_dict(tests, orient="index").rename_axis("against")

    def __repr__(self) -> str:
        size = f"{counted(self.patients, 'patient')}, {counted(self.events, 'event')}"
        heading = f"{size}; scored up to time {self.horizon:.4g}"
        return printable("\n".join([heading, self.summary.round(3).to_string(), *self.describe_slope()]))


def _by_model(metric: str, test: Outcome, forecasts: Mapping[str, Forecast], grid: Floats) -> Floats:
    def ibs(forecast: Forecast) -> float:
        return float(np.trapezoid(metrics.brier(test, forecast.survival, grid), grid) / grid[-1])

    measures = {
        "C": lambda forecast: metrics.harrell_c(test, forecast.risk),
        "Uno's C": lambda forecast: metrics.uno_c(test, forecast.risk, grid[-1]),
        "IBS": ibs,
        "IPA": lambda forecast: 1 - ibs(forecast) / (ibs(forecasts[KAPLAN_MEIER]) or np.nan),
        "mean AUC": lambda forecast: metrics.auc(test, forecast.risk, grid)[1],
    }
    return np.array(list(map(measures[metric], forecasts.values())))
