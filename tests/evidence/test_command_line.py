import pandas as pd
import pytest

from pymc_coxmrf.cli import main
from tests.evidence.enumeration import cohort


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort().to_csv("cohort.csv", index=False)
    (tmp_path / "sets.gmt").write_text("=module\t\tA\tB\tC\tD\nother\t\tH\tI\n")
    (tmp_path / "path.sif").write_text("A pp B\nB pp C\n")
    (tmp_path / "absent.sif").write_text("X pp Y\n")
    usual = "fit cohort.csv --time time --event event --draws 500 --chains 1 --seed 1 --quiet --out out"
    return lambda flags: main([*usual.split(), *flags.split()])


def test_the_flags_write_tables_and_plots(run, tmp_path, capsys):
    assert run("--graph path.sif --b learn --compare-graphs sets.gmt path.sif --sensitivity") == 0
    graphs = pd.read_csv("out/graphs.csv", index_col=0)
    assert graphs["edges"].to_dict() == {"'=module": 6, "other": 1, "path.sif": 2}
    assert "graph calibrated reweighted" in pd.read_csv("out/sensitivity.csv")
    assert {path.name for path in (tmp_path / "out").glob("*.png")} == {"graphs.png", "sensitivity.png"}
    assert "PIPs under other priors" in capsys.readouterr().out
    assert run("--learn-graph --overwrite") == 0
    assert not (tmp_path / "out/graphs.csv").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--compare-graphs", "needs files, or a --graph"),
        ("--compare-graphs absent.sif", "None of the graph's 1 edge"),
        ("--learn-graph --graph path.sif", "not both"),
    ],
)
def test_mistakes_show_before_sampling(run, tmp_path, capsys, flags, message):
    assert run(flags) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out/fit.nc").exists()
