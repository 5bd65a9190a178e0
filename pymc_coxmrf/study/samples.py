"""Which patient a layer's sample belongs to, and which of a patient's samples to use.

A frame of *owners* gives, by sample, the ``patient`` and a ``rank``: the lowest is used, and NaN never.
"""

import re
from collections.abc import Mapping
from os import PathLike

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.tables import identifiers as ids
from pymc_coxmrf.io.tables.cells import as_label, as_labels
from pymc_coxmrf.io.tables.reading import Table, read_file
from pymc_coxmrf.io.wording import listed

SAMPLE_TYPE = re.compile(r"(sample|specimen|tissue)type")
# The first that occurs in a sample's type gives its rank.
TYPE_RANKS = {
    "normal|germline|control|adjacent|non.?tumou?r": np.nan,
    "metasta": 4,
    "recurr|relaps|progress": 3,
    "primary": 0,
    "tumou?r|cancer": 1,
}
UNSTATED = 2.5
CBIOPORTAL_SAMPLES = "data_clinical_sample.txt"

type Owners = pd.DataFrame


def owners_in(table: pd.DataFrame) -> Owners | None:
    """The owner of each row, if the table has IDs of both patients and samples."""
    patients, samples = ids.find_column(table, ids.PATIENT_ID), ids.find_column(table, ids.SAMPLE_ID)
    if patients is None or samples is None:
        return None
    labels, kinds = as_labels(samples).fillna("").to_numpy(), ids.find_column(table, SAMPLE_TYPE)
    ranks = map(_rank, labels, [""] * len(table) if kinds is None else kinds)
    keys = ids.patient_keys(pd.Index(patients)).where(patients.notna().to_numpy())
    return pd.DataFrame({"patient": keys, "rank": np.fromiter(ranks, float)}, labels)


def owners_beside(layer: Table) -> Owners | None:
    """cBioPortal names omics columns by sample, and says in one file of the study whose they are."""
    if not isinstance(layer, str | PathLike):
        return None
    path = as_path(layer).with_name(CBIOPORTAL_SAMPLES)
    return owners_in(read_file(path)) if path.is_file() else None


def identify(
    labels: pd.Index, keys: pd.Index, known: Mapping[str, Owners], source: str, account: list[str]
) -> Owners:
    """Labels stand for themselves, unless one of the ``known`` tables of samples matches more of them."""
    texts = pd.Index([as_label(label) for label in labels.tolist()], dtype=object)
    best = pd.DataFrame([ids.patient_and_rank(text) for text in texts], texts, ["patient", "rank"])
    best["patient"] = best["patient"].where(labels.notna())
    if ids.is_named(ids.PATIENT_ID, labels.name):
        return best
    for where, owners in known.items():
        found = owners.reindex(texts)
        matched, before = found["patient"].isin(keys), best["patient"].isin(keys)
        clash = texts[matched & before & (found["patient"] != best["patient"])]
        if len(clash) and not ids.is_named(ids.SAMPLE_ID, labels.name):
            raise InputError(
                f"In {source}, {listed(clash, 3)} could be patients, or other patients' samples. "
                "Put them in rows, under the heading 'patient_id' or 'sample_id'."
            )
        if len(clash) or matched.sum() > before.sum():
            account.append(f"Matched the samples of {source} to patients through {where}.")
            return found
    return best


def one_each(owners: Owners, source: str) -> pd.Series:
    """By patient, the position of the sample to use; among equals, the first alphabetically."""
    ranked = owners.reset_index(names="sample").dropna().sort_values(["rank", "sample"])
    tied = ranked.duplicated(["patient", "rank"], keep=False) & (ranked["rank"] == UNSTATED)
    tied |= ranked.duplicated(["patient", "sample"], keep=False)
    chosen = ranked.drop_duplicates("patient")
    if len(doubtful := chosen.loc[tied[chosen.index], "patient"]):
        raise InputError(
            f"Duplicate patient IDs in {source}: {listed(doubtful)}. Keep one sample for each, or say which "
            "is the primary tumour in a column 'sample_type' beside the IDs of patients and samples."
        )
    return pd.Series(chosen.index, chosen["patient"], dtype=int)


def _rank(label: str, kind: object) -> float:
    if ids.BARCODE.fullmatch(label):
        rank = ids.patient_and_rank(label)[1]
        return np.nan if rank is None else rank
    return next((TYPE_RANKS[word] for word in TYPE_RANKS if re.search(word, str(kind).lower())), UNSTATED)
