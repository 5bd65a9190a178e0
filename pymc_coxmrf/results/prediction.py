"""Survival of new patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.results.selection import interval_ranks
from pymc_coxmrf.study.follow_up import TIME_ROUNDING
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.study import Study

# With this many the Monte Carlo error of a mean is 3% of the posterior SD.
MOST_DRAWS = 1000
_PATIENTS_AT_ONCE = 128


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What a fit predicts for some patients, in their order. Made by `Fit.predict`.

    Curves are posterior means. A band is the pair of frames that bound an equal-tailed credible interval.
    """

    design: Study
    grid: TimeGrid
    # One row per draw. The offset has one row, or one per draw.
    beta: Floats
    mandatory: Floats
    hazard: Floats
    offset: Floats
    extrapolate: bool = False

    def risk(self) -> pd.Series:
        """The log hazard relative to the average training patient; higher means an earlier event."""
        features, covariates = self.design.features, self.design.covariates
        risk = features @ self.beta.mean(axis=0) + covariates @ self.mandatory.mean(axis=0)
        return pd.Series(risk + self.offset.mean(axis=0), self.design.patients, name="risk")

    def risk_band(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        ends, bounds = self._ends(level), np.zeros((len(self.design.patients), 2))
        for rows, _, risks in self._blocks():
            bounds[rows] = np.sort(risks, axis=1)[:, ends]
        return self._series(bounds[:, 0], "lower"), self._series(bounds[:, 1], "upper")

    def survival(self, times: ArrayLike) -> pd.DataFrame:
        times, values = self._empty(times)
        for rows, column, hazards in self._cumulative_hazards(times):
            values[rows, column] = np.exp(np.negative(hazards, out=hazards), out=hazards).mean(axis=1)
        return self._frame(values, times)

    def survival_band(self, times: ArrayLike, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        lower, upper = self.cumulative_hazard_band(times, level)
        return np.exp(-upper), np.exp(-lower)

    def cumulative_hazard(self, times: ArrayLike) -> pd.DataFrame:
        times, values = self._empty(times)
        for rows, column, hazards in self._cumulative_hazards(times):
            values[rows, column] = hazards.mean(axis=1)
        return self._frame(values, times)

    def cumulative_hazard_band(
        self, times: ArrayLike, level: float = 0.95
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        ends, (times, lower) = self._ends(level), self._empty(times)
        upper = lower.copy()
        for rows, column, hazards in self._cumulative_hazards(times):
            hazards.sort(axis=1)
            lower[rows, column], upper[rows, column] = hazards[:, ends].T
        return self._frame(lower, times), self._frame(upper, times)

    def median_survival(self) -> pd.Series:
        """The posterior median of the time at which survival halves; inf if that is past follow-up."""
        return self._series(self._median_times([(len(self.hazard) - 1) // 2])[:, 0], "median_survival")

    def median_survival_band(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        lower, upper = self._median_times(self._ends(level)).T
        return self._series(lower, "lower"), self._series(upper, "upper")

    def _blocks(self) -> Iterator[tuple[Ints, int, Floats]]:
        """A few patients of one stratum at a time, with their log hazards as patients × draws."""
        design = self.design
        for stratum in np.unique(design.stratum):
            members = np.flatnonzero(design.stratum == stratum)
            for rows in np.array_split(members, -(-len(members) // _PATIENTS_AT_ONCE)):
                risks = design.features[rows] @ self.beta.T + design.covariates[rows] @ self.mandatory.T
                yield rows, stratum, np.clip(risks + self.offset[:, rows].T, -300, 300)

    def _cumulative_hazards(self, times: Floats) -> Iterator[tuple[Ints, int, Floats]]:
        baselines = {stratum: self._baseline(times, stratum) for stratum in np.unique(self.design.stratum)}
        for rows, stratum, risks in self._blocks():
            weights = np.exp(risks)
            for column, baseline in enumerate(baselines[stratum]):
                yield rows, column, weights * baseline

    def _baseline(self, times: Floats, stratum: int) -> Floats:
        """The cumulative baseline hazard, times × draws."""
        end, intervals = self.grid.follow_up[stratum], self.grid.strata[stratum]
        if not self.extrapolate and times.max(initial=0) > end * (1 + TIME_ROUNDING):
            raise InputError(
                f"Time {times.max():g} is past the end of follow-up, {end:g}. Ask for earlier times, or hold "
                "the curves level with extrapolate=True (--extrapolate)."
            )
        last, fraction = self.grid.locate(times, np.full(len(times), stratum))
        running = np.cumsum(np.pad(self.hazard[:, intervals], ((0, 0), (1, 0))), axis=1)
        return np.ascontiguousarray((running[:, last - intervals.start] + fraction * self.hazard[:, last]).T)

    def _median_times(self, ranks: list[int]) -> Floats:
        grid, result = self.grid, np.zeros((len(self.design.patients), len(ranks)))
        running = [np.cumsum(np.pad(self.hazard[:, part], ((0, 0), (1, 0))), axis=1) for part in grid.strata]
        for rows, stratum, risks in self._blocks():
            knots = np.append(0, grid.cuts[grid.strata[stratum]])
            medians = self._halving_baselines(risks).T
            for needed, curve in zip(medians, running[stratum], strict=True):
                needed[:] = self._times_at(needed, curve, knots)
            result[rows] = np.sort(medians, axis=0)[ranks].T
        return result

    def _halving_baselines(self, risks: Floats) -> Floats:
        """The cumulative baseline hazard at which survival is a half."""
        return np.asarray(np.log(2) * np.exp(-risks))

    def _times_at(self, levels: Floats, curve: Floats, knots: Floats) -> Floats:
        """When one draw's cumulative baseline hazard reaches each level."""
        if self.grid.grouped:
            return np.append(knots, np.inf)[np.searchsorted(curve, levels)]
        return np.interp(levels, curve, knots, right=np.inf)

    def _ends(self, level: float) -> list[int]:
        if len(self.hazard) == 1:
            raise InputError(
                "The median probability model is one estimate, without bands. Use method='average'."
            )
        return interval_ranks(level, len(self.hazard))

    def _empty(self, times: ArrayLike) -> tuple[Floats, Floats]:
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim != 1 or not (np.isfinite(times) & (times >= 0)).all():
            raise InputError("times must be a list of finite numbers that are not negative.")
        return times, np.zeros((len(self.design.patients), len(times)))

    def _frame(self, values: Floats, times: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.design.patients, pd.Index(times, name="time"))

    def _series(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self.design.patients, name=name)


def as_offset(offset: Any, patients: pd.Index, draws: int) -> Floats:
    """The offset as one row, or one row per draw. Labelled values are matched to the patients by label."""
    try:
        if isinstance(offset, pd.Series):
            offset = offset.loc[patients]
        elif isinstance(offset, xr.DataArray) and "patient" in offset.indexes:
            offset = offset.sel(patient=patients.to_numpy()).transpose(..., "patient")
        values = np.asarray(0.0 if offset is None else offset, dtype=float)
        # Draws taken from the posterior come as chains × draws × patients.
        values = values.reshape(-1, values.shape[-1]) if values.ndim > 1 else values.reshape(1, -1)
        values = np.broadcast_to(values, (1 if len(values) == 1 else draws, len(patients)))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"offset must be a number, one for each of the {len(patients):,} patients, or a row of them for "
            f"each of the {draws:,} draws."
        ) from error
    if not np.isfinite(values).all():
        raise InputError("offset must be finite.")
    return values
