"""A few features that keep most of a fit's prediction, as a model of their own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.at_risk import AtRisk
from pymc_coxmrf.findings.projection import Projections
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, printable
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results import storage
from pymc_coxmrf.results.copies import copies_of
from pymc_coxmrf.results.display import as_text
from pymc_coxmrf.results.formula import term_values
from pymc_coxmrf.results.gene_sets import RATIOS
from pymc_coxmrf.results.incidence import with_competing
from pymc_coxmrf.results.paths import along_paths
from pymc_coxmrf.results.prediction import MOST_DRAWS, Prediction, offsets_of, on_event_grid
from pymc_coxmrf.results.predictor import Predictor
from pymc_coxmrf.results.selection import check_level, hazard_ratios
from pymc_coxmrf.study.recipe import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Signature(Predictor):
    """A Cox model on a few features and the mandatory covariates. Made by `Fit.signature`.

    It predicts from those columns alone, and needs nothing else of the fit.
    """

    recipe: Recipe
    # One row of `Projections`, the fit's answer "setting", and whether the features were `named`.
    arrays: dict[str, Any]
    # Those of the competing events, on the same features.
    others: tuple["Signature", ...] = ()

    @classmethod
    def of(cls, recipe: Recipe, projections: Projections, size: int, setting: dict[str, Any]) -> "Signature":
        row, kept = list(projections.sizes).index(size), slice(len(recipe.covariates) + size)
        arrays = {
            "coefficients": projections.coefficients[row, kept],
            "covariance": projections.covariance[row, kept, kept],
            "hazard": projections.hazard[row],
            "periods": projections.periods,
            "slopes": projections.slopes[row, :, kept],
            "share": projections.share[row],
        }
        features = recipe.features.iloc[projections.features[:size]]
        copies = recipe.copies[recipe.copies["of"].isin(features.index)]
        return cls(
            replace(recipe, features=features, copies=copies, candidates=recipe.candidates[:0]),
            arrays | setting,
        )

    @property
    def features(self) -> list[str]:
        """The features' names, in the order in which they were chosen."""
        return list(self.recipe.features.index)

    @property
    def named(self) -> bool:
        """Whether the features were named, and so are not shrunk for having been chosen."""
        return bool(self.arrays.get("named", False))

    @property
    def share(self) -> float:
        """How much it keeps of the variance of the risk that all of the fit's features add."""
        return float(self.arrays["share"])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The hazard ratio of each feature and mandatory covariate, given the signature's others.

        Parameters
        ----------
        level
            The probability of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            Hazard ratios per unit, and the `coefficient` and `centre` of each term of `formula`.
        """
        check_level(level)
        terms = pd.concat([self.recipe.covariates, self.recipe.features])
        beta, sd = self.arrays["coefficients"], np.sqrt(np.maximum(np.diag(self.arrays["covariance"]), 0))
        logs = beta[:, None] + ndtri((1 + level) / 2) * sd[:, None] * [0, -1, 1]
        logs = pd.DataFrame(logs, terms.index, RATIOS).div(terms["scale"], axis=0)
        table = hazard_ratios(logs).assign(
            unit=terms["unit"],
            mandatory=np.arange(len(terms)) < len(self.recipe.covariates),
            coefficient=logs["hazard_ratio"],
            centre=terms["centre"],
            value=term_values(self.recipe),
            copies=copies_of(self.recipe, terms.index),
        )
        return table.sort_values("mandatory", kind="stable").rename_axis("term")

    def formula(self) -> str:
        """The risk as a plain sum, to be used without this package. Survival is `baseline` ** exp(risk).

        If the risk changes with `time`, the hazard is exp(risk) times each step of the baseline's.

        Returns
        -------
        str
        """
        table, terms = self.summary(), pd.concat([self.recipe.covariates, self.recipe.features])
        groups, periods = terms["group"], terms[["after", "until"]].dropna()
        lines = [
            f"{row.coefficient:+.6g} * ({row.value} {'-' if row.centre >= 0 else '+'} {abs(row.centre):.8g})"
            + (f" * (table[{self.recipe.strata_column!r}] == {groups[name]!r})" if groups[name] else "")
            + (" * ({:.10g} < time <= {:.10g})".format(*periods.loc[name]) if name in periods.index else "")
            for name, row in table.iterrows()
        ]
        return "\n    ".join(["risk = (", *lines, *["+ offset"] * int(self.arrays["has_offset"])]) + "\n)"

    def baseline(self) -> pd.DataFrame:
        """Survival at a risk of 0, from each event time on.

        Returns
        -------
        pandas.DataFrame
            `survival` by time, and the `stratum` if the fit has strata. With competing events, survival
            depends on them too, so it is the event's `cumulative_hazard` instead.
        """
        grid, hazard = on_event_grid(self.arrays, self.arrays["hazard"][None])
        strata = np.repeat(self.recipe.strata or [""], np.diff(grid.stratum_starts))
        table = pd.DataFrame({"stratum": strata, "survival": hazard[0]}, pd.Index(grid.cuts, name="time"))
        accrued = table.pop("survival").groupby(strata).cumsum().to_numpy()
        if self.recipe.coding.competing:
            table["cumulative_hazard"] = accrued
        else:
            table["survival"] = np.exp(-accrued)
        return table if self.recipe.strata else table.drop(columns="stratum")

    def predict(
        self,
        table: Table,
        *,
        layers: Layers = None,
        offset: Any = None,
        extrapolate: bool = False,
        drop_unmatched: bool = False,
        rescale: bool = False,
    ) -> Prediction:
        """Risks, curves and bands for new patients.

        Parameters
        ----------
        table, layers
            They need only the signature's columns, and the strata.
        offset, extrapolate, drop_unmatched, rescale
            As in `Fit.predict`.

        Returns
        -------
        Prediction
        """
        arrays, covariates = self.arrays, len(self.recipe.covariates)
        design = self.recipe.apply(table, layers, drop_unmatched=drop_unmatched, rescale=rescale)
        offsets = offsets_of(design, offset, bool(arrays["has_offset"]), 1)

        def prediction(coefficients: Floats, hazard: Floats, **options: Any) -> Prediction:
            grid, hazard = on_event_grid(arrays, hazard)
            mandatory, beta = np.split(coefficients, [covariates], axis=1)
            return along_paths(
                Prediction(design, grid, beta, mandatory, hazard, offsets, extrapolate, **options)
            )

        def draws() -> Prediction:
            # Competing causes are independent, so each needs a seed of its own.
            rng = np.random.default_rng(list("".join(self.recipe.coding.events).encode()))
            events = arrays["events"][arrays["events"] > 0]
            values, vectors = np.linalg.eigh(arrays["covariance"])
            shifts = (
                rng.standard_normal((MOST_DRAWS, len(values))) * np.sqrt(np.maximum(values, 0)) @ vectors.T
            )
            hazard = arrays["hazard"] * rng.gamma(events, 1 / events, (MOST_DRAWS, len(events)))
            hazard *= np.exp(-shifts @ arrays["slopes"].T)[:, arrays["periods"]]
            return prediction(arrays["coefficients"] + shifts, hazard, at_risk=AtRisk.within(arrays))

        own = prediction(arrays["coefficients"][None], arrays["hazard"][None], make_draws=draws)
        shared: dict[str, Any] = {"layers": layers, "drop_unmatched": drop_unmatched, "rescale": rescale}
        return with_competing(own, [other.predict(table, **shared) for other in self.others])

    def save(self, path: FilePath) -> None:
        """Write a small netCDF file, which `cm.load` reads.

        Parameters
        ----------
        path
            The file.
        """
        storage.write_signature(path, [(one.recipe, one.arrays) for one in (self, *self.others)])

    def __repr__(self) -> str:
        return printable(
            f"Signature of {counted(len(self.features), 'feature')}, with {self.share:.0%} of the variance "
            "of the risk that all features add.\nHazard ratios given the other terms, with 95% intervals:\n"
            f"{as_text(self.summary()[[*RATIOS, 'unit']])}"
        )
