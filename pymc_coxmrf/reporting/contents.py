"""What a report tells: a fit's findings as tables, each None where the fit lacks it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.evaluation.scores import Scores
from pymc_coxmrf.findings.graph_evidence import own_log_bayes_factor, prior_without_graph
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.findings.signal import ALL
from pymc_coxmrf.mrf.own_edges import own_edges
from pymc_coxmrf.reporting.prior_plots import SOME_EVIDENCE, STRONG_EVIDENCE
from pymc_coxmrf.reporting.ranking import leading_markers, reversed_features, summary_of
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.overview import SIGNIFICANT
from pymc_coxmrf.results.signature import Signature
from pymc_coxmrf.sampling.draws import flat
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.taming import KNOTS

_SUBSETS = 5
_VERDICTS = {"strongly for": STRONG_EVIDENCE, "for": SOME_EVIDENCE}


@dataclass(frozen=True, eq=False)
class Contents:
    fit: Fit
    patients: Study | None = None
    gene_sets: pd.DataFrame | None = None
    given_signature: Signature | None = None
    evaluation: Evaluation | Scores | None = None
    graphs: pd.DataFrame | None = None
    sensitivity: pd.DataFrame | None = None

    def has(self, answer: str) -> bool:
        return bool(len(self.summary)) and self.fit.answers.get(answer) is not None

    @property
    def summary(self) -> pd.DataFrame:
        return summary_of(self.fit)

    @property
    def has_pip(self) -> bool:
        return "pip" in self.summary

    @cached_property
    def needed(self) -> pd.DataFrame:
        """The selected features, or without indicators those whose intervals exclude 1."""
        table = self.summary
        return table[table["selected"] if self.has_pip else (table["hr_lower"] > 1) | (table["hr_upper"] < 1)]

    @cached_property
    def mandatory(self) -> pd.DataFrame:
        return self.fit.mandatory_summary()

    @property
    def attenuation(self) -> float | None:
        """The factor on the mandatory coefficients, if there is one."""
        factor = float(self.mandatory["attenuation"].min())
        return factor if factor < 1 else None

    @property
    def adjusted_for(self) -> list[str]:
        recipe = self.fit.context.recipe
        return [*recipe.covariates["label"].unique(), *filter(None, [recipe.strata_column])]

    @cached_property
    def signal(self) -> pd.DataFrame | None:
        if not self.has("omics_signal"):
            return None
        table = self.fit.omics_signal()
        # A single layer would only repeat the first row.
        return table if len(table) > 2 else table.loc[[ALL]]

    @property
    def has_signal(self) -> bool:
        return self.signal is not None and self.signal["p_value"].iloc[0] <= SIGNIFICANT

    @cached_property
    def tested(self) -> pd.DataFrame | None:
        return self.fit.markers() if self.has("markers") else None

    @cached_property
    def markers(self) -> pd.DataFrame:
        return pd.DataFrame() if self.tested is None else _discoveries(self.tested)

    @cached_property
    def leading_markers(self) -> pd.DataFrame:
        return leading_markers(self.fit)

    @cached_property
    def reversed(self) -> pd.Index:
        return reversed_features(self.fit)

    @cached_property
    def competing(self) -> dict[str, "Contents"]:
        return {cause: Contents(fit) for cause, fit in self.fit.competing.items()}

    @cached_property
    def pathways(self) -> pd.DataFrame:
        return pd.DataFrame() if self.gene_sets is None else _discoveries(self.gene_sets)

    @property
    def found_anything(self) -> bool:
        return self.has_signal or bool(len(self.markers) or len(self.needed))

    @cached_property
    def signature(self) -> Signature | None:
        """Ten features can be chosen from pure noise too, so then none is offered unasked."""
        if self.given_signature is None and self.found_anything and self.has("signatures"):
            return self.fit.signature()
        return self.given_signature

    @cached_property
    def credible_sets(self) -> pd.DataFrame:
        """Those of several features. The others are selected features."""
        return self.fit.credible_sets().query("size > 1") if self.has("credible_sets") else pd.DataFrame()

    @cached_property
    def subsets(self) -> pd.DataFrame | None:
        return self.fit.subsets(_SUBSETS) if self.fit.context.model == "g-prior" and self.has_pip else None

    @cached_property
    def checks(self) -> pd.DataFrame:
        checks = self.fit.answers.get("checks")
        return (
            pd.DataFrame({"term": [], "check": [], "flagged": np.array([], bool)})
            if checks is None
            else checks
        )

    @property
    def flags(self) -> pd.DataFrame:
        return self.checks[self.checks["flagged"]]

    @cached_property
    def all_features(self) -> pd.DataFrame:
        """The joint model's table beside each feature's own, with the markers before the other leftovers."""
        if self.tested is None:
            return self.summary
        table = self.tested.add_prefix("alone_").rename(columns={"alone_q_value": "q_value"})
        table = table.join(self.summary.drop(columns="unit")).rename(columns={"alone_unit": "unit"})
        return table.iloc[np.argsort(~table.index.isin(self.needed.index), kind="stable")]

    @cached_property
    def has_graph(self) -> bool:
        """Subgroups have edges even without one, between the copies of each feature."""
        return bool(own_edges(self.fit.context.graph, self.fit.context.recipe).nnz)

    @property
    def graph_notes(self) -> list[str]:
        """The sentences about the graph's evidence, which a fit keeps among those about its priors."""
        starts = "The Bayes factor for the graph", "Probabilities of the graph"
        return [note for note in self.fit.context.prior_notes if note.startswith(starts)]

    @cached_property
    def graph_verdict(self) -> str:
        """Which way the fit's own draws speak, if they can tell."""
        context = self.fit.context
        if not self.graph_notes or context.prior is None or context.prior_sample is None:
            return ""
        lower, estimate = own_log_bayes_factor(
            context.prior,
            prior_without_graph(context.prior, context.recipe),
            context.prior_sample.draws,
            flat(self.fit.idata["posterior"].to_dataset()["gamma"]),
        )
        if verdicts := [verdict for verdict, bound in _VERDICTS.items() if lower >= bound]:
            return verdicts[0]
        if estimate <= -_VERDICTS["for"]:
            return "against"
        return "neither for nor against" if estimate - lower < np.log(2) else ""

    @cached_property
    def pip_ranges(self) -> pd.DataFrame | None:
        if self.sensitivity is None:
            return None
        ranges = self.sensitivity.agg(["min", "max"], axis=1).set_axis(["lowest_pip", "highest_pip"], axis=1)
        return ranges.join(self.summary[["pip", "selected"]])

    @property
    def resampled(self) -> bool:
        return isinstance(self.evaluation, Evaluation)

    @cached_property
    def gain(self) -> pd.Series | None:
        """The comparison of the held-out C with the clinical model's, or with chance."""
        if self.evaluation is None:
            return None
        table = self.evaluation.compare(metric="C")
        row = table.loc[MANDATORY_COX if MANDATORY_COX in table.index else KAPLAN_MEIER]
        return None if row[["difference", "lower", "upper"]].hasnans else row

    @property
    def signature_c(self) -> float | None:
        """The held-out C of a signature of this size, if that was scored."""
        if self.evaluation is None or self.signature is None:
            return None
        c = self.evaluation.summary["C"].dropna().get(f"Signature of {len(self.signature.features)}")
        return None if c is None or self.signature.named else float(c)

    @property
    def prescreen(self) -> str:
        """The account's sentence on it, which is all that a saved fit has."""
        return next((text for text in self.fit.account if "with the largest t statistics" in text), "")

    @property
    def tamed(self) -> int:
        return int(self.fit.context.recipe.features[KNOTS[0]].count())


def _discoveries(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["q_value"] <= FALSE_DISCOVERY_RATE].sort_values("p_value", kind="stable")
