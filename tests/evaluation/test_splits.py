import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation.splits import make_splits

EVENT = np.random.default_rng(0).permutation(200) < 30


def split(event=EVENT, **options):
    return make_splits(
        event, **dict.fromkeys(["repeats", "test_share", "folds"]) | {"random_seed": 0} | options
    )


def held_out(**options):
    return [tuple(test) for _, test, *_ in split(**options)]


def test_the_default_is_the_papers_design():
    assert len(set(held_out())) == len({seed for *_, seed in split()}) == 20
    for training, test, *_ in split():
        assert (len(test), EVENT[test].sum()) == (20, 3)
        assert_array_equal(np.sort([*training, *test]), range(200))


@pytest.mark.parametrize("folds", [2, 7, 40])
def test_each_round_of_folds_holds_everyone_out_once(folds):
    splits = split(folds=folds, repeats=2)
    for part in splits[:folds], splits[folds:]:
        assert_array_equal(np.sort(np.concatenate([test for _, test, *_ in part])), range(200))
    assert not any(set(training) & set(test) for training, test, *_ in splits)
    assert np.ptp([EVENT[test].sum() for _, test, *_ in splits]) <= 1
    assert np.ptp([len(test) for _, test, *_ in splits]) <= 1
    assert not np.array_equal(splits[0].test, splits[folds].test)


def test_the_seed_decides_and_more_repeats_keep_the_first():
    assert held_out(repeats=5)[:3] == held_out(repeats=3) != held_out(repeats=3, random_seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 5, "test_share": 0.2}, "not both"),
        ({"folds": 1}, "between 2"),
        ({"folds": 201}, "between 2"),
        ({"test_share": 10}, "between 0 and 1"),
        ({"test_share": 0.001}, "Cannot hold out"),
        ({"repeats": 0}, "whole number"),
        ({"random_seed": -1}, "random_seed"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(cm.InputError, match=message):
        split(**options)
