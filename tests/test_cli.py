import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from pymc_coxmrf.cli import main
from pymc_coxmrf.sampling.run import Run
from tests.problems import cohort

MANUAL = Path(__file__).parents[1] / "docs" / "command-line.md"
FIT = "fit demo/cohort.csv --time time --event event"
RESUME = f"{FIT} --mandatory x016 --graph demo/graph.csv --resume --out results"
BRIEFLY = "--chains 1 --cores 1 --draws 20 --tune 20 --seed 1 --quiet"


def run(command):
    try:
        return main(shlex.split(command))
    except SystemExit as stop:
        return stop.code


def run_examples(*, resuming):
    for block in re.findall(r"```bash\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
        command = block.replace("\\\n", "").removeprefix("coxmrf ")
        if ("--resume" in command) == resuming:
            fewer = "" if command.startswith("predict") else " --chains 2 --cores 1"
            assert run(command + fewer) == 0, command


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The folder in which the manual's commands were run, and what they printed."""
    folder = tmp_path_factory.mktemp("manual")
    with chdir(folder), redirect_stdout(StringIO()) as printed:
        run_examples(resuming=False)
    return folder, printed.getvalue()


@pytest.fixture
def folder(manual, tmp_path, monkeypatch):
    """A copy of that folder to work in."""
    shutil.copytree(manual[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(cm, "report", lambda *_, **__: None)


def test_the_demo_finds_its_effects(manual):
    found, false = map(int, re.search(r"Found (\d+) of 20 simulated effects, and (\d+)", manual[1]).groups())
    assert found >= 15
    assert false <= 1
    assert 'id="survival"' in (manual[0] / "demo" / "report.html").read_text(encoding="utf-8")


def test_resuming_appends_draws_up_to_the_total(folder, no_report):
    earlier = cm.load("results/fit.nc").idata["posterior"]["beta"]
    run_examples(resuming=True)
    later = cm.load("results/fit.nc").idata["posterior"]["beta"]
    assert later.sizes["draw"] == 500
    assert_allclose(later[:, :250], earlier)


def test_the_files_hold_the_fit_and_its_predictions(folder):
    fit = cm.load("results/fit.nc")
    assert fit.context.graph.nnz == 15 * 14
    assert_allclose(pd.read_csv("results/summary.csv", index_col=0)["pip"], fit.summary()["pip"])
    assert list(pd.read_csv("results/mandatory.csv")["covariate"]) == ["x016"]
    lower, middle, upper = (
        pd.read_csv(f"predictions/survival{end}.csv", index_col=0) for end in ("_lower", "", "_upper")
    )
    assert_allclose(middle, fit.predict_survival("demo/cohort.csv", [1, 3, 5]))
    assert_allclose([lower, upper], fit.predict("demo/cohort.csv").survival_band([1, 3, 5]))
    assert_allclose(pd.read_csv("predictions/risk.csv")["risk"], fit.predict_risk("demo/cohort.csv"))


def test_each_finding_has_a_file_and_the_signature_predicts(folder, no_report, capsys):
    Path("sets.gmt").write_text("first\t-\tx001\tx002\n")
    assert run(f"{FIT} --gene-sets sets.gmt --signature x001 x003 --out found {BRIEFLY}") == 0
    fit = cm.load("found/fit.nc")
    for name, column, table in [
        ("omics_signal", "sd", fit.omics_signal()),
        ("markers", "q_value", fit.markers()),
        ("gene_sets", "hazard_ratio", fit.gene_sets("sets.gmt").dropna()),
        ("credible_sets", "probability", fit.credible_sets()),
        ("signature", "coefficient", cm.load("found/signature.nc").summary().loc[["x001", "x003"]]),
    ]:
        assert pd.read_csv(f"found/{name}.csv")[column].tolist() == pytest.approx(table[column].tolist())
    assert run("predict results/signature.nc demo/cohort.csv --times 2 --out new") == 0
    risk = cm.load("results/fit.nc").signature(10).predict_risk("demo/cohort.csv")
    assert_allclose(pd.read_csv("new/risk.csv")["risk"], risk)
    assert run(f"{FIT} --signature TP53 --out none {BRIEFLY}") == 1
    assert "'TP53'" in capsys.readouterr().err
    assert not Path("none/fit.nc").exists()


def test_the_g_prior_model_is_fitted_reported_and_predicts_by_lees_formula(folder):
    fit = cm.load("lee/fit.nc")
    assert fit.context.model == "g-prior"
    assert_allclose(fit.summary()["prior_pip"], 0.05)
    likeliest = fit.subsets()["features"].iloc[0]
    assert pd.read_csv("lee/subsets.csv")["features"][0] == "; ".join(likeliest)
    page = BeautifulSoup(Path("lee/report.html").read_text(encoding="utf-8"), "html.parser")
    assert page.select_one("#subsets tbody th").get_text() == ", ".join(likeliest)
    assert "(Lee, 2004)" in page.select_one("#methods").get_text()
    assert run("predict lee/fit.nc demo/cohort.csv --method paper --times 2 --out new") == 0
    expected = fit.predict_survival("demo/cohort.csv", [2], method="paper")
    assert_allclose(pd.read_csv("new/survival.csv", index_col=0), expected)


def test_evaluate_compares_the_scores_that_it_writes(folder):
    scores = pd.read_csv("assessment/scores.csv").groupby("model")["C"].mean()
    comparison = pd.read_csv("assessment/comparison.csv", index_col=["score", "against"])
    assert scores["Cox-MRF"] > 0.75
    assert_allclose(comparison.loc[("C", "Kaplan–Meier"), "difference"], scores["Cox-MRF"] - 0.5)
    assert len(pd.read_csv("assessment/splits.csv")) == len(list(Path("assessment/fits").glob("*.nc"))) == 3


def test_default_times_are_round(folder):
    assert run("predict results/fit.nc demo/cohort.csv --out new") == 0
    end = pd.read_csv("demo/cohort.csv")["time"].max()
    assert list(pd.read_csv("new/survival.csv", index_col=0).columns.astype(float)) == [
        *range(1, int(end) + 1)
    ]


def test_overwriting_leaves_no_bands_of_an_earlier_run(folder):
    assert run("predict results/fit.nc demo/cohort.csv --method mpm --overwrite --out predictions") == 0
    assert {path.name for path in Path("predictions").iterdir()} == {
        "risk.csv",
        "survival.csv",
        "cumulative_hazard.csv",
    }


def test_options_reach_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = cohort([1, 0, 0], 60).rename_axis("patient_id")
    frame[["time", "x2"]].assign(status=frame["event"] + 1, site=["A", "B"] * 30).to_csv("clinical.csv")
    (2 ** frame[["x0", "x1"]]).T.rename_axis("gene").to_csv("counts.csv")
    tables = "clinical.csv --layer expr=counts.csv"
    model = "--time time --event status --event-value 2 --log2 expr --strata site --mandatory x2 --a -1"
    assert run(f"fit {tables} {model} {BRIEFLY} --out out") == 0
    context = cm.load("out/fit.nc").context
    assert context.recipe.features["log2"].to_dict() == {"expr:x0": True, "expr:x1": True}
    assert (context.recipe.strata, list(context.prior.a)) == (("A", "B"), [-1, -1])
    assert context.events == frame["event"].sum()
    assert run(f"predict out/fit.nc {tables} --out out") == 0


def test_a_closed_pipe_costs_no_files(folder):
    class Closed(StringIO):
        def write(self, text):
            raise BrokenPipeError

    with redirect_stdout(Closed()):
        run(f"{FIT} {BRIEFLY} --out piped")
    assert all(Path("piped", name).is_file() for name in ("fit.nc", "summary.csv", "report.html"))


def test_an_interrupted_run_keeps_its_draws_and_does_not_report_success(folder, monkeypatch, no_report):
    sample = Run.extend

    def then_interrupted(run, *arguments, **options):
        sample(run, *arguments, **options)
        run.settings["interrupted"] = True

    monkeypatch.setattr(Run, "extend", then_interrupted)
    assert run(f"{FIT} {BRIEFLY} --out stopped") == 130
    assert cm.load("stopped/fit.nc").context.settings["interrupted"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("", 2, "required: command"),
        ("fit demo/cohort.csv --out new", 2, "--time, --event"),
        (f"{FIT} --layer expr.csv --out new", 2, "NAME=FILE"),
        ("fit absent.csv --time time --event event --out new", 1, "absent.csv"),
        (f"{FIT} --mandatory agee --out new", 1, "'agee'"),
        (f"{FIT} --ids genes.csv --out new", 1, "need a --graph"),
        (f"{FIT} --inclusion 0.1 --out new", 1, "--inclusion does not apply"),
        (f"{FIT} --prescreen 5 --out new", 1, "need --model g-prior"),
        (f"{FIT} --model g-prior --prescreen 5 --prescreen-by arm --out new", 1, "'arm'"),
        (f"{FIT} --model g-prior --sigma2-scale -1 --out new", 1, "sigma2_scale"),
        (f"evaluate {FIT[4:]} --horizon -1 --out new", 1, "horizon"),
        (f"{FIT} --draws 0 --out new", 1, "draws"),
        (f"{FIT} --out results", 1, "add --overwrite"),
        (f"{FIT} --out demo/cohort.csv/inside", 1, "Cannot write to the folder"),
        (f"{FIT} --resume --out new", 1, "to resume"),
        (f"{FIT} --resume --out results", 1, "not the model that was fitted"),
        (f"{RESUME} --draws 250", 1, "already has 250 draws"),
        (f"{RESUME} --seed 2", 1, "cannot change --seed, which was 1"),
        ("demo --out demo", 1, "add --overwrite"),
        ("demo --seed -1 --out new", 1, "seed"),
        ("predict results/fit.nc demo/cohort.csv --out predictions", 1, "add --overwrite"),
        ("predict demo/cohort.csv demo/cohort.csv --out new", 1, "cohort.csv"),
        ("predict results/fit.nc demo/cohort.csv --times 1000 --out new", 1, "--extrapolate"),
    ],
)
def test_mistakes_get_one_line_before_sampling(folder, capsys, monkeypatch, command, status, message):
    def files():
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}

    monkeypatch.setattr(Run, "extend", lambda *_, **__: pytest.fail("sampling began"))
    before = files()
    assert run(command) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert files() == before


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "demo"])
def test_the_example_in_the_help_runs(command, tmp_path, monkeypatch, capsys, no_report):
    monkeypatch.chdir(tmp_path)
    frame = cohort([1, 0, 0, 0]).rename_axis("patient_id")
    frame = frame.assign(time=30 * frame["time"]).rename(
        columns={"time": "months", "event": "dead", "x3": "age"}
    )
    for name in ("cohort.csv", "new.csv"):
        frame.to_csv(name)
    Path("string.tsv").write_text("#node1\tnode2\tcombined_score\nx0\tx1\t0.9\n")

    def run_example(name):
        assert run(f"{name} --help") == 0
        example = capsys.readouterr().out.partition("example:")[2].strip().removeprefix("coxmrf ")
        assert run(example if name == "predict" else f"{example} {BRIEFLY}") == 0
        return example.split()[-1]

    if command == "predict":
        run_example("fit")
    assert list(Path(run_example(command)).glob("*.csv"))


def test_help_imports_nothing_heavy():
    script = "from pymc_coxmrf.cli import main; main(['--help'])"
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", script], capture_output=True, text=True)
    assert "example: coxmrf demo" in done.stdout
    assert not re.search(r"\b(numpy|pandas|pymc|matplotlib)\b", done.stderr)
