import os
import resource
import signal
import stat
import subprocess
import sys

import pytest

from pymc_coxmrf.io.paths import as_path, replace_file

KILLED = """
import os, signal, sys
from pymc_coxmrf.io.paths import as_path, replace_file
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
replace_file(as_path(sys.argv[1]), b"new")
"""


def test_the_home_folder_is_expanded(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert as_path("~/fits") == tmp_path / "fits"
    assert as_path("~$draft.csv").name == "~$draft.csv"


def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "fit.nc").write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write .*fit\.nc: File too large"):
            replace_file(path, bytes(2 * 10**7))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_killed_save_is_cleared_up_by_the_next(tmp_path):
    (path := tmp_path / "fit[1].nc").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    assert (len(list(tmp_path.iterdir())), path.read_bytes()) == (2, b"old")
    at_work, abandoned = tmp_path / ".a.nc.0123abcd.saving", tmp_path / ".b.nc.0123abcd.saving"
    at_work.touch()
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    replace_file(path, b"new")
    assert (set(tmp_path.iterdir()), path.read_bytes()) == ({path, at_work}, b"new")


def test_a_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    replace_file(tmp_path / "saved", b"")
    assert stat.S_IMODE((tmp_path / "saved").stat().st_mode) == stat.S_IMODE(
        (tmp_path / "plain").stat().st_mode
    )
