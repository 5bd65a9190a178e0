"""What the outcomes say without a model: the Kaplan–Meier curve and the log-rank test."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import linalg

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.study.outcome import Outcome


class KaplanMeier(NamedTuple):
    """The product-limit estimate of being free of every kind of event, with the strata pooled."""

    times: Floats
    at_risk: Ints
    events: Ints

    @classmethod
    def of(cls, outcome: Outcome) -> "KaplanMeier":
        times, events = np.unique(outcome.stop[outcome.cause > 0], return_counts=True)
        return cls(times, number_at_risk(outcome, times), events)

    @classmethod
    def bridged(cls, outcome: Outcome) -> "KaplanMeier":
        """Without the events that leave nobody at risk while others are still to enter.

        If the first to enter die before the others arrive, the plain curve falls to 0 and ignores the rest.
        """
        times, at_risk, events = cls.of(outcome)
        kept = (events < at_risk) | (times > outcome.start.max(initial=0)) | ~outcome.start.any()
        return cls(times[kept], at_risk[kept], events[kept])

    @property
    def steps(self) -> Floats:
        """The curve before the first event time, and after each."""
        return np.cumprod(np.append(1, 1 - self.events / self.at_risk))

    def at(self, times: Floats | float) -> Floats:
        return np.asarray(self.steps[np.searchsorted(self.times, times, side="right")])

    def before(self, times: Floats) -> Floats:
        return np.asarray(self.steps[np.searchsorted(self.times, times)])

    def interval(self, time: float) -> tuple[float, float]:
        """Greenwood's 95% interval on the log-log scale, for a time when the curve is between 0 and 1."""
        at_risk, events = (part[self.times <= time] for part in (self.at_risk, self.events))
        survival = float(self.at(time))
        error = np.sqrt(np.sum(events / at_risk / (at_risk - events))) / -np.log(survival)
        lower, upper = survival ** np.exp(scipy.stats.norm.ppf([0.975, 0.025]) * error)
        return lower, upper


def number_at_risk(outcome: Outcome, times: Floats) -> Ints:
    """The rows with start < time ≤ stop. Those that start at 0 are at risk at 0."""
    entered = np.searchsorted(np.sort(np.where(outcome.start > 0, outcome.start, -1)), times)
    return np.asarray(entered - np.searchsorted(np.sort(outcome.stop), times))


def log_rank(outcome: Outcome, group: Ints) -> tuple[float, int]:
    """The χ² for a difference between the rows' groups, within strata, and its degrees of freedom."""
    risk_sets, members = RiskSets(outcome), 1.0 * (group[:, None] == np.unique(group))
    # Efron's weights leave the risk set of a time's first event whole.
    _, first, events = np.unique(risk_sets.slot, return_index=True, return_counts=True)
    counts = risk_sets.sum(members)[first]
    at_risk = counts.sum(axis=1)
    shares = counts / at_risk[:, None]
    excess = members[outcome.event].sum(axis=0) - events @ shares
    spread = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    inverse, rank = linalg.pinvh(
        np.diag(spread @ shares) - (shares.T * spread) @ shares, 1e-9, return_rank=True
    )
    return float(excess @ inverse @ excess), int(rank)
