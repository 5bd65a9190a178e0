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
        The patients' rows as they were read.
    features, covariates
        The selectable and the mandatory columns, standardised: patients × columns in Fortran order.
    recipe
        How they were made from the tables, and their names.
    outcome
        The follow-up. New patients have none yet, so theirs stops at time 0.
    graph, positions
        The features' adjacency matrix, and their places in the pathway's drawing (or NaN).
    account
        What was dropped, imputed or left unmatched.
    """

    table: pd.DataFrame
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

    @property
    def patients(self) -> pd.Index:
        return self.table.index

    @property
    def time(self) -> Floats:
        return self.outcome.stop

    @property
    def event(self) -> Bools:
        return self.outcome.event

    @property
    def entry(self) -> Floats | None:
        return None if self.recipe.entry is None else self.outcome.start

    @property
    def stratum(self) -> Ints:
        return self.outcome.stratum

    @cached_property
    def grid(self) -> TimeGrid:
        return make_grid(self.time, self.event, self.stratum, self.intervals)

    def take(self, rows: Ints) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        """The table and the layers for the patients at these positions."""
        return self.table.iloc[rows], {name: layer.iloc[rows] for name, layer in self.layers.items()}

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
