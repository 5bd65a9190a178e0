import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.results.saved_recipe import recipe_from_tree, recipe_to_tree
from pymc_coxmrf.study.preprocessing import Preprocessing
from tests.study.test_outcomes import prepare


def test_new_patients_get_the_training_values(table):
    recipe = prepare(table, mandatory=["age"]).recipe
    new = pd.DataFrame({"TP53": [np.nan, 8], "stage": ["III", None], "other": "x", "age": [60, 90]}, [9, 4])
    design = recipe.apply(new)
    training = np.column_stack([table["stage"] == "II", table["stage"] == "III", table["TP53"]])
    expected = ([[0, 1, 1], [1, 0, 8]] - training.mean(axis=0)) / training.std(axis=0, ddof=1)
    assert design.patients.tolist() == [9, 4]
    assert_allclose(design.features, expected)
    assert_allclose(design.covariates[:, 0], [0, 30 / 200**0.5])


def test_one_patient_from_a_file(table, write):
    cohort = prepare(table.reset_index(drop=True))
    design = cohort.recipe.apply(write("stage,age,TP53\nII,60,-1\n"))
    assert_array_equal(design.features, cohort.features[[1]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns="TP53"), "no column 'TP53'"),
        (lambda new: new.assign(stage="IV"), "'stage' of the table has 'IV', which no training patient had"),
        (lambda new: new.assign(site=3), "'site' of the table has '3'"),
        (lambda new: new.assign(site=None), "'site' has no value in rows 'a'"),
        (lambda new: new.assign(age="old"), "'age' of the table should hold numbers"),
        (lambda new: new.assign(age=np.inf), "infinite values"),
    ],
)
def test_bad_new_patients(table, change, message):
    table["site"] = [1, 2] * 3
    with pytest.raises(InputError, match=message):
        prepare(table, strata="site").recipe.apply(change(table))


def test_new_patients_need_their_layers(table, expression):
    cohort = prepare(table, layers={"expr": expression})
    with pytest.raises(InputError, match="uses the layers 'expr'"):
        cohort.recipe.apply(table)
    with pytest.raises(InputError, match=r"1 patient of the table cannot be found.*'a'"):
        cohort.recipe.apply(table, {"expr": expression[1:]})
    design = cohort.recipe.apply(table[[]], {"expr": expression[:0:-1]}, drop_unmatched=True)
    assert design.patients.tolist() == list("bcdef")
    assert_array_equal(design.features, cohort.features[1:])


def test_outcomes_use_the_training_coding(table):
    recipe = prepare(table.assign(event=table["event"] + 1), event_value=2).recipe
    outcome = recipe.outcomes(pd.DataFrame({"time": [3, 0], "event": [2, 1]}))
    assert (outcome.stop.tolist(), outcome.event.tolist()) == ([3, 0], [True, False])
    with pytest.raises(InputError, match="values '0', which no training patient had"):
        recipe.outcomes(table)
    with pytest.raises(InputError, match="'time' has no value in rows 'a'"):
        recipe.outcomes(table.assign(time=np.nan))


@pytest.mark.parametrize(
    "options",
    [
        {"subgroups": "arm", "mandatory": ["stage"], "preprocessing": Preprocessing(log2=True)},
        {"mandatory": ["age"], "exclude": ["rna:TGFβ/1"], "event_value": 1},
    ],
)
def test_round_trip_through_a_file(table, tmp_path, options):
    table["arm"] = list("AAABBB")
    layers = {"rna": pd.DataFrame({"TGFβ/1": [1, 5, np.nan, 2, 8, 3], "flat": 1}, index=table.index)}
    cohort = prepare(table, layers=layers, **options)
    recipe_to_tree(cohort.recipe).to_netcdf(tmp_path / "recipe.nc", engine="h5netcdf")
    loaded = recipe_from_tree(xr.load_datatree(tmp_path / "recipe.nc", engine="h5netcdf"))
    for name, value in vars(cohort.recipe).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(loaded, name), value, check_exact=True)
        else:
            assert getattr(loaded, name) == value
    assert_array_equal(loaded.apply(table, layers).features, cohort.features)
    assert_array_equal(loaded.apply(table, layers).covariates, cohort.covariates)
