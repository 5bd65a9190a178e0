"""Survival of new patients whose covariates, or whose covariates' effects, change with time."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.clinical import membership
from pymc_coxmrf.results.prediction import Curves, Prediction
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.study import Study

# Curves that have no closed form are followed through at most so many times.
MOST_KNOTS = 400


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TracedPrediction(Prediction):
    """Its curves are no multiples of one baseline, so medians are read off them."""

    def _grids(self) -> list[TimeGrid]:
        return [self.grid]

    def _knots(self) -> tuple[Floats, bool]:
        """The times to step through, and whether the hazard acts at each of them alone."""
        cuts = np.unique(np.concatenate([grid.cuts for grid in self._grids()]))
        if not all(grid.grouped for grid in self._grids()):
            cuts = np.union1d(cuts, np.linspace(0, cuts[-1], MOST_KNOTS + 1))
        return cuts[:: -len(cuts) // MOST_KNOTS][::-1], len(cuts) <= MOST_KNOTS

    def _median_times(self, rank: int) -> Floats:
        knots, result = self._knots()[0], np.full(len(self.design.patients), np.inf)
        for rows, column, hazards in replace(self, extrapolate=True)._cumulative_hazards(knots):
            halved = rows[np.count_nonzero(hazards >= np.log(2), axis=1) > rank]
            result[halved] = np.minimum(result[halved], knots[column])
        return result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PathPrediction(TracedPrediction):
    """`path` has the patients' rows, and `design` their covariates averaged over the training event times."""

    path: Study

    def _cumulative_hazards(self, times: Floats) -> Curves:
        outcome, baselines = self.path.outcome, lru_cache(1)(lambda stratum: self._baseline(times, stratum))
        bounds = np.append(np.flatnonzero(outcome.is_first), len(outcome))
        for patients, stratum, risks in self._blocks():
            rows = np.concatenate([np.arange(*bounds[patient : patient + 2]) for patient in patients])
            own, start = np.searchsorted(patients, outcome.subject[rows]), outcome.start[rows]
            first = np.flatnonzero(outcome.is_first[rows])
            departures = self.path.covariates[rows] - self.design.covariates[patients[own]]
            weights = np.exp(np.clip(risks[own] + departures @ self.mandatory.T, -300, 300))
            entered = self._baseline(np.minimum(start, times.max(initial=0)), stratum)
            accrued = np.zeros_like(weights)
            for row in np.flatnonzero(~outcome.is_first[rows]):
                accrued[row] = accrued[row - 1] + weights[row - 1] * (entered[row] - entered[row - 1]).clip(0)
            for column, (time, baseline) in enumerate(zip(times, baselines(stratum), strict=True)):
                now = first + np.maximum(np.add.reduceat(start < time, first, dtype=int) - 1, 0)
                yield patients, column, accrued[now] + weights[now] * (baseline - entered[now]).clip(0)


def along_paths(prediction: Prediction) -> Prediction:
    """The prediction that is right if its design has several rows for a patient."""
    if not (path := prediction.design).has_rows:
        return prediction
    cuts, outcome = np.sort(prediction.grid.cuts), path.outcome
    shares = np.diff(np.searchsorted(cuts, [outcome.start, outcome.stop], side="right"), axis=0).T / len(cuts)
    design = replace(path.at_baseline(), covariates=membership(path.subject) @ (shares * path.covariates))
    return PathPrediction(**parts_of(replace(prediction, design=design)), path=path)


def parts_of(prediction: Prediction) -> dict[str, Any]:
    return {field.name: getattr(prediction, field.name) for field in fields(Prediction)}
