import csv
import re
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from defusedxml.ElementTree import fromstring

import pymc_coxmrf as cm
from pymc_coxmrf.reporting import figures, report
from pymc_coxmrf.reporting.contents import Contents
from pymc_coxmrf.reporting.spreadsheets import write_csv
from pymc_coxmrf.results import numbers
from pymc_coxmrf.results.answers import Answers
from tests.problems import OUTCOME, QUIET, clique, cohort
from tests.reporting.conftest import ODD
from tests.reporting.drawn import part, row_names, varied, without_indicators


def written(fit, folder, **options):
    cm.report(fit, folder / "report.html", **options)
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def words(page, selector):
    return " ".join(page.select_one(selector).get_text().split())


@pytest.fixture(scope="module")
def page(fit, frame, tmp_path_factory):
    return written(fit, tmp_path_factory.mktemp("report"), table=frame)


@pytest.fixture
def text_of(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "draw_figures", lambda *_: {})
    return lambda fit, **options: written(fit, tmp_path, **options)


def numbers_in(page, selector):
    rows = page.select(f"{selector} tbody tr")
    return {
        row.th.get_text(): [float(cell["data-value"]) for cell in row.select("[data-value]")] for row in rows
    }


def text_in(url):
    return " ".join(fromstring(b64decode(url.partition(",")[2])).itertext())


def test_the_sections_follow_the_readers_questions(page):
    assert [section["id"] for section in page.select("section")] == [
        *["brief", "signal", "prognostic", "needed", "signature", "held-out", "graph", "assumptions"],
        *["computation", "data", "methods", "all"],
    ]


def test_the_first_screen_tells_what_was_simulated(page):
    brief = words(page, "#brief")
    assert brief.startswith("The features say more about the outcome than age_days alone (p ≤ 0.001).")
    assert "The clearest is x0: higher values go with a higher rate of events." in brief
    assert "2 features are more likely than not to be needed" in brief
    assert "has not been measured" in brief
    assert [figure["id"] for figure in page.select("#brief figure")] == ["leading_markers"]


def test_the_first_screen_says_which_selections_rest_on_the_graph(page, fit, text_of, monkeypatch):
    assert "neighbours" not in words(page, "#brief")
    summary = fit.summary().assign(carried=lambda table: table.index == "x0")
    monkeypatch.setattr(Contents, "summary", summary)
    assert "For 1 of them, that rests more on their neighbours" in words(text_of(fit), "#brief")


def test_markers_are_shown_per_sd(page, fit, frame):
    expected = fit.markers().loc["x0", "hazard_ratio"] ** frame["x0"].std()
    assert numbers_in(page, "#prognostic")["x0"][0] == pytest.approx(expected, rel=1e-4)


def test_a_mutation_is_shown_as_present_against_absent():
    frame = cohort([1.2, 0, 0], 150).assign(x0=lambda frame: (frame["x0"] > 1).astype(int))
    fit = cm.fit(frame, **OUTCOME, draws=50, **QUIET)
    ax = cm.plots.leading_markers(fit, ["x0"])
    assert row_names(ax) == ["x0 †"]
    assert part(ax, "ratio").get_offsets()[0, 0] == pytest.approx(fit.markers().loc["x0", "hazard_ratio"])


def test_a_skewed_marker_has_one_hazard_ratio_and_its_identical_columns_are_told(text_of):
    frame = cohort([1.2, 0, 0], 150).assign(x0=lambda frame: np.exp(2 * frame["x0"]))
    fit = cm.fit(frame.assign(y0=frame["x0"], z0=frame["x0"]), **OUTCOME, draws=50, **QUIET)
    page, label = text_of(fit), "x0 (+2 identical)"
    assert f"The clearest is {label}: higher values" in words(page, "#brief")
    shown = numbers_in(page, "#prognostic")[f"{label}: y0; z0"][0]
    assert shown == pytest.approx(fit.markers().loc["x0", "hazard_ratio"], rel=1e-5)
    assert repr(fit).count(label) == 2
    with pytest.raises(cm.InputError, match="'y0' is a copy of 'x0'"):
        cm.plots.forest(fit, "y0")
    assert row_names(cm.plots.leading_markers(fit))[0] == row_names(cm.plots.forest(fit))[0] == label


def test_the_table_holds_every_features_numbers(page, fit):
    expected = fit.markers()[["hazard_ratio", "q_value"]].join(
        fit.summary()[["pip", "pip_mcse", "hr_if_included"]]
    )
    assert numbers_in(page, "#all") == {
        name: pytest.approx(list(row), rel=1e-5) for name, row in expected.iterrows()
    }


