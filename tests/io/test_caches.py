"""A folder below a plain file cannot be made, which holds even for root, who may write anywhere else."""

import os
import subprocess
import sys

import pytest

from pymc_coxmrf.io.caches import CACHES, move_unwritable_caches

KERNEL = """
from pymc_coxmrf.sampling.kernels.compiling import kernel
import matplotlib.pyplot, pytensor

@kernel
def double(x):
    return 2 * x

print(double(21), double.stats.cache_path, pytensor.config.compiledir, matplotlib.get_cachedir())
"""


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    moved = {*CACHES, "PYTENSOR_FLAGS", "PYTENSORRC", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"}
    for name in moved:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "file" / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path / f"pymc_coxmrf-{os.getuid()}"


def test_a_read_only_installation_and_home(homeless, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "script.py").write_text(KERNEL)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=True
    )
    answer, *folders = done.stdout.split()
    assert answer == "42"
    assert [folder.startswith(str(homeless)) for folder in folders] == [True] * 3


def test_what_the_user_has_set_is_kept(homeless, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "mine")
    monkeypatch.setenv("PYTENSOR_FLAGS", "floatX=float64")
    move_unwritable_caches()
    assert os.environ["NUMBA_CACHE_DIR"] == "mine"
    assert os.environ["PYTENSOR_FLAGS"] == f"floatX=float64,base_compiledir={homeless / 'pytensor'}"
    assert os.environ["COXMRF_CACHE"] == str(homeless / "pymc_coxmrf")


def test_a_folder_that_others_can_write_is_not_used(homeless):
    homeless.mkdir()
    homeless.chmod(0o777)
    move_unwritable_caches()
    assert not os.environ["NUMBA_CACHE_DIR"].startswith(f"{homeless}/")
