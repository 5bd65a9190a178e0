"""What repeated fits say about the stability of the selection and the accuracy of the predictions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.comparisons import (
    HIGHER_IS_BETTER,
    check_comparison,
    corrected_error,
    paired_tests,
)
from pymc_coxmrf.evaluation.held_out import HeldOut
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER
from pymc_coxmrf.io.wording import counted, listed, printable

STABLE, LEADING = 0.2, 10
# A smaller signature is suggested if its C is within this of the best.
NEGLIGIBLE_C = 0.01


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(HeldOut):
    """The results of `evaluate`.

    Attributes
    ----------
    scores
        The columns of `Scores.summary`, indexed by split and model.
    coefficients
        Splits × features: the median probability model's, per SD, and 0 where a feature was not selected.
    estimates
        By split and feature: the `pip`, and `hr_if_included` with its 95% interval.
    predictions
        By split, model and test patient: the outcome, the log hazard `risk` and `survival` at the horizon.
    signature_c
        Splits × sizes: the C of a signature that is chosen in the training set. Empty without `signature=`.
    splits
        For each split, the test set's size, the number of features selected, and the fit's warnings.
    held_out
        Patients × splits: whether the patient was in the test set.
    outcomes
        Each patient's time and event.
    account
        What was dropped, imputed or left unmatched, in the cohort and in the first training set.
    method, fingerprint
        How the fits predicted, and a digest of the whole cohort's model, by which a report knows its own.
    proportional
        False with periods or competing events, where `calibration_slope` is that at the horizon.
    """

    scores: pd.DataFrame
    coefficients: pd.DataFrame
    estimates: pd.DataFrame
    predictions: pd.DataFrame
    signature_c: pd.DataFrame
    splits: pd.DataFrame
    held_out: pd.DataFrame
    outcomes: pd.DataFrame
    horizon: float
    account: tuple[str, ...]
    method: str
    fingerprint: list[float] | None
    proportional: bool

    # Two patients each enter the other's prediction, which without a signal can double the variance.
    _INFLATION = 2

    @property
    def frequency(self) -> pd.DataFrame:
        """By feature, most often selected first.

        The share of splits that select it, its coefficient's mean and SD, and as `leading` the share in
        which it is selected or among the ten likeliest.
        """
        beta, pip = (
            self.coefficients,
            self.estimates["pip"].unstack("feature").reindex_like(self.coefficients),
        )
        leading = beta.ne(0) | (pip.rank(axis=1, method="max", ascending=False) <= LEADING) & (pip > 0)
        table = beta.ne(0).mean().to_frame("frequency")
        table = table.assign(beta_mean=beta.mean(), beta_sd=beta.std(), leading=leading.mean())
        return table.iloc[np.lexsort([-table["leading"], -table["beta_mean"].abs(), -table["frequency"]])]

    @property
    def summary(self) -> pd.DataFrame:
        """Each model's mean scores, over the splits in which they are defined."""
        return self.scores.groupby("model", sort=False).mean()

    @property
    def suggested_size(self) -> int:
        """The smallest signature whose mean C is within 0.01 of the best.

        It is 0 unless the best beats the model without features, by the corrected standard error.
        """
        means = self.signature_c.mean().dropna()
        if means.empty:
            raise InputError("No signatures were scored. Evaluate with signature=10, or another size.")
        gains = (self.signature_c[means.idxmax()] - self.signature_c[0]).dropna()
        if gains.mean() < corrected_error(gains, self._test_share):
            return 0
        return int(means.index[means >= means.max() - NEGLIGIBLE_C][0])

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take the scores at face value."""
        found, texts = [], self.splits["warnings"]
        if len(warned := texts[texts != ""]):
            # A split's fit is not there to be resumed.
            example = re.sub(
                r"Add draws with cm\.resume.*?--draws \d+\.", "Leave out or raise draws.", warned.iloc[0]
            )
            found.append(
                f"{len(warned)} of {len(texts)} fits gave warnings (see .splits), such as: {example}"
            )
        if blank := int(self.scores.xs(KAPLAN_MEIER, level="model").isna().any(axis=1).sum()):
            found.append(f"In {counted(blank, 'split')} the test set has too few events for some scores.")
        event_times = self.outcomes["time"][self.outcomes["event"]]
        if self.horizon < event_times.median():
            found.append(
                f"Most events come after the horizon, {self.horizon:.4g}, where all scores but C stop. "
                "Larger test sets allow a later one."
            )
        return found

    def stable(self, threshold: float = STABLE) -> list[str]:
        """The features selected in at least a share of the splits.

        Parameters
        ----------
        threshold
            That share.

        Returns
        -------
        list of str
        """
        if not 0 < threshold <= 1:
            raise InputError(f"threshold must be a share above 0 and at most 1, not {threshold}.")
        frequency = self.frequency["frequency"]
        return list(frequency.index[frequency >= threshold])

    def compare(
        self, other: "Evaluation | None" = None, metric: str = "IBS", alternative: str = "two-sided"
    ) -> pd.DataFrame:
        """Paired tests against another evaluation's model or, by default, against the references and rivals.

        Parameters
        ----------
        other
            An evaluation on the same splits.
        metric
            A column of `scores`.
        alternative
            "two-sided"; or "less" or "greater", to test only whether this model's score is that.

        Returns
        -------
        pandas.DataFrame
            By rival, the mean `difference` from it. `p_wilcoxon` takes the splits as independent, which they
            are not. `p_corrected`, Nadeau and Bengio's t test, and the 95% interval allow for their overlap.
        """
        check_comparison(metric, alternative)
        by_model = self.by_split(metric)
        own, rivals = by_model.iloc[:, 0], by_model.iloc[:, 1:]
        if other is not None:
            self.check_paired(other, metric)
            rivals = other.by_split(metric).iloc[:, :1]
        rows = {
            name: paired_tests(own, rival, HIGHER_IS_BETTER[metric], self._test_share, alternative)
            for name, rival in rivals.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("against")

    @property
    def _test_share(self) -> float:
        return float(self.held_out.to_numpy().mean())

    def by_split(self, metric: str) -> pd.DataFrame:
        """One column of `scores`, as splits × models."""
        return self.scores[metric].unstack("model")[self.summary.index]

    def check_paired(self, other: "Evaluation", metric: str) -> None:
        """Refuse an evaluation whose values of the metric cannot be set beside these."""
        if not (self.held_out.equals(other.held_out) and self.outcomes.equals(other.outcomes)):
            raise InputError(
                "A paired comparison needs the same patients in the same splits. Evaluate both models on the "
                "same patients, with the same random_seed, repeats and folds or test_share."
            )
        if metric != "C" and self.horizon != other.horizon:
            raise InputError("The evaluations have different horizons. Give both the same horizon=.")

    def _signature_lines(self) -> list[str]:
        if (means := self.signature_c.mean().dropna()).empty:
            return []
        sizes = ", ".join(f"{size}: {c:.3f}" for size, c in means.items())
        return [f"C by the signature's size: {sizes}. Suggested size: {self.suggested_size}."]

    def __repr__(self) -> str:
        stable = self.stable()
        return printable(
            "\n".join(
                [
                    f"{counted(len(self.splits), 'split')} of {counted(len(self.held_out), 'patient')}; "
                    f"mean scores up to time {self.horizon:.4g}",
                    self.summary.round(3).to_string(),
                    f"Selected in at least {STABLE:.0%} of the splits: {listed(stable, most=10) or 'none'}",
                    *self.describe_slope(),
                    *self._signature_lines(),
                    *self.account,
                    *self.warnings,
                ]
            )
        )
