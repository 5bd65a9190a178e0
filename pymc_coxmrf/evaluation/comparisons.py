"""Whether one model's scores differ from another's."""

import numpy as np
import pandas as pd
from scipy import stats

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed

HIGHER_IS_BETTER = {"C": True, "Uno's C": True, "IBS": False, "IPA": True, "mean AUC": True}
ALTERNATIVES = ("two-sided", "less", "greater")


def check_comparison(metric: str, alternative: str = "two-sided") -> None:
    for name, value, allowed in (
        ("metric", metric, HIGHER_IS_BETTER),
        ("alternative", alternative, ALTERNATIVES),
    ):
        if value not in allowed:
            raise InputError(f"{name} must be one of {listed(allowed)}, not {value!r}.")


def t_test(difference: float, error: float, freedom: float, alternative: str) -> dict[str, float]:
    """The difference with its 95% interval, which has two sides whatever the test has, and the p-value."""
    reach = stats.t.ppf(0.975, freedom) * error
    if error > 0:
        less, greater = stats.t.cdf(np.array([difference, -difference]) / error, freedom)
        p_value = {"two-sided": 2 * min(less, greater), "less": less, "greater": greater}[alternative]
    else:
        p_value = 1.0 if difference == error == 0 else np.nan
    return {
        "difference": difference,
        "lower": difference - reach,
        "upper": difference + reach,
        "p_value": p_value,
    }


def corrected_error(differences: pd.Series, test_share: float) -> float:
    """Of their mean over the splits, with Nadeau and Bengio's allowance for overlapping training sets."""
    return float(differences.std() * np.sqrt(1 / max(len(differences), 1) + test_share / (1 - test_share)))


def paired_tests(
    own: pd.Series,
    rival: pd.Series,
    higher_is_better: bool,
    test_share: float,
    alternative: str = "two-sided",
) -> dict[str, float]:
    """Of own − rival over the splits: the mean, in how many `own` is the better, and the p-values."""
    differences = (own - rival).dropna()
    count = len(differences)
    result = t_test(differences.mean(), corrected_error(differences, test_share), count - 1, alternative)
    wilcoxon = corrected = result.pop("p_value")
    if count > 1 and differences.any():
        wilcoxon = stats.wilcoxon(differences, alternative=alternative).pvalue
    better = int((differences > 0 if higher_is_better else differences < 0).sum())
    return result | {"better": better, "splits": count, "p_wilcoxon": wilcoxon, "p_corrected": corrected}
