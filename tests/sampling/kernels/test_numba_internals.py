"""Pinning and compiling lean on numba's internals, so an upgrade that changes them must fail here."""

import gc
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np

from pymc_coxmrf.sampling.kernels.metropolis import TALLY, new_record
from pymc_coxmrf.sampling.kernels.pinning import pin


class Inner(NamedTuple):
    matrix: np.ndarray
    flag: bool


class Outer(NamedTuple):
    vector: np.ndarray
    inner: Inner
    record: np.record
    number: float


@numba.njit(_nrt=False)
def touch(outer):
    outer.vector[1] = outer.inner.matrix[1, 2] * outer.number
    outer.record.tried += outer.inner.flag
    return outer.inner.matrix.shape[1] + len(outer.vector)


def test_a_pinned_tuple_reads_and_writes_the_tuples_own_arrays():
    vector, record = np.zeros(2), new_record(TALLY)
    pinned = pin(Outer(vector, Inner(np.arange(6, dtype=np.float32).reshape(2, 3), True), record, 1.5))
    gc.collect()
    assert touch(pinned) == 5
    assert vector.tolist() == [0, 7.5]
    assert record["tried"] == 1


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    head = "from pymc_coxmrf.sampling.kernels.compiling import inner_loop\n"
    (tmp_path / "caller.py").write_text(
        f"{head}from callee import g\n@inner_loop\ndef f():\n    return g()\n"
    )
    script = "from caller import f; print(f(), len(f.stats.cache_hits))"
    answers = []
    for value in (1, None, 22):
        if value:
            (tmp_path / "callee.py").write_text(f"{head}@inner_loop\ndef g():\n    return {value}\n")
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
        answers.append(done.stdout.split())
    assert answers == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
