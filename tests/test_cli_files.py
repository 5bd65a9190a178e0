"""How the command line reads its tables and keeps its results."""

import io
import shutil
from pathlib import Path

import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.cli.arguments import make_parser
from pymc_coxmrf.cli.tables import given_layers, given_table
from pymc_coxmrf.results import netcdf
from tests.problems import cohort
from tests.test_cli import BRIEFLY, run

FIT = f"fit ~/cohort.csv --time time --event event --out ~/out {BRIEFLY}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(cm, "report", lambda *_, **__: None)
    cohort([1.0, 0, 0], 60).rename(columns={"x0": "TGFβ\x1b[2J"}).to_csv(tmp_path / "cohort.csv")
    return tmp_path


def test_text_flags_hold_for_every_file_or_for_one_layer(home):
    (home / "t").write_bytes("id:site\nA:Łódź\n".encode("cp1250"))
    (home / "m").write_bytes(
        "Hugo_Symbol\tVariant_Classification\tsample\nŁ\tSplice_Site\tA\n".encode("cp1250")
    )
    flags = "--layer m=~/m --encoding cp1250 --delimiter : --delimiter m=tab --all-sequenced m"
    arguments = make_parser().parse_args(f"predict fit.nc ~/t --out o {flags}".split())
    assert given_table(arguments).to_dict() == {"site": {"A": "Łódź"}}
    layer = given_layers(arguments)["m"]
    assert (layer.to_dict(), layer.attrs["all_sequenced"]) == ({"Ł": {"A": 1}}, True)


def test_output_redirected_on_windows(home, monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert run(FIT) == 0
    assert b"TGF\\u03b2" in stream.buffer.getvalue()
    assert b"\x1b" not in stream.buffer.getvalue()
    assert (home / "out" / "fit.nc").is_file()


def test_too_little_room_is_found_before_sampling(monkeypatch, capsys):
    usage = shutil.disk_usage(".")._replace(free=10**7)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(cm, "sample", lambda *_, **__: pytest.fail("It sampled."))
    assert run(f"{FIT} --draws 1000000") == 1
    assert "need about 17 MB" in capsys.readouterr().err


def test_a_fit_that_cannot_be_written_is_kept_elsewhere(home, monkeypatch, capsys):
    def replace_file(path, *parts, usual=netcdf.replace_file):
        if path.parent == home / "out":
            raise OSError(28, "No space left on device")
        usual(path, *parts)

    monkeypatch.setattr(netcdf, "replace_file", replace_file)
    monkeypatch.setattr("tempfile.tempdir", str(home))
    assert run(FIT) == 1
    kept = Path(capsys.readouterr().err.rpartition("The fit is kept in ")[2].strip(".\n"))
    assert cm.load(kept).idata["posterior"].sizes["draw"] == 20
