import csv
from base64 import b64decode

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from defusedxml.ElementTree import fromstring
from scipy.sparse import csr_array

import pymc_coxmrf as cm
from pymc_coxmrf.reporting import report
from pymc_coxmrf.reporting.spreadsheets import write_csv
from pymc_coxmrf.results import numbers
from tests.reporting.conftest import ODD
from tests.reporting.drawn import varied, without_indicators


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
    return lambda fit: written(fit, tmp_path)


def test_findings_and_table_are_the_summarys(page, fit):
    assert words(page, ".lead").startswith("The features add to the clinical model (p ≤ 0.001)")
    assert page.select(".lead")[1].get_text().startswith("2 features of 30")
    rows, summary = page.select("#all tbody tr"), fit.summary()
    assert [row.th.get_text() for row in rows] == list(summary.index)
    columns = ["pip", "pip_mcse", "prior_pip", "bayes_factor", "hazard_ratio", "beta_mean"]
    values = [float(cell["data-value"]) for row in rows for cell in row.select("td")]
    assert values == pytest.approx(summary[columns].to_numpy().ravel(), rel=1e-5)
    # Every draw includes the first feature, so its Bayes factor is only a bound.
    assert [rows[row].select("td")[3].get_text()[0] == ">" for row in (0, -1)] == [True, False]


def test_it_is_self_contained(page):
    figures = {figure["id"] for figure in page.select("figure")}
    assert figures == {"inclusion", "forest", "pathway", "survival", "heatmap", "trace", "phase"}
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert all(page.select_one(tag["href"]) for tag in page.select("[href]"))


def test_only_new_patients_are_split_by_risk(page, fit, frame):
    def text_in(url):
        return " ".join(fromstring(b64decode(url.partition(",")[2])).itertext())

    assert "All (200 patients" in text_in(page.select_one("#survival img")["src"])
    new = fit.context.recipe.observe(frame.add_prefix("new", axis=0), None)
    images = report.draw_figures(fit, new)
    assert "survival" not in images
    assert "High risk (100 patients" in text_in(images["risk_groups"])


def test_names_stay_text_in_the_page_and_its_figures(page):
    assert ODD in [cell.get_text() for cell in page.select("#findings tbody th")]
    picture = fromstring(b64decode(page.select_one("#forest img")["src"].partition(",")[2]))
    assert ODD in picture.itertext()


def test_methods_of_the_default_model(page):
    methods = words(page, "#methods")
    for phrase in ["200 patients", "adjusted for age_days", "spike-and-slab", "Markov random", "seed: 1."]:
        assert phrase in methods
    assert "Lee" not in methods


def test_methods_of_the_g_prior(fit, text_of):
    prior = fit.context.prior._replace(graph=csr_array((30, 30)))
    methods = words(text_of(varied(fit, model="g-prior", prior=prior)), "#methods")
    assert all(phrase in methods for phrase in ["had a g-prior", "(Lee, 2004)", "No graph informed"])
    assert not any(phrase in methods for phrase in ["Hermansen", "spike-and-slab", "grouped"])


def test_a_model_without_indicators_claims_none(fit, tmp_path):
    page = written(without_indicators(fit), tmp_path)
    assert words(page, ".lead").endswith("excludes a hazard ratio of 1: 2 of 30.")
    assert {figure["id"] for figure in page.select("figure")} == {"forest", "pathway", "trace"}
    for phrase in ["Cox-MRF", "Markov", "spike", "median probability", "averaged over models"]:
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
