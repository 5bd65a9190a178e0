"""The patients who can enter an analysis: those with an outcome and a row in every layer."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import one_sample_each
from pymc_coxmrf.io.tables.reading import Table, load, tidy, with_text_names
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.columns import require_columns
from pymc_coxmrf.study.event_coding import is_unknown, values_of
from pymc_coxmrf.study.follow_up import (
    FollowUp,
    design_columns,
    has_several_rows,
    time_columns,
    without_zero_times,
)
from pymc_coxmrf.study.layers import join_layers
from pymc_coxmrf.study.missing_codes import without_codes
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.repeats import HOW_TO_RESOLVE, collapsed, patient_columns
from pymc_coxmrf.study.roles import full_name, is_used, named_columns, uses_whole_table
from pymc_coxmrf.study.rows import first_rows, in_order, joined_rows, subjects
from pymc_coxmrf.study.suffixes import suffix_layers
from pymc_coxmrf.study.terms import Levels, Tables
from pymc_coxmrf.study.unassessed import without_unassessed

MIN_PATIENTS = 2
MOST_BLANK_BESIDE_EVENTS = 0.05


def clinical_table(table: Table, reserved: Collection[str], patient: str | None = None) -> pd.DataFrame:
    """The table, indexed by patient. The columns in ``reserved`` are not taken for IDs."""
    frame = with_text_names(load(table, "the table", reserved=reserved), "the table")
    return tidy(frame.set_index(patient) if patient in frame.columns else frame)


def align_patients(
    table: Table, options: StudyOptions, account: list[str], known: Levels
) -> tuple[Tables, Outcome, FollowUp]:
    """Read the tables, drop the patients who cannot be used and put the layers in the table's order.

    With several rows a patient, the tables are as `study.rows` describes. ``known`` has the categories and
    strata of an earlier fit, if there is one.
    """
    design, event = design_columns(options), options["event"]
    if len({*time_columns(options), event, options.get("entry")}) < len(time_columns(options)) + 2:
        raise InputError("time, event and entry must be different columns.")
    frame = clinical_table(table, [*design, *named_columns(options)], patient := options.get("patient"))
    require_columns(frame, design if patient in (None, frame.index.name) else [patient], "the table")
    if frame.index.inferred_type.startswith("mixed"):
        frame = frame.set_axis(pd.Index(as_labels(frame.index.to_series()), name=frame.index.name))
    if not (several := has_several_rows(options)):
        frame = collapsed(
            frame, frame.index.to_series(), "the table", lambda column: is_used(column, options), account
        )
    frame = without_unassessed(frame, [options.get("strata") or ""], "", known, account)
    frame, follow_up = _followed(frame, options, account)
    if unnamed := int(frame.index.isna().sum()):
        raise InputError(f"The table has {counted(unnamed, 'row')} with an outcome but no patient ID.")
    frame = in_order(frame, str(follow_up.entry)) if several else _one_row_each(frame, options, account)
    tables = _complete(frame, options, account, known)

    frame, outcome = tables[""], joined_rows(follow_up.read(tables[""]), tables[""])
    if not outcome.event.any():
        raise InputError(
            " ".join(
                [f"There are no events in {event!r} among {counted(len(frame), _noun(options))}.", *account]
            )
        )
    if frame.index.nunique() < MIN_PATIENTS:
        raise InputError(" ".join([f"At least {MIN_PATIENTS} patients are needed.", *account]))
    if at_zero := int((outcome.stop == 0).sum()):
        account.append(f"Moved {counted(at_zero, 'event')} at time 0 to half the smallest positive time.")
    censored, events, others = (values_of(frame[event][outcome.cause.clip(max=2) == k]) for k in range(3))
    others = others and f", {others} for competing events,"
    account.append(
        f"In {event!r}, took {events} for the event{others} and {censored or 'nothing'} for censoring."
    )
    if len(frame) > frame.index.nunique():
        account.append(f"{counted(frame.index.nunique(), 'patient')} have {counted(len(frame), 'row')}.")
    return tables, replace(outcome, stop=without_zero_times(outcome.stop)), follow_up


def _followed(
    frame: pd.DataFrame, options: StudyOptions, account: list[str]
) -> tuple[pd.DataFrame, FollowUp]:
    """The patients with a status, a time at risk and a stratum."""
    event, times, noun = options["event"], time_columns(options), _noun(options)
    known = frame.loc[~is_unknown(frame[event], options.get("event_value"), options.get("competing"))]
    known = without_codes(known, times, account, shortest=999)
    if known[times].isna().all(axis=None):
        raise InputError(f"No patient has both a time in {listed(times)} and a status in {event!r}.")
    follow_up = FollowUp.learn(known, options)
    follow_up.check_missing_times(known)
    blank = (frame[event].isna() & frame[times].notna().any(axis="columns")).sum()
    if blank > MOST_BLANK_BESIDE_EVENTS * len(frame) and follow_up.coding.decode(known[event]).all():
        raise InputError(
            f"Column {event!r} has only events, and is empty for {counted(blank, 'patient')} with a time. "
            "If they were censored, fill in their status; if it is unknown, remove their rows."
        )
    known = known.loc[~np.isnan(follow_up.times(known))]
    if len(known) < len(frame):
        account.append(f"Dropped {counted(len(frame) - len(known), noun)} with no outcome.")
    codes, ids = pd.factorize(known.index, use_na_sentinel=False)
    frame = _drop(
        known, ~one_sample_each(ids)[codes], "for normal tissue or additional samples", account, "row"
    )
    never_at_risk = (follow_up.times(frame) == 0) & (follow_up.coding.decode(frame[event]) == 0)
    frame = _drop(frame, never_at_risk, "censored at time 0", account, noun)
    for name in filter(None, [options.get("strata"), options.get("entry")]):
        frame = _drop(frame, frame[name].isna().to_numpy(), f"with no value for {name!r}", account, noun)
    return frame, follow_up


def _one_row_each(frame: pd.DataFrame, options: StudyOptions, account: list[str]) -> pd.DataFrame:
    """A table that is indexed by sample, or not at all, may say in a column that rows share a patient."""
    outcome, by_value = [*time_columns(options), options["event"]], not options.get("distinct_patients")
    for name in patient_columns(frame, outcome, design_columns(options), by_value):
        rows = len(frame)
        frame = collapsed(
            frame, frame[name], f"column {name!r}", lambda column: is_used(column, options), account
        )
        # Their layers would tell the samples apart.
        if len(frame) < rows and options.get("layers"):
            raise InputError(
                f"Duplicate patient IDs in column {name!r}, with samples of their own. {HOW_TO_RESOLVE}."
            )
    return frame


def _complete(frame: pd.DataFrame, options: StudyOptions, account: list[str], known: Levels) -> Tables:
    """The table and the layers of the patients who are in them all, and have every mandatory covariate."""
    layers, suffixes = options.get("layers"), options.get("suffixes", ())
    in_layers, omics = join_layers(first_rows(frame), {} if layers is None else layers, account)
    if clash := [name for name in suffixes if name in omics]:
        raise InputError(f"{listed(clash)} is the name of both a layer and a suffix.")
    frame = frame if in_layers.all() else frame.loc[in_layers[subjects(frame)]]
    tables = {"": frame, **omics, **suffix_layers(frame, suffixes, suffixes)}
    for suffix in suffixes:
        empty = first_rows(tables[suffix]).isna().all(axis="columns").to_numpy()[subjects(tables[""])]
        tables = _drop_everywhere(tables, empty, f"absent from layer {suffix!r}", account, _noun(options))

    for layer, label in _places(tables, options.get("categorical", ())):
        tables[layer] = tables[layer].copy(deep=False)
        tables[layer][label] = tables[layer][label].astype("category")
    predictors = frame.columns.difference([*design_columns(options), *options.get("exclude", ())], sort=False)
    predictors = predictors if uses_whole_table(options) else predictors.intersection(named_columns(options))
    for layer, own in tables.items():
        labels = own.columns if layer else predictors
        tables[layer] = without_codes(without_unassessed(own, labels, layer, known, account), labels, account)
    places = _places(tables, options.get("mandatory", ()))
    lacking = pd.DataFrame(
        {
            full_name(layer, label): _by_row(tables[layer][label], tables[""]).isna().to_numpy()
            for layer, label in places
        }
    )
    reason = f"with no value for the mandatory {listed(lacking.columns[lacking.any()])}"
    return _drop_everywhere(tables, lacking.any(axis="columns").to_numpy(), reason, account, _noun(options))


def _noun(options: StudyOptions) -> str:
    return "row" if has_several_rows(options) else "patient"


def _by_row(column: pd.Series, frame: pd.DataFrame) -> pd.Series:
    return column if len(column) == len(frame) else column.iloc[subjects(frame)]


def _places(tables: Tables, names: Iterable[str]) -> list[tuple[str, str]]:
    """The layer and label of those of the named columns that exist."""
    guesses = [(name, layer, name.removeprefix(f"{layer}:")) for name in names for layer in tables]
    return [
        (layer, label)
        for name, layer, label in guesses
        if label in tables[layer] and full_name(layer, label) == name
    ]


def _drop(frame: pd.DataFrame, rows: Bools, reason: str, account: list[str], noun: str) -> pd.DataFrame:
    if not rows.any():
        return frame
    account.append(f"Dropped {counted(rows.sum(), noun)} {reason}.")
    return frame.loc[~rows]


def _drop_everywhere(
    tables: Tables, rows: Bools, reason: str, account: list[str], noun: str
) -> dict[str, pd.DataFrame]:
    if not rows.any():
        return dict(tables)
    patients = _drop(tables[""], rows, reason, account, noun).index.unique()
    return {layer: own.loc[~rows if len(own) == len(rows) else patients] for layer, own in tables.items()}
