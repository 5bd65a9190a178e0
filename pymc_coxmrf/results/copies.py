"""Columns that were identical in the training patients are one feature, and are reported together."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.recipe import Recipe


def copies_of(recipe: Recipe, names: pd.Index) -> pd.Series:
    """For each of these features, the names of the columns that it stands for besides its own, as text."""
    copies = recipe.copies.index.to_series().groupby(recipe.copies["of"]).agg("; ".join)
    return copies.reindex(names, fill_value="").astype("str")


def with_copies(recipe: Recipe, names: Iterable[str]) -> tuple[str, ...]:
    copies = recipe.copies.groupby("of").groups
    return tuple(column for name in names for column in (name, *copies.get(name, ())))


def every_column(recipe: Recipe) -> pd.DataFrame:
    """The features and their copies, each with the position of its `feature` and its `sign` against it."""
    terms, copies = recipe.features[["layer", "label", "group"]], recipe.copies
    copies = copies[[*terms, "sign"]].assign(feature=terms.index.get_indexer(copies["of"]))
    return pd.concat([terms.assign(feature=np.arange(len(terms)), sign=1.0), copies[copies["feature"] >= 0]])


def require_features(recipe: Recipe, names: list[str]) -> None:
    for name in recipe.copies.index.intersection(names):
        raise InputError(
            f"In the training patients {name!r} is a copy of {recipe.copies['of'][name]!r}. Name that."
        )
    if unknown := [name for name in names if name not in recipe.features.index]:
        raise InputError(f"These are not among the selectable features: {listed(unknown)}.")
