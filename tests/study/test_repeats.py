import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare


def with_repeats(cohort, name, count=60):
    table = pd.concat([cohort.assign(therapy="drug"), cohort[:count].assign(therapy="radiation")])
    table = table.rename_axis(name).reset_index()
    table.insert(0, "project", "ZZ")
    return table


@pytest.mark.parametrize("name", ["patient_id", "cases.submitter_id", "submitter_id", "Kürzel"])
def test_repeated_patients_are_refused_or_collapsed(cohort, name):
    table = with_repeats(cohort, name)
    with pytest.raises(InputError, match=r"Duplicate patient IDs.*'P0'.*differ in 'therapy'"):
        prepare(table)
    study = prepare(table.assign(slide=[f"S{row}" for row in table.index]), exclude="therapy")
    assert_array_equal(study.features, prepare(cohort).features)
    assert "Dropped 60 rows that only repeated a patient." in study.account


def test_a_test_set_counts_each_patient_once(cohort):
    recipe, table = prepare(cohort).recipe, with_repeats(cohort, "patient_id")
    assert len(recipe.read(table)) == len(recipe.observe(table).time) == 200
    assert len(recipe.apply(table).features) == 260


@pytest.mark.parametrize(("count", "noise"), [(10, 0), (40, 0.2), (200, 0.5), (200, 100)])
@pytest.mark.parametrize("days", [False, True])
def test_two_samples_with_one_outcome_are_noticed_without_ids(cohort, count, noise, days):
    cohort["time"] = np.ceil(30 * cohort["time"]) if days else cohort["time"]
    again = cohort[:count].add_suffix("b", axis=0)
    again.iloc[:, :10] += np.random.default_rng(1).normal(0, noise, (count, 10))
    with pytest.raises(InputError, match=r"repeat the same patient.*distinct_patients"):
        prepare(pd.concat([cohort, again]))
    assert len(prepare(pd.concat([cohort, again]), distinct_patients=True).time) == 200 + count


@pytest.mark.parametrize("unit", [0.03, 0.3, 1, 12])
def test_tied_times_matched_pairs_and_like_patients_are_no_repeats(cohort, unit):
    table = cohort.assign(time=np.ceil(cohort["time"] / unit), pair=[f"pair {i // 2}" for i in range(200)])
    assert (
        len(prepare(table).time) == len(prepare(table[["time", "event"]].assign(x=table.g0 > 0)).time) == 200
    )


def test_ids_of_mixed_types_can_be_saved(cohort, tmp_path):
    table = cohort.set_axis(pd.Index([*range(1000, 1100), *cohort.index[100:]]))
    brief = {"draws": 10, "tune": 5, "chains": 1, "cores": 1, "random_seed": 1, "progressbar": False}
    cm.fit(table, time="time", event="event", **brief).save(tmp_path / "fit.nc")
    assert cm.load(tmp_path / "fit.nc").idata["observed_data"]["patient"].to_numpy()[0] == "1000"


def test_gdc_patients_go_by_their_barcode(cohort):
    table = with_repeats(cohort, "case_submitter_id")
    table.insert(0, "case_id", "uuid-" + table["case_submitter_id"])
    assert prepare(table, layers={"expr": cohort[["g0"]]}).patients.tolist() == cohort.index.tolist()
