"""Patients on the model's scale: everything that the blocks are built on, and predictions made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.io.wording import printable
from pymc_coxmrf.options.study import Intervals
from pymc_coxmrf.study.graph.counting import count_by_layer
from pymc_coxmrf.study.grid import TimeGrid, make_grid
from pymc_coxmrf.study.outcome import Outcome

if TYPE_CHECKING:
    from pymc_coxmrf.study.recipe import Recipe


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Study:
    """Prepared patients, in input order. Made by `prepare`, and for new patients by `Recipe.apply`.

    Attributes
    ----------
    table, layers
        Each patient's first row as it was read. `rows` has all of the table's rows.
    features, covariates
        The selectable and the mandatory columns, standardised and in Fortran order. The features have a
        row for each patient, and the covariates one for each row of `outcome`.
    recipe
        How they were made from the tables, and their names.
    outcome
        The follow-up. New patients have none yet: theirs stops at time 0, or if their covariates change
        with time, says when each row holds.
    graph, positions
        The features' adjacency matrix, and their places in the pathway's drawing (or NaN).
    account
        What was dropped, imputed or left unmatched.
    """

    table: pd.DataFrame
    rows: pd.DataFrame
    layers: dict[str, pd.DataFrame]
    features: Floats
    covariates: Floats
    recipe: "Recipe"
    outcome: Outcome
    graph: csr_array
    positions: Floats
    account: tuple[str, ...]
    intervals: Intervals = None
    # The study before its features were screened by the outcome, if they were.
    unscreened: "Study | None" = None
    # Whether its event is one that competes with the event of interest.
    secondary: bool = False

    @property
    def patients(self) -> pd.Index:
        return self.table.index

    @property
    def subject(self) -> Ints:
        """Each row's patient, so that `(features @ beta)[subject]` goes by row."""
        return self.outcome.subject

    @property
    def has_rows(self) -> bool:
        """Whether any patient has several."""
        return len(self.outcome) > len(self.table)

    @property
    def row_dimension(self) -> str:
        return "row" if self.has_rows else "patient"

    @property
    def time(self) -> Floats:
        return self.outcome.stop

    @property
    def event(self) -> Bools:
        return self.outcome.event

    @property
    def entry(self) -> Floats | None:
        return None if self.recipe.entry is None and not self.has_rows else self.outcome.start

    @property
    def stratum(self) -> Ints:
        return self.outcome.stratum

    @cached_property
    def grid(self) -> TimeGrid:
        return make_grid(self.time, self.event, self.stratum, self.intervals)

    def take(self, patients: Ints) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        """The table's rows and the layers for the patients at these positions."""
        several = len(self.rows) > len(self.table)
        table = self.rows.loc[self.patients[patients]] if several else self.table.iloc[patients]
        return table, {name: layer.iloc[patients] for name, layer in self.layers.items()}

    def at_baseline(self) -> "Study":
        """One row a patient: their first values, and their whole follow-up."""
        if not self.has_rows:
            return self
        covariates = self.covariates[self.outcome.is_first]
        return replace(self, rows=self.table, covariates=covariates, outcome=self.outcome.by_patient())

    def for_cause(self, cause: object) -> "Study":
        """The study in which a competing event is the event.

        Parameters
        ----------
        cause
            One of the values given as `competing`.

        Returns
        -------
        Study
        """
        coding = self.recipe.coding
        if not (place := coding.place_of(cause)):
            return self
        value, causes = coding.competing[place - 1], self.outcome.cause
        others = (*coding.events, *(other for other in coding.competing if other != value))
        return replace(
            self,
            recipe=replace(self.recipe, coding=replace(coding, events=(value,), competing=others)),
            outcome=replace(self.outcome, cause=np.where(causes == place + 1, 1, 2 * (causes > 0))),
            secondary=True,
            account=(*self.account, f"This is the model of the competing event {value!r}."),
        )

    def with_features(self, kept: Ints, note: str) -> "Study":
        """Only the features at these positions, with a line in the account that says why."""
        return replace(
            self,
            features=np.asfortranarray(self.features[:, kept]),
            recipe=replace(self.recipe, features=self.recipe.features.iloc[kept]),
            graph=self.graph[kept][:, kept],
            positions=self.positions[kept],
            account=(*self.account, note),
        )

    @property
    def coords(self) -> dict[str, Any]:
        """Coordinates for `pm.Model`."""
        return {
            "patient": self.patients,
            self.row_dimension: self.patients[self.subject],
            "feature": self.recipe.features.index,
            "covariate": self.recipe.covariates.index,
            "interval": np.arange(len(self.grid.cuts)),
            "outcome_part": ["time", "event"],
        }

    def graph_summary(self) -> pd.DataFrame:
        """The graph's nodes and edges by layer.

        Returns
        -------
        pandas.DataFrame
            `features`, the `nodes` among them that have a neighbour, and `edges`: for each layer, between
            layers, and in all.
        """
        return count_by_layer(self.graph, self.recipe.features)

    def subgroup_graphs(self) -> tuple[csr_array, csr_array]:
        """The graph's edges within subgroups, and those that join one feature across them."""
        edges, group = self.graph.tocoo(), self.recipe.features["group"].to_numpy()
        within = csr_array((edges.data * (group[edges.row] == group[edges.col]), edges.coords), edges.shape)
        return within, self.graph - within

    def __repr__(self) -> str:
        patients, features = self.features.shape
        return printable(
            "\n".join([f"{patients} patients, {self.event.sum()} events, {features} features", *self.account])
        )
