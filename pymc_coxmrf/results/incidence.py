"""Cumulative incidence under competing risks, from a prediction for each cause's own hazard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.aalen_johansen import chances_of_ending
from pymc_coxmrf.results.paths import TracedPrediction, parts_of
from pymc_coxmrf.results.prediction import Curves, Prediction
from pymc_coxmrf.study.grid import TimeGrid


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CompetingPrediction(TracedPrediction):
    """The risk is that of the first of `causes`, and survival is free of them all."""

    causes: tuple[Prediction, ...]

    def _grids(self) -> list[TimeGrid]:
        return [cause.grid for cause in self.causes]

    @cached_property
    def _sides(self) -> tuple[Prediction, Prediction]:
        return self._sides_of(0)

    def _sides_of(self, place: int) -> tuple[Prediction, Prediction]:
        lower = [cause._sides[0] for cause in self.causes]
        upper = [cause._sides[own == place] for own, cause in enumerate(self.causes)]
        return _combined(lower), _combined(upper)

    def _cumulative_hazards(self, times: Floats) -> Curves:
        return ((rows, column, -np.log(left.clip(1e-300))) for rows, column, left, _ in self._states(times))

    def _incidences(self, times: Floats, place: int) -> Curves:
        return ((rows, column, ended[place].copy()) for rows, column, _, ended in self._states(times))

    def _states(self, times: Floats) -> Iterator[tuple[Ints, int, Floats, Floats]]:
        """The chance of being free of events, and of each cause having come, as patients × draws."""
        if len(self.causes) <= len(self.design.recipe.coding.competing):
            raise InputError(
                "Curves need the models of all the competing events. Ask the fit of the event of interest "
                "for cumulative_incidence(times, cause); if its run was stopped, finish it with cm.resume."
            )
        knots, exact = self._knots()
        knots = np.union1d(times, knots[knots < times.max(initial=0)])
        causes = (replace(cause, extrapolate=self.extrapolate) for cause in self.causes)
        for parts in zip(*(cause._cumulative_hazards(knots) for cause in causes), strict=True):
            (rows, step, _), hazards = parts[0], np.stack([part[2] for part in parts])
            if step == 0:
                passed, ended, left = np.zeros_like(hazards), np.zeros_like(hazards), np.ones_like(hazards[0])
            rises = np.maximum(hazards - passed, 0)
            ending = left * chances_of_ending(rises, at_once=exact)
            passed, ended, left = passed + rises, ended + ending, np.maximum(left - ending.sum(axis=0), 0)
            for column in np.flatnonzero(times == knots[step]):
                yield rows, int(column), left, ended


def with_competing(own: Prediction, others: Sequence[Prediction]) -> Prediction:
    """`others` are the predictions of the competing events' own fits, in order."""
    if not own.design.recipe.coding.competing:
        return own
    return _combined([own, *(other.causes[0] for other in others if isinstance(other, CompetingPrediction))])


def _combined(causes: Sequence[Prediction]) -> CompetingPrediction:
    """The causes are independent in the posterior, so any draws can be paired."""
    count, thinned = min(len(cause.hazard) for cause in causes), []
    for cause in causes:
        kept = np.arange(count) * len(cause.hazard) // count
        draws = {name: getattr(cause, name) for name in ("beta", "mandatory", "hazard", "offset")}
        thinned.append(replace(cause, **{name: one[kept] for name, one in draws.items() if len(one) > count}))
    return CompetingPrediction(**parts_of(thinned[0]), causes=tuple(thinned))
