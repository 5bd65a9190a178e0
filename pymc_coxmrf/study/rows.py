"""Several rows a patient, each a stretch (start, stop] of follow-up.

Every table is indexed by patient. The clinical table, and the layers that are its suffixes, then have a row
for each stretch, while omics tables keep one for each patient.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed, source_name
from pymc_coxmrf.study.columns import in_blocks, require_columns, require_values
from pymc_coxmrf.study.follow_up import read_times
from pymc_coxmrf.study.outcome import Outcome


def subjects(frame: pd.DataFrame) -> Ints:
    return np.asarray(pd.factorize(frame.index)[0], np.int64)


def first_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.index.is_unique else frame.loc[~frame.index.duplicated()]


def in_order(frame: pd.DataFrame, entry: str) -> pd.DataFrame:
    """Patient after patient, and each one's rows by their entry."""
    require_columns(frame, [entry], "the table, which has several rows for a patient")
    require_values(frame, [entry])
    order = np.lexsort([read_times(frame[entry]), subjects(frame)])
    return frame if (np.diff(order) > 0).all() else frame.iloc[order]


def joined_rows(outcome: Outcome, frame: pd.DataFrame) -> Outcome:
    """The outcome of rows that are `in_order`, with each given to its patient."""
    outcome = replace(outcome, subject=subjects(frame))
    start, stop, later = outcome.start, outcome.stop, np.flatnonzero(~outcome.is_first)
    if len(overlaps := later[start[later] < stop[later - 1]]):
        pairs = (
            f"{frame.index[i]}: ({start[i - 1]:g}, {stop[i - 1]:g}] and ({start[i]:g}, {stop[i]:g}]"
            for i in overlaps
        )
        raise InputError(
            f"Rows overlap for patients {listed(list(pairs), 3)}. Start each where the last stops."
        )
    if len(after := later[outcome.cause[later - 1] > 0]):
        raise InputError(
            f"Patients {listed(frame.index[after].unique())} have rows after an event. Mark the event in the "
            "row that it ends, and in no earlier one. Of recurrent events, keep the rows up to the first."
        )
    return outcome


def path_of(frame: pd.DataFrame, entry: str) -> Outcome:
    """For new patients, a row's values hold until the next row's entry, and the first row's from time 0."""
    start = read_times(frame[entry])
    path = replace(Outcome.of(start, np.zeros(len(frame), bool), start), subject=subjects(frame))
    if (twice := ~path.is_first & (start == np.roll(start, 1))).any():
        raise InputError(f"Patients {listed(frame.index[twice].unique())} have two rows with one {entry!r}.")
    stop = np.where(path.is_last, np.inf, np.roll(start, -1))
    return replace(path, start=np.where(path.is_first, 0, start), stop=stop)


def changing(tables: Mapping[str, pd.DataFrame], columns: pd.DataFrame) -> pd.Index:
    """Those of the columns, by `layer` and `label`, that change within a patient. A gap is no change."""
    found = np.zeros(len(columns), bool)
    for layer, positions in columns.groupby("layer").indices.items():
        frame = tables[layer]
        if frame.index.is_unique:
            continue
        first = np.flatnonzero(~frame.index.duplicated())[subjects(frame)]
        for block in in_blocks(positions, len(frame)):
            require_columns(frame, labels := columns["label"].iloc[block].tolist(), "the table")
            values = frame[labels].reset_index(drop=True)
            differs = values.ne(values.iloc[first].reset_index(drop=True)).fillna(True) & values.notna()
            found[block] = differs.any()
    return columns.index[found]


def by_row(tables: Mapping[str, pd.DataFrame], columns: pd.DataFrame, rows: Ints) -> dict[str, pd.DataFrame]:
    """Just these columns, at these rows of the clinical table."""
    subject, result = subjects(tables[""]), {}
    for layer, frame in tables.items():
        labels = columns["label"][columns["layer"] == layer].unique().tolist()
        require_columns(frame, labels, source_name(layer))
        result[layer] = frame[labels].iloc[rows if len(frame) == len(subject) else subject[rows]]
    return result


def shares(outcome: Outcome) -> Floats:
    """Each row's share of its patient's time at risk."""
    length = outcome.stop - outcome.start
    return np.asarray(length / np.bincount(outcome.subject, length)[outcome.subject])
