"""Survival of new patients."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.at_risk import AtRisk
from pymc_coxmrf.results.selection import interval_ranks
from pymc_coxmrf.study.follow_up import TIME_ROUNDING
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")

# With this many the Monte Carlo error of a mean is 3% of the posterior SD.
MOST_DRAWS = 1000
_PATIENTS_AT_ONCE = 128

# Some patients, the position of a time, and their values at it as patients × draws.
type Curves = Iterator[tuple[Ints, int, Floats]]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What a fit predicts for some patients, in their order. Made by `Fit.predict`.

    Curves are posterior means. With competing events, survival is free of them all, and the cumulative hazard
    is that of any event. A band is the pair of frames that bound an equal-tailed credible interval.
    Where the baseline steps at the event times, a band allows for hazard that no event has shown yet.
    """

    design: Study
    grid: TimeGrid
    # One row per draw. The offset has one row, or one per draw.
    beta: Floats
    mandatory: Floats
    hazard: Floats
    offset: Floats
    extrapolate: bool = False
    at_risk: AtRisk | None = None
    # For one estimate, the prediction whose draws give its bands.
    make_draws: Callable[[], "Prediction"] | None = None
    # Whether the baseline holds the hazard that may have accrued since the last event.
    unseen: bool = False

    def risk(self) -> pd.Series:
        """The log hazard relative to the average training patient; higher means an earlier event.

        If it changes with time, it is averaged over the times of the training events.

        Returns
        -------
        pandas.Series
            By patient.
        """
        features, covariates = self.design.features, self.design.covariates
        risk = features @ self.beta.mean(axis=0) + covariates @ self.mandatory.mean(axis=0)
        return pd.Series(risk + self.offset.mean(axis=0), self.design.patients, name="risk")

    def risk_band(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        """A credible interval for each patient's `risk`.

        Parameters
        ----------
        level
            The probability of the credible interval.

        Returns
        -------
        tuple of pandas.Series
            The lower and upper ends.
        """
        ends, bounds = self._ends(level), np.zeros((len(self.design.patients), 2))
        for rows, _, risks in self._sides[0]._blocks():
            bounds[rows] = np.sort(risks, axis=1)[:, ends]
        return self._series(bounds[:, 0], "lower"), self._series(bounds[:, 1], "upper")

    def survival(self, times: ArrayLike) -> pd.DataFrame:
        """Each patient's probability of being free of the event: its posterior mean.

        Parameters
        ----------
        times
            In the unit of the training times.

        Returns
        -------
        pandas.DataFrame
            Patients × times.
        """
        times, values = self._empty(times)
        for rows, column, hazards in self._cumulative_hazards(times):
            values[rows, column] = np.exp(np.negative(hazards, out=hazards), out=hazards).mean(axis=1)
        return self._frame(values, times)

    def survival_band(self, times: ArrayLike, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A pointwise credible interval for `survival`.

        Parameters
        ----------
        times
            In the unit of the training times.
        level
            The probability of the credible interval.

        Returns
        -------
        tuple of pandas.DataFrame
            The lower and upper ends.
        """
        lower, upper = self.cumulative_hazard_band(times, level)
        return np.exp(-upper), np.exp(-lower)

    def cumulative_hazard(self, times: ArrayLike) -> pd.DataFrame:
        """Each patient's cumulative hazard: its posterior mean.

        Parameters
        ----------
        times
            In the unit of the training times.

        Returns
        -------
        pandas.DataFrame
            Patients × times.
        """
        times, values = self._empty(times)
        for rows, column, hazards in self._cumulative_hazards(times):
            values[rows, column] = hazards.mean(axis=1)
        return self._frame(values, times)

    def cumulative_hazard_band(
        self, times: ArrayLike, level: float = 0.95
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A pointwise credible interval for `cumulative_hazard`.

        Parameters
        ----------
        times
            In the unit of the training times.
        level
            The probability of the credible interval.

        Returns
        -------
        tuple of pandas.DataFrame
            The lower and upper ends.
        """
        return self._band(times, level, 0, lambda side, times: side._cumulative_hazards(times))

    def cumulative_incidence(self, times: ArrayLike, cause: object = None) -> pd.DataFrame:
        """The probability of having had the event by each time, given that competing events prevent it.

        Parameters
        ----------
        times
            In the unit of the training table.
        cause
            One of the `competing` values, in place of the event of interest.

        Returns
        -------
        pandas.DataFrame
            Patients × times. The causes' frames and `survival` add up to 1.
        """
        times, values = self._empty(times)
        for rows, column, chances in self._incidences(times, self.design.recipe.coding.place_of(cause)):
            values[rows, column] = chances.mean(axis=1)
        return self._frame(values, times)

    def cumulative_incidence_band(
        self, times: ArrayLike, level: float = 0.95, cause: object = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The credible interval of `cumulative_incidence`.

        Parameters
        ----------
        times, cause
            As there.
        level
            The probability within the band.

        Returns
        -------
        lower, upper : pandas.DataFrame
        """
        place = self.design.recipe.coding.place_of(cause)
        return self._band(times, level, place, lambda side, times: side._incidences(times, place))

    def median_survival(self) -> pd.Series:
        """The posterior median of the time at which survival halves; inf if that is past follow-up.

        Returns
        -------
        pandas.Series
            By patient.
        """
        return self._series(self._median_times((len(self.hazard) - 1) // 2), "median_survival")

    def median_survival_band(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        """A credible interval for `median_survival`.

        Parameters
        ----------
        level
            The probability of the credible interval.

        Returns
        -------
        tuple of pandas.Series
            The lower and upper ends.
        """
        ends = self._ends(level)
        lower, upper = (side._median_times(end) for side, end in zip(self._sides[::-1], ends, strict=True))
        return self._series(lower, "lower"), self._series(upper, "upper")

    def _band(
        self, times: ArrayLike, level: float, place: int, curves: Callable[["Prediction", Floats], Curves]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        ends, (times, lower) = self._ends(level), self._empty(times)
        upper = lower.copy()
        for values, side, end in zip((lower, upper), self._sides_of(place), ends, strict=True):
            for rows, column, draws in curves(side, times):
                draws.partition(end, axis=1)
                values[rows, column] = draws[:, end]
        return self._frame(lower, times), self._frame(upper, times)

    def _incidences(self, times: Floats, place: int) -> Curves:
        """Of the cause at this place, as in `EventCoding.place_of`."""
        return ((rows, column, -np.expm1(-own)) for rows, column, own in self._cumulative_hazards(times))

    def _sides_of(self, place: int) -> tuple["Prediction", "Prediction"]:
        return self._sides

    @cached_property
    def _sides(self) -> tuple["Prediction", "Prediction"]:
        """Draws for the hazard's two limits. As in exact Poisson limits, the upper has one more event."""
        draws = self if self.make_draws is None else self.make_draws()
        return replace(draws), replace(draws, unseen=draws.at_risk is not None and draws.grid.grouped)

    @cached_property
    def _one_more_event(self) -> Floats:
        """Standard exponential quantiles, one for each draw."""
        count = len(self.hazard)
        return -np.log((np.random.default_rng(0).permutation(count) + 0.5) / count)

    def _blocks(self) -> Iterator[tuple[Ints, int, Floats]]:
        """A few patients of one stratum at a time, in order, with log hazards as patients × draws."""
        design, order = self.design, np.argsort(self.design.stratum, kind="stable")
        for start in range(0, len(order), _PATIENTS_AT_ONCE):
            rows = order[start : start + _PATIENTS_AT_ONCE]
            risks = design.features[rows] @ self.beta.T + design.covariates[rows] @ self.mandatory.T
            risks = np.clip(risks + self.offset[:, rows].T, -300, 300)
            strata, starts = np.unique(design.stratum[rows], return_index=True)
            yield from zip(np.split(rows, starts[1:]), strata, np.split(risks, starts[1:]), strict=True)

    def _cumulative_hazards(self, times: Floats) -> Curves:
        baselines = lru_cache(1)(lambda stratum: self._baseline(times, stratum))
        for rows, stratum, risks in self._blocks():
            for column, hazards in enumerate(self._scaled(risks, baselines(stratum))):
                yield rows, column, hazards

    def _scaled(self, risks: Floats, baselines: Floats) -> Iterator[Floats]:
        """The patients' cumulative hazards under each cumulative baseline."""
        weights = np.exp(risks)
        return (weights * baseline for baseline in baselines)

    def _baseline(self, times: Floats, stratum: int) -> Floats:
        """The cumulative baseline hazard, times × draws."""
        end, intervals = self.grid.follow_up[stratum], self.grid.strata[stratum]
        if not self.extrapolate and times.max(initial=0) > end * (1 + TIME_ROUNDING):
            raise InputError(
                f"Time {times.max():g} is past the end of follow-up, {end:g}. Ask for earlier times, or hold "
                "the curves level with extrapolate=True (--extrapolate)."
            )
        last, fraction = self.grid.locate(times, np.full(len(times), stratum))
        running = self._running(stratum)[:, last - intervals.start] + fraction * self.hazard[:, last]
        return np.ascontiguousarray((running + self._unseen(times, stratum)).T)

    def _running(self, stratum: int) -> Floats:
        hazard = self.hazard[:, self.grid.strata[stratum]]
        return np.cumsum(np.hstack([np.zeros((len(hazard), 1)), hazard]), axis=1)

    def _unseen(self, times: Floats, stratum: int) -> Floats | float:
        if not self.unseen or self.at_risk is None:
            return 0.0
        return np.outer(self._one_more_event, (times > 0) / self.at_risk.at(times, stratum))

    def _median_times(self, rank: int) -> Floats:
        @lru_cache(1)
        def curves(stratum: int) -> tuple[Floats, Floats]:
            knots, running = np.append(0, self.grid.cuts[self.grid.strata[stratum]]), self._running(stratum)
            # Up to the next cut, or to the end of follow-up.
            until = np.append(knots[1:], self.grid.follow_up[stratum])
            return knots, np.maximum.accumulate(running + self._unseen(until, stratum), axis=1)

        result = np.zeros(len(self.design.patients))
        for rows, stratum, risks in self._blocks():
            knots, running = curves(stratum)
            result[rows] = np.partition(self._times_at(self._halving_baselines(risks), running, knots), rank)[
                :, rank
            ]
        return result

    def _halving_baselines(self, risks: Floats) -> Floats:
        """The cumulative baseline hazard at which survival is a half."""
        return np.asarray(np.log(2) * np.exp(-risks))

    def _times_at(self, levels: Floats, curves: Floats, knots: Floats) -> Floats:
        """When the cumulative baseline hazard, draws × knots, reaches each level, patients × draws."""
        draws, passed = np.arange(len(curves)), np.zeros(levels.shape, np.int64)
        # A binary search in all draws at once, for the number of knots below the level.
        for step in 2 ** np.arange(len(knots).bit_length())[::-1]:
            trial = np.minimum(passed + step, len(knots))
            passed = np.where(curves[draws, trial - 1] < levels, trial, passed)
        times = np.append(knots, np.inf)[passed]
        if not self.grid.grouped:
            after = passed.clip(1, len(knots) - 1)
            low, high = curves[draws, after - 1], curves[draws, after]
            times -= (
                np.clip(high - levels, 0, high - low)
                / np.maximum(high - low, 1e-300)
                * np.diff(knots)[after - 1]
            )
        return np.asarray(times)

    def _ends(self, level: float) -> list[int]:
        if (draws := len(self._sides[0].hazard)) == 1:
            raise InputError(
                "The median probability model is one estimate, without bands. Use method='average'."
            )
        return interval_ranks(level, draws)

    def _empty(self, times: ArrayLike) -> tuple[Floats, Floats]:
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim != 1 or not (np.isfinite(times) & (times >= 0)).all():
            raise InputError("times must be a list of finite numbers that are not negative.")
        return times, np.zeros((len(self.design.patients), len(times)))

    def _frame(self, values: Floats, times: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.design.patients, pd.Index(times, name="time"))

    def _series(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self.design.patients, name=name)


def offsets_of(design: Study, offset: Any, has_offset: bool, draws: int) -> Floats:
    """The new patients' offsets. Whatever was done to their values is logged."""
    if offset is None and has_offset:
        raise InputError(
            "The model's linear predictor has a term besides the features and mandatory covariates. "
            "Give its value for the new patients as offset= (0 for a typical patient)."
        )
    for note in design.account:
        log.warning("%s", note)
    return as_offset(offset, design.patients, draws)


def on_event_grid(setting: dict[str, Any], hazard: Floats) -> tuple[TimeGrid, Floats]:
    """The grid of the answer "setting", and increments by event time on it. A stratum may have no events."""
    on_grid = np.zeros((len(hazard), len(setting["events"])))
    on_grid[:, setting["events"] > 0] = hazard
    return TimeGrid(setting["cuts"], setting["stratum_starts"], setting["follow_up"], True), on_grid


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
