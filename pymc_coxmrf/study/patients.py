"""The patients who can enter an analysis: those with an outcome and a row in every layer."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import pandas as pd

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import PATIENT_ID, check_unique, is_named, one_sample_each
from pymc_coxmrf.io.tables.reading import Table, load, tidy, with_text_names
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.columns import require_columns
from pymc_coxmrf.study.event_coding import EventCoding, read_outcome, read_times, without_zero_times
from pymc_coxmrf.study.layers import join_layers
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.roles import full_name
from pymc_coxmrf.study.terms import Tables

MIN_PATIENTS = 2


def clinical_table(table: Table, reserved: Collection[str]) -> pd.DataFrame:
    return tidy(with_text_names(load(table, "the table", reserved=reserved), "the table"))


def align_patients(
    table: Table, options: StudyOptions, reserved: Collection[str], account: list[str]
) -> tuple[Tables, Outcome, EventCoding]:
    """Read the tables, drop the patients who cannot be used and put the layers in the table's order.

    ``reserved`` names further columns that must not be mistaken for patient IDs.
    """
    time, event, entry = options["time"], options["event"], options.get("entry")
    if len({time, event, entry}) < 3:
        raise InputError("time, event and entry must be different columns.")
    design = [name for name in (options.get("strata"), entry) if name is not None]
    frame = clinical_table(table, {time, event, *design, *reserved})
    require_columns(frame, [time, event, *design], "the table")
    check_unique(frame.index, "patient IDs", "the table")

    def drop(rows: Bools, noun: str, reason: str) -> pd.DataFrame:
        if not rows.any():
            return frame
        account.append(f"Dropped {counted(rows.sum(), noun)} {reason}.")
        return frame.loc[~rows]

    no_outcome = pd.isna(read_times(frame[time])) | frame[event].isna().to_numpy()
    frame = drop(no_outcome, "patient", "with no outcome")
    if frame.empty:
        raise InputError(f"No patient has both a time in {time!r} and a status in {event!r}.")
    coding = EventCoding.learn(frame[event], options.get("event_value"))
    if len(coding.censored) > 1:
        account.append(f"Treated {listed(coding.censored)} in {event!r} as censored.")
    frame = drop(~one_sample_each(frame.index), "row", "for normal tissue or additional samples")
    never_at_risk = (read_times(frame[time]) == 0) & ~coding.decode(frame[event])
    frame = drop(never_at_risk, "patient", "censored at time 0")
    for name in design:
        frame = drop(frame[name].isna().to_numpy(), "patient", f"with no value for {name!r}")
    _check_one_row_each(frame, design)

    layers = options.get("layers")
    in_layers, joined = join_layers(frame, {} if layers is None else layers, account)
    frame = frame if in_layers.all() else frame.loc[in_layers]
    if (lacking := _lacking({"": frame, **joined}, options.get("mandatory", ()))).any(axis=None):
        incomplete, names = lacking.any(axis="columns").to_numpy(), listed(lacking.columns[lacking.any()])
        frame = drop(incomplete, "patient", f"with no value for the mandatory {names}")
        joined = {name: layer.loc[~incomplete] for name, layer in joined.items()}
    outcome = read_outcome(frame, time, event, entry, coding)
    if not outcome.event.any():
        raise InputError(
            " ".join([f"There are no events in {event!r} among {counted(len(frame), 'patient')}.", *account])
        )
    if len(frame) < MIN_PATIENTS:
        raise InputError(" ".join([f"At least {MIN_PATIENTS} patients are needed.", *account]))
    if at_zero := int((outcome.stop == 0).sum()):
        account.append(f"Moved {counted(at_zero, 'event')} at time 0 to half the smallest positive time.")
    return {"": frame, **joined}, replace(outcome, stop=without_zero_times(outcome.stop)), coding


def _lacking(tables: Tables, names: Iterable[str]) -> pd.DataFrame:
    """Patients × those of the named columns that exist: whether the cell is empty."""
    cells = {}
    for name in names:
        for layer, frame in tables.items():
            label = name.removeprefix(f"{layer}:")
            if label in frame.columns and full_name(layer, label) == name:
                cells[name] = frame[label].isna().to_numpy()
    return pd.DataFrame(cells)


def _check_one_row_each(frame: pd.DataFrame, design: Collection[str]) -> None:
    if unnamed := int(frame.index.isna().sum()):
        raise InputError(f"The table has {counted(unnamed, 'row')} with an outcome but no patient ID.")
    # A table indexed by sample may say in another column that two samples share a patient.
    for name in frame.columns.tolist():
        if is_named(PATIENT_ID, name) and name not in design:
            check_unique(pd.Index(as_labels(frame[name])), "patient IDs", f"column {name!r}")
