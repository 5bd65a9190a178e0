import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("ABCD"))
    return frame.assign(time=rng.exponential(size=60), event=np.arange(60) % 4 > 0, site=np.arange(60) % 5)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x": 1.0}, {}, "'x' cannot be mandatory: constant"),
        ({"x": "a"}, {}, "'x' cannot be mandatory: constant"),
        ({"x": lambda t: t.A - 2 * t.B}, {}, "covariates 'A', 'B', 'x' are collinear"),
        ({"x": lambda t: t.site % 2}, {"strata": "site"}, "'x' cannot be estimated"),
        ({"x": lambda t: t.A + t.site}, {"strata": "site"}, "'A', 'x' are collinear within strata"),
        (
            {"x": lambda t: t.D * (t.site == 0), "event": lambda t: t.site > 0},
            {"strata": "site"},
            "'x' cannot",
        ),
    ],
)
def test_mandatory_covariates_without_an_estimate_are_named(wide, change, options, message):
    with pytest.raises(InputError, match=message):
        prepare(wide.assign(**change), mandatory=["A", "B", "C", "x"], **options)


def test_patients_who_lack_a_mandatory_covariate_are_left_out(wide):
    wide = wide.rename_axis("patient_id")
    layer = wide[["C", "D"]].assign(C=wide["C"].where(wide.index < 58))
    table = wide.assign(A=wide["A"].where(wide.index >= 35))
    study = prepare(table, mandatory=["A", "expr:C"], layers={"expr": layer})
    assert study.patients.tolist() == list(range(35, 58))
    assert "Dropped 37 patients with no value for the mandatory 'A', 'expr:C'." in study.account
    assert_array_equal(study.recipe.observe(table, {"expr": layer}).covariates, study.covariates)
    with pytest.raises(InputError, match="mandatory 'A' has no value in rows '0'"):
        study.recipe.apply(table, {"expr": layer})


def test_features_that_mark_a_stratum_are_dropped(wide):
    study = prepare(wide.assign(scanner=wide["site"] ** 2), strata="site")
    assert study.recipe.features.index.tolist() == list("ABCD")
    assert "Dropped 1 feature as constant within strata: 'scanner'." in study.account


def test_copies_count_once_and_pool_their_edges(wide):
    table = wide.drop(columns="site").assign(E=5 - 2 * wide["A"], F=wide["A"], G=wide["A"] + 1e-6 * wide["B"])
    graph = nx.Graph([("A", "E"), ("E", "B"), ("F", "B"), ("F", "C")])
    study = prepare(table[table.columns[::-1]], graph=graph)
    names = study.recipe.features.index
    assert sorted(names) == list("ABCDG")
    assert study.recipe.copies[["of", "sign"]].T.to_dict("list") == {"F": ["A", 1], "E": ["A", -1]}
    edges = pd.DataFrame(study.graph.toarray(), names, names).stack()
    assert edges[edges > 0].to_dict() == dict.fromkeys(map(tuple, ["AB", "BA", "AC", "CA"]), 1)
    assert_array_equal(study.recipe.apply(table[list("ABCDG")]).features, study.features)
    assert prepare(table, merge_copies=False).features.shape[1] == 7


@pytest.mark.parametrize("rare", ["a", "z", None])
def test_a_mandatory_level_without_events_is_named(wide, rare):
    stage = np.where(np.arange(60) % 20 == 0, rare or "m", np.resize(["m", "n", "n"], 60))
    notes = [line for line in prepare(wide.assign(stage=stage), mandatory="stage").account if "prior" in line]
    assert [line.split()[3] for line in notes] == ([f"'stage={rare}'"] if rare else [])
