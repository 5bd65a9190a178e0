"""What predictions for unseen patients show, whether they come from one test set or from many."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from scipy import special, stats

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.metrics import Forecast, calibration_slope, slope_at
from pymc_coxmrf.findings.clinical import centre_within
from pymc_coxmrf.findings.kaplan_meier import log_rank
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.outcome import Outcome

MOST_GROUPS = 7
_RISK_NAMES = {1: ["All"], 2: ["Low risk", "High risk"], 3: ["Low risk", "Medium risk", "High risk"]}
_OUTCOME = ["entry", "time", "event", "stratum"]


class HeldOut:
    """The part that `Scores` and `Evaluation` share."""

    predictions: pd.DataFrame
    proportional: bool
    # By how much the variance of a statistic of the predictions can exceed that for independent patients.
    _INFLATION: ClassVar[float] = 1

    if TYPE_CHECKING:

        @property
        def horizon(self) -> float: ...

    @property
    def calibration_slope(self) -> pd.DataFrame:
        """By model, Cox's coefficient of log(−log(predicted survival at the horizon)), with a 95% interval.

        At 1 the predictions are spread rightly; below it they are too extreme, and above it too timid. For a
        model without curves, its risks are taken for log hazards. With periods or competing events that
        coefficient is not 1 even for the true curves, so it is the logistic one of the event by the horizon.
        """
        rows = {}
        for name, own in self.predictions.groupby("model", sort=False):
            repeats, split = 1.0, np.zeros(len(own), np.int64)
            if "split" in own.index.names:
                repeats = len(own) / len(own.index.unique("patient"))
                split = own.groupby("split").ngroup().to_numpy()
                own = own.assign(stratum=own.groupby(["split", "stratum"]).ngroup())
            log_hazard = np.log(-np.log(own["survival"].clip(1e-300, 1 - 1e-12))).fillna(own["risk"])
            if self.proportional or own["survival"].hasnans:
                slope, error = calibration_slope(outcome_of(own), log_hazard.to_numpy())
            else:
                # A training set with more events leaves its test set fewer, so splits are not compared.
                odds = centre_within(split, -special.logit(own["survival"].clip(1e-12, 1 - 1e-12).to_numpy()))
                slope, error = slope_at(outcome_of(own), odds, self.horizon)
            rows[name] = slope + stats.norm.ppf([0.5, 0.025, 0.975]) * error * np.sqrt(
                repeats * self._INFLATION
            )
        return pd.DataFrame(rows, ["slope", "lower", "upper"]).T.dropna().rename_axis("model")

    def risk_groups(self, groups: int = 2, model: str | None = None) -> pd.DataFrame:
        """Divide the held-out patients equally by predicted risk, which is averaged over their splits.

        Parameters
        ----------
        groups
            How many groups.
        model
            Whose predictions; by default the fit's.

        Returns
        -------
        pandas.DataFrame
            By patient: the outcome, the `risk` and the `group`.
        """
        models = self.predictions.index.unique("model")
        if model is not None and model not in models:
            raise InputError(f"model must be one of {listed(models, most=10)}, not {model!r}.")
        own = self.predictions.xs(models[0] if model is None else model, level="model")[[*_OUTCOME, "risk"]]
        if "split" in own.index.names:
            own = own.groupby("patient", sort=False).agg(dict.fromkeys(_OUTCOME, "first") | {"risk": "mean"})
        return own.assign(group=groups_by_risk(own["risk"].to_numpy(), groups))

    def log_rank(self, groups: int = 2, model: str | None = None) -> float:
        """Test whether survival differs between the `risk_groups`, within strata.

        Parameters
        ----------
        groups, model
            As for `risk_groups`.

        Returns
        -------
        float
            The p-value. For repeated splits it allows for patients having trained each other's predictions.
        """
        table = self.risk_groups(groups, model)
        statistic, freedom = log_rank(outcome_of(table), table["group"].cat.codes.to_numpy())
        return float(stats.chi2.sf(statistic / self._INFLATION, freedom))

    def describe_slope(self) -> list[str]:
        """A sentence on the fit's calibration slope, if that can be told."""
        own = self.calibration_slope.filter(self.predictions.index.unique("model")[:1], axis=0)
        return [f"Calibration slope {a:.2f} ({b:.2f} to {c:.2f}); 1 is ideal." for a, b, c in own.to_numpy()]


def prediction_table(forecasts: Mapping[str, Forecast], test: Outcome, patients: pd.Index) -> pd.DataFrame:
    columns = dict(zip(_OUTCOME, [test.start, test.stop, test.cause, test.stratum], strict=True))
    outcome = pd.DataFrame(columns, patients)
    frames = {
        name: outcome.assign(risk=one.log_hazard, survival=one.survival[:, -1])
        for name, one in forecasts.items()
    }
    return pd.concat(frames, names=["model", "patient"])


def outcome_of(table: pd.DataFrame) -> Outcome:
    entry, time, event, stratum = (table[name].to_numpy() for name in _OUTCOME)
    return Outcome.of(time, event, entry, stratum)


def groups_by_risk(risk: Floats, groups: object) -> pd.Categorical:
    """Equal groups, from low risk to high. Equal risks share a group."""
    if not isinstance(groups, int | np.integer) or not 1 <= groups <= MOST_GROUPS:
        raise InputError(f"groups must be a number from 1 to {MOST_GROUPS}, not {groups!r}.")
    ranks = stats.rankdata(risk.round(12))
    present, codes = np.unique(((ranks - 0.5) * groups / len(ranks)).astype(int), return_inverse=True)
    numbered = [f"Risk group {number + 1}" for number in range(len(present))]
    return pd.Categorical.from_codes(codes, _RISK_NAMES.get(len(present), numbered))
