from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import pymc_coxmrf as cm
from pymc_coxmrf.cli import main
from pymc_coxmrf.evaluation.comparisons import paired_tests
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.study import preparing
from tests.evaluation import naive
from tests.evaluation.cohorts import GENES, OUTCOME, SHORT, cohort, outcomes

TABLE = cohort()


def evaluate(table=TABLE, **options):
    """The evaluation and the fits that it made."""
    fits = []

    def fitter(*arguments, **keywords):
        fits.append(cm.fit(*arguments, **keywords))
        return fits[-1]

    return cm.evaluate(table, fitter=fitter, cores=1, **OUTCOME, **SHORT | options), fits


@pytest.fixture(scope="module")
def study():
    return evaluate(mandatory="age", folds=3)


def test_each_split_is_fitted_without_its_test_set_and_scored_on_it(study):
    result, fits = study
    assert len(fits) == 3
    for number, fit in enumerate(fits):
        test = result.held_out[number]
        assert list(fit.idata["observed_data"]["patient"].values) == list(TABLE.index[~test])
        expected = cm.score(fit, TABLE[test], times=result.horizon).summary
        assert_frame_equal(result.scores.loc[number], expected)
        assert_allclose(result.coefficients.loc[number, GENES], fit.summary().loc[GENES, "beta_mpm"])
        risks = result.predictions.xs((number, "Cox-MRF"), level=["split", "model"])["risk"]
        assert_allclose(risks, fit.predict_risk(TABLE.loc[risks.index]))
    assert result.stable(1) == ["g0"]


def test_each_training_set_is_prepared_once(monkeypatch):
    sizes, learn = [], preparing._learn_recipe

    def counting(tables, *arguments):
        sizes.append(len(tables[""]))
        return learn(tables, *arguments)

    monkeypatch.setattr(preparing, "_learn_recipe", counting)
    evaluate(folds=2)
    assert sizes == [90, 45, 45]


def test_noise_does_not_beat_the_clinical_model_under_heavy_ties():
    table = cohort(400).drop(columns="age")
    years = np.ceil(np.random.default_rng(0).exponential(np.exp(-1.5 * table["g0"])) / 0.6)
    table = table.assign(time=np.minimum(years, 4), event=1 * (years <= 4))
    ibs = evaluate(table, mandatory="g0", folds=3, draws=150)[0].summary["IBS"]
    assert ibs["Cox-MRF"] > 0.997 * ibs[MANDATORY_COX]


def test_the_result_says_what_was_done_to_the_data():
    result, _ = evaluate(TABLE.assign(flat=1.0, time=TABLE["time"].mask(np.arange(len(TABLE)) == 0)), folds=2)
    assert "1 patient" in result.account[0]
    assert "'flat'" in repr(result)


def test_frequency_spread_and_the_stable_set(study):
    beta = pd.DataFrame({"never": 0.0, "rare": [1.0] + [0] * 9, "edge": [-2.0] * 2 + [0] * 8, "always": 0.5})
    result = replace(study[0], coefficients=beta)
    assert result.stable() == ["always", "edge"]
    assert result.stable(0.1) == ["always", "edge", "rare"]
    assert_allclose(result.frequency.loc["edge"], [0.2, -0.4, np.sqrt(6.4 / 9), 0.2])


def test_nothing_is_learned_from_held_out_patients():
    def first_fit(table):
        result, fits = evaluate(
            table.drop(columns=GENES),
            layers={"expr": table[GENES]},
            mandatory="age",
            preprocessing=cm.Preprocessing(variance_share=0.9),
            graph=cm.coexpression_graph,
            repeats=1,
            test_share=0.4,
        )
        return result.held_out[0], fits[0]

    table = TABLE.copy()
    table.iloc[::7, 0] = np.nan
    test, fit = first_fit(table)
    # Each of these would change a median, a scale, the variance filter, the graph or the time grid.
    table.loc[test, ["g0", "age", "time"]] += 1
    table.loc[test, "g3"] = table.loc[test, "g4"] = 3 * table.loc[test, "g5"]
    same_test, other = first_fit(table)

    assert same_test.equals(test)
    assert fit.context.graph.nnz == 2
    assert len(fit.context.recipe.features) < len(GENES)
    assert_array_equal(other.context.graph.toarray(), fit.context.graph.toarray())
    assert_frame_equal(other.context.recipe.features, fit.context.recipe.features)
    assert other.idata["posterior"].to_dataset().equals(fit.idata["posterior"].to_dataset())


def test_a_ready_made_coexpression_graph_is_pointed_out(caplog):
    evaluate(graph=cm.coexpression_graph(TABLE[GENES]), repeats=1)
    assert "seen the held-out patients" in caplog.text


def test_subgroups_share_one_learned_graph():
    _, (fit,) = evaluate(
        TABLE.assign(site=["A", "B"] * 45), subgroups="site", graph=cm.coexpression_graph, repeats=1
    )
    names = fit.context.recipe.features.index
    edges = {(names[i], names[j]) for i, j in zip(*fit.context.graph.nonzero(), strict=True)}
    assert {("A:g1", "A:g2"), ("B:g1", "B:g2")} <= edges


def test_a_column_is_excluded_from_every_split():
    result, _ = evaluate(exclude=iter(["g0"]), folds=2)
    assert "g0" not in result.coefficients


