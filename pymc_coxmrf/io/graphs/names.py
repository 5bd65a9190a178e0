"""The names of nodes: how they are spelt, compared and stored."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pymc_coxmrf._typing import Bools

# Other names are one string, not a list, so that networkx can write the graph to any format.
NAME_SEPARATOR = "\t"
# Model organisms whose KEGG identifiers are not numbers, as in sce:YAL001C.
LOCUS_TAG_ORGANISMS = "ath|cel|dme|eco|sce|spo"


def gene_keys(names: pd.Series) -> pd.Series:
    """One spelling for an identifier: without its database, organism or version."""
    names = names.str.strip()
    if (is_exponent := names.str.fullmatch(r"\d(\.\d+)?[eE]\+\d\d")).any():  # R writes 100000 as 1e+05.
        names = names.mask(is_exponent, names.where(is_exponent, "0").astype(float).map("{:.0f}".format))
    return (
        names.str.replace(r"^(?:entrez gene/locuslink|ncbi-geneid|uniprotkb):", "", regex=True)
        .str.replace(r"^[a-z]{3,4}:(\d+)$", r"\1", regex=True)
        .str.replace(rf"^(?:{LOCUS_TAG_ORGANISMS}):", "", regex=True)
        .str.replace(r"^(?:\d+\.)?(ENS[A-Z]*\d+)(?:\.\d+)?$", r"\1", regex=True)
        .str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    )


def node_names(names: Iterable[object]) -> pd.Index:
    return pd.Index(names if isinstance(names, pd.Index) else list(map(str, names))).astype("str").str.strip()


def identifier_share(names: pd.Series) -> float:
    """The share of names that look like database numbers (7157, hsa:7157, ENSG00000141510, 201746_at)."""
    return float(names.str.contains(r"^(?:\w+:)?\d+(?:\.0)?$|\d{4}").mean()) if len(names) else 0.0


def among(names: pd.Series | pd.Index, others: pd.Series | pd.Index) -> Bools:
    """As `isin`, which on text converts `others` one by one and takes a hundred times as long."""
    text, known = (pa.array(values, pa.large_string()) for values in (names, others))
    return np.asarray(pc.is_in(text, known))


def split_names(cells: pd.Series, separator: str = NAME_SEPARATOR) -> pd.Series:
    """The names in cells that may list several, one a row. The separator is a regular expression."""
    names = cells[cells != ""].dropna()
    if names.str.contains(separator).any():
        names = names.str.split(separator, regex=True).explode().astype("str")
    return names.str.strip()


def join_names(names: pd.Series, owners: pd.Index) -> pd.arrays.ArrowStringArray:
    """For each owner, the distinct names that have it as their index, as one string."""
    collected: dict[object, dict[str, None]] = {owner: {} for owner in owners.tolist()}
    for owner, name in zip(names.index.tolist(), names.tolist(), strict=True):
        collected[owner][name] = None
    return pd.array([NAME_SEPARATOR.join(own) for own in collected.values()], dtype="str")
