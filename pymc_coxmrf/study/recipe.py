"""Everything learned from the training tables, to be replayed on new patients."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.identifiers import is_row_numbers
from pymc_coxmrf.io.tables.long_tables import with_unchanged_genes
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.options.study import Layers, StudyOptions
from pymc_coxmrf.study.columns import level_codes, require_values
from pymc_coxmrf.study.event_coding import EventCoding
from pymc_coxmrf.study.follow_up import FollowUp
from pymc_coxmrf.study.layers import join_layers
from pymc_coxmrf.study.new_patients import check_scale, rescaled, without_new_codes
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.patients import align_patients, clinical_table
from pymc_coxmrf.study.periods import cuts_of, out_of_period, split
from pymc_coxmrf.study.repeats import collapsed
from pymc_coxmrf.study.roles import full_name
from pymc_coxmrf.study.rows import by_row, changing, first_rows, in_order, joined_rows, path_of, subjects
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.suffixes import split_suffix, suffix_layers
from pymc_coxmrf.study.terms import COPY_COLUMNS, Levels, Tables, standardised


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    """How tables become the model's columns.

    Attributes
    ----------
    features, covariates
        One row for each selectable or mandatory column of the model, indexed by its name. Its value is
        column ``label`` of ``layer`` (``""`` for the clinical table), or the indicator of ``level``;
        as log₂(x + 1) if ``log2``; interpolated from ``knot1…7`` to ``score1…7`` if it was tamed; ``fill``
        if missing; minus ``centre``, over ``scale``; and 0 for patients outside ``group``, if there is one.
        ``unit`` says what exp(β / scale) compares, and ``low`` and ``high`` are the training range before
        taming. ``gap`` is the step between the values of an indicator or a rare whole number, or else NaN.
        A covariate whose effect changes with time is 0 but in the period from ``after`` up to ``until``.
    copies
        The features that were identical, up to ``sign`` and ``scale``, to the one in ``of``.
    tame
        Whether taming was on, in which case a new patient's outliers are held within bounds.
    candidates
        ``layer`` and ``label`` of every selectable column, in input order, before any was dropped.
    levels
        The categories of each categorical column; the first is the reference.
    strata, strata_column
        The strata, which are the subgroups if there are any, and the column that holds them.
    suffixes
        The layers that are columns of the clinical table.
    patient
        The column of IDs, if it was named. With `entry`, a patient may have several rows.
    time, censoring_time, event, entry, coding
        The outcome's columns, and what the event column's values mean.
    """

    features: pd.DataFrame
    covariates: pd.DataFrame
    candidates: pd.DataFrame
    copies: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(
            index=pd.Index([], dtype="str"), columns=list(COPY_COLUMNS)
        ).astype(COPY_COLUMNS)
    )
    tame: bool = False
    levels: Levels
    strata: tuple[str, ...]
    strata_column: str | None
    suffixes: tuple[str, ...] = ()
    patient: str | None = None
    time: str
    censoring_time: str | None = None
    event: str
    entry: str | None
    coding: EventCoding

    @property
    def follow_up(self) -> FollowUp:
        return FollowUp(*(getattr(self, name) for name in FollowUp._fields))

    @property
    def takes_rows(self) -> bool:
        return self.patient is not None and self.entry is not None

    @property
    def has_periods(self) -> bool:
        return bool(self.covariates["after"].notna().any())

    def apply(
        self, table: Table, layers: Layers = None, *, drop_unmatched: bool = False, rescale: bool = False
    ) -> Study:
        """Replay the recipe on new patients, who need no outcome and keep their order and labels.

        A patient who is absent from a layer is an error, or with ``drop_unmatched`` is left out. With
        ``rescale``, the continuous features are standardised on these patients, not as in training.
        """
        frame, needed, account = self._table(table), self._needed(layers), list[str]()
        patients = first_rows(frame) if self.takes_rows else frame
        found, joined = join_layers(patients, layers or {}, account=[], only=needed)
        if not found.all():
            if not drop_unmatched:
                raise InputError(
                    f"{counted((~found).sum(), 'patient')} of the table cannot be found in all of the layers "
                    f"{listed(needed)}: {listed(patients.index[~found])}. "
                    "To skip them, pass drop_unmatched=True (--drop-unmatched)."
                )
            frame = frame.loc[found[subjects(frame)] if self.takes_rows else found]
        tables = self._with_all_columns({"": frame, **joined})
        tables, features = without_new_codes(self._terms(), tables, self.levels, account), self.features
        check_scale(self.covariates, self._by_row(tables, np.arange(len(frame))), self.levels, mandatory=True)
        if rescale:
            features = rescaled(features, self._by_patient(tables), self.levels, self.tame)
        else:
            check_scale(features, self._by_patient(tables), self.levels, mandatory=False)
        study = replace(self, features=features).build(tables)
        return replace(study, account=(*account, *study.account))

    def observe(self, table: Table, layers: Layers = None, reserved: Collection[str] = ()) -> Study:
        """`apply`, with their outcomes, for those patients whom fitting would have kept."""
        required, terms = self.covariates[self.covariates["fill"].isna()], self._terms()
        options = StudyOptions(
            time=list(filter(None, [self.time, self.censoring_time])),
            event=self.event,
            event_value=self.coding.events or None,
            competing=self.coding.competing,
            entry=self.entry,
            patient=self.patient,
            strata=self.strata_column,
            layers=self._needed(layers),
            suffixes=[name for name in self.suffixes if (terms["layer"] == name).any()],
            mandatory=list(map(full_name, required["layer"], required["label"])),
            features=[*terms["label"][terms["layer"] == ""], *reserved],
            categorical=list(self.levels),
            distinct_patients=True,
        )
        known = {**self.levels, self.strata_column or "": self.strata}
        tables, outcome, _ = align_patients(table, options, account=[], known=known)
        return self.build(self._with_all_columns(tables), outcome)

    def build(self, tables: Tables, outcome: Outcome | None = None) -> Study:
        """The study of tables that are already tidy and aligned, with the clinical table under ``""``."""
        frame, size = tables[""], len(self.features)
        patients, cuts = self._by_patient(tables), cuts_of(self.covariates)
        if len(patients[""]) < len(frame):
            self._check_constant(tables)
            outcome = path_of(frame, str(self.entry)) if outcome is None else outcome
        elif outcome is None:
            outcome = Outcome.of(np.full(len(frame), np.inf if len(cuts) else 0), np.zeros(len(frame), bool))
        if self.strata_column is not None:
            require_values(frame, [self.strata_column])
            outcome = replace(
                outcome, stratum=level_codes(frame[self.strata_column], self.strata, "the table")
            )
        outcome, rows = split(outcome, cuts)
        groups, account = np.array(self.strata or [""])[outcome.stratum], list[str]()
        features = standardised(
            self.features, patients, self.levels, groups[outcome.is_first], account, hold=self.tame
        )
        covariates = standardised(self.covariates, self._by_row(tables, rows), self.levels, groups, account)
        covariates[out_of_period(self.covariates, outcome)] = 0
        return Study(
            table=patients[""],
            rows=frame,
            layers={name: layer for name, layer in tables.items() if name not in ("", *self.suffixes)},
            features=features,
            covariates=covariates,
            recipe=self,
            outcome=outcome,
            graph=csr_array((size, size)),
            positions=np.full((size, 2), np.nan),
            account=tuple(account),
        )

    def outcomes(self, table: Table) -> Outcome:
        """The whole follow-up of each test patient, in the order of `apply`, which gives their strata."""
        outcome = self.follow_up.read(frame := self._table(table))
        return joined_rows(outcome, frame).by_patient() if self.takes_rows else outcome

    def read(self, table: Table) -> pd.DataFrame:
        """The clinical table of a test set, without the rows that only repeat a patient."""
        frame, labels, used = self._table(table), self._labels(), self._terms()["layer"].unique()
        if is_row_numbers(frame.index) or self.takes_rows:
            return frame

        def is_used(column: pd.Series) -> bool:
            return column.name in labels or split_suffix(column.name, self.suffixes)[0] in set(used) - {""}

        return collapsed(frame, frame.index.to_series(), "the table", is_used, account=[])

    def _table(self, table: Table) -> pd.DataFrame:
        frame = clinical_table(table, self._labels(), self.patient)
        if not self.takes_rows or frame.index.is_unique:
            return frame
        if frame.index.name != self.patient or frame.index.hasnans:
            raise InputError(f"The table's labels repeat, so every row needs an ID in {self.patient!r}.")
        return in_order(frame, str(self.entry))

    def _by_patient(self, tables: Tables) -> Tables:
        return {layer: first_rows(frame) for layer, frame in tables.items()} if self.takes_rows else tables

    def _by_row(self, tables: Tables, rows: Ints) -> Tables:
        return by_row(tables, self.covariates, rows)

    def _check_constant(self, tables: Tables) -> None:
        strata = pd.DataFrame({"layer": "", "label": [self.strata_column]}).dropna()
        if len(changing(tables, strata)):
            raise InputError(
                f"A patient's stratum, {self.strata_column!r}, cannot change. Make it mandatory."
            )
        if len(names := changing(tables, self.features)):
            raise InputError(
                f"A selectable feature has one value for each patient, but {listed(names)} changes between a "
                "patient's rows. Make it mandatory= (--mandatory), or drop it with exclude= (--exclude)."
            )

    def _terms(self) -> pd.DataFrame:
        return pd.concat([self.features, self.covariates])

    def _labels(self) -> set[str]:
        design = self.time, self.censoring_time, self.event, self.entry, self.strata_column
        return set(filter(None, [*self._terms()["label"].tolist(), *design]))

    def _needed(self, layers: Layers) -> dict[str, Table]:
        needed, layers = sorted(set(self._terms()["layer"].unique()) - {"", *self.suffixes}), layers or {}
        if lacking := [name for name in needed if name not in layers]:
            raise InputError(f"The fit uses the layers {listed(lacking)}; pass them with layers= (--layer).")
        return {name: layers[name] for name in needed}

    def _with_all_columns(self, tables: Tables) -> Tables:
        """Add the layers that are suffixes in the table, and the genes that a MAF leaves out."""
        labels = dict(list(self._terms().groupby("layer")["label"]))
        absent = [name for name in self.suffixes if name in labels and name not in tables]
        tables = {**tables, **suffix_layers(tables[""], self.suffixes, absent)}
        return {name: with_unchanged_genes(frame, labels.get(name, [])) for name, frame in tables.items()}
