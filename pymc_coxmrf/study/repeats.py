"""One patient in several rows, who would count twice and stand on both sides of a split."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import PATIENT_ID, is_named
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.study import Study

ID_ENDING = re.compile(r"(?i:(^|[ _.])(id|no|nr|number|code|key))$|[a-z]I[dD]$")
# A column of IDs has at least so many values, and so many repeats before chance is ruled out.
FEWEST_IDS, FEWEST_REPEATS = 10, 3
COMPARED_COLUMNS, COMPARED_NEIGHBOURS, LUCK = 500, 3, 1e-6
FEWEST_PAIRED_OUTCOMES = 30

HOW_TO_RESOLVE = "Keep one row for each patient, or average their rows"


def collapsed(
    frame: pd.DataFrame, ids: pd.Series, source: str, is_used: Callable[[pd.Series], bool], account: list[str]
) -> pd.DataFrame:
    """The first row of each ID, provided that its rows agree in every column that is used."""
    codes = pd.factorize(ids if ids.dtype.kind in "iu" else as_labels(ids))[0]
    repeats = np.flatnonzero(pd.Series(codes).duplicated() & (codes >= 0))
    if not len(repeats):
        return frame
    known, first = np.unique(codes, return_index=True)
    later = frame.iloc[repeats].reset_index(drop=True)
    earlier = frame.iloc[first[known.searchsorted(codes[repeats])]].reset_index(drop=True)
    differs = later.ne(earlier).fillna(True).to_numpy(bool) & ~(later.isna() & earlier.isna()).to_numpy()
    used = [j for j in np.flatnonzero(differs.any(axis=0)) if is_used(frame.iloc[:, j])]
    if used:
        who = as_labels(ids.iloc[repeats[differs[:, used].any(axis=1)]]).unique()
        raise InputError(
            f"Duplicate patient IDs in {source}: {listed(who, 3)}. Their rows differ in "
            f"{listed(frame.columns[used], 3)}. {HOW_TO_RESOLVE}, or leave out the columns that differ with "
            "exclude= (--exclude). For start–stop rows, give entry= and patient= (--entry, --patient)."
        )
    account.append(f"Dropped {counted(len(repeats), 'row')} that only repeated a patient.")
    return frame.iloc[np.setdiff1d(np.arange(len(frame)), repeats)]


def patient_columns(
    frame: pd.DataFrame, outcome: list[str], others: Collection[str], by_value: bool
) -> list[str]:
    """Those named like a patient's ID, and those whose repeated IDs always share an outcome."""
    found = []
    for name, dtype in zip(frame.columns.tolist(), frame.dtypes, strict=True):
        if name in outcome or name in others:
            continue
        may_be_ids = by_value and (dtype.kind == "O" or ID_ENDING.search(name))
        if is_named(PATIENT_ID, name) or (may_be_ids and _fixes_outcome(frame[name], frame[outcome])):
            found.append(name)
    return found


def refuse_twins(study: Study) -> None:
    """Without IDs, repeats show as outcomes that come in pairs, or as look-alikes who share one."""
    order = np.lexsort([study.time, study.event])
    outcome = np.cumsum(np.diff(study.time[order], prepend=0) != 0) + len(order) * study.event[order]
    first, second = np.hstack(
        [np.arange(len(order) - lag) + np.array([[0], [lag]]) for lag in range(1, COMPARED_NEIGHBOURS + 1)]
    )
    tied = outcome[first] == outcome[second]
    if tied.all() or not tied.any():
        return
    step = -(-study.features.shape[1] // COMPARED_COLUMNS) or 1
    distances = np.zeros(len(first))
    for column in (*study.covariates.T, *study.features.T[::step]):
        values = column[order]
        distances += np.square(values[first] - values[second])
    # By luck, the closest pairs would be tied no more often than any others.
    twins = distances < distances[~tied].min() * (1 - 1e-6)
    sizes = np.unique(outcome, return_counts=True)[1]
    in_pairs = len(sizes) >= FEWEST_PAIRED_OUTCOMES and sizes.min() == np.median(sizes) == 2
    if in_pairs or (tied.mean() ** twins.sum() < LUCK and twins.sum() >= FEWEST_REPEATS):
        closest = np.flatnonzero(tied)[distances[tied].argmin()]
        one, other = study.patients[order[[first[closest], second[closest]]]]
        raise InputError(
            f"Rows such as {str(one)!r} and {str(other)!r} seem to repeat the same patient: more rows share "
            f"their time and status, and resemble each other, than chance allows. {HOW_TO_RESOLVE}. If they "
            "are different patients, pass distinct_patients=True (--distinct-patients)."
        )


def _fixes_outcome(ids: pd.Series, outcome: pd.DataFrame) -> bool:
    known = ids.notna().to_numpy()
    distinct = ids.nunique()
    if distinct < FEWEST_IDS or known.sum() - distinct < FEWEST_REPEATS or ids.dtype.kind == "M":
        return False
    # A date or a duration in words goes with the time, without being anyone's ID.
    if as_labels(ids[known]).str.fullmatch(r"\d+([-/.]\w+[-/.]\d+.*|[\d.]* ?[a-z]+)").mean() > 0.5:
        return False
    rows = outcome[known].reset_index(drop=True)
    return bool(
        len(rows.set_index(ids[known].to_numpy()).reset_index(names="").drop_duplicates()) == distinct
    )
