import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.study.preprocessing import Preprocessing
from tests.study.test_outcomes import prepare


def z(values):
    values = np.asarray(values, dtype=float)
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def names(cohort):
    return cohort.recipe.features.index.tolist()


def random_table(seed, patients=30):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patients, 5)) * [1, 2, 3, 4, 5], columns=list("ABCDE"))
    return table.mask(rng.random(table.shape) < 0.1).assign(
        time=rng.exponential(size=patients), event=1, site=rng.choice(["x", "y", "z", None], patients)
    )


def test_values_names_and_layout(table):
    cohort = prepare(table, mandatory="age")
    assert names(cohort) == ["stage=II", "stage=III", "TP53"]
    expected = np.column_stack([table["stage"] == "II", table["stage"] == "III", table["TP53"]])
    assert_allclose(cohort.features, z(expected))
    assert_allclose(cohort.covariates, z(table[["age"]]))
    assert cohort.features.T.flags.c_contiguous
    assert cohort.recipe.covariates.loc["age", ["centre", "scale"]].tolist() == pytest.approx([60, 200**0.5])
    assert cohort.recipe.candidates["label"].tolist() == ["stage", "TP53"]
    assert (cohort.account, cohort.entry, cohort.stratum.tolist()) == ((), None, [0] * 6)


def test_choosing_columns(table):
    assert names(prepare(table, features=["TP53", "age"])) == ["TP53", "age"]
    assert names(prepare(table, exclude=["stage", "patient"])) == ["age", "TP53"]
    assert prepare(table[["time", "event", "age"]], mandatory=["age"]).features.shape == (6, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mandatory": ["Age"]}, "no column 'Age' in the table. Did you mean 'age'"),
        ({"exclude": ["nothing"]}, "no column 'nothing'"),
        ({"features": ["time"]}, "'time' cannot be a predictor"),
        ({"mandatory": ["age"], "exclude": ["age"]}, "both mandatory and excluded"),
        ({"features": []}, "No feature or mandatory covariate is left"),
        ({"event": "time"}, "must be different columns"),
        ({"strata": "age", "subgroups": "stage"}, "not both"),
        ({"preprocessing": {"rna": Preprocessing()}}, "preprocessing names 'rna'"),
        ({"preprocessing": Preprocessing(log2=True)}, "negative values.*'TP53'; rows 'b'"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(InputError, match=message):
        prepare(table, **options)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, -np.inf, 4, 5, 6], "infinite values in the table: columns 'x'; rows 'c'"),
        (["1", "2", "low", "4", "5", "6"], "should hold numbers but has 'low' in rows 'c'"),
        (["1,5", "2,5", "3,5", "1,5", "2,5", "1,5"], "should hold numbers but has '1,5'"),
        (["Male", "male", "Female"] * 2, "several ways: 'Male', 'male'"),
    ],
)
def test_bad_features(table, values, message):
    with pytest.raises(InputError, match=message):
        prepare(table.assign(x=values))


def test_duplicate_ids(table):
    with pytest.raises(InputError, match="Duplicate patient IDs in the table: 'a'"):
        prepare(table.rename(index={"b": "a"}))
    with pytest.raises(InputError, match="Duplicate patient IDs in column 'subject': '1'"):
        prepare(table.assign(subject=[1, 1, 2, 3, 4, 5]))


def test_imputing_and_dropping(table):
    table["TP53"] = ["1", "[Not Available]", " 2", "3", "10", None]
    table["stage"] = ["I", "II", None, "II", "III", "II"]
    table = table.assign(flat=0.1, rare=[1, 2, None, None, None, None], sex="F")
    before = table.copy()
    cohort = prepare(table, exclude=["age"])
    expected = [[0, 1, 1, 1, 0, 1], [0, 0, 0, 0, 1, 0], [1, 2.5, 2, 3, 10, 2.5]]
    assert_allclose(cohort.features, z(np.transpose(expected)))
    assert cohort.account == (
        "Dropped 2 features as constant: 'sex', 'flat'.",
        "Dropped 1 feature as mostly missing: 'rare'.",
        "Imputed 3 missing cells in 2 features: 'stage', 'TP53'.",
    )
    assert cohort.recipe.candidates.index.tolist() == ["stage", "TP53", "flat", "rare", "sex"]
    pd.testing.assert_frame_equal(table, before)


