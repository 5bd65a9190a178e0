"""The cumulative incidence of an event that others can prevent."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel, ndtri

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.kaplan_meier import KaplanMeier
from pymc_coxmrf.study.outcome import Outcome


class AalenJohansen(NamedTuple):
    """Without competing events it is 1 − Kaplan–Meier."""

    overall: KaplanMeier
    # Of the event of interest, at each of the times of any event.
    events: Ints

    @classmethod
    def of(cls, outcome: Outcome) -> "AalenJohansen":
        overall, times = KaplanMeier.bridged(outcome), outcome.stop[outcome.event]
        places = np.searchsorted(overall.times, times[np.isin(times, overall.times)])
        return cls(overall, np.bincount(places, minlength=len(overall.times)))

    def at(self, times: Floats | float) -> Floats:
        steps = np.cumsum(np.append(0, self.overall.steps[:-1] * self.events / self.overall.at_risk))
        return np.asarray(steps[np.searchsorted(self.overall.times, times, side="right")])

    def interval(self, time: float) -> tuple[float, float]:
        """The delta method's 95% interval on the log-log scale, for an incidence between 0 and 1."""
        seen = self.overall.times <= time
        times = self.overall.times[seen]
        at_risk, ended, own = (
            part[seen] for part in (self.overall.at_risk, self.overall.events, self.events)
        )
        incidence, before = float(self.at(time)), self.overall.before(times)
        # The estimate's slopes in each time's hazard of any event, and in that of this event.
        any_event = (self.at(times) - incidence) * at_risk / np.maximum(at_risk - ended, 1)
        mean = (any_event * ended + before * own) / at_risk
        square = (any_event**2 * (ended - own) + (any_event + before) ** 2 * own) / at_risk
        error = np.sqrt(np.sum((square - mean**2) / at_risk)) / (incidence * -np.log(incidence))
        lower, upper = incidence ** np.exp(ndtri([0.975, 0.025]) * error)
        return lower, upper


def chances_of_ending(hazards: Floats, *, at_once: bool = False) -> Floats:
    """The chance that each cause, along the first axis, is the one to end a step with these hazards.

    Over a stretch of time the causes race. At one time, each model has estimated its cause's own chance.
    """
    if not at_once:
        return np.asarray(hazards * exprel(-hazards.sum(axis=0)))
    chances = -np.expm1(-hazards)
    return np.asarray(chances / np.maximum(chances.sum(axis=0), 1))