def test_noise_gets_no_findings_and_no_signature(tmp_path):
    page = written(cm.fit(cohort([0] * 30, 150), **OUTCOME, draws=100, **QUIET), tmp_path)
    assert words(page, "#brief").startswith("There is no evidence that the features go with the outcome")
    assert "no feature stands out from chance" in words(page, "#brief")
    assert "No signature is offered" in words(page, "#signature")
    assert {figure["id"] for figure in page.select("figure")} == {"markers", "inclusion", "trace"}


def test_it_is_self_contained(page):
    assert sorted(figure["id"] for figure in page.select("figure")) == [
        *["forest", "heatmap", "inclusion", "leading_markers", "markers", "pathway", "survival", "trace"]
    ]
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert all(page.select_one(tag["href"]) for tag in page.select("[href]"))
    ids = [tag["id"] for tag in page.select("[id]")]
    assert len(ids) == len(set(ids))


def test_only_new_patients_are_split_by_risk(page, fit, frame):
    assert "All (200 patients" in text_in(page.select_one("#survival img")["src"])
    new = Contents(fit, fit.context.recipe.observe(frame.add_prefix("new", axis=0), None))
    (drawing,) = (one for one in figures._of_patients(new) if one.name != "heatmap")
    assert drawing.name == "new_patients"
    assert b"High risk (100 patients" in drawing.as_bytes(format="svg")


def test_names_stay_text_in_the_page_and_its_figures(page, fit, text_of):
    assert ODD in numbers_in(page, "#needed")
    assert ODD in words(page, "#brief")
    assert ODD in text_in(page.select_one("#forest img")["src"])
    script = "<script>alert(1)</script>"
    page = text_of(varied(fit, account=(f"Dropped {script}.",)))
    assert f"We dropped {script}." in words(page, "#methods")
    assert len(page.select("script")) == 1


def test_results_that_are_given_are_shown(fit, text_of):
    graphs = pd.DataFrame({"log_bayes_factor": [0.5, 4.0], "mcse": 0.1, "reliable": True}, ["a", ODD])
    page = text_of(
        fit,
        gene_sets=fit.gene_sets({ODD: ["x0"]}),
        signature=fit.signature(2),
        graphs=graphs,
        sensitivity=pd.DataFrame([[0.4, 0.9, 0.7]], ["x0"]),
    )
    assert list(numbers_in(page, "#set-table")) == [ODD]
    assert set(numbers_in(page, "#signature")) == {"x0", ODD, "age_days"}
    assert numbers_in(page, "#graph")[ODD] == [4, 0.1, 1]
    assert numbers_in(page, "#sensitivity")["x0"][1:] == [0.4, 0.9]


def test_held_out_scores_are_shown_for_the_fits_own_cohort_only(fit, frame, tmp_path):
    options = {
        "mandatory": "age_days",
        "graph": clique(4, 30),
        "folds": 6,
        "signature": 2,
        **OUTCOME,
        **QUIET,
        "draws": 50,
        "chains": 1,
    }
    evaluation = cm.evaluate(frame, **options)
    page = written(fit, tmp_path, evaluation=evaluation)
    own, clinical = evaluation.summary["C"][["Cox-MRF", "Mandatory Cox"]]
    assert f"{own:.0%} of the time, against {clinical:.0%} for age_days alone" in words(page, "#brief")
    assert "That is a gain beyond chance." in words(page, "#brief")
    assert {"risk_groups", "stability"} < {figure["id"] for figure in page.select("#held-out figure")}
    assert "6 splits" in words(page, "#methods")
    with pytest.raises(cm.InputError, match="another cohort"):
        written(varied(fit, patients=199), tmp_path, evaluation=evaluation)


@pytest.mark.parametrize("change", [{"graph": None}, {"priors": cm.Priors(slab_sd=0.1)}])
def test_another_models_scores_are_refused(change, fit, frame, text_of):
    options = {"mandatory": "age_days", "graph": clique(4, 30), **OUTCOME, **QUIET, "draws": 20, "chains": 1}
    with pytest.raises(cm.InputError, match="another model"):
        text_of(fit, evaluation=cm.evaluate(frame, **options | change, repeats=1))


def test_scores_are_shown_only_for_patients_whom_the_fit_has_not_seen(fit, frame, text_of):
    with pytest.raises(cm.InputError, match="no validation"):
        text_of(fit, evaluation=cm.score(fit, frame[:80], training=frame))
    scores = cm.score(fit, frame[:80].add_prefix("new", axis=0), training=frame)
    with pytest.raises(cm.InputError, match="another model"):
        text_of(varied(fit, {"fingerprint": [1.0]}), evaluation=scores)
    page = text_of(fit, evaluation=scores)
    assert "a test set of 80 patients" in words(page, "#held-out")
    assert numbers_in(page, "#held-out")["Cox-MRF"][0] == pytest.approx(scores.summary["C"].iloc[0], rel=1e-5)