def test_the_g_prior_model_is_compared_on_the_same_splits(study):
    lees = {"fitter": cm.fit_gprior, "priors": cm.GPriors.paper(), "method": "paper"}
    other = cm.evaluate(TABLE, **lees, mandatory="age", folds=3, cores=1, **OUTCOME, **SHORT)
    difference = study[0].summary.loc["Cox-MRF", "IBS"] - other.summary.loc["g-prior", "IBS"]
    assert study[0].compare(other).loc["g-prior", "difference"] == pytest.approx(difference)
    assert other.stable(1) == ["g0"]


def test_test_sets_of_one_patient_say_what_they_cannot_tell(study):
    result, _ = evaluate(TABLE[:8], folds=8)
    assert result.scores["C"].isna().all()
    assert result.scores["IBS"].notna().all()
    for text in "too few events", "Most events come after the horizon":
        assert text in repr(result)
        assert text not in repr(study[0])


def test_paired_tests():
    differences = np.array([1.0, 2, 3, 4, 5, 6])
    tests = paired_tests(pd.Series([*differences + 1, np.nan]), pd.Series(np.ones(7)), False, 0.1)
    t = 3.5 / np.sqrt(3.5 * (1 / 6 + 10 / 90))
    # Two of the 64 patterns of signs are as one-sided.
    expected = {"difference": 3.5, "better": 0, "splits": 6, "p_wilcoxon": 2 / 64}
    lower, upper = stats.t.interval(0.95, 5, 3.5, 3.5 / t)
    assert tests == pytest.approx(
        expected | {"lower": lower, "upper": upper, "p_corrected": 2 * stats.t.sf(t, 5)}
    )
    for alternative, wilcoxon, corrected in (
        ("greater", 1 / 64, stats.t.sf(t, 5)),
        ("less", 1, stats.t.cdf(t, 5)),
    ):
        tests = paired_tests(pd.Series(differences), pd.Series(np.zeros(6)), False, 0.1, alternative)
        assert (tests["p_wilcoxon"], tests["p_corrected"]) == pytest.approx((wilcoxon, corrected))


def test_comparisons_are_paired_by_split(study):
    result = study[0]
    assert result.compare()["better"].to_dict() == {KAPLAN_MEIER: 3, MANDATORY_COX: 3}
    worse = replace(result, scores=result.scores.assign(C=result.scores["C"] - 0.1))
    assert_allclose(result.compare(worse, "C")[["difference", "better"]], [[0.1, 3]])
    assert result.compare(result)["p_wilcoxon"].item() == 1
    with pytest.raises(cm.InputError, match="same splits"):
        result.compare(replace(result, held_out=~result.held_out))
    with pytest.raises(cm.InputError, match="different horizons"):
        result.compare(replace(result, horizon=0.1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 5}, "horizon"),
        ({"method": "best"}, "method must"),
        ({"rivals": "forest"}, "is not 'lasso'"),
        ({"rivals": TABLE["age"][1:]}, "no numeric risk"),
        ({"signature": 0}, "signature must"),
        ({"offset": 1.0}, "no option 'offset'"),
        ({"table": TABLE.assign(site=["C", "A"] + ["A", "B"] * 44), "mandatory": "site"}, "In split"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message):
    def fitter(*arguments, **keywords):
        pytest.fail("A split was fitted.")

    with pytest.raises(cm.InputError, match=message):
        cm.evaluate(**{"table": TABLE} | options, folds=3, fitter=fitter, cores=1, **OUTCOME)


def test_the_command_matches_the_function_and_resumes(study, tmp_path):
    TABLE.to_csv(tmp_path / "cohort.csv")
    options = "--time time --event event --mandatory age --folds 3 --draws 40 --tune 30 --chains 1 --cores 1"
    command = ["evaluate", str(tmp_path / "cohort.csv"), *options.split(), "--out", str(tmp_path), "--quiet"]
    assert main([*command, "--splits", "1"]) == 0
    assert_allclose(pd.read_csv(tmp_path / "scores.csv")["IBS"], study[0].scores["IBS"], rtol=1e-4)
    assert pd.read_csv(tmp_path / "frequency.csv")["feature"][0] == "g0"
    assert main([*command, "--overwrite"]) == 0
    assert len(list((tmp_path / "fits").iterdir())) == 3


def test_each_split_chooses_its_own_signature_and_works_out_nothing_else(tmp_path):
    result, fits = evaluate(mandatory="age", folds=2, signature=4)
    for number, fit in enumerate(fits):
        assert "log_likelihood" not in fit.idata.children
        assert not {"markers", "omics_signal", "credible_sets", "checks"} & set(fit.answers.known)
        test = TABLE[result.held_out[number]]
        risks = [fit.signature(size).predict_risk(test).to_numpy() for size in (1, 2, 3, 4, 5)]
        expected = [naive.concordance(*outcomes(test), risk) for risk in risks]
        assert_allclose(
            result.signature_c.loc[number], [result.scores["C"][number, MANDATORY_COX], *expected]
        )
        assert result.scores["C"][number, "Signature of 4"] == pytest.approx(expected[3])
    assert "Suggested size: 1." in repr(result)
    options = {"mandatory": "age", "folds": 2, "cores": 1, "cache": tmp_path, **OUTCOME, **SHORT}
    cm.evaluate(TABLE, **options)
    assert_frame_equal(cm.evaluate(TABLE, signature=4, **options).signature_c, result.signature_c)


def test_the_median_model_of_noise_is_the_reference():
    summary = evaluate(mandatory=["age", "g0"], folds=2, method="mpm", priors=cm.Priors(a=-20.0))[0].summary
    assert_allclose(summary.loc["Cox-MRF"], summary.loc[MANDATORY_COX], rtol=1e-4)
