"""Numbers such as −999 that stand for a missing value."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.columns import numeric_blocks

_NINES = [10**digits - less for digits in range(3, 11) for less in (1, 2, 3, 0.1, 0.01, 0.001)]
_REPEATED = [int(digit * length) for digit in "678" for length in range(3, 9)]
_INTEGER_LIMITS = [2**15 - 1, -(2**15), 2**31 - 1, -(2**31)]
CODES = np.outer([1, -1], [9, 99, 99.9, 99.99, *_NINES, *_REPEATED]).ravel().round(3)
CODES = np.append(CODES, [-98, -97, -88, -77, -66, -8, -7, -1, *_INTEGER_LIMITS])
# A code lies more than so many times the range of the other values beyond them.
FAR = 2
# −1 is a code among ages, but a loss among copy numbers.
CLEAR_OF_MINUS_ONE = 5
# Among more columns than this, a lone outlier can equal a code by chance.
FEW_COLUMNS = 100


def without_codes(
    frame: pd.DataFrame,
    labels: Iterable[str],
    account: list[str],
    ranges: pd.DataFrame | None = None,
    shortest: int = 1,
) -> pd.DataFrame:
    """Blank the codes, from ``shortest`` up, in these columns.

    For new patients, ``ranges`` has each column's `low` and `high` in training.
    """
    present = frame.columns.intersection(list(labels))
    blanked, found = {}, list[float]()
    for names, block in numeric_blocks(frame, present):
        # Single precision stores 999.9 a little off.
        ends = np.stack([np.fmin.reduce(block, initial=np.inf), np.fmax.reduce(block, initial=-np.inf)])
        for j in np.flatnonzero(np.isin(ends.round(3), CODES).any(axis=0)):
            values = block[:, j].round(3)
            if ranges is None:
                coded = _stands_out(values, lone_counts=len(present) < FEW_COLUMNS)
            else:
                coded = np.isin(values, CODES) & _is_far(values, *ranges.loc[names[j], ["low", "high"]])
            coded &= abs(values) >= shortest
            if coded.any():
                blanked[names[j]] = np.where(coded, np.nan, block[:, j])
                found.extend(values[coded])
    if not blanked:
        return frame
    codes = ", ".join(f"{code:.10g}" for code in np.unique(found))
    account.append(
        f"Took {codes} for a missing value in {counted(len(found), 'cell')} of {listed(blanked, 3)}."
    )
    result = pd.concat(
        [frame.drop(columns=list(blanked)), pd.DataFrame(blanked, frame.index)], axis="columns"
    )
    result.attrs = frame.attrs
    return result[frame.columns]


def _stands_out(values: Floats, lone_counts: bool) -> Bools:
    is_code = np.isin(values, CODES)
    plain = values[~is_code & ~np.isnan(values)]
    coded = np.zeros(len(values), bool)
    if not len(plain):
        return coded
    for code in np.unique(values[is_code]):
        cells = values == code
        # Two values alone, as in 0 and 9, are an indicator.
        if abs(code) < 99 and plain.min() == plain.max():
            continue
        # Among fractions, −1 or −8 may be the log of a count of 0.
        if -9 < code < 0 and (plain % 1).any():
            continue
        least = 3 if abs(code) <= 9 else 1 if code < 0 or (lone_counts and code > 100) else 2
        if cells.sum() >= least and _is_far(code, plain.min(), plain.max()):
            coded |= cells
    return coded


def _is_far(values: Floats, low: float, high: float) -> Bools:
    reach = FAR * (high - low)
    # However skewed a column of amounts, a negative one is not among them.
    below = values < (0 if low >= 0 and reach > low else low - reach)
    return np.asarray((below & ((values != -1) | (low >= CLEAR_OF_MINUS_ONE))) | (values > high + reach))