@pytest.mark.parametrize("name", ["gene_sets", "signature", "evaluation", "graphs", "sensitivity"])
def test_other_things_than_results_are_refused(name, fit, tmp_path):
    with pytest.raises(cm.InputError, match=f"{name}= takes the result of"):
        written(fit, tmp_path, **{name: "sets.gmt"})


def test_figures_are_saved_at_a_columns_width_with_real_fonts(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "_possible", figures._of_joint_model)
    (tmp_path / "pathway.pdf").touch()
    written(fit, tmp_path, figures=tmp_path)
    assert sorted(path.stem for path in tmp_path.glob("*.pdf")) == ["forest", "inclusion"]
    pdf = (tmp_path / "forest.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) / 72 * 25.4 == pytest.approx(85)
    assert b"/Type3" not in pdf


def test_the_journal_style_ends_with_its_block(fit):
    with cm.plots.journal_style(127):
        assert cm.plots.forest(fit).figure.get_figwidth() == pytest.approx(5)
    assert cm.plots.forest(fit).figure.get_figwidth() == 7
    with pytest.raises(cm.InputError, match="millimetres"), cm.plots.journal_style(3.5):
        pass


def test_methods_of_the_default_model(page):
    methods = words(page, "#methods")
    for phrase in [
        "200 patients",
        "adjusted for age_days",
        "partial likelihood",
        "spike-and-slab",
        "Markov random",
    ]:
        assert phrase in methods
    assert "seed: 1." in methods
    assert not any(phrase in methods for phrase in ["Lee", "prescreen", "grouped likelihood"])


@pytest.mark.parametrize("factor", [0.6, 1])
def test_an_attenuation_of_the_covariates_is_told(factor, fit, text_of):
    answers = Answers(None, fit.answers.known | {"attenuation": {"factor": factor}})
    page = text_of(replace(fit, answers=answers))
    assert ("log hazard ratios by 0.60" in words(page, "#methods")) == (factor < 1)
    assert ("frailty" in words(page, "#methods")) == (factor < 1)
    assert ("alike in every feature" in words(page, "#needed")) == (factor == 1)


def test_methods_name_the_graph_and_say_who_chose_the_signature(text_of, tmp_path):
    (tmp_path / "links.sif").write_text("x0\tpp\tx1\n")
    graph = cm.read_graph(tmp_path / "links.sif")
    fit = cm.fit(cohort([1, 0, 0], 80), **OUTCOME, graph=graph, draws=30, **QUIET)
    chosen, named = (words(text_of(fit, signature=fit.signature(k)), "#methods") for k in (1, ["x0"]))
    assert "We read the graph from 'links.sif'." in chosen
    assert ("one at a time" in chosen, "one at a time" in named) == (True, False)
    assert ("We named" in chosen, "We named" in named) == (False, True)


def test_methods_state_all_that_was_done_before_the_g_prior_model(text_of):
    frame = cohort([1, *[0] * 11], 80)
    frame = frame.assign(x1=np.exp(2 * frame["x1"]), twin=frame["x2"], x3=frame["x3"].iloc[2:])
    fit = cm.fit_gprior(frame, **OUTCOME, mandatory="x3", prescreen=5, draws=30, **QUIET)
    page = text_of(fit)
    methods = words(page, "#methods")
    for phrase in [
        "We dropped 2 patients",
        "We converted 1",
        "We merged 1",
        "We kept the 5 of 11",
        "used the outcome",
    ]:
        assert phrase in methods
    assert all(phrase in methods for phrase in ["had a g-prior", "(Lee, 2004)", "No graph informed"])
    assert not any(phrase in methods for phrase in ["Hermansen", "spike-and-slab"])
    assert len(numbers_in(page, "#all")) == 11


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("results/saved/1-*.nc")), ids=lambda path: path.stem
)
def test_a_file_of_format_1_claims_nothing_that_it_lacks(path, text_of):
    page = text_of(cm.load(path))
    assert not page.select("#signal, #prognostic, #signature")
    assert all(page.select_one(tag["href"]) for tag in page.select("[href]"))
    assert not any(phrase in words(page, "#methods") for phrase in ["partial", "Markers", "Schoenfeld"])
    assert "gamma process" in words(page, "#methods")


