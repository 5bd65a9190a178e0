"""Columns that give the outcome away, known by their names or by their values."""

import re
from math import factorial

import numpy as np
import pandas as pd
from scipy.special import gammaln

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.study.columns import is_numeric, numeric_blocks
from pymc_coxmrf.study.outcome import Outcome

_OUTCOME_WORDS = (
    r"os|pfs|dfs|dss|rfs|dmfs|drfs|bcss|pfi|dfi|surv|survival|event|(?<!cell )death|dead|died|deceased|alive"
    r"|vital|cens|censor|censored|censoring|censorship|cnsr|relapsed?|recurrence|recurred|progression"
    r"|progressed|follow ?up|last ?(communication ?)?contact|last ?seen|outcome|time|fu|futime|fustat"
    r"|(disease|metastasis|tumou?r) ?free|idfs|lrfs|drfi|rfi"
    r"|mortality|recur|expired|fup|last ?visit|survival\d+"
)
_FILLERS = (
    r"status|stat|days?|weeks?|months?|years?|yrs?|mos|to|of|is|has|last|known|overall|total|free|specific"
    r"|disease|distant|local|date|cause|indicator|ind|flag|in|from|patient|ageat|tt"
)
# Matched against a name's words, so that the genes OS9 and TIMELESS pass. EFS and TTP alone are genes too.
AMONG_WORDS = re.compile(
    rf"\b({_OUTCOME_WORDS})\b|\b(efs|mfs|css|bcr|ttp|ttr|tte) ?(months|days|years|status|time|event)\b"
    r"|^[te] (tdm|efs|mfs)$|^(status|days|weeks|months|years|living|tumou?r ?status)$"
    r"|neoplasm ?cancer ?status"
    # As CDISC, NHANES and R's data sets abbreviate them.
    r"|^(aval|evntdesc|dth(dt|dtc|fl)|lstalvdt|mortstat|permth \w+"
    r"|lenfol|fstat|censrec|(d|r|rec)time|time2\w+)$"
)
# Words that are run together count only if the whole name is made of them.
RUN_TOGETHER = re.compile(rf"(?:{_FILLERS})*(?:{_OUTCOME_WORDS})(?:{_OUTCOME_WORDS}|{_FILLERS})*")
LONGEST_RUN = 40
# Such as OSTalpha, which is not "OS Talpha".
SYMBOL = re.compile(r"[A-Z]{3,}(alpha|beta|gamma|delta|[a-z]{1,2})\d*")
# In OSdays the last capital ends a word, and in OSDays it begins one.
WORD = re.compile(r"[A-Z]{2,}(?=days|weeks|months|years|time|status|event)|[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])")

# Spearman's ρ that marks a copy of the status, of the time, or, if in exact order, a coarser one of either.
STATUS_COPY, TIME_COPY, COARSE_COPY = 0.95, 0.99, 0.8
# The chance that any of a table's columns is in such order by luck must be below this.
LUCK = 1e-3
SCREENED_PAIRS, MOST_LEVELS = 40, 10


def is_outcome_name(label: str) -> bool:
    words = [word.lower() for word in ([label] if SYMBOL.fullmatch(label) else WORD.findall(label))]
    run = "".join(words)
    return bool(
        AMONG_WORDS.search(" ".join(words)) or (len(run) <= LONGEST_RUN and RUN_TOGETHER.fullmatch(run))
    )


def outcome_copies(frame: pd.DataFrame, labels: pd.Index, outcome: Outcome) -> list[str]:
    """The columns that follow the status or the time too closely to have been known at the start."""
    event, time = outcome.event, outcome.stop
    by_status, by_time = np.argsort(event, kind="stable"), np.argsort(time, kind="stable")
    copies, luck = [], LUCK / max(len(labels), 1)
    for names, values in numeric_blocks(frame, labels):
        signs = [
            _direction(values, by_status, event, STATUS_COPY, luck),
            _direction(np.isnan(values).astype(float), by_status, event, STATUS_COPY, luck),
            _direction(values, by_time, time, TIME_COPY, luck),
            # Days to death, with anything at all for the living, follow the time within one status only.
            _direction(values, by_time[event[by_time]], time, TIME_COPY, luck),
            # Survivors who were enrolled later have been followed for less long, which gives nothing away.
            _direction(values, by_time[~event[by_time]], time, TIME_COPY, luck).clip(min=0),
        ]
        found = np.any(signs, axis=0)
        copies += names[found].tolist()
    words = frame.columns[~is_numeric(frame)].intersection(labels)
    for name in words:
        # A category, or an empty cell, is put at the event rate of its patients.
        codes, levels = pd.factorize(frame[name], use_na_sentinel=False)
        codes = codes if len(levels) <= MOST_LEVELS else frame[name].isna().to_numpy()
        rates = pd.Series(event).groupby(codes).transform("mean").to_numpy()
        if _copy_sign(rates.round(), event, STATUS_COPY, luck / 2 ** len(set(codes)), coarse=False):
            copies.append(name)
        elif len(levels) <= MOST_LEVELS and (known := frame[name].notna().to_numpy()).any():
            # Or at their mean time, which finds bands of follow-up and "good" or "poor" prognosis.
            means = pd.Series(time).groupby(codes).transform("mean").to_numpy()
            if _copy_sign(means[known], time[known], TIME_COPY, luck / factorial(len(levels))):
                copies.append(name)
    return copies


def _direction(values: Floats, order: Ints, target: Floats | Bools, closeness: float, luck: float) -> Floats:
    """1 for columns that are rising copies of the target, −1 for falling ones, else 0.

    ``order`` holds the rows to look at, sorted by the target.
    """
    # Ranking every column would be slow, so patients from the target's two ends are compared first.
    pairs = min(SCREENED_PAIRS, len(order) // 2)
    first, last = order[:pairs], order[::-1][:pairs]
    apart = target[first] != target[last]
    signs = np.sign(values[last[apart]] - values[first[apart]])
    likely = abs(np.nansum(signs, axis=0)) >= COARSE_COPY * np.isfinite(signs).sum(axis=0)
    result = np.zeros(values.shape[1])
    for j in np.flatnonzero(likely & apart.any()):
        known = order[np.isfinite(values[order, j])]
        result[j] = _copy_sign(values[known, j], target[known], closeness, luck)
    return result


def _copy_sign(
    values: Floats, target: Floats | Bools, closeness: float, luck: float, coarse: bool = True
) -> float:
    if max(_log_chance_of_order(values), _log_chance_of_order(target)) > np.log(luck):
        return 0
    rho = np.corrcoef(pd.Series(values).rank(), pd.Series(target).rank())[0, 1]
    rising = values * np.sign(rho)
    in_order = coarse and (np.diff(rising[np.lexsort([rising, target])]) >= 0).all()
    # Near copies are far likelier than exact ones, so they need a margin of safety.
    unlikely = (1 - rho**2) ** (len(values) / 2 - 1) < luck
    is_copy = abs(rho) >= COARSE_COPY if in_order else abs(rho) >= closeness and unlikely
    return float(np.sign(rho) * is_copy)


def _log_chance_of_order(values: Floats | Bools) -> float:
    """That a shuffle of these values comes out sorted, one way or the other."""
    counts = np.unique(values, return_counts=True)[1]
    return float(np.log(2) + gammaln(counts + 1).sum() - gammaln(len(values) + 1))
