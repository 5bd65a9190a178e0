"""The paper's preselection of features by a two-sample t-test."""

from dataclasses import replace

import numpy as np

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.model import GPriors
from pymc_coxmrf.mrf.calibration import expected_share
from pymc_coxmrf.study.columns import require_columns
from pymc_coxmrf.study.study import Study


def prescreened(study: Study, priors: GPriors, count: int, by: str | None) -> tuple[Study, GPriors]:
    """The features with the largest |t| between the two levels of a column, by default the event's.

    Each keeps the prior that it had among all the features. Spreading the expected number over the survivors
    would count the outcome twice, and select from noise.
    """
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < 1:
        raise InputError(f"prescreen must be the number of features to keep, not {count!r}.")
    group, features = study.event.astype(np.int64), study.features.shape[1]
    if by is not None:
        require_columns(study.table, [by], "the table")
        group = study.table[by].factorize()[0]
    name = study.recipe.event if by is None else by
    if set(group) != {0, 1}:
        raise InputError(f"To prescreen by it, column {name!r} needs exactly two values and no empty cell.")
    if count >= features:
        return study, priors
    # Among standardised features the pooled t statistic rises with this covariance.
    kept = np.sort(np.argsort(-np.abs((group - group.mean()) @ study.features), kind="stable")[:count])

    if priors.inclusion is None and priors.a is None:
        priors = replace(priors, expected_features=count * expected_share(features, priors.expected_features))
    for field in ("inclusion", "a"):
        if isinstance(values := getattr(priors, field), list | tuple | np.ndarray) and np.ndim(values):
            if len(values) != features:
                raise InputError(f"{field} must be one number or {features}, as before the prescreen.")
            priors = replace(priors, **{field: np.asarray(values)[kept]})  # type: ignore[arg-type]
    note = f"Kept the {count:,} of {features:,} features with the largest t statistics by {name!r}."
    return replace(study.with_features(kept, note), unscreened=study), priors
