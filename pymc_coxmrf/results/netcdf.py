"""A tree of arrays as one netCDF file, which is written whole or not at all and checked when it is read.

A checksum follows the end of the HDF5 data, where other programs do not look.
"""

import os
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO

import numpy as np
import xarray as xr

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path, replace_file
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.sampling.trace import VERY_MANY_FEATURES

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHUNK_BYTES = 2**24


def check_destination(path: FilePath) -> None:
    if not as_path(path).parent.is_dir() or as_path(path).is_dir():
        raise InputError(f"Cannot save to {path}: it must be a file in a folder that exists.")


def write_tree(path: FilePath, tree: xr.DataTree) -> None:
    check_destination(path)
    encoding = {
        node.path: {name: _packing(values) for name, values in node.data_vars.items()}
        for node in tree.subtree
    }
    # In memory, because HDF5 crashes the interpreter after a write to disk has failed.
    with _without_a_cluster():
        content = tree.to_netcdf(engine="h5netcdf", encoding=encoding)
    replace_file(as_path(path), content, _checksum(zlib.crc32(content)))


def _without_a_cluster() -> AbstractContextManager[object]:
    """xarray would ask a running Dask cluster for a lock on the file, which fails for one in memory."""
    dask = sys.modules.get("dask")
    return dask.config.set(scheduler="synchronous") if dask else nullcontext()


def _packing(values: xr.DataArray) -> dict[str, Any]:
    """Of the draws, only indicators and rounded coefficients compress. Tables of features do, if long."""
    packed = {"zlib": True, "complevel": 1}
    if values.dtype == np.float32 and values.sizes.get("feature", 0) > VERY_MANY_FEATURES:
        return packed | {"shuffle": True, "chunksizes": (*[1] * (values.ndim - 1), values.shape[-1])}
    if "draw" not in values.dims and values.size > VERY_MANY_FEATURES and values.dtype.kind != "O":
        # HDF5 compresses text only if it has a fixed width.
        return packed | ({"dtype": "S1"} if values.dtype.kind == "U" else {})
    return packed if values.dtype == np.int8 and values.ndim else {}


@contextmanager
def read_tree(path: FilePath) -> Iterator[xr.DataTree]:
    """Whatever then goes wrong in making sense of the tree is the file's fault too."""
    try:
        # Opened here, as h5netcdf leaves a file open when it fails.
        with as_path(path).open("rb") as file:
            _verify(file, path)
            file.seek(0)
            with xr.open_datatree(file, engine="h5netcdf") as tree:
                # In xarray 2026.1, DataTree.load skips a variable that has a group's name.
                for node in tree.subtree:
                    node.to_dataset().load()
        yield tree
    except (InputError, MemoryError):
        raise
    # A file without a checksum can be damaged anywhere, so that any error may follow.
    except Exception as error:
        reason = getattr(error, "strerror", None) or repr(error)
        raise InputError(f"Cannot read {path} as a saved fit: {reason}.") from error


def _checksum(crc: int) -> bytes:
    return f"coxmrf crc32 {crc:08x}".encode()


def _verify(file: BinaryIO, path: FilePath) -> None:
    """Before HDF5 sees the file, as it may hang or crash on a damaged one."""
    head, size = file.read(48), file.seek(0, os.SEEK_END)
    if len(head) < 48 or not head.startswith(_SIGNATURE):
        raise InputError(f"Cannot read {path} as a saved fit: it is damaged, or another kind of file.")
    # HDF5's superblock says where the data end, in a place that depends on its version.
    (end,) = struct.unpack_from("<Q", head, 40 if head[8] == 0 else 28)
    if end == size:
        return  # Written by version 0.1, or again by another program.
    crc = file.seek(0)
    while chunk := file.read(min(_CHUNK_BYTES, end - file.tell())):
        crc = zlib.crc32(chunk, crc)
    if file.read(_CHUNK_BYTES) != _checksum(crc):
        raise InputError(f"{path} is damaged or was cut short. Copy it again, or repeat the fit.")