def test_a_categorical_sets_the_reference(table):
    table["grade"] = pd.Categorical([1, 2, 3, 1, 2, 3], categories=[4, 3, 2, 1])
    assert names(prepare(table, features=["grade"])) == ["grade=2", "grade=1"]


def test_one_event_twin_columns_and_outliers(table):
    table = table.assign(event=[1, 0, 0, 0, 0, 0], TP53=[1e4, 0, 1, 2, 1, 0])
    cohort = prepare(table.assign(twin=table["TP53"]), features=["TP53", "twin"])
    assert_allclose(cohort.features, z(table[["TP53"]]))


@pytest.mark.parametrize(
    "name", ["pfs_time", "DFS_STATUS", "OS.time", "daysToDeath", "vital status", "EFS_days"]
)
def test_other_outcomes_stay_out_unless_named(table, name):
    table = table.rename(columns={"age": name})
    cohort = prepare(table)
    assert name not in names(cohort)
    assert cohort.account == (f"Left out columns named like outcomes: {name!r}.",)
    assert names(prepare(table, features=[name])) == [name]


@pytest.mark.parametrize("name", ["OS9", "EFS", "TIMELESS", "er_status", "pack_years", "ID1", "FOS"])
def test_genes_are_not_outcomes(table, name):
    assert name in names(prepare(table.rename(columns={"age": name})))


def test_ids_never_become_features():
    table = random_table(0)
    ids = np.random.default_rng(0).choice(10**5, len(table), replace=False)
    assert prepare(table.assign(patient_id=ids)).patients.tolist() == ids.tolist()
    for suspect in (table.set_axis(pd.Index(ids, name="key")).reset_index(), table.assign(key=range(5, 35))):
        with pytest.raises(InputError, match="'key' of the table looks like patient IDs"):
            prepare(suspect)
        assert "key" not in names(prepare(suspect, exclude=["key"]))


def test_dates_and_free_text():
    table = random_table(0).assign(seen=pd.date_range("2020-01-01", periods=30).strftime("%d/%m/%Y"))
    assert "Dropped 1 feature as dates, IDs or too many categories: 'seen'." in prepare(table).account
    with pytest.raises(InputError, match="'seen' cannot be mandatory"):
        prepare(table, mandatory=["seen"])
    with pytest.raises(InputError, match="should hold numbers but has '0%'"):
        prepare(table.assign(ki67=[f"{i}%" for i in range(30)]))


def test_strata(table):
    cohort = prepare(table, strata="stage")
    assert (cohort.recipe.strata, cohort.stratum.tolist()) == (("I", "II", "III"), [0, 1, 2, 1, 0, 1])
    assert names(cohort) == ["age", "TP53"]


def test_subgroups(table):
    cohort = prepare(table.assign(arm=list("BABABA")), subgroups="arm", features=["TP53"], mandatory=["age"])
    assert names(cohort) == ["A:TP53", "B:TP53"]
    assert cohort.recipe.features[["label", "group"]].to_numpy().tolist() == [["TP53", "A"], ["TP53", "B"]]
    assert_allclose(cohort.features[1::2], np.column_stack([z([-1, 0, 3]), np.zeros(3)]))
    assert_allclose(cohort.features[::2], np.column_stack([np.zeros(3), z([0.5, 2, 1.5])]))
    assert_allclose(cohort.covariates, z(table[["age"]]))
    assert cohort.stratum.tolist() == [1, 0] * 3


def test_log2(table):
    table["TP53"] = [0, 1, 3, 7, 15, 31]
    cohort = prepare(table, features=["TP53"], mandatory=["age"], preprocessing=Preprocessing(log2=True))
    assert_allclose(cohort.features[:, 0], z(range(6)))
    assert_allclose(cohort.covariates, z(table[["age"]]))


@pytest.mark.parametrize(("share", "kept"), [(0.5, "D"), (0.6, "BD"), (0.9, "BCD"), (1, "ABCD")])
def test_variance_share(table, share, kept):
    # The variances are as 1 : 9 : 4 : 16.
    genes = {gene: size * table["TP53"] for gene, size in zip("ABCD", [1, 3, 2, 4], strict=True)}
    steps = Preprocessing(variance_share=share)
    assert names(
        prepare(table[["time", "event"]].assign(**genes), preprocessing=steps, merge_copies=False)
    ) == list(kept)


