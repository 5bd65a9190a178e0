import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm, rankdata

from pymc_coxmrf.study.taming import KNOTS, SCORES
from tests.study.test_outcomes import prepare

N = 400


def study_of(values, **options):
    frame = pd.DataFrame(values).rename(columns=str)
    time = np.random.default_rng(99).exponential(size=len(frame))
    return prepare(frame.assign(time=time, event=1), **options)


def with_outlier(rng):
    return np.append(rng.normal(size=N - 1), 17_000)


SKEWED = {
    "lognormal": lambda rng: rng.lognormal(size=N),
    "counts": lambda rng: rng.negative_binomial(0.5, 0.001, N),
    "zero-inflated": lambda rng: rng.lognormal(size=N) * (rng.random(N) < 0.4),
    "outlier": with_outlier,
    "both tails": lambda rng: rng.standard_cauchy(N),
}


@pytest.mark.parametrize("kind", SKEWED)
def test_unruly_features_become_normal_scores(kind):
    x = SKEWED[kind](np.random.default_rng(0))
    study = study_of({"x": x})
    exact = norm.ppf((rankdata(x) - 0.5) / N)
    assert np.corrcoef(study.features[:, 0], exact)[0, 1] > 0.98
    assert abs(study.features).max() < 3.2
    assert study.recipe.features.loc["x", "unit"] == "per normal score"
    assert any("Converted 1" in line and "'x'" in line for line in study.account)


def test_the_recipe_states_the_transform_for_new_patients():
    study = study_of({"x": with_outlier(np.random.default_rng(0))})
    term, new = study.recipe.features.loc["x"], np.array([-50, 0.3, 1e6])
    by_hand = (np.interp(new, list(term[KNOTS]), list(term[SCORES])) - term["centre"]) / term["scale"]
    assert_allclose(study.recipe.apply(pd.DataFrame({"x": new})).features[:, 0], by_hand)
    assert by_hand[-1] == pytest.approx(study.features.max())
    assert_array_equal(study.recipe.apply(study.table).features, study.features)


@pytest.mark.parametrize("patients", [20, 50, 300, 5000])
def test_normal_samples_are_left_alone(patients):
    study = study_of(np.random.default_rng(patients).normal(size=(patients, 2000)))
    assert (study.recipe.features["unit"] != "per unit").mean() <= 0.003


def test_indicators_and_copy_numbers_keep_their_units():
    rng, rows = np.random.default_rng(0), np.arange(N)
    columns = {
        "mutation": rows < 3,
        "coded": np.where(rows % 50, 1, 3),
        "stage": rng.choice(["I", "II"], N),
        "common gain": rng.integers(-2, 3, N),
        "rare gain": np.where(rows > 396, rows - 396, 0),
        "plain": rng.normal(size=N),
    }
    terms = study_of(columns).recipe.features
    assert_array_equal(terms["gap"], [1, 2, 1, np.nan, 1, np.nan])
    assert terms["unit"].tolist() == ["1 against 0", "per unit", "against I"] + ["per unit"] * 3


def test_a_gene_that_three_patients_express_becomes_an_indicator():
    study = study_of({"x": np.append(np.zeros(N - 3), [0.2, 7.0, 900.0])})
    assert np.unique(study.features, return_counts=True)[1].tolist() == [N - 3, 3]
    assert study.recipe.features.loc["x", "gap"] > 0


def test_mandatory_covariates_and_those_who_ask_are_spared():
    x = np.random.default_rng(0).lognormal(size=N)
    z = (x - x.mean()) / x.std(ddof=1)
    assert_allclose(study_of({"x": x}, mandatory="x").covariates[:, 0], z)
    assert_allclose(study_of({"x": x}, tame=False).features[:, 0], z)


@pytest.mark.parametrize("tame", [True, False])
def test_a_new_outlier_in_a_plain_feature_is_held(tame):
    study = study_of({"x": np.random.default_rng(0).normal(size=N)}, tame=tame)
    new = study.recipe.apply(pd.DataFrame({"x": [0, 1, 0, -1, 0, 80]}))
    assert (new.features.max() == pytest.approx(6)) == tame == bool(new.account)
