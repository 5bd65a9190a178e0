"""Which columns are mandatory, which are selectable and which must stay out of the model."""

import re
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.genes import READ_TALLY
from pymc_coxmrf.io.tables.identifiers import SAMPLE_ID, is_id_name, is_named, is_row_numbers
from pymc_coxmrf.io.wording import listed, source_name
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.columns import NUMERIC_KINDS, is_free_text, require_columns
from pymc_coxmrf.study.follow_up import design_columns
from pymc_coxmrf.study.leaks import is_outcome_name, outcome_copies
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.suffixes import SEPARATORS, split_suffix

# With fewer patients than this, a measurement can easily be all distinct whole numbers.
MIN_PATIENTS_TO_SPOT_IDS = 20


def full_name(layer: str, label: str) -> str:
    return f"{layer}:{label}" if layer else label


def with_listed_names(options: StudyOptions) -> StudyOptions:
    """A copy in which each set of columns is a list: a name may stand alone, and an iterator runs out."""
    result: Any = dict(options)
    for role in ("suffixes", "mandatory", "features", "exclude", "categorical", "varying"):
        if (names := result.pop(role, None)) is not None:
            names = [names] if isinstance(names, str) else map(str, names)
            if role == "suffixes":
                names = [name.lstrip(SEPARATORS) for name in names]
            else:
                names = [full_name(*split_suffix(name, result.get("suffixes", ()))) for name in names]
            result[role] = list(dict.fromkeys(names))
    if "varying" in result:
        result["mandatory"] = list(dict.fromkeys([*result.get("mandatory", ()), *result["varying"]]))
    return cast(StudyOptions, result)


def named_columns(options: StudyOptions) -> list[str]:
    return [*options.get("mandatory", ()), *(options.get("features") or ())]


def uses_whole_table(options: StudyOptions) -> bool:
    return options.get("features") is None and not options.get("layers") and not options.get("suffixes")


def is_used(column: pd.Series, options: StudyOptions) -> bool:
    """Whether a column of the clinical table would bear on the fit."""
    layer, label = split_suffix(column.name, options.get("suffixes", ()))
    if column.name in [*design_columns(options), *named_columns(options)]:
        return True
    if full_name(layer, label) in options.get("exclude", ()):
        return False
    if not uses_whole_table(options):
        return bool(layer or (options.get("layers") and is_named(SAMPLE_ID, label)))
    is_text = column.dtype.kind not in NUMERIC_KINDS and is_free_text(column)
    return not (is_text or is_outcome_name(label) or is_id_name(label))


def assign_roles(
    tables: Mapping[str, pd.DataFrame], outcome: Outcome, options: StudyOptions, account: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mandatory and the selectable columns, each as a frame of ``layer`` and ``label`` by name."""
    design, mandatory = design_columns(options), list(options.get("mandatory", ()))
    pairs = [(layer, label) for layer, frame in tables.items() for label in frame.columns.tolist()]
    names = pd.Index([full_name(*pair) for pair in pairs], dtype="str")
    columns = pd.DataFrame(pairs, index=names, columns=["layer", "label"], dtype="str")
    if columns.index.has_duplicates:
        raise InputError(
            f"The table and a layer both give {listed(columns.index[columns.index.duplicated()])}."
        )
    exclude = [name for name in options.get("exclude", ()) if name != tables[""].index.name]
    given = [*named_columns(options), *exclude, *options.get("categorical", ())]
    require_columns(tables[""], (name for name in given if name not in columns.index), "the table")
    if clash := [name for name in named_columns(options) if name in design]:
        raise InputError(f"{listed(clash)} cannot be a predictor as well as the outcome, entry or strata.")
    if clash := [name for name in mandatory if name in exclude]:
        raise InputError(f"{listed(clash)} cannot be both mandatory and excluded.")

    free = columns.drop(index=[*design, *mandatory, *exclude])
    named = [name for name in options.get("features") or [] if name in free.index]
    unnamed = (free if uses_whole_table(options) else free[free["layer"] != ""]).drop(named, errors="ignore")

    def leave_out(found: list[bool], reason: str) -> pd.DataFrame:
        if any(found):
            account.append(f"Left out columns {reason}: {listed(unnamed.index[found], most=10)}.")
        return unnamed[~np.array(found, dtype=bool)]

    labels = unnamed["label"].tolist()
    unnamed = leave_out(
        [label in design or is_outcome_name(label) for label in labels], "named like outcomes"
    )
    unnamed = leave_out([is_id_name(label) for label in unnamed["label"].tolist()], "named like IDs")
    unnamed = leave_out(
        [is_named(READ_TALLY, label) for label in unnamed["label"].tolist()], "of read totals"
    )
    own = {layer: pd.Index(unnamed["label"][unnamed["layer"] == layer]) for layer in tables}
    for layer, frame in tables.items():
        _refuse_numeric_ids(frame, own[layer], source_name(layer))
    copies = [
        full_name(layer, label)
        for layer in tables
        for label in outcome_copies(tables[layer], own[layer], outcome)
    ]
    unnamed = leave_out(unnamed.index.isin(copies).tolist(), "whose values give the outcome away")
    return columns.loc[mandatory], columns.loc[[*named, *unnamed.index]]


def _refuse_numeric_ids(frame: pd.DataFrame, labels: pd.Index, source: str) -> None:
    """Distinct whole numbers are IDs if they are consecutive, or lead a table that has no other IDs."""
    if len(frame) < MIN_PATIENTS_TO_SPOT_IDS:
        return
    integers = frame.columns[[dtype.kind in "iu" for dtype in frame.dtypes]].intersection(labels)
    values = frame[integers]
    suspects = integers[(values.max() - values.min() == len(frame) - 1).to_numpy()].tolist()
    if is_row_numbers(frame.index):
        suspects += [name for name in frame.columns[:1] if name in integers]
        suspects += [name for name in integers if re.search(r"(?i)[ _.](id|no|nr|number|code)$", name)]
    for name in suspects:
        if frame[name].is_unique:
            raise InputError(
                f"Column {name!r} of {source} looks like patient IDs: a different whole number in every row. "
                "Leave it out with exclude= (--exclude), or if it is a measurement, list it in features= "
                "(--features) or store it as floats."
            )
