"""A fitted model and the answers that it gives."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.at_risk import AtRisk
from pymc_coxmrf.findings.checks import checks, residuals
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import printable
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results import display, selection, storage
from pymc_coxmrf.results.answers import ANSWERS, Answers
from pymc_coxmrf.results.copies import require_features
from pymc_coxmrf.results.findings import Findings
from pymc_coxmrf.results.incidence import with_competing
from pymc_coxmrf.results.log_likelihood import add_log_likelihood
from pymc_coxmrf.results.netcdf import check_destination, read_tree
from pymc_coxmrf.results.overview import sections, signal_sentence
from pymc_coxmrf.results.paths import along_paths
from pymc_coxmrf.results.prediction import MOST_DRAWS, Prediction, offsets_of, on_event_grid
from pymc_coxmrf.results.residual import ResidualPrediction
from pymc_coxmrf.results.signature import Signature
from pymc_coxmrf.results.summary import covariate_summary, feature_summary
from pymc_coxmrf.sampling.diagnostics import diagnose
from pymc_coxmrf.sampling.draws import flat
from pymc_coxmrf.study.graph.counting import count_by_layer


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Findings):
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
        layers: Mapping[str, Table] | None = None,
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
        process = self.context.process
        if method not in ("average", "mpm") and not (process and method == "paper"):
            raise InputError(
                f"method must be 'average' or 'mpm', or 'paper' for a plain g-prior fit, not {method!r}."
            )
        context, posterior = self.context, self._posterior
        draws = [selection.draws_of(posterior, name) for name in ("beta", "mandatory", "h")]
        if context.unscaled:
            raise InputError(display.OWN_DESIGN)
        design = context.recipe.apply(table, layers, drop_unmatched=drop_unmatched, rescale=rescale)
        offsets = offsets_of(design, offset, context.has_offset, len(draws[0]))
        grid, kept = context.grid, slice(None, None, -(-len(draws[0]) // MOST_DRAWS))
        if method == "mpm":
            model, at_risk = self.answers.require("median_model"), None
            beta, mandatory, hazard = (model[name][None] for name in ("beta", "mandatory", "hazard"))
            sigma, offsets = model.get("sigma"), offsets.mean(axis=0, keepdims=True)
            if "on_fit_grid" not in model:
                grid, hazard = on_event_grid(self.answers.require("setting"), hazard)
        else:
            beta, mandatory, hazard, offsets = (
                np.ascontiguousarray(part[kept], float) for part in (*draws, offsets)
            )
            sigma = np.sqrt(flat(posterior["sigma2"])[kept]) if context.model == "g-prior" else None
            at_risk = AtRisk(**arrays) if (arrays := self.answers.get("at_risk")) else None
        parts = design, grid, beta, mandatory, hazard, offsets, extrapolate, at_risk
        if sigma is None:
            shared: dict[str, Any] = {"method": method, "drop_unmatched": drop_unmatched, "rescale": rescale}
            others = [other.predict(table, layers=layers, **shared) for other in self._others]
            return with_competing(along_paths(Prediction(*parts)), others)
        return ResidualPrediction(*parts, sigma=sigma, process=process if method == "paper" else None)

    def predict_risk(self, table: Table, **options: Any) -> pd.Series:
        """Short for `predict(table, **options).risk()`.

        Parameters
        ----------
        table, **options
            As in `predict`.

        Returns
        -------
        pandas.Series
            The log hazard by patient.
        """
        return self.predict(table, **options).risk()

    def predict_survival(self, table: Table, times: Any, **options: Any) -> pd.DataFrame:
        """Short for `predict(table, **options).survival(times)`.

        Parameters
        ----------
        table, **options
            As in `predict`.
        times
            In the unit of the training times.

        Returns
        -------
        pandas.DataFrame
            Patients × times.
        """
        return self.predict(table, **options).survival(times)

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


def load(path: FilePath) -> Fit | Signature:
    """Read a file that `Fit.save` or `Signature.save` wrote.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Fit or Signature

    Examples
    --------
    >>> fit = cm.load("fit.nc")
    """
    with read_tree(path) as tree:
        storage.check_format(tree, path)
        trees = storage.by_cause(tree)
        if storage.holds_signature(tree):
            signature, *alongside = (Signature(*storage.as_signature(own)) for own in trees)
            return replace(signature, others=tuple(alongside))
        fit, *others = (
            Fit(idata, context, None, Answers(None, known))
            for idata, context, known in map(storage.as_fit, trees)
        )
        return replace(fit, competing={other.context.recipe.coding.events[0]: other for other in others})


def load_fit(path: FilePath) -> Fit:
    if not isinstance(loaded := load(path), Fit):
        raise InputError(f"{path} holds a signature, not a fit.")
    return loaded
