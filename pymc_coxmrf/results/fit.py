"""A fitted model and the answers that it gives."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.results import display, selection, storage
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.prediction import MOST_DRAWS, Prediction, as_offset
from pymc_coxmrf.results.residual import ResidualPrediction
from pymc_coxmrf.sampling.diagnostics import diagnose, monte_carlo_error
from pymc_coxmrf.sampling.draws import flat

log = logging.getLogger("pymc_coxmrf")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The posterior of a model, with what is needed to read it.

    `idata` is the DataTree for ArviZ. `model` is the PyMC model, or None if the fit was loaded from a file.
    """

    idata: xr.DataTree
    context: Context
    model: pm.Model | None = None

    @cached_property
    def _posterior(self) -> xr.Dataset:
        return self.idata["posterior"].to_dataset()

    def _draws(self, name: str) -> Floats:
        """One row per draw, with no columns if the model has no such variable."""
        posterior = self._posterior
        return flat(posterior[name] if name in posterior else posterior["h"][..., :0])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row per selectable feature, likeliest first. docs/results.md explains the columns."""
        terms, posterior = self.context.terms("beta"), self._posterior
        table = selection.effect_table(self._draws("beta"), terms, level)
        if "gamma" not in posterior:
            return table.sort_values("beta_mean", key=abs, ascending=False).rename_axis("feature")
        pip, beta_mpm = selection.inclusion_probabilities(posterior), selection.mpm_coefficients(posterior)
        prior_pip = self._prior_inclusion()
        columns = {
            "pip": pip,
            "pip_mcse": monte_carlo_error(posterior["gamma"].to_numpy()),
            "prior_pip": prior_pip,
            "bayes_factor": selection.bayes_factors(pip, prior_pip, len(self._draws("gamma"))),
            "selected": pip > 0.5,
            "beta_mpm": beta_mpm,
            "hazard_ratio_mpm": selection.hazard_ratios(beta_mpm / terms["scale"]),
        }
        table = pd.DataFrame(columns, index=terms.index).join(table).rename_axis("feature")
        return table.iloc[np.lexsort([-table["beta_mean"].abs(), -pip])]

    def mandatory_summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row per mandatory covariate."""
        table = selection.effect_table(self._draws("mandatory"), self.context.terms("mandatory"), level)
        return table.rename_axis("covariate")

    def select(self, rule: str = "mpm", level: float | None = None) -> list[str]:
        """The features that a rule selects, in column order.

        "mpm": a PIP above `level` (0.5). "fdr": an expected false discovery rate within `level` (0.1).
        "ci": a `level` (0.95) interval without 0. "snc": P(|β| > its SD) above `level` (0.5).
        """
        features = self.context.recipe.features.index
        return list(features[selection.select(self._posterior, rule, level)]) if len(features) else []

    def gene_sets(self, sets: Mapping[str, Iterable[str]] | Iterable[str]) -> pd.DataFrame:
        """For each set of features or genes, the evidence that at least one of them is included."""
        if not isinstance(sets, Mapping):
            sets = {"set": sets}
        rows = {}
        for name, genes in sets.items():
            members = selection.members_of(self.context.recipe.features, genes)
            if not members.any():
                raise InputError(f"No feature of the fit belongs to the set {name!r}: {listed(genes)}.")
            sample = self.context.prior_sample
            rows[name] = selection.set_evidence(self._posterior, members, sample)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("set")

    def subsets(self, top: int = 10) -> pd.DataFrame:
        """The most visited subsets of features. `cm.compare_subsets` gives their Bayes factors."""
        return selection.most_visited(self._posterior, top)

    def phase_diagram(self, b: Iterable[float] | None = None) -> pd.DataFrame:
        """The prior's model size for each b, with `a` and the edge weights as in this fit."""
        if self.context.prior is None:
            raise InputError("A phase diagram needs indicators whose a and b are fixed.")
        return self.context.prior.phase_diagram(b)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """R-hat, ESS and a verdict for the model's size, its log-likelihood and the leading features."""
        return diagnose(self._posterior)

    @property
    def converged(self) -> bool:
        return bool(self.diagnostics["converged"].all())

    @property
    def account(self) -> tuple[str, ...]:
        """What was dropped, imputed or left unmatched."""
        return self.context.account

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take the results at face value."""
        return display.warnings(self.context, self.diagnostics, self.idata)

    def predict(
        self,
        table: Table,
        *,
        layers: Mapping[str, Table] | None = None,
        offset: Any = None,
        method: str = "average",
        extrapolate: bool = False,
        drop_unmatched: bool = False,
        rescale: bool = False,
    ) -> Prediction:
        """Risks, curves and bands for new patients.

        `method` is "average", over the posterior, or "mpm", the median probability model. `offset` is the
        value of whatever was added to the linear predictor: a number, one per patient, or one row of them
        per draw. With `extrapolate`, curves stay level past the end of follow-up. With `drop_unmatched`,
        patients who are absent from a layer are left out. A g-prior fit also takes the method "paper", Lee's
        formula, which uses the baseline's prior in place of its posterior. With `rescale`, a cohort from
        another platform is standardised on itself.
        """
        process = self.context.process
        if method not in ("average", "mpm") and not (process and method == "paper"):
            raise InputError(
                f"method must be 'average' or 'mpm', or 'paper' for a g-prior fit, not {method!r}."
            )
        context, draws = self.context, [self._draws(name) for name in ("beta", "mandatory", "h")]
        if context.unscaled:
            raise InputError(display.OWN_DESIGN)
        if offset is None and context.has_offset:
            raise InputError(
                "The model's linear predictor has a term besides the features and mandatory covariates. "
                "Give its value for the new patients as offset= (0 for a typical patient)."
            )
        design = context.recipe.apply(table, layers, drop_unmatched=drop_unmatched, rescale=rescale)
        for note in design.account:
            log.warning("%s", note)
        offsets = as_offset(offset, design.patients, len(draws[0]))
        kept = slice(None, None, -(-len(draws[0]) // MOST_DRAWS))
        if method == "mpm":
            beta = selection.mpm_coefficients(self._posterior) if draws[0].size else np.zeros(0)
            rows = [
                part[None] for part in (beta, draws[1].mean(axis=0), context.mpm_hazard, offsets.mean(axis=0))
            ]
        else:
            rows = [np.ascontiguousarray(part[kept], dtype=float) for part in (*draws, offsets)]
        beta, mandatory, hazard, offsets = rows
        parts = design, context.grid, beta, mandatory, hazard, offsets, extrapolate
        if "sigma2" not in self._posterior:
            return Prediction(*parts)
        sigma2 = self._draws("sigma2")
        sigma = np.sqrt(sigma2.mean(keepdims=True) if method == "mpm" else sigma2[kept])
        return ResidualPrediction(*parts, sigma=sigma, process=process if method == "paper" else None)

    def predict_risk(self, table: Table, **options: Any) -> pd.Series:
        """Short for `predict(table, **options).risk()`."""
        return self.predict(table, **options).risk()

    def predict_survival(self, table: Table, times: Any, **options: Any) -> pd.DataFrame:
        """Short for `predict(table, **options).survival(times)`."""
        return self.predict(table, **options).survival(times)

    def save(self, path: FilePath) -> None:
        """Write one netCDF file, which `cm.load` reads. A failure leaves any earlier file as it was."""
        storage.write(Path(path), self.idata, self.context)

    def _prior_inclusion(self) -> Floats:
        sample = self.context.prior_sample
        return np.full(len(self.context.recipe.features), np.nan) if sample is None else sample.inclusion

    def overview(self) -> display.Overview:
        """The parts of the short summary that a fit shows of itself."""
        return display.overview(
            self.context, self.idata, self.summary(), self.mandatory_summary(), self.diagnostics
        )

    def __repr__(self) -> str:
        return self.overview().as_text()

    def _repr_html_(self) -> str:
        return self.overview().as_html()


def load(path: FilePath) -> Fit:
    """Read a fit that `Fit.save` wrote."""
    return Fit(*storage.read(Path(path)))
