"""Running until the chains converge, within the memory, and without losing draws."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import pymc_coxmrf as cm
from pymc_coxmrf.results import lengthening
from pymc_coxmrf.sampling import memory
from tests.problems import OUTCOME, QUIET, clique, cohort

SHORT = QUIET | {"tune": 20, "sweeps": 1}


@pytest.fixture(scope="module")
def model():
    return cm.build_model(cohort([1, 0.5, *np.zeros(60)], 50), **OUTCOME, graph=clique(4, 62))


def test_the_default_run_is_lengthened_until_it_converges_and_keeps_its_draws(model, monkeypatch):
    monkeypatch.setattr(lengthening, "DRAWS", 600)
    first, fit = cm.sample(model, draws=600, **SHORT), cm.sample(model, **SHORT)
    assert not first.converged
    assert fit.converged
    spacing = fit.context.settings["sweeps"]
    kept = np.isin(first.idata.posterior["tau"], fit.idata.posterior["tau"][:, : 600 // spacing])
    assert kept.mean() >= 1 / spacing
    assert fit.idata.log_likelihood.sizes["draw"] == fit.idata.posterior.sizes["draw"] <= 1800


def test_a_run_that_cannot_converge_stops_at_the_limit_and_says_what_to_do(model, monkeypatch):
    monkeypatch.setattr(lengthening, "DRAWS", 20)
    fit = cm.sample(model, **SHORT)
    draws = fit.idata.posterior.sizes["draw"]
    assert draws <= 60
    assert draws * fit.context.settings["sweeps"] == pytest.approx(20 * lengthening.LONGEST_RUN, rel=0.05)
    assert "Not converged" in repr(fit)
    assert "cm.resume(fit, draws=" in fit.warnings[0]


def test_an_interrupted_default_run_resumes_until_it_converges(model, monkeypatch):
    def interrupt(trace, draw):
        if draw.draw_idx == 100:
            raise KeyboardInterrupt

    monkeypatch.setattr(lengthening, "DRAWS", 600)
    stopped = cm.sample(model, callback=interrupt, **SHORT)
    assert cm.resume(stopped, cores=1, progressbar=False).converged


def test_one_chain_is_never_converged_and_is_not_lengthened_for_that(monkeypatch):
    monkeypatch.setattr(lengthening, "DRAWS", 3000)
    fit = cm.fit(cohort([1.0]), **OUTCOME, **QUIET | {"chains": 1})
    assert fit.context.settings["segments"] == 1
    assert not fit.converged
    assert fit.warnings == [fit.warnings[0]]
    assert "one chain cannot show convergence" in fit.warnings[0]
    assert "Converged" not in repr(fit)


def test_a_run_that_cannot_fit_is_refused_before_it_starts(model):
    with pytest.raises(cm.InputError, match=r"GB of memory.*fewer draws="):
        cm.sample(model, draws=10**10, callback=lambda trace, draw: pytest.fail("it began"), **QUIET)


def test_lengthening_stops_where_memory_does(model, monkeypatch, caplog):
    monkeypatch.setattr(lengthening, "DRAWS", 100)
    draws = cm.sample(model, draws=100, **SHORT).idata.posterior.to_dataset()
    rooms = iter([2 * draws.nbytes, draws.nbytes])
    monkeypatch.setattr(memory, "room", lambda: next(rooms))
    xr.testing.assert_equal(cm.sample(model, **SHORT).idata.posterior.to_dataset(), draws)
    assert "no memory for more draws" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_the_room_allows_for_a_limit_on_the_process_or_its_container(tmp_path, monkeypatch):
    script = (
        "import resource; from pymc_coxmrf.sampling.memory import room; "
        "resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); print(room())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", script])) < 10**9
    (tmp_path / "memory").mkdir()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / name).write_text("1000\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.room() == 0


def fail(*_):
    raise MemoryError("no room")


def test_a_failure_of_the_diagnostics_still_gives_the_fit(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pymc_coxmrf.results.fit.diagnose", fail)
        fit = cm.sample(model, draws=30, **SHORT)
    assert "MemoryError: no room" in fit.warnings[-1]
    assert len(fit.summary()) == 62


def test_when_no_fit_can_be_made_the_draws_are_left_in_the_error_and_a_file(model, monkeypatch, tmp_path):
    expected = cm.sample(model, draws=30, **SHORT).idata.posterior["beta"]
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("pymc_coxmrf.results.family.Family.as_fit", fail)
    with pytest.raises(MemoryError, match=r"saved to .*draws\.nc") as caught:
        cm.sample(model, draws=30, **SHORT)
    xr.testing.assert_equal(caught.value.idata.posterior["beta"], expected)
    np.testing.assert_array_equal(
        xr.load_datatree(next(tmp_path.glob("*/draws.nc"))).posterior["beta"], expected
    )


def test_a_checkpoint_that_cannot_be_written_does_not_stop_the_run(model, monkeypatch, tmp_path, caplog):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(cm.Fit, "save", full_disk)
    fit = cm.sample(model, draws=260, checkpoint=tmp_path / "fit.nc", **SHORT)
    assert fit.idata.posterior.sizes["draw"] == 260
    assert "checkpoint was not saved" in caplog.text
