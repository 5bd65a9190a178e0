import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pymc_coxmrf as cm
from pymc_coxmrf.results.saved_recipe import recipe_from_tree, recipe_to_tree

ROWS = {"entry": "start", "time": "stop", "event": "event", "patient": "who", "mandatory": "dose"}


@pytest.fixture
def rows():
    """Out of order, and with a gap in c's follow-up."""
    values = [
        ("a", 1, 4, 1, 4.0, 0.5),
        ("b", 0, 2, 1, 1.0, -1.0),
        ("a", 0, 1, 0, 0.0, 0.5),
        ("c", 0, 3, 0, 2.0, 2.0),
        ("c", 5, 6, 1, 2.0, np.nan),
    ]
    return pd.DataFrame(values, columns=["who", "start", "stop", "event", "dose", "gene"])


def test_features_go_by_patient_and_covariates_by_row(rows):
    study = cm.prepare(rows, **ROWS)
    assert list(study.patients) == ["a", "b", "c"]
    assert_array_equal(
        [study.subject, study.entry, study.time], [[0, 0, 1, 2, 2], [0, 1, 0, 0, 5], [1, 4, 2, 3, 6]]
    )
    assert_allclose(study.features[:, 0], [0, -1, 1], atol=1e-12)
    # The patients' mean doses are 3, 1 and 2, and a's varies about its own by 3.
    assert_allclose(study.covariates[:, 0], (np.array([0, 4, 1, 2, 2]) - 2) / np.sqrt((2 + 3) / 2))
    assert repr(study).startswith("3 patients, 3 events")
    assert list(study.take(np.array([2]))[0]["stop"]) == [3, 6]


def test_a_layer_is_joined_on_the_patient_and_can_hold_a_mandatory_column(rows, write):
    layer = pd.DataFrame({"x": [3.0, 9.0, 1.0], "y": [5.0, 7.0, 6.0]}, pd.Index(list("cza"), name="patient"))
    study = cm.prepare(
        write(rows.to_csv(index=False)), **ROWS | {"mandatory": "rna:y"}, layers={"rna": layer}
    )
    assert_array_equal(study.layers["rna"], [[1, 6], [3, 5]])
    assert_array_equal(np.sign(study.covariates[:, 0]), [1, 1, -1, -1])


def test_a_suffixed_column_can_change_if_it_is_mandatory(rows):
    wide = rows.rename(columns={"dose": "dose_dna", "gene": "gene_dna"})
    study = cm.prepare(wide, **ROWS | {"mandatory": "dose_dna"}, suffixes="dna")
    assert_allclose(study.covariates, cm.prepare(rows, **ROWS).covariates)


def test_a_row_without_a_mandatory_value_is_dropped_alone(rows):
    rows.loc[2, "dose"] = np.nan
    study = cm.prepare(rows, **ROWS)
    assert_array_equal(study.entry, [1, 0, 0, 5])
    assert "Dropped 1 row with no value for the mandatory 'dose'." in study.account


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"start": [0.5, 0, 0, 0, 5]}, {}, r"overlap.*a: \(0, 1\] and \(0.5, 4\]"),
        ({"event": [1, 1, 1, 0, 0]}, {}, "'a' have rows after an event"),
        ({}, {"mandatory": []}, "'dose' changes.*mandatory="),
        ({"site": list("xxyyy")}, {"strata": "site"}, "stratum, 'site', cannot change"),
        ({}, {"patient": "whom"}, "no column 'whom'"),
        ({}, {"entry": None}, "Duplicate patient IDs.*entry= and patient="),
        ({}, {"varying": "dose"}, "go together"),
        ({}, {"varying": "dose", "periods": [3, 2]}, "positive and increasing"),
        ({}, {"intervals": [1, "a year"]}, "positive and increasing"),
        ({}, {"intervals": 2.5}, "unless a whole number"),
        ({}, {"varying": "dose", "periods": 1}, "up to 1 has no events"),
        ({}, {"varying": "dose", "periods": 5}, "'dose, after 5' cannot be estimated"),
    ],
)
def test_mistakes_are_named(rows, change, options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.prepare(rows.assign(**change), **ROWS | options)


def test_periods_split_the_rows_and_give_each_its_own_term(table):
    study = cm.prepare(table, time="time", event="event", features=[], varying="TP53", periods=[3])
    assert list(study.recipe.covariates.index) == ["TP53, up to 3", "TP53, after 3"]
    # d's event is at the cut, and so belongs to the first period.
    assert_array_equal(study.subject, [0, 0, 1, 2, 2, 3, 4, 4, 5, 5])
    assert_array_equal(study.time, [3, 5, 2, 3, 8, 3, 3, 9, 3, 4])
    assert_array_equal(np.flatnonzero(study.event), [1, 4, 5])
    z = ((table["TP53"] - 1) / table["TP53"].std()).to_numpy()[study.subject]
    assert_allclose(study.covariates, np.column_stack([z * (study.time <= 3), z * (study.time > 3)]))
    assert recipe_from_tree(recipe_to_tree(study.recipe)).covariates.equals(study.recipe.covariates)


def test_a_third_status_must_be_explained(table):
    table, options = (
        table.assign(event=[1, 0, 2, 1, 0, 2]),
        {"time": "time", "event": "event", "event_value": 1},
    )
    with pytest.raises(cm.InputError, match=r"'0', '2'.*competing="):
        cm.prepare(table, **options)
    with pytest.raises(cm.InputError, match="competing event '3': No patient"):
        cm.prepare(table, **options, competing=[2, 3])
    assert_array_equal(cm.prepare(table, **options, competing=[]).outcome.cause, [1, 0, 0, 1, 0, 0])
    study = cm.prepare(table, **options, competing=2)
    assert_array_equal(study.outcome.cause, table["event"])
    assert_array_equal(study.for_cause(2).event, table["event"] == 2)
    words = table.assign(event=["Dead", "Alive", "Lost to follow-up"] * 2)
    assert cm.prepare(words, **options | {"event_value": "Dead"}).outcome.cause.sum() == 2


@pytest.mark.parametrize("options", [ROWS, ROWS | {"event_value": 1, "competing": 0, "patient": None}])
def test_lees_model_refuses(rows, options):
    table = rows if options["patient"] else rows.drop(columns="who")
    with pytest.raises(cm.InputError, match=r"g-prior model.*cannot take"):
        cm.fit_gprior(table, **options, prescreen=1)
