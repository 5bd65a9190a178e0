"""Which column identifies the rows, and which sample stands for which patient."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.cells import are_numbers, as_label, as_labels
from pymc_coxmrf.io.wording import listed, plain_name

_PERSON = r"(bcr|tcga)?(patient|subject|participant|person|individual|donor)"
_SUFFIX = r"(id|identifier|barcode|no|nr|num|number|code|name)"
PATIENT_ID = re.compile(rf"{_PERSON}{_SUFFIX}?|(pat|case){_SUFFIX}|u?subjid|mrn|(cases?\d*)?submitterid")
SAMPLE_ID = re.compile(rf"(bcr|tumou?r)?(sample|specimen){_SUFFIX}?")
OTHER_ID = re.compile(rf"{SAMPLE_ID.pattern}|record{_SUFFIX}|id|pid|eid|identifier|barcode")
ANY_ID = re.compile(f"{PATIENT_ID.pattern}|{OTHER_ID.pattern}")
ROW_LABELS = re.compile(r"(unnamed\d+|index|row|rowid|rownames?|obs)?")
FEATURE_ID = re.compile(
    r"(hugo|hgnc|entrez|ensembl)?(gene|probe|probeset|feature)s?(id|symbol|name)?"
    r"|(hugo|hgnc)?symbol|(entrez|ensembl)(id)?|idref|(compositeelement|hybridization)ref"
)

# R's make.names turns the hyphens into dots.
BARCODE = re.compile(r"TCGA[-._](\w{2})[-._]([A-Z\d]{4})(?:[-._](\d\d).*)?", re.IGNORECASE)
# Primary tumours (solid, blood, marrow, second primary) come before recurrences and metastases.
TUMOUR_CODES = (None, "01", "03", "09", "05", "02", "04", "40", "06", "07", "08")
TUMOUR_RANKS = {code: rank for rank, code in enumerate(TUMOUR_CODES)}

MIN_DISTINCT_SHARE = 0.8


def is_named(pattern: re.Pattern[str], name: object) -> bool:
    """Whether the name fits, ignoring case, spaces and punctuation."""
    return bool(pattern.fullmatch(plain_name(name)))


def find_column(frame: pd.DataFrame, *patterns: re.Pattern[str]) -> pd.Series | None:
    """The first column, the index included, whose name fits the first pattern that any fits."""
    names = [frame.index.name, *frame.columns.tolist()]
    for pattern in patterns:
        for position, name in enumerate(names):
            if is_named(pattern, name):
                return frame.iloc[:, position - 1] if position else frame.index.to_series()
    return None


def is_id_name(name: object) -> bool:
    return is_named(ANY_ID, name) or is_named(ROW_LABELS, name)


def is_row_numbers(labels: pd.Index) -> bool:
    """Whether these labels are the positions that pandas gives by default, or a subset of them."""
    if labels.name is not None or not pd.api.types.is_integer_dtype(labels.dtype):
        return False
    return isinstance(labels, pd.RangeIndex) or labels.empty or bool(labels.min() <= len(labels))


def index_by_id(frame: pd.DataFrame, reserved: Collection[str] = ()) -> pd.DataFrame:
    """Move the ID column to the index, unless the rows have labels already or there is no such column."""
    if frame.columns.empty or not is_row_numbers(frame.index):
        return frame
    names = frame.columns.tolist()
    found = [i for i, name in enumerate(names) if name not in reserved and is_named(ANY_ID, name)]
    # GDC puts its own UUID first, but omics tables go by the submitter's barcode.
    named = iter(sorted(found, key=lambda i: "submitter" not in str(names[i]).lower()))
    if names[0] in reserved:
        position = next(named, None)
    elif is_named(ROW_LABELS, names[0]):
        return index_by_id(index_by_position(frame, 0), reserved)
    elif is_named(FEATURE_ID, names[0]):
        position = 0
    else:
        position = next(named, 0 if _holds_ids(frame.iloc[:, 0]) else None)
    return frame if position is None else index_by_position(frame, position)


def index_by_position(frame: pd.DataFrame, position: int) -> pd.DataFrame:
    name = frame.columns[position]
    ids = frame.iloc[:, position]
    others = frame.iloc[:, np.arange(frame.shape[1]) != position]
    if is_named(ROW_LABELS, name) and _is_saved_row_numbers(ids):
        # Saved row numbers identify nobody: joining on them would be joining on row order.
        return others.reset_index(drop=True)
    return others.set_axis(pd.Index(ids, name=name or None))


def check_unique(labels: pd.Index, what: str, source: str) -> None:
    text = as_labels(labels.to_series().dropna())
    if text.duplicated().any():
        raise InputError(f"Duplicate {what} in {source}: {listed(text[text.duplicated()].unique())}.")


def patient_keys(labels: pd.Index) -> pd.Index:
    """What tables are joined on: the ID as text, or the patient's part of a TCGA barcode."""
    return pd.Index([patient_and_rank(as_label(label))[0] for label in labels.tolist()], dtype=object)


def one_sample_each(labels: pd.Index) -> np.ndarray:
    """A mask that keeps, among TCGA samples, each patient's most primary tumour and no normal tissue."""
    if labels.dtype.kind in "iu":
        return np.asarray(~labels.duplicated() | labels.isna())
    rows = [(*patient_and_rank(text), text) for text in map(as_label, labels.tolist())]
    samples = pd.DataFrame(rows, columns=["patient", "rank", "text"]).dropna().sort_values(["rank", "text"])
    keep = np.array(labels.isna())
    keep[samples.drop_duplicates("patient").index] = True
    return keep


def patient_and_rank(label: str) -> tuple[str, int | None]:
    """A lower rank is preferred among a patient's samples; normal tissue has none."""
    if not (barcode := BARCODE.fullmatch(label)):
        return label, 0
    return f"TCGA-{barcode[1]}-{barcode[2]}".upper(), TUMOUR_RANKS.get(barcode[3])


def _is_saved_row_numbers(column: pd.Series) -> bool:
    """Judged as the index that the column once was, so those of a filtered or sorted frame count too."""
    text = as_labels(column.dropna())
    if len(text) < len(column) or not text.str.fullmatch(r"0|[1-9]\d{0,8}").all():
        return False
    return is_row_numbers(pd.Index(text.to_numpy(dtype=int)))


def _holds_ids(column: pd.Series) -> bool:
    """Words that hardly repeat. A few repeats are let through to be reported as duplicate IDs."""
    if column.empty or not pd.api.types.is_string_dtype(column.dtype):
        return False
    is_distinct = column.nunique() >= MIN_DISTINCT_SHARE * len(column)
    return bool(is_distinct and are_numbers(as_labels(column.dropna())).mean() < 0.5)
