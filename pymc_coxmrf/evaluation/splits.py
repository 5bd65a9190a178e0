"""Dividing a cohort into training and test patients, and checking every division before any is fitted."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError, check_counts, checked_seed
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study

REPEATS, TEST_SHARE = 20, 0.1
# Later than this quantile of the observed times, a few heavily weighted patients decide the scores.
HORIZON_QUANTILE = 0.8


class Split(NamedTuple):
    """Row positions, and the seed of the split's sampler."""

    training: Ints
    test: Ints
    seed: int
    number: int


def make_splits(
    event: Bools, *, repeats: int | None, test_share: float | None, folds: int | None, random_seed: int | None
) -> list[Split]:
    """Splits stratified by event. Asking for more repeats leaves the earlier ones as they were."""
    check_counts(repeats=repeats, folds=folds)
    if folds is not None and test_share is not None:
        raise InputError("Give folds or test_share, not both.")
    if folds is not None and not 2 <= folds <= len(event):
        raise InputError(f"folds must be between 2 and the number of patients, {len(event):,}, not {folds}.")
    rng, splits = np.random.default_rng(checked_seed(random_seed)), list[Split]()
    for _ in range(repeats or (1 if folds else REPEATS)):
        tests = deal(event, folds, rng) if folds else [_hold_out(event, test_share, rng)]
        for test in tests:
            training = np.setdiff1d(range(len(event)), test)
            splits.append(Split(training, np.sort(test), int(rng.integers(2**32)), len(splits)))
    return splits


def check_categories(study: Study, splits: list[Split]) -> None:
    """No fit can predict for a category or stratum that only its test patients have."""
    recipe, tables = study.recipe, {"": study.table, **study.layers}
    terms = pd.concat([recipe.covariates, recipe.features]).query("level != ''")
    strata = [] if recipe.strata_column is None else [("", recipe.strata_column)]
    for layer, label in dict.fromkeys([*strata, *zip(terms["layer"], terms["label"], strict=True)]):
        codes, levels = pd.factorize(as_labels(tables[layer][label]))
        for split in splits:
            if len(unseen := np.setdiff1d(codes[split.test], [-1, *codes[split.training]])):
                raise InputError(
                    f"In split {split.number}: only test patients have {listed(levels[unseen])} in column "
                    f"{label!r}. Merge rare categories, or exclude the column."
                )


def usual_horizon(time: Floats, limit: float) -> float:
    return float(min(np.quantile(time, HORIZON_QUANTILE), _last_scorable_time(time), limit))


def checked_horizon(outcome: Outcome, splits: list[Split], horizon: float | None) -> float:
    """One horizon that every split's test set, and every stratum of its training set, reaches."""
    time, limit = pd.Series(outcome.stop), np.inf
    for split in splits:
        follow_up = time.iloc[split.training].groupby(outcome.stratum[split.training]).max().min()
        limit = min(limit, follow_up, _last_scorable_time(outcome.stop[split.test]))
    horizon = usual_horizon(outcome.stop, limit) if horizon is None else horizon
    if not 0 < horizon <= limit:
        raise InputError(
            f"The horizon, {horizon:g}, must be above 0 and before {limit:g}, where one split's follow-up "
            "ends. Choose an earlier one, or larger test sets."
        )
    return float(horizon)


def deal(event: Bools, folds: int, rng: np.random.Generator) -> list[Ints]:
    """Unlike scikit-learn's StratifiedKFold, this accepts fewer events, or fewer censored, than folds."""
    shuffled = rng.permutation(len(event))
    deck = shuffled[np.argsort(event[shuffled], kind="stable")]
    return [deck[fold::folds] for fold in range(folds)]


def _last_scorable_time(time: Floats) -> float:
    """Someone must be known to outlive a time for it to be scored."""
    return float(time.max() * (1 - 1e-6))


def _hold_out(event: Bools, share: float | None, rng: np.random.Generator) -> Ints:
    share = TEST_SHARE if share is None else share
    if not 0 < share < 1:
        raise InputError(f"test_share must be between 0 and 1, not {share}.")
    splitter = StratifiedShuffleSplit(1, test_size=share, random_state=int(rng.integers(2**32)))
    try:
        return np.asarray(next(splitter.split(event, event))[1])
    except ValueError as error:
        raise InputError(f"Cannot hold out {share:.0%} of these patients; try folds=. {error}") from error
