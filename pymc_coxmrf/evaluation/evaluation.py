"""What repeated fits say about the stability of the selection and the accuracy of the predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.scores import HIGHER_IS_BETTER
from pymc_coxmrf.io.wording import counted, listed

STABLE = 0.2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """The results of `evaluate`.

    Attributes
    ----------
    scores
        The columns of `Scores.summary`, indexed by split and model.
    coefficients
        Splits × features: the median probability model's, per SD, and 0 where a feature was not selected.
    splits
        For each split, the test set's size, the number of features selected, and the fit's warnings.
    held_out
        Patients × splits: whether the patient was in the test set.
    outcomes
        Each patient's time and event.
    account
        What was dropped, imputed or left unmatched, in the cohort and in the first training set.
    """

    scores: pd.DataFrame
    coefficients: pd.DataFrame
    splits: pd.DataFrame
    held_out: pd.DataFrame
    outcomes: pd.DataFrame
    horizon: float
    account: tuple[str, ...]

    @property
    def frequency(self) -> pd.DataFrame:
        """By feature, most often selected first: the share of splits, and the coefficient's mean and SD."""
        beta = self.coefficients
        table = beta.ne(0).mean().to_frame("frequency").assign(beta_mean=beta.mean(), beta_sd=beta.std())
        return table.iloc[np.lexsort([-table["beta_mean"].abs(), -table["frequency"]])]

    @property
    def summary(self) -> pd.DataFrame:
        """Each model's mean scores, over the splits in which they are defined."""
        return self.scores.groupby("model", sort=False).mean()

    @property
    def warnings(self) -> list[str]:
        found, texts = [], self.splits["warnings"]
        if len(warned := texts[texts != ""]):
            found.append(
                f"{len(warned)} of {len(texts)} fits gave warnings (see .splits), such as: {warned.iloc[0]}"
            )
        if blank := int(self.scores.isna().any(axis=1).groupby("split").any().sum()):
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

    def compare(self, other: "Evaluation | None" = None, metric: str = "IBS") -> pd.DataFrame:
        """Paired tests against another evaluation's model or, by default, against the reference models.

        Parameters
        ----------
        other
            An evaluation on the same splits.
        metric
            A column of `scores`.

        Returns
        -------
        pandas.DataFrame
            A row for each rival. `p_wilcoxon` takes the splits as independent, which they are not.
            `p_corrected`, Nadeau and Bengio's t test, allows for their overlap. Both are two-sided.
        """
        if metric not in HIGHER_IS_BETTER:
            raise InputError(f"metric must be one of {listed(HIGHER_IS_BETTER)}, not {metric!r}.")
        by_model = self.scores[metric].unstack("model")[self.summary.index]
        own, rivals = by_model.iloc[:, 0], by_model.iloc[:, 1:]
        if other is not None:
            self._check_paired(other, metric)
            rivals = other.scores[metric].unstack("model")[other.summary.index[:1]]
        share = self.held_out.to_numpy().mean()
        rows = {
            name: paired_tests(own, rival, HIGHER_IS_BETTER[metric], share) for name, rival in rivals.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("against")

    def _check_paired(self, other: "Evaluation", metric: str) -> None:
        if not (self.held_out.equals(other.held_out) and self.outcomes.equals(other.outcomes)):
            raise InputError(
                "A paired comparison needs the same patients in the same splits. Evaluate both models on the "
                "same patients, with the same random_seed, repeats and folds or test_share."
            )
        if metric != "C" and self.horizon != other.horizon:
            raise InputError("The evaluations have different horizons. Give both the same horizon=.")

    def __repr__(self) -> str:
        stable = self.stable()
        return "\n".join(
            [
                f"{counted(len(self.splits), 'split')} of {counted(len(self.held_out), 'patient')}; "
                f"mean scores up to time {self.horizon:.4g}",
                self.summary.round(3).to_string(),
                f"Selected in at least {STABLE:.0%} of the splits: {listed(stable, most=10) or 'none'}",
                *self.account,
                *self.warnings,
            ]
        )


def paired_tests(
    own: pd.Series, rival: pd.Series, higher_is_better: bool, test_share: float
) -> dict[str, float]:
    """The mean of own − rival over the splits, in how many `own` is the better, and the p-values."""
    differences = (own - rival).dropna()
    count, spread = len(differences), differences.std()
    wilcoxon = corrected = 1.0 if count > 1 else np.nan
    if count > 1 and differences.any():
        wilcoxon = stats.wilcoxon(differences).pvalue
        error = spread * np.sqrt(1 / count + test_share / (1 - test_share))
        corrected = 2 * stats.t.sf(abs(differences.mean()) / error, count - 1) if error else np.nan
    return {
        "difference": differences.mean(),
        "better": int((differences > 0 if higher_is_better else differences < 0).sum()),
        "splits": count,
        "p_wilcoxon": wilcoxon,
        "p_corrected": corrected,
    }
