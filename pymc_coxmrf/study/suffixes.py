"""Layers that are columns of one wide table, such as EGFR_rnaseq and EGFR_cnv."""

from collections.abc import Iterable

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed

SEPARATORS = "_.-"


def split_suffix(name: str, suffixes: Iterable[str]) -> tuple[str, str]:
    """A column's layer and its label there. The layer is "" if it has none of the suffixes."""
    for suffix in sorted(suffixes, key=len, reverse=True):
        stem = name.removesuffix(suffix)
        if stem != name and len(stem) > 1 and stem[-1] in SEPARATORS:
            return suffix, stem[:-1]
    return "", name


def suffix_layers(
    table: pd.DataFrame, suffixes: Iterable[str], needed: Iterable[str]
) -> dict[str, pd.DataFrame]:
    layers, suffixes = {}, list(suffixes)
    places = [split_suffix(name, suffixes) for name in table.columns.tolist()] if suffixes else []
    for suffix in needed:
        own = [layer == suffix for layer, _ in places]
        if not any(own):
            last = table.columns[-3:]
            raise InputError(f"No column of the table ends in '_{suffix}'. The last ones are {listed(last)}.")
        layers[suffix] = table.loc[:, own].set_axis(
            [label for layer, label in places if layer == suffix], axis=1
        )
    return layers
