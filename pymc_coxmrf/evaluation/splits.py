"""Dividing a cohort into training and test patients, and checking every division before any is fitted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from pymc_coxmrf._typing import Bools, Ints
from pymc_coxmrf.errors import InputError, check_counts, checked_seed
from pymc_coxmrf.evaluation.learned_graphs import prepare_before_learning
from pymc_coxmrf.evaluation.scores import last_scorable_time, usual_horizon
from pymc_coxmrf.study.study import Study

REPEATS, TEST_SHARE = 20, 0.1


class Split(NamedTuple):
    """Row positions, and the seed of the split's sampler."""

    training: Ints
    test: Ints
    seed: int


def make_splits(
    event: Bools, *, repeats: int | None, test_share: float | None, folds: int | None, random_seed: int | None
) -> list[Split]:
    """Splits stratified by event. Asking for more repeats leaves the earlier ones as they were."""
    check_counts(repeats=repeats, folds=folds)
    if folds is not None and test_share is not None:
        raise InputError("Give folds or test_share, not both.")
    if folds is not None and not 2 <= folds <= len(event):
        raise InputError(f"folds must be between 2 and the number of patients, {len(event):,}, not {folds}.")
    rng, splits = np.random.default_rng(checked_seed(random_seed)), []
    for _ in range(repeats or (1 if folds else REPEATS)):
        tests = _deal(event, folds, rng) if folds else [_hold_out(event, test_share, rng)]
        for test in tests:
            splits.append(
                Split(np.setdiff1d(range(len(event)), test), np.sort(test), int(rng.integers(2**32)))
            )
    return splits


def checked_horizon(
    patients: Study, splits: list[Split], horizon: float | None, options: Mapping[str, Any]
) -> float:
    """One horizon that every split can reach. Preparing each on the way finds bad input before sampling."""
    limit = np.inf
    for number, split in enumerate(splits):
        try:
            table, layers = patients.take(split.training)
            study = prepare_before_learning(table, {**options, "layers": layers})
            study.recipe.apply(*patients.take(split.test))
        except InputError as error:
            raise InputError(f"In split {number}: {error}") from error
        limit = min(limit, study.grid.follow_up.min(), last_scorable_time(patients.time[split.test]))
    horizon = usual_horizon(patients.time, limit) if horizon is None else horizon
    if not 0 < horizon <= limit:
        raise InputError(
            f"The horizon, {horizon:g}, must be above 0 and before {limit:g}, where one split's follow-up "
            "ends. Choose an earlier one, or larger test sets."
        )
    return float(horizon)


def _deal(event: Bools, folds: int, rng: np.random.Generator) -> list[Ints]:
    """Unlike scikit-learn's StratifiedKFold, this accepts fewer events, or fewer censored, than folds."""
    shuffled = rng.permutation(len(event))
    deck = shuffled[np.argsort(event[shuffled], kind="stable")]
    return [deck[fold::folds] for fold in range(folds)]


def _hold_out(event: Bools, share: float | None, rng: np.random.Generator) -> Ints:
    share = TEST_SHARE if share is None else share
    if not 0 < share < 1:
        raise InputError(f"test_share must be between 0 and 1, not {share}.")
    splitter = StratifiedShuffleSplit(1, test_size=share, random_state=int(rng.integers(2**32)))
    try:
        return np.asarray(next(splitter.split(event, event))[1])
    except ValueError as error:
        raise InputError(f"Cannot hold out {share:.0%} of these patients; try folds=. {error}") from error
