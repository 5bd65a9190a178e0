"""Effects that change with time: follow-up is cut into periods, and a term has a coefficient in each."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.grid import checked_cuts
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.roles import full_name


def with_periods(covariates: pd.DataFrame, options: StudyOptions) -> pd.DataFrame:
    """In place of each term of a `varying` column, one for every period."""
    varying, given = list(options.get("varying", ())), options.get("periods")
    if bool(varying) == (given is None):
        raise InputError("varying and periods go together, as in varying=['grade'], periods=[12, 36].")
    if given is None:
        return covariates
    cuts, parts = checked_cuts(given, "periods"), []
    for position, (layer, label) in enumerate(zip(covariates["layer"], covariates["label"], strict=True)):
        term = covariates.iloc[[position]]
        parts += (
            [term.assign(after=a, until=b).add_suffix(f", {in_words(a, b)}", axis=0) for a, b in _spans(cuts)]
            if full_name(layer, label) in varying
            else [term]
        )
    return pd.concat(parts)


def in_words(after: float, until: float) -> str:
    if np.isinf(until):
        return f"after {after:.10g}"
    return f"{after:.10g} to {until:.10g}" if after else f"up to {until:.10g}"


def cuts_of(covariates: pd.DataFrame) -> Floats:
    return np.unique(covariates["after"].dropna())[1:]


def split(outcome: Outcome, cuts: Floats) -> tuple[Outcome, Ints]:
    """The outcome in rows that each lie within one period, and the row from which each came."""
    first, last = np.searchsorted(cuts, outcome.start, "right"), np.searchsorted(cuts, outcome.stop)
    pieces = np.maximum(last - first, 0) + 1
    rows = np.repeat(np.arange(len(outcome)), pieces)
    period = first[rows] + np.arange(len(rows)) - (np.cumsum(pieces) - pieces)[rows]
    start = np.maximum(outcome.start[rows], np.append(0, cuts)[period])
    stop = np.minimum(outcome.stop[rows], np.append(cuts, np.inf)[period])
    cause = outcome.cause[rows] * (stop == outcome.stop[rows])
    return Outcome(outcome.subject[rows], start, stop, cause, outcome.stratum[rows]), rows


def out_of_period(covariates: pd.DataFrame, outcome: Outcome) -> Bools:
    """Rows × terms."""
    after, until = covariates[["after", "until"]].to_numpy().T
    return np.asarray((outcome.start[:, None] < after) | (outcome.start[:, None] >= until))


def check_events(outcome: Outcome, cuts: Floats) -> None:
    times = outcome.stop[outcome.event]
    for after, until in _spans(cuts) if len(cuts) else []:
        if not ((times > after) & (times <= until)).any():
            raise InputError(
                f"The period {in_words(after, until)} has no events, which lie between {times.min():g} and "
                f"{times.max():g}. Move or drop a cut point of periods."
            )


def _spans(cuts: Floats) -> list[tuple[float, float]]:
    return list(pairwise([0.0, *cuts, np.inf]))
