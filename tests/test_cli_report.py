from pathlib import Path

from bs4 import BeautifulSoup

from pymc_coxmrf.reporting import figures
from tests.problems import cohort
from tests.test_cli import BRIEFLY, run

MODEL = f"cohort.csv --time time --event event {BRIEFLY} --draws 200 --out out"


def page():
    return BeautifulSoup(Path("out/report.html").read_text(encoding="utf-8"), "html.parser")


def test_evaluate_adds_to_the_report_of_the_same_model_and_of_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(figures, "_possible", figures._of_markers)
    cohort([1, 0, 0, 0]).rename_axis("id").to_csv("cohort.csv")
    Path("sets.gmt").write_text("NA\t-\tx0\n007\t-\tx0\tx1\n")
    assert run(f"fit {MODEL} --gene-sets sets.gmt --signature x0 x2 --sensitivity --figures") == 0
    assert Path("out/figures/gene_sets.pdf").is_file()
    before = page()

    assert run(f"evaluate {MODEL} --folds 2 --mandatory x3") == 0
    assert "were not added" in capsys.readouterr().out
    assert page() == before

    assert run(f"evaluate {MODEL} --folds 2 --overwrite") == 0
    after = page()
    assert after.select("#held-out table")
    assert [cell.get_text() for cell in after.select("#set-table tbody th")] == ["NA", "007"]
    assert [cell.get_text() for cell in after.select("#signature tbody th")] == ["x0", "x2"]
    assert after.select_one("#sensitivity") == before.select_one("#sensitivity") is not None

    assert run(f"fit {MODEL} --overwrite") == 0
    assert not page().select("#set-table, #sensitivity, #held-out table")
    assert not list(Path("out/figures").iterdir())
