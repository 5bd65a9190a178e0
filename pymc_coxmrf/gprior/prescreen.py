"""Features that Lee's model leaves out: by the paper's two-sample t-test, or for being too rare."""

from dataclasses import replace

import numpy as np

from pymc_coxmrf._typing import Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.model import GPriors
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.mrf.calibration import expected_share
from pymc_coxmrf.study.columns import require_columns
from pymc_coxmrf.study.study import Study

# An indicator needs this share of the patients on each side, within these bounds on their number.
_LEAST_SHARE, _FEWEST_CARRIERS = 0.05, (5, 10)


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
    note = f"Kept the {count:,} of {features:,} features with the largest t statistics by {name!r}."
    return _keeping(study, priors, kept, note)


def without_rare_indicators(study: Study, priors: GPriors) -> tuple[Study, GPriors]:
    """The default g-prior of an indicator that k patients have gives its log hazard ratio an SD of 10/√k.

    So the few who have it get whatever hazard their own outcomes suggest, be it a million times the others'.
    """
    terms, fewest = study.recipe.features, int(np.clip(_LEAST_SHARE * len(study.features), *_FEWEST_CARRIERS))
    carriers = np.minimum(np.sum(study.features > 0, axis=0), np.sum(study.features < 0, axis=0))
    rare = terms["gap"].notna().to_numpy() & (carriers < fewest)
    if not (rare.any() and priors.has_usual_slab):
        return study, priors
    what = f"{counted(rare.sum(), 'binary feature')} with under {fewest} patients on one side"
    if rare.all():
        raise InputError(f"The g-prior model cannot estimate the {what}. Use cm.fit.")
    note = f"Left out of the g-prior model {what}, which cm.fit can take: {listed(terms.index[rare])}."
    return _keeping(study, priors, np.flatnonzero(~rare), note)


def _keeping(study: Study, priors: GPriors, kept: Ints, note: str) -> tuple[Study, GPriors]:
    features = study.features.shape[1]
    if priors.inclusion is None and priors.a is None:
        share = expected_share(features, priors.expected_features)
        priors = replace(priors, expected_features=len(kept) * share)
    for field in ("inclusion", "a"):
        if isinstance(values := getattr(priors, field), list | tuple | np.ndarray) and np.ndim(values):
            if len(values) != features:
                raise InputError(f"{field} must be one number or {features}, as before any were left out.")
            priors = replace(priors, **{field: np.asarray(values)[kept]})  # type: ignore[arg-type]
    return replace(study.with_features(kept, note), unscreened=study.unscreened or study), priors
