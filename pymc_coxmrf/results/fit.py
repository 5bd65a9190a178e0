"""A fitted model and the answers that it gives."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.checks import checks, residuals
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import printable
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results import display, selection, storage
from pymc_coxmrf.results.answers import ANSWERS
from pymc_coxmrf.results.copies import require_features
from pymc_coxmrf.results.findings import Findings
from pymc_coxmrf.results.log_likelihood import add_log_likelihood
from pymc_coxmrf.results.netcdf import check_destination
from pymc_coxmrf.results.overview import sections, signal_sentence
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.results.prediction_from_fit import check_predictable, prediction_from
from pymc_coxmrf.results.predictor import Predictor
from pymc_coxmrf.results.summary import covariate_summary, feature_summary
from pymc_coxmrf.sampling.diagnostics import diagnose
from pymc_coxmrf.study.graph.counting import count_by_layer


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Findings, Predictor):
    """The posterior of a model, with what is needed to read it. Print it for the findings.

    Attributes
    ----------
    idata
        The DataTree for ArviZ.
    model
        The PyMC model, or None if the fit was loaded from a file.
    competing
        The fits of the competing events, by their values as text. See `for_cause`.
    """

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Which features are needed, given all the others?

        Parameters
        ----------
        level
            The probability of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            One row for each selectable feature, likeliest first: its `pip`, `own_bayes_factor` and hazard
            ratio if it is included. docs/results.md explains the other columns.
        """
        return feature_summary(self._posterior, self.context, self.answers, level)

    def mandatory_summary(self, level: float = 0.95) -> pd.DataFrame:
        """The mandatory covariates' hazard ratios, with the features in the model and without them.

        Parameters
        ----------
        level
            The probability of the intervals.

        Returns
        -------
        pandas.DataFrame
            One row for each covariate. The `clinical_hr` columns are those of a Cox model without features.
            The others are of the posterior's coefficients times `attenuation`, which averages over the omics
            risk that the data leave open.
        """
        return covariate_summary(self._posterior, self.context, self.answers, level)

    def checks(
        self,
        features: str | Iterable[str] | None = None,
        *,
        training: Table | None = None,
        layers: Layers = None,
    ) -> pd.DataFrame:
        """Are the assumptions met? Tests of proportional hazards, linearity and single patients' influence.

        Parameters
        ----------
        features
            Those to check besides the mandatory covariates, the selected features and the omics risk
            score. By default the leading markers.
        training, layers
            The tables that were fitted. A loaded fit needs them for `features`.

        Returns
        -------
        pandas.DataFrame
            One row for each `check` of a `term`, with its `role`, its `p_value` and whether it is `flagged`,
            which allows for the number of tests. For influence, the p-value is that without the `patient`.

        Examples
        --------
        >>> fit.checks().query("flagged")
        """
        posterior = self.with_training(training, layers)
        if features is None:
            return self.answers.require("checks", posterior).copy()
        require_features(
            self.context.recipe, names := [features] if isinstance(features, str) else list(features)
        )
        return checks(posterior or self.answers.require_posterior(), names)

    def residuals(self, term: str, *, training: Table | None = None, layers: Layers = None) -> pd.DataFrame:
        """The residuals of one term, in the plain Cox model in which `checks` tests it.

        Parameters
        ----------
        term
            A mandatory covariate, any feature, or "omics risk score".
        training, layers
            The tables that were fitted, for a loaded fit.

        Returns
        -------
        pandas.DataFrame
            By patient: the outcome, the term's `value`, the `martingale` residual, the scaled `schoenfeld`
            residual of an event, and `dfbeta`, the patient's share of the log hazard ratio.
        """
        return residuals(self.with_training(training, layers) or self.answers.require_posterior(), term)

    def select(self, rule: str = "mpm", level: float | None = None) -> list[str]:
        """The features that a rule selects, in column order.

        Parameters
        ----------
        rule
            "mpm": a PIP above `level` (0.5). "fdr": an expected false discovery rate within `level`
            (0.1). "ci": a `level` (0.95) interval without 0. "snc": P(|β| > its SD) above `level` (0.5).
        level
            The rule's threshold.

        Returns
        -------
        list of str

        Examples
        --------
        >>> fit.select("fdr", 0.1)
        """
        features = self.context.recipe.features.index
        return list(features[selection.select(self._posterior, rule, level)]) if len(features) else []

    def subsets(self, top: int = 10) -> pd.DataFrame:
        """The most visited subsets of features. `cm.compare_subsets` gives their Bayes factors.

        Parameters
        ----------
        top
            How many.

        Returns
        -------
        pandas.DataFrame
            One row for each, the most visited first.
        """
        return selection.most_visited(self._posterior, top)

    def graph_summary(self) -> pd.DataFrame:
        """The graph's nodes and edges by layer.

        Returns
        -------
        pandas.DataFrame
            As from `Study.graph_summary`.
        """
        return count_by_layer(self.context.graph, self.context.recipe.features)

    def phase_diagram(self, b: Iterable[float] | None = None) -> pd.DataFrame:
        """The prior's model size for each b, with `a` and the edge weights as in this fit.

        Parameters
        ----------
        b
            The strengths of the graph to try; by default a range around the fit's.

        Returns
        -------
        pandas.DataFrame
            One row for each b.
        """
        if self.context.prior is None:
            raise InputError("A phase diagram needs indicators whose a and b are fixed.")
        return self.context.prior.phase_diagram(b)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """R-hat, ESS and a verdict for the model's size, its log-likelihood and the leading features."""
        return diagnose(self._posterior)

    @property
    def converged(self) -> bool:
        """Whether every row of `diagnostics` passes, for any competing events too."""
        return all(fit.diagnostics["converged"].all() for fit in (self, *self._others))

    @property
    def account(self) -> tuple[str, ...]:
        """What was dropped, imputed or left unmatched."""
        return self.context.account

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take the results at face value."""
        return [
            *display.warnings(self.context, self.diagnostics, self.idata),
            *self.answers.failures.values(),
            *(
                f"For the competing event {cause!r}: {text}"
                for cause, fit in self.competing.items()
                for text in fit.warnings
            ),
        ]

    def predict(
        self,
        table: Table,
        *,
        layers: Layers = None,
        offset: Any = None,
        method: str = "average",
        extrapolate: bool = False,
        drop_unmatched: bool = False,
        rescale: bool = False,
    ) -> Prediction:
        """Risks, curves and bands for new patients.

        Parameters
        ----------
        table, layers
            The patients, with the columns that were fitted. They need no outcome. If the fit had start–stop
            rows, give one row of baseline values, or several, each of which holds from its `entry` on.
        offset
            The value of whatever was added to the linear predictor: a number, one per patient, or one row of
            them per draw.
        method
            "average", over the posterior, or "mpm", a fit of the selected features and mandatory covariates
            alone. A g-prior fit without strata or entry also takes "paper", Lee's formula, which uses the
            baseline's prior in place of its posterior.
        extrapolate
            Hold curves level past the end of follow-up.
        drop_unmatched
            Leave out patients who are absent from a layer.
        rescale
            Standardise a cohort from another platform on itself.

        Returns
        -------
        Prediction

        Examples
        --------
        >>> lower, upper = fit.predict(new_patients).survival_band([12, 60])
        """
        check_predictable(self.context, method)
        design = self.context.recipe.apply(table, layers, drop_unmatched=drop_unmatched, rescale=rescale)
        # What was done to the training patients' values is in the fit's own account.
        if design.account and self.answers.has_features_of(design):
            design = replace(design, account=())
        return prediction_from(self, design, offset, method, extrapolate)

    def compute_log_likelihood(self, *, training: Table | None = None, layers: Layers = None) -> None:
        """Add each patient's log-likelihood to `idata`, for `az.loo`. Only very large fits lack it at first.

        Parameters
        ----------
        training, layers
            The tables that were fitted, for a loaded fit.
        """
        add_log_likelihood(
            self.idata, self.with_training(training, layers) or self.answers.require_posterior()
        )

    def save(self, path: FilePath) -> None:
        """Write one netCDF file, which `cm.load` reads. A failure leaves any earlier file as it was.

        Parameters
        ----------
        path
            The file. It holds the findings and the outcomes, but no patient's features.
        """
        check_destination(path)
        self._write(path, ANSWERS)

    def _write(self, path: FilePath, answers: Collection[str]) -> None:
        causes = self, *self._others
        for fit in causes:
            fit.answers.complete(answers)
        if self._others and self.answers.posterior is not None and "signatures" in self.answers.known:
            # This leaves the competing events' share of the signatures among their answers.
            self.signature(0)
        storage.write(path, [(fit.idata, fit.context, fit.answers.known) for fit in causes])

    def overview(self) -> display.Overview:
        """The parts of the short summary that a fit shows of itself."""
        signal, found = signal_sentence(self), sections(self, self.summary(), self.mandatory_summary())
        for cause, fit in self.competing.items():
            own = fit.overview()
            found.append(
                display.Section(f"Competing event {cause!r}", f"{own.signal} {own.headline}".strip())
            )
            found += [
                part._replace(title=f"Cause {cause!r}. {part.title}")
                for part in own.sections
                if part.title != "Next"
            ]
        notes = display.notes(self.context, self._posterior, self.diagnostics)
        return display.Overview(signal, display.headline(self.context), self.warnings, found, notes)

    def __repr__(self) -> str:
        return printable(self.overview().as_text())

    def _repr_html_(self) -> str:
        return self.overview().as_html()