def test_prevalence_spares_the_graph(table):
    mutations = pd.DataFrame(np.tri(6, 4, -2), index=table.index, columns=list("ABCD"))
    options = {"layers": {"mut": mutations}, "preprocessing": {"mut": Preprocessing(prevalence=0.5)}}
    assert names(prepare(table, **options)) == ["mut:A", "mut:B"]
    cohort = prepare(table, **options, graph=nx.Graph([("D", "A")]))
    assert names(cohort) == ["mut:A", "mut:B", "mut:D"]
    assert (
        cohort.account[0] == "Filters kept 3 of 4 features in layer 'mut' (non-zero in 50% of patients), "
        "1 of them only for being in the graph."
    )
    with pytest.raises(InputError, match="prevalence must be a share"):
        Preprocessing(prevalence=5)


def test_anndata(table, expression):
    annotated = anndata.AnnData(scipy.sparse.csr_matrix(expression), obs=table.drop(columns="TP53"))
    annotated.var_names = expression.columns
    assert_allclose(prepare(annotated, exclude=["age", "stage"]).features, z(expression))
    assert_allclose(prepare(table, layers={"expr": annotated[::-1]}).features, z(expression))


def test_block_size_makes_no_difference(monkeypatch):
    whole = prepare(random_table(0))
    monkeypatch.setattr("pymc_coxmrf.study.columns.BLOCK_COLUMNS", 2)
    assert_allclose(prepare(random_table(0)).features, whole.features, atol=1e-14)


@given(st.integers(0, 1000), st.permutations(range(30)), st.permutations(range(8)))
def test_row_and_column_order(seed, rows, columns):
    table, steps = random_table(seed), Preprocessing(variance_share=0.8)
    cohort, shuffled = (prepare(t, preprocessing=steps) for t in (table, table.iloc[rows, columns]))
    assert sorted(names(shuffled)) == sorted(names(cohort))
    assert shuffled.patients.tolist() == rows
    assert_array_equal(shuffled.time, cohort.time[rows])
    order = cohort.recipe.features.index.get_indexer(names(shuffled))
    assert_allclose(shuffled.features, cohort.features[np.ix_(rows, order)], atol=1e-12)


@given(st.integers(0, 1000), st.floats(-1e6, 1e6), st.floats(1e-12, 1e12))
def test_shifting_and_rescaling(seed, shift, factor):
    table = random_table(seed)
    table.loc[0, "time"] = 0
    cohort = prepare(table)
    changed = prepare(table.assign(A=(table["A"] + shift) * factor, time=table["time"] * factor))
    assert_allclose(changed.features, cohort.features, atol=1e-8)
    assert_allclose(changed.time, cohort.time * factor)


def test_stages_and_declared_columns_are_categories(table):
    table = table.assign(stage=["1", "2", "3a", "1", "2", "2"], grade=[10, 2, 9, 2, 9, 10])
    study = prepare(table, features=["stage", "grade"], categorical="grade")
    assert names(study) == ["stage=2", "stage=3a", "grade=9", "grade=10"]
    assert_array_equal(study.recipe.apply(table[:2]).features, study.features[:2])
    with pytest.raises(InputError, match="no column 'grde'"):
        prepare(table, categorical="grde")


@pytest.mark.parametrize(
    ("sizes", "intervals"),
    [([1000], 1000), ([1500], 1000), ([1500, 1200], 2000), ([1500, 20], 1520), ([12_000, 20], 1020)],
)
def test_only_a_very_large_cohort_gets_a_coarser_grid_by_default(sizes, intervals):
    rng, site = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    table = pd.DataFrame({"time": rng.exponential(size=len(site)), "x": rng.normal(size=len(site))})
    table = table.assign(site=site, event=1)
    study = prepare(table, time="time", event="event", event_value=1, strata="site")
    assert len(study.grid.cuts) == intervals
    assert study.grid.grouped == (intervals == len(table)) != ("1,000 intervals" in repr(study))
