"""Everything learned from the training tables, to be replayed on new patients and saved with a fit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.columns import level_codes, require_columns
from pymc_coxmrf.study.event_coding import EventCoding, read_times
from pymc_coxmrf.study.layers import join_layers
from pymc_coxmrf.study.patients import clinical_table
from pymc_coxmrf.study.terms import TERM_COLUMNS, Levels, Tables, standardised

FORMAT = 1
FRAMES = {
    "features": TERM_COLUMNS,
    "covariates": TERM_COLUMNS,
    "candidates": {"layer": "str", "label": "str"},
}


class Design(NamedTuple):
    """Patients on the model's scale."""

    patients: pd.Index
    features: Floats
    covariates: Floats
    stratum: Ints
    # For each term, the number of missing cells that took the training value.
    filled: pd.Series


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    """How tables become the model's columns.

    Attributes
    ----------
    features, covariates
        One row for each selectable or mandatory column of the model, indexed by its name. Its value is
        column ``label`` of ``layer`` (``""`` for the clinical table), or the indicator of ``level``;
        as log₂(x + 1) if ``log2``; ``fill`` if missing; minus ``centre``, over ``scale``; and 0 for
        patients outside ``group``, if there is one.
    candidates
        ``layer`` and ``label`` of every selectable column, in input order, before any was dropped.
    levels
        The categories of each categorical column; the first is the reference.
    strata, strata_column
        The strata, which are the subgroups if there are any, and the column that holds them.
    time, event, entry, coding
        The outcome's columns, and what the event column's values mean.
    """

    features: pd.DataFrame
    covariates: pd.DataFrame
    candidates: pd.DataFrame
    levels: Levels
    strata: tuple[str, ...]
    strata_column: str | None
    time: str
    event: str
    entry: str | None
    coding: EventCoding

    def apply(
        self, table: Table, layers: Mapping[str, Table] | None = None, *, drop_unmatched: bool = False
    ) -> Design:
        """Replay the recipe on new patients, who need no outcome and keep their order and labels.

        A patient who is absent from a layer is an error, or with ``drop_unmatched`` is left out.
        """
        frame = self.read(table)
        needed = sorted({*self.features["layer"], *self.covariates["layer"]} - {""})
        layers = layers or {}
        if lacking := [name for name in needed if name not in layers]:
            raise InputError(f"The fit uses the layers {listed(lacking)}; pass them with layers= (--layer).")
        found, joined = join_layers(frame.index, {name: layers[name] for name in needed}, account=[])
        if not found.all():
            if not drop_unmatched:
                raise InputError(
                    f"{counted((~found).sum(), 'patient')} of the table cannot be found in all of the layers "
                    f"{listed(needed)}: {listed(frame.index[~found])}. "
                    "To skip them, pass drop_unmatched=True (--drop-unmatched)."
                )
            frame = frame.loc[found]
        return self.design({"": frame, **joined})

    def design(self, tables: Tables) -> Design:
        """`apply` for tables that are already tidy and aligned, with the clinical table under ``""``."""
        frame = tables[""]
        stratum = np.zeros(len(frame), dtype=np.int64)
        if self.strata_column is not None:
            _require_values(frame, [self.strata_column])
            stratum = level_codes(frame[self.strata_column], self.strata, "the table")
        groups = np.array(self.strata or [""])[stratum]
        (features, covariates), filled = zip(
            *(standardised(terms, tables, self.levels, groups) for terms in (self.features, self.covariates)),
            strict=True,
        )
        return Design(frame.index, features, covariates, stratum, pd.concat(filled))

    def outcomes(self, table: Table) -> tuple[Floats, Bools]:
        """The time and event of every row of a test set, in the order of `apply`."""
        frame = self.read(table)
        _require_values(frame, [self.time, self.event])
        return read_times(frame[self.time]), self.coding.decode(frame[self.event])

    def to_tree(self) -> xr.DataTree:
        """One group for each frame, and the rest as JSON in the attribute ``settings``."""
        settings = {
            "levels": dict(self.levels),
            "strata": self.strata,
            "strata_column": self.strata_column,
            "time": self.time,
            "event": self.event,
            "entry": self.entry,
            "event_values": self.coding.events,
            "censored_values": self.coding.censored,
        }
        root = xr.Dataset(attrs={"format": FORMAT, "settings": json.dumps(settings)})
        return xr.DataTree.from_dict(
            {"/": root} | {name: _to_dataset(getattr(self, name)) for name in FRAMES}
        )

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> "Recipe":
        if tree.attrs.get("format") != FORMAT:
            raise InputError(
                f"The saved recipe has format {tree.attrs.get('format')}, and this version of pymc-coxmrf "
                f"reads format {FORMAT}. Upgrade it."
            )
        settings = json.loads(tree.attrs["settings"])
        return cls(
            **{name: _to_frame(tree[name].to_dataset(), dtypes) for name, dtypes in FRAMES.items()},
            levels={name: tuple(levels) for name, levels in settings["levels"].items()},
            strata=tuple(settings["strata"]),
            strata_column=settings["strata_column"],
            time=settings["time"],
            event=settings["event"],
            entry=settings["entry"],
            coding=EventCoding(tuple(settings["event_values"]), tuple(settings["censored_values"])),
        )

    def read(self, table: Table) -> pd.DataFrame:
        used = {*self.features["label"], *self.covariates["label"], self.time, self.event, self.strata_column}
        return clinical_table(table, {name for name in used if name})


def _require_values(frame: pd.DataFrame, names: list[str]) -> None:
    require_columns(frame, names, "the table")
    for name in names:
        if (missing := frame[name].isna().to_numpy()).any():
            raise InputError(f"Column {name!r} has no value in rows {listed(frame.index[missing])}.")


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
    return pd.DataFrame({name: dataset[name].to_numpy() for name in dtypes}, index=names).astype(dtypes)