def test_competing_events_rows_and_periods_are_told(tmp_path):
    frame = cohort([1, 0, 0, 0], 200).rename_axis("id")
    frame["event"] *= np.where(frame["x1"] > 0.5, 2, 1)
    first = frame.assign(start=0, time=frame["time"] / 2, event=0, x2=frame["x2"] + 1)
    rows = pd.concat([first, frame.assign(start=frame["time"] / 2)])
    design = {"entry": "start", "patient": "id", "mandatory": "x2", "varying": "x3", "periods": [0.5]}
    fit = cm.fit(rows, **OUTCOME, event_value=1, competing=[2], **design, draws=50, **QUIET)
    page = written(fit, tmp_path, table=rows)
    assert "The chance of it also depends on “2”" in words(page, "#brief")
    assert "x1" in numbers_in(page, "#competing")
    curves = text_in(page.select_one("#survival img")["src"])
    assert "Cumulative incidence" in curves
    assert f"200 patients, {(frame['event'] == 1).sum()} events" in curves
    assert page.select_one("#periods")
    for phrase in ["200 patients", "start–stop rows", "cause-specific", "cut at 0.5, and x3 had"]:
        assert phrase in words(page, "#methods")
    other = Contents(fit.for_cause(2), fit.for_cause(2).context.recipe.observe(rows))
    assert [one.name for one in figures._of_patients(other)] == ["heatmap"]


def test_a_selected_feature_that_points_the_other_way_alone_does_not_lead(fit, tmp_path):
    own = fit.answers.known["markers"]
    answers = Answers(None, fit.answers.known | {"markers": own.assign(beta=-own["beta"], skew=-own["skew"])})
    page = written(replace(fit, answers=answers), tmp_path)
    assert [figure["id"] for figure in page.select("#brief figure")] == ["forest"]
    assert "The clearest" not in words(page, "#brief")
    assert "point the other way" in words(page, "#needed")
    assert "PIP" in text_in(page.select_one("#pathway img")["src"])


def test_a_model_without_indicators_claims_none(fit, tmp_path):
    page = written(without_indicators(fit), tmp_path)
    assert "2 of 30 have a 95% interval that excludes" in words(page, "#brief")
    assert {figure["id"] for figure in page.select("figure")} == {"forest", "pathway", "trace"}
    for phrase in ["Cox-MRF", "Markov", "spike", "median probability", "PIP"]:
        assert phrase not in words(page, "body")


def test_warnings_come_before_the_findings(fit, text_of):
    page = text_of(varied(fit, {"interrupted": True}))
    assert "Sampling was interrupted" in words(page, "section")


def test_the_table_is_bounded(fit, text_of, monkeypatch):
    monkeypatch.setattr(report, "MOST_ROWS", 5)
    page = text_of(fit)
    assert len(page.select("#all tbody tr")) == 5
    assert "The rest of the 30" in words(page, "#all")


def test_a_missing_folder_is_an_input_error(fit, tmp_path):
    with pytest.raises(cm.InputError, match="absent"):
        cm.report(fit, tmp_path / "absent" / "report.html")


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((0.2341, 0.138, 0.3912), "0.234 (0.138–0.391)"),
        ((1.000141, 1.000092, 1.000187), "1.000141 (1.000092–1.000187)"),
        ((99.96, 1, 777_503), "100 (1.00–778,000)"),
        ((1, 1, 1), "1.00 (1.00–1.00)"),
        ((1e9, 0, float("inf")), "1.00e+09 (0.00–inf)"),
    ],
)
def test_ratios_have_the_digits_that_they_need(values, text):
    assert numbers.ratio(*values) == text


@pytest.mark.parametrize(("name", "start"), [("TGFB", b"id,"), ("TGF-β", b"\xef\xbb\xbfid,")])
def test_csv_files_are_marked_as_unicode_where_that_matters(name, start, tmp_path):
    write_csv(pd.DataFrame({"pip": [1]}, pd.Index([name], name="id")), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes() == start + f"pip\r\n{name},1\r\n".encode()


def test_csv_files_hold_no_formulas(tmp_path):
    frame = pd.DataFrame({"@sum": [-1.5, 2], "note": ["+1+1", "a-b"]}, pd.Index([ODD, "-3"], name="=id"))
    write_csv(frame, tmp_path / "table.csv")
    assert list(csv.reader((tmp_path / "table.csv").read_text().splitlines())) == [
        ["'=id", "'@sum", "note"],
        [f"'{ODD}", "-1.5", "'+1+1"],
        ["-3", "2.0", "a-b"],
    ]
