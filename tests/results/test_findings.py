import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import pymc_coxmrf as cm
from pymc_coxmrf.cox.family import CoxMRF
from pymc_coxmrf.gprior.family import GPrior
from pymc_coxmrf.results import answers, log_likelihood
from tests.problems import OUTCOME, QUIET, cohort

GENES = [f"G{number}" for number in range(40)]


@pytest.fixture(scope="module")
def tables():
    """Twenty transcripts follow a programme. Four copy numbers follow a loss, and two are identical."""
    frame, rng = cohort([0.5, 0.6, -0.7], 300).rename(columns={"x0": "age"}), np.random.default_rng(1)
    expression = pd.DataFrame(rng.normal(size=(300, 40)), frame.index, GENES)
    expression[GENES[:20]] += frame[["x1"]].to_numpy()
    expression["G39"] = np.exp(2 * expression["G39"])
    copies = pd.DataFrame(
        0.05 * rng.normal(size=(300, 3)) + frame[["x2"]].to_numpy(), frame.index, ["A", "B", "G0"]
    )
    return frame.drop(columns=["x1", "x2"]), {"expr": expression, "cnv": copies.assign(C=-2 * copies["A"])}


@pytest.fixture(scope="module", params=[cm.fit, cm.fit_gprior])
def fit(request, tables):
    return request.param(tables[0], **OUTCOME, mandatory="age", layers=tables[1], draws=500, **QUIET)


@pytest.fixture(scope="module")
def loaded(fit, tmp_path_factory):
    fit.save(path := tmp_path_factory.mktemp("fit") / "fit.nc")
    return cm.load(path)


def cox(table, columns):
    columns = np.column_stack([*columns, table["age"]])
    return CoxPHSurvivalAnalysis().fit(columns, Surv.from_dataframe("event", "time", table)).coef_


def test_the_signal_has_the_planted_size_and_comes_first(loaded, tables):
    signal = loaded.omics_signal()
    assert list(signal.index) == ["all", "expr", "cnv"]
    assert (signal["p_value"] == 0.001).all()
    planted = np.array([tables[1]["expr"][GENES[:20]].mean(axis=1), tables[1]["cnv"]["A"]])
    assert signal["sd"]["all"] == pytest.approx(np.std(cox(tables[0], planted)[:2] @ planted), rel=0.25)
    assert repr(loaded).startswith("The features add to the clinical model (p ≤ 0.001)")


def test_markers_are_one_gene_models_in_their_programmes(loaded, tables):
    markers, (table, layers) = loaded.markers(), tables
    assert markers["hazard_ratio"]["cnv:B"] == pytest.approx(
        np.exp(cox(table, [layers["cnv"]["B"]])[0]), rel=0.005
    )
    assert list(markers["programme"].value_counts()[:2]) == [20, 3]
    assert markers["programme"].notna().equals(markers["q_value"] <= 0.05)
    assert (markers["copies"]["cnv:A"], markers["unit"]["expr:G39"]) == ("cnv:C", "per normal score")


def test_a_gene_set_is_the_model_of_its_mean(fit, tables, tmp_path, caplog):
    lines = {"idle": GENES[20:30], "programme": GENES[:10], "loss": ["C"], "absent": ["Z"]}
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "-", *genes]) + "\n" for name, genes in lines.items())
    )
    sets, (table, layers) = fit.gene_sets(tmp_path / "sets.gmt"), tables
    assert list(sets.index) == ["loss", "programme", "idle"]
    assert "'absent'" in caplog.text
    mean = layers["expr"][GENES[:10]].apply(lambda gene: gene / gene.std()).mean(axis=1)
    assert sets["hazard_ratio"]["programme"] == pytest.approx(
        np.exp(cox(table, [mean / mean.std()])[0]), rel=0.005
    )
    # The copy number of G0 is the stronger, but one gene does not speak for ten. C runs against its twin.
    assert sets.loc["programme", ["layer", "direction"]].tolist() == ["expr", "harmful"]
    assert sets.loc["loss", ["leading", "direction"]].tolist() == ["cnv:C", "harmful"]
    assert sets["q_value"]["idle"] > 0.05


def test_a_credible_set_holds_what_no_one_feature_is_selected_for(loaded):
    sets = loaded.credible_sets()
    (row,) = sets[sets["features"].map(lambda names: names[0].startswith("cnv"))].itertuples()
    assert set(row.features) <= {"cnv:A", "cnv:B", "cnv:C", "cnv:G0"}
    assert ("cnv:A" in row.features) == ("cnv:C" in row.features)
    gamma = loaded.idata.posterior["gamma"].sel(feature=[name for name in row.features if name != "cnv:C"])
    assert row.probability == float(gamma.any("feature").mean()) >= 0.9


def test_a_signature_predicts_from_its_own_columns_as_its_formula_says(fit, tables, tmp_path):
    table, layers = tables
    fit.signature(["cnv:A", "expr:G1", "expr:G39"]).save(tmp_path / "signature.nc")
    signature = cm.load(tmp_path / "signature.nc")
    own = {"cnv": layers["cnv"][["A"]], "expr": layers["expr"][["G1", "G39"]]}
    names = {"table": table, "layers": own, "interp": np.interp, "clip": np.clip}
    exec(signature.formula(), names)
    assert_allclose(signature.predict_risk(table[["age"]], layers=own), names["risk"], atol=1e-4)
    survival = signature.baseline()["survival"].asof(1.0) ** np.exp(names["risk"])
    prediction = signature.predict(table[["age"]], layers=own)
    assert_allclose(prediction.survival([1])[1.0], survival, atol=1e-4)
    lower, upper = prediction.survival_band([1])
    assert ((lower[1.0] < survival) & (survival < upper[1.0])).all()


