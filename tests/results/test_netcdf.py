import gc
import random
import resource
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import pymc_coxmrf as cm
from pymc_coxmrf.results.netcdf import read_tree, write_tree

FORMAT_1 = Path(__file__).parent / "saved" / "1-cox-mrf.nc"
TREE = xr.DataTree.from_dict({"posterior": xr.Dataset({"beta": ("draw", np.arange(2e6))})})


def read(path):
    with read_tree(path) as tree:
        return tree


def test_a_full_disk_is_an_error_after_which_saving_works(tmp_path):
    (path := tmp_path / "fit.nc").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write .*fit\.nc"):
            write_tree(path, TREE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    write_tree(path, TREE)
    xr.testing.assert_identical(read(path), TREE)


def test_damage_anywhere_is_found(tmp_path):
    write_tree(path := tmp_path / "fit.nc", TREE.isel(draw=slice(1000)))
    whole, rng = path.read_bytes(), random.Random(0)
    for at in [*range(60), *rng.sample(range(len(whole)), 100), len(whole) - 1]:
        flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        for content in (flipped, whole[:at], whole[:at].ljust(len(whole), b"\0")):
            path.write_bytes(content)
            with pytest.raises(cm.InputError, match=r"fit\.nc"):
                read(path)


def test_other_programs_can_read_the_file_and_write_it_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_tree("~/fit.nc", TREE)
    xr.load_datatree(tmp_path / "fit.nc").to_netcdf(tmp_path / "again.nc")
    xr.testing.assert_identical(read("~/again.nc"), TREE)


# h5netcdf complains when it discards a file that it could not open.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_damaged_file_from_before_checksums(tmp_path):
    whole, path = FORMAT_1.read_bytes(), tmp_path / "old.nc"
    path.write_bytes(whole[: len(whole) * 9 // 10].ljust(len(whole), b"\0"))
    with pytest.raises(cm.InputError, match=r"old\.nc"):
        cm.load(path)
    gc.collect()
    tree = xr.load_datatree(FORMAT_1)
    del tree["coxmrf"]["grid"]
    tree.to_netcdf(path)
    with pytest.raises(cm.InputError, match=r"old\.nc as a saved fit"):
        cm.load(path)
