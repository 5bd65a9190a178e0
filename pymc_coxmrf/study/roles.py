"""Which columns are mandatory, which are selectable and which must stay out of the model."""

import re
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.identifiers import is_id_name, is_row_numbers
from pymc_coxmrf.io.wording import listed, source_name
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.study.columns import require_columns

# Matched against a name's words, so that the genes OS9 and TIMELESS pass. EFS and TTP alone are genes too.
OUTCOME_NAME = re.compile(
    r"\b(os|pfs|dfs|dss|rfs|dmfs|drfs|bcss|pfi|dfi|surv|survival|event|(?<!cell )death|dead|died|deceased"
    r"|alive|vital|cens|censor|censored|censoring|censorship|cnsr|relapsed?|recurrence|recurred"
    r"|progression|progressed|follow ?up|last contact|outcome|time|fu|futime|fustat"
    r"|(os|pfs|dfs|dss|rfs|surv)(time|status|event))\b"
    r"|\b(efs|mfs|css|ttp|ttr|tte) (months|days|years|status)\b|^[te] (tdm|efs|mfs)$"
    r"|^(status|days|weeks|months|years)$|neoplasm cancer status"
)
WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])")
# With fewer patients than this, a measurement can easily be all distinct whole numbers.
MIN_PATIENTS_TO_SPOT_IDS = 20


def full_name(layer: str, label: str) -> str:
    return f"{layer}:{label}" if layer else label


def with_listed_names(options: StudyOptions) -> StudyOptions:
    """A copy in which each set of columns is a list: a name may stand alone, and an iterator runs out."""
    result: Any = dict(options)
    for role in ("mandatory", "features", "exclude"):
        if (names := result.pop(role, None)) is not None:
            result[role] = list(dict.fromkeys([names] if isinstance(names, str) else map(str, names)))
    return cast(StudyOptions, result)


def assign_roles(
    tables: Mapping[str, pd.DataFrame], options: StudyOptions, account: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mandatory and the selectable columns, each as a frame of ``layer`` and ``label`` by name."""
    columns_of_design = options["time"], options["event"], options.get("entry"), options.get("strata")
    design = [name for name in columns_of_design if name is not None]
    mandatory, features = list(options.get("mandatory", ())), options.get("features")
    pairs = [(layer, label) for layer, frame in tables.items() for label in frame.columns.tolist()]
    names = pd.Index([full_name(*pair) for pair in pairs], dtype="str")
    columns = pd.DataFrame(pairs, index=names, columns=["layer", "label"], dtype="str")
    if columns.index.has_duplicates:
        raise InputError(
            f"The table and a layer both give {listed(columns.index[columns.index.duplicated()])}."
        )
    exclude = [name for name in options.get("exclude", ()) if name != tables[""].index.name]
    require_columns(tables[""], (n for n in [*mandatory, *exclude] if n not in columns.index), "the table")
    require_columns(tables[""], features or [], "the table")
    if clash := [name for name in [*mandatory, *(features or [])] if name in design]:
        raise InputError(f"{listed(clash)} cannot be a predictor as well as the outcome, entry or strata.")
    if clash := [name for name in mandatory if name in exclude]:
        raise InputError(f"{listed(clash)} cannot be both mandatory and excluded.")

    free = columns.drop(index=[*design, *mandatory, *exclude])
    named = [name for name in features or [] if name in free.index]
    use_whole_table = features is None and len(tables) == 1
    unnamed = free if use_whole_table else free[free["layer"] != ""]
    unnamed = _without_outcomes_and_ids(unnamed, design, account)
    for layer, frame in tables.items():
        _refuse_numeric_ids(frame, unnamed["label"][unnamed["layer"] == layer], source_name(layer))
    return columns.loc[mandatory], columns.loc[[*named, *unnamed.index]]


def _without_outcomes_and_ids(
    columns: pd.DataFrame, design: Collection[str], account: list[str]
) -> pd.DataFrame:
    labels = columns["label"].tolist()
    outcomes = np.array([label in design or is_outcome_name(label) for label in labels], dtype=bool)
    ids = np.array([is_id_name(label) for label in labels], dtype=bool)
    for found, kind in ((outcomes, "outcomes"), (ids, "IDs")):
        if found.any():
            account.append(f"Left out columns named like {kind}: {listed(columns.index[found], most=10)}.")
    return columns.loc[~(outcomes | ids)]


def is_outcome_name(label: str) -> bool:
    return bool(OUTCOME_NAME.search(" ".join(WORD.findall(label)).lower()))


def _refuse_numeric_ids(frame: pd.DataFrame, labels: pd.Series, source: str) -> None:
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
