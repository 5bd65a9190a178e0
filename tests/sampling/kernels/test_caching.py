import numba
import pytest

from pymc_coxmrf.sampling.kernels.caching import enable_caching


def double(x):
    return 2 * x


def compiled():
    """A new process's view: the answer, and whether it came from the cache."""
    dispatcher = numba.njit(double)
    enable_caching(dispatcher)
    return dispatcher(21), bool(dispatcher.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:40], lambda old: old[:200] + bytes([old[200] ^ 1]) + old[201:]],
    ids=["empty", "cut", "one bit"],
)
def test_a_damaged_entry_is_made_again(folder, ending, damage):
    assert compiled() == (42, False)
    (entry,) = folder.rglob(f"*.{ending}")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiled(), compiled()] == [(42, False), (42, True)]


def test_a_cache_that_cannot_be_written_costs_only_time(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.replace", full)
    assert [compiled(), compiled()] == [(42, False), (42, False)]
