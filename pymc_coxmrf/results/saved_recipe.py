"""A recipe as it stands in a saved file."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from pymc_coxmrf.study.event_coding import EventCoding
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.terms import COPY_COLUMNS, TERM_COLUMNS, with_units

FRAMES = {
    "features": TERM_COLUMNS,
    "covariates": TERM_COLUMNS,
    "candidates": {"layer": "str", "label": "str"},
    "copies": COPY_COLUMNS,
}


def recipe_to_tree(recipe: Recipe) -> xr.DataTree:
    """One group for each frame, and the rest as JSON in the attribute ``settings``."""
    settings = {name: value for name, value in vars(recipe).items() if name not in [*FRAMES, "coding"]}
    settings |= {"event_values": recipe.coding.events, "censored_values": recipe.coding.censored}
    settings["competing_values"] = recipe.coding.competing
    groups = {name: _to_dataset(getattr(recipe, name)) for name in FRAMES}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"settings": json.dumps(settings)}), **groups})


def recipe_from_tree(tree: xr.DataTree) -> Recipe:
    settings = json.loads(tree.attrs["settings"])
    levels = {name: tuple(found) for name, found in settings.pop("levels").items()}
    frames = {
        name: _to_frame(tree[name].to_dataset(), FRAMES[name]) for name in FRAMES if name in tree.children
    }
    # Format 1 has no units, and its other absent columns are NaN.
    frames |= {
        name: with_units(frames[name], levels).astype(TERM_COLUMNS) for name in ("features", "covariates")
    }
    return Recipe(
        **frames,
        levels=levels,
        strata=tuple(settings.pop("strata")),
        suffixes=tuple(settings.pop("suffixes", ())),
        coding=EventCoding(
            *(tuple(settings.pop(f"{kind}_values", ())) for kind in ("event", "censored", "competing"))
        ),
        **settings,
    )


def _to_dataset(frame: pd.DataFrame) -> xr.Dataset:
    columns = frame.reset_index(names="name").items()
    return xr.Dataset(
        {
            name: ("row", column.to_numpy(str if column.dtype.kind == "O" else None))
            for name, column in columns
        }
    )


def _to_frame(dataset: xr.Dataset, dtypes: Mapping[str, str]) -> pd.DataFrame:
    names = pd.Index(dataset["name"].to_numpy(), dtype="str")
    return pd.DataFrame(
        {name: dataset[name].to_numpy() if name in dataset else np.nan for name in dtypes}, names
    ).astype(dtypes)
