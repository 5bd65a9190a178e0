import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare


def logged(patients, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(np.linspace(5, 11, 30), 1.5, (patients, 30))).add_prefix("g")


def trained(values, **options):
    return prepare(values.assign(time=np.arange(1.0, len(values) + 1), event=1), **options).recipe


MISTAKES = {
    "unlogged": (lambda x: x, lambda x: 2**x),
    "z-scored": (lambda x: x, lambda x: (x - np.linspace(5, 11, 30)) / 1.5),
    "logged": (lambda x: 2**x, lambda x: x),
    "per thousand": (lambda x: 2**x, lambda x: 1000 * 2**x),
}


@pytest.mark.parametrize("patients", [1, 6, 50])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_another_scale_is_refused(mistake, patients):
    right, wrong = MISTAKES[mistake]
    recipe, new = trained(right(logged(200, 0))), logged(patients, 1)
    assert len(recipe.apply(right(new)).features) == patients
    with pytest.raises(InputError, match=r"another scale.* in 'g.*rescale=True"):
        recipe.apply(wrong(new))


@pytest.mark.parametrize("patients", [1, 50])
@pytest.mark.parametrize("mandatory", [(), "age"])
def test_one_column_in_another_unit_is_named(patients, mandatory):
    training, new = (
        logged(size, size).assign(age=lambda t: 60 + 7 * (t.pop("g0") - 5)) for size in (200, patients)
    )
    recipe = trained(training, mandatory=mandatory)
    recipe.apply(new[:1].assign(age=104))
    for factor in (365.25, 12):
        with pytest.raises(InputError, match="training patients in 'age'\\. "):
            recipe.apply(new.assign(age=factor * new["age"]))


def test_a_cohort_can_be_standardised_on_itself():
    training, new = (
        logged(200, seed).assign(mutated=np.arange(200) % (2 + 8 * seed) == 0) for seed in (0, 1)
    )
    training["g1"], new["g1"] = 2 ** training["g1"], 2 ** new["g1"]
    recipe, genes = trained(training, mandatory="g0"), training.columns[1:-1]
    shifted = training.assign(**(3 * training[genes] - 100))
    assert_allclose(recipe.apply(shifted, rescale=True).features, recipe.apply(training).features, atol=1e-9)

    right = recipe.apply(new)
    other = recipe.apply(new.assign(**2 ** new[genes[1:]]).assign(g5=np.nan), rescale=True)
    agreement = pd.DataFrame(other.features).corrwith(pd.DataFrame(right.features).drop(columns=4)).dropna()
    assert agreement.min() > 0.97
    assert not other.features[:, 4].any()
    assert_allclose(other.features[:, -1], right.features[:, -1])
    assert_allclose(other.covariates, right.covariates)
    with pytest.raises(InputError, match="at least 20 patients"):
        recipe.apply(new[:5], rescale=True)


def test_a_fit_refuses_or_rescales(cohort):
    brief = {"draws": 20, "tune": 20, "chains": 1, "cores": 1, "random_seed": 1, "progressbar": False}
    fit, shifted = cm.fit(cohort, time="time", event="event", **brief), cohort.iloc[:, :10] + 8
    with pytest.raises(InputError, match="another scale"):
        fit.predict_risk(shifted)
    assert_allclose(fit.predict_risk(shifted, rescale=True), fit.predict_risk(cohort), atol=1e-9)


@pytest.mark.parametrize("mandatory", [(), "sex"])
def test_an_indicator_in_another_coding_is_refused(mandatory):
    table = logged(60, 0).assign(sex=np.arange(60) % 3 == 0)
    with pytest.raises(InputError, match="training patients in 'sex'"):
        trained(table, mandatory=mandatory).apply(table.assign(sex=table["sex"] + 1))
