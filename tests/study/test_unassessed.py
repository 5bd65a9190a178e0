from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pymc_coxmrf as cm
from tests.study.test_outcomes import prepare


def with_stages(cohort, *stages):
    return cohort.assign(stage=np.resize(np.array(stages, object), len(cohort)))


@pytest.mark.parametrize(
    "stages",
    [
        ["STAGE I", "STAGE IIA", "STAGE IV", "STAGE X"],
        ["G1", "G2", "High Grade", "GX"],
        ["pT1c", "pT2", "pTis", "pTx"],
        ["N0 (i-)", "N1mi", "ypN2", "NX"],
        ["cM0 (i+)", "M0", "M1", "MX"],
        ["1", "2", "3a", "X"],
        ["I", "II", "III", "x"],
        ["R0", "R1", "R2", "RX"],
        ["low", "medium", "high", "Grade cannot be assessed"],
    ],
)
@pytest.mark.parametrize("role", [{}, {"mandatory": "stage"}, {"strata": "stage"}, {"categorical": "stage"}])
def test_it_is_an_empty_cell(cohort, stages, role):
    study = prepare(with_stages(cohort, *stages), **role)
    expected = prepare(with_stages(cohort, *stages[:3], None), **role)
    assert len(study.time) == (150 if {"mandatory", "strata"} & set(role) else 200)
    for part in ("features", "covariates", "stratum"):
        assert_array_equal(getattr(study, part), getattr(expected, part))
    assert (
        f"Took {stages[3]!r} (cannot be assessed) for a missing value in 50 cells of 'stage'."
        in study.account
    )


@pytest.mark.parametrize(
    "levels",
    [
        ["CA", "LA", "TX"],
        ["control", "Tx"],
        ["1", "2", "7", "X"],
        ["I", "IV", "IX", "X"],
        ["A", "X"],
        ["I", "unknown"],
    ],
)
def test_other_levels_stay(cohort, levels):
    study = prepare(with_stages(cohort, *levels), categorical="stage")
    assert set(study.recipe.levels["stage"]) == set(levels)


def test_one_new_patient_is_read_as_in_training(cohort):
    table = with_stages(cohort, "T1", "T2", "T2", "TX")
    study = prepare(table)
    assert_array_equal(study.recipe.apply(table[3:4]).features, study.features[3:4])
    with pytest.raises(cm.InputError, match="mandatory 'stage' has no value in rows 'P3'"):
        prepare(table, mandatory="stage").recipe.apply(table[3:4])


def test_a_saved_fit_that_has_the_level_keeps_it(cohort):
    study = prepare(with_stages(cohort, "T1", "T2", "TY"), mandatory="stage")
    covariates = study.recipe.covariates.replace("TY", "TX")
    recipe = replace(study.recipe, covariates=covariates, levels={"stage": ("T1", "T2", "TX")})
    table = with_stages(cohort, "T1", "T2", "TX").astype({"stage": pd.CategoricalDtype()})
    for again in (recipe.apply(table), recipe.observe(table)):
        assert_array_equal(again.covariates, study.covariates)