def test_signatures_are_nested_skip_near_copies_and_start_from_the_clinical_model(loaded):
    small, large = loaded.signature(2), loaded.signature(10)
    assert large.features[:2] == small.features
    assert sum(name.startswith("cnv") for name in large.features) == 1
    assert small.share < large.share > 0.9
    clinical = loaded.mandatory_summary().filter(like="clinical")
    assert_allclose(loaded.signature(0).summary().iloc[:, :3], clinical, rtol=0.04)


def test_a_new_question_needs_the_very_tables_that_were_fitted(fit, loaded, tables):
    table, layers = tables
    for ask in (
        lambda fit, **training: fit.signature(["expr:G3"], **training).summary(),
        lambda fit, **training: fit.credible_sets(0.8, **training),
    ):
        with pytest.raises(cm.InputError, match="training="):
            ask(loaded)
        pd.testing.assert_frame_equal(ask(loaded, training=table[::-1], layers=layers), ask(fit))
    assert loaded.gene_sets(["G4", "G5"])["hazard_ratio"].isna().all()
    pd.testing.assert_frame_equal(
        loaded.gene_sets(["G4", "G5"], training=table, layers=layers), fit.gene_sets(["G4", "G5"])
    )
    with pytest.raises(cm.InputError, match="features or covariates differ"):
        loaded.signature(["expr:G3"], training=table.assign(age=table["age"].to_numpy()[::-1]), layers=layers)


@pytest.mark.parametrize(
    ("k", "words"), [(-1, "k must"), (2.5, "k must"), (["G"], "not among"), (["cnv:C"], "copy of")]
)
def test_a_signature_that_cannot_be_is_refused(loaded, k, words):
    with pytest.raises(cm.InputError, match=words):
        loaded.signature(k)


def test_features_that_were_screened_by_the_outcome_find_nothing_in_noise():
    fit = cm.fit_gprior(cohort(np.zeros(1000), 100), **OUTCOME, prescreen=10, draws=100, **QUIET)
    assert len(fit.markers()) == 1000
    assert fit.markers()["q_value"].min() > 0.05
    assert repr(fit).startswith("No evidence that the features go with survival")


def test_a_known_offset_is_adjusted_for():
    frame = cohort([1.0, 0], 300)
    frame["x1"] += frame["x0"]
    fit = cm.fit(frame, **OUTCOME, features=["x1"], offset=frame["x0"], draws=100, **QUIET)
    assert fit.markers()["p_value"]["x1"] > 0.05
    with pytest.raises(cm.InputError, match="offset="):
        fit.signature(1).predict(frame)


def test_a_failure_after_sampling_loses_no_draws(monkeypatch, tmp_path):
    def fail(*_):
        raise MemoryError("too large")

    monkeypatch.setitem(answers.ANSWERS, "markers", fail)
    monkeypatch.setattr(log_likelihood, "add_log_likelihood", fail)
    fit = cm.fit(cohort([1.0, 0], 100), **OUTCOME, draws=50, **QUIET)
    assert "Could not work out markers (MemoryError: too large)" in repr(fit)
    fit.save(tmp_path / "fit.nc")
    assert cm.load(tmp_path / "fit.nc").select() == ["x0"]


@pytest.mark.parametrize(("fitter", "kind"), [(cm.fit, CoxMRF), (cm.fit_gprior, GPrior)])
def test_nor_does_a_failure_to_read_the_model(fitter, kind, monkeypatch, tmp_path):
    monkeypatch.setattr(kind, "summarise", lambda *_: 1 / 0)
    fit = fitter(cohort([1.0, 0], 100), **OUTCOME, draws=50, **QUIET)
    assert any("ZeroDivisionError" in warning for warning in fit.warnings)
    fit.save(tmp_path / "fit.nc")
    assert cm.load(tmp_path / "fit.nc").select() == ["x0"]


def test_a_very_large_fit_has_pointwise_terms_on_request(monkeypatch):
    monkeypatch.setattr(log_likelihood, "MOST_TERMS", 1000)
    fit = cm.fit(cohort([1.0], 100), **OUTCOME, draws=50, **QUIET)
    assert "log_likelihood" not in fit.idata.children
    fit.compute_log_likelihood()
    assert fit.idata["log_likelihood"]["outcome"].shape == (2, 50, 100)


def test_glioma_has_its_known_markers(real_data):
    frame = pd.read_csv(real_data / "tcga_cohorts/tcga_gbmlgg.csv.zip", low_memory=False)
    frame = frame.drop_duplicates("case_id").set_index("case_id").copy()
    frame["grade"] = frame["oncotree_code"].map({"GBM": "IV", "AASTR": "III", "AOAST": "III"}).fillna("II")
    fit = cm.fit(
        frame.filter(regex="_(rnaseq|cnv|mut)$|^(age|grade|survival_months|censorship)$"),
        time="survival_months",
        event="censorship",
        event_value=0,
        mandatory=["age", "grade"],
        suffixes=["rnaseq", "cnv", "mut"],
        draws=20,
        tune=20,
        **QUIET,
    )
    assert fit.omics_signal()["p_value"]["all"] == 0.001
    assert fit.markers()["hazard_ratio"]["mut:IDH1"] == pytest.approx(0.33, abs=0.01)
    glycolysis = fit.gene_sets(real_data / "graphs/h.all.v7.0.symbols.gmt").loc["HALLMARK_GLYCOLYSIS"]
    assert glycolysis["hr_lower"] > 1.2
