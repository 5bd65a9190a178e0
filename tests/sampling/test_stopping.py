"""Ctrl-C, killed processes and resuming."""

import multiprocessing
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
import xarray as xr

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET, REFERENCE, small_model, table

RUN = QUIET | {"chains": 4, "draws": 100, "tune": 20}
AGAIN = {"cores": 1, "progressbar": False}
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def interrupt_at(chain, draws):
    def interrupt(trace, draw):
        if (draw.chain, draw.draw_idx + 1) == (chain, RUN["tune"] + draws):
            raise KeyboardInterrupt

    return interrupt


@pytest.mark.parametrize(
    ("chain", "draws", "kept"),
    [(0, 60, (1, 60)), (1, -5, (1, 100)), (1, 40, (1, 100)), (1, 70, (2, 70)), (3, 90, (4, 90))],
)
def test_resuming_after_ctrl_c_restores_every_chain(chain, draws, kept, tmp_path):
    model = small_model()
    whole = cm.sample(model, **RUN).idata.posterior
    stopped = cm.sample(model, callback=interrupt_at(chain, draws), **RUN)
    part = {"chain": slice(kept[0]), "draw": slice(kept[1])}
    xr.testing.assert_equal(stopped.idata.posterior["h"], whole["h"].isel(part))
    assert "interrupted" in stopped.warnings[0]

    stopped.save(tmp_path / "fit.nc")
    resumed = cm.resume(tmp_path / "fit.nc", model, **AGAIN)
    h = resumed.idata.posterior["h"]
    assert h.shape[:2] == resumed.idata.sample_stats["divergent_trajectories"].shape == (4, 100)
    xr.testing.assert_equal(h.isel(part), whole["h"].isel(part))
    assert len(np.unique(h.sum("interval"))) == 400
    assert not any("interrupted" in warning for warning in resumed.warnings)


@pytest.mark.parametrize("run", [{"chains": 1}, {"chains": 2}, {"chains": 2, "cores": 2}])
def test_ctrl_c_during_tuning_is_an_interrupt(run):
    with pytest.raises(KeyboardInterrupt, match="during tuning"):
        cm.sample(small_model(), callback=interrupt_at(0, -19), **RUN | run)


def test_ctrl_c_that_falls_between_draws_stops_the_later_chains_too(monkeypatch):
    def update(manager, chain_idx, draw, **_):
        if (chain_idx, draw) == (0, 69):
            raise KeyboardInterrupt

    monkeypatch.setattr("pymc.progress_bar.MCMCProgressBarManager.update", update)
    assert cm.sample(small_model(), **RUN).idata.posterior["h"].shape[:2] == (1, 50)


def test_an_error_is_not_taken_for_an_interrupt_whatever_it_says():
    def fail(trace, draw):
        raise ValueError("Not enough samples to build a trace.")

    with pytest.raises(ValueError, match="Not enough samples"):
        cm.sample(small_model(), callback=fail, **RUN)


def test_ctrl_c_in_a_later_stretch_costs_no_chain(tmp_path, monkeypatch):
    def interrupt(trace, draw):
        if path.exists() and draw.chain == 1:
            raise KeyboardInterrupt

    path = tmp_path / "fit.nc"
    monkeypatch.setattr("pymc_coxmrf.sampling.run.CHECKPOINT_DRAWS", 40)
    fit = cm.sample(small_model(), checkpoint=path, callback=interrupt, **RUN)
    assert fit.idata.posterior["h"].shape[:2] == (4, 40)


@posix
def test_a_killed_worker_is_reported_and_costs_only_its_own_draws():
    def kill(trace, draw):
        made[draw.chain] = draw.draw_idx + 1 - RUN["tune"]
        # The third chain is still waiting for a core, whichever of the others is ahead.
        if made[draw.chain] == 600 and sorted(made)[1] < 600:
            [worker] = [one for one in multiprocessing.active_children() if one.name.endswith("2")]
            worker.kill()
            worker.join()

    made = [0, 0, 0]
    fit = cm.sample(small_model(), callback=kill, **RUN | {"chains": 3, "cores": 2, "draws": 800})
    assert "was killed" in fit.warnings[0]
    assert max(made) >= 600
    chains, draws = fit.idata.posterior["h"].shape[:2]
    assert chains * draws == max(max(made), 2 * min(made[:2]))
    assert cm.resume(fit, **AGAIN).idata.posterior["h"].shape[:2] == (3, 800)


SCRIPT = """
import sys, pymc_coxmrf as cm
model = cm.build_model(sys.argv[1], time="time", event="event")
def tell(trace, draw):
    if draw.chain == 0 and draw.draw_idx == 600:
        print("sampling", flush=True)
options = {"chains": 3, "cores": 2, "random_seed": 1, "progressbar": False}
fit = cm.sample(model, draws=100_000, tune=100, callback=tell, **options)
print(fit.idata.posterior.sizes["draw"])
"""


def sampling_process():
    command = [sys.executable, "-c", SCRIPT, REFERENCE / "continuous.csv"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    assert process.stdout.readline() == "sampling\n"
    return process


@posix
def test_ctrl_c_on_several_cores_keeps_the_draws_so_far():
    with sampling_process() as process:
        os.killpg(process.pid, signal.SIGINT)
        assert 100 < int(process.stdout.read()) < 100_000


@posix
def test_workers_end_with_their_parent():
    with sampling_process() as process:
        workers = psutil.Process(process.pid).children(recursive=True)
        assert len(workers) >= 3
        process.kill()
        try:
            # The pipe closes only when the last process that shares it has ended.
            process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            for worker in psutil.wait_procs(workers, timeout=0)[1]:
                worker.kill()
            raise


def test_a_stopped_run_resumes_to_the_same_draws(tmp_path):
    def crash(trace, draw):
        if path.exists():
            raise SystemExit

    path = tmp_path / "checkpoint.nc"
    whole = cm.sample(small_model(), draws=600, checkpoint=tmp_path / "whole.nc", **QUIET)
    with pytest.raises(SystemExit):
        cm.sample(small_model(), draws=600, checkpoint=path, callback=crash, **QUIET)
    assert cm.load(path).idata.posterior.sizes["draw"] == 250
    resumed = cm.resume(path, small_model(), checkpoint=path, **AGAIN)
    xr.testing.assert_equal(resumed.idata.posterior, whole.idata.posterior)
    longer = cm.resume(resumed, draws=50, **AGAIN).idata.posterior
    xr.testing.assert_equal(longer["beta"][:, :600], whole.idata.posterior["beta"])
    assert longer.sizes["draw"] == 650


def test_resuming_needs_the_same_numbers_names_and_patients(tmp_path):
    def model(frame, **priors):
        return small_model(frame, graph=None, mandatory=frame.columns[-1], priors=priors)

    frame, path = table().assign(age=lambda frame: np.sin(np.arange(len(frame)))), tmp_path / "fit.nc"
    cm.sample(model(frame), **RUN).save(path)
    with pytest.raises(cm.InputError, match="Pass model="):
        cm.resume(path)
    others = {
        "its data, priors": model(frame.assign(x001=frame["x001"].to_numpy()[::-1])),
        "data, priors": model(frame, a0=3),
        "feature labels differ": model(frame.rename(columns={"x001": "x002", "x002": "x001"})),
        "covariate labels differ": model(frame.rename(columns={"age": "weight"})),
        "patient labels differ": model(frame.set_axis(frame.index[::-1])),
    }
    for message, other in others.items():
        with pytest.raises(cm.InputError, match=f"not the model that was fitted: .*{message}"):
            cm.resume(path, other)
    assert cm.resume(path, model(frame), **AGAIN).idata.posterior.sizes["draw"] == 200


# As version 0.1.0 recorded its default models of continuous.csv.
FORMAT_1 = {
    "build_model": [
        793434.0, 0.0, 0.0, -17.03017885, 3.0, 0.0, 0.0, 0.0, 0.0, 1e-100, 5.424315758, 2.0, 27.0, 2.0, 1.0,
        1.732050808, 0.0625, 0.5, 5.65860682, 244.7494695,
    ],
    "build_gprior": [
        240105.0, 0.0, 0.0, -17.03017885, 3.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.5, 100.0, 5.65860682, 22.9468805,
        2.613136, 244.7494695,
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("build", "priors"),
    [
        ("build_model", cm.Priors(a0=2, slab_sd=0.5, background_sd=1, mandatory_sd=10)),
        ("build_gprior", cm.GPriors(a0=10, c=100, sigma2_shape=2, sigma2_scale=0.5)),
    ],
)
def test_a_fit_of_format_1_resumes_with_its_priors_given_outright(build, priors):
    def model(**options):
        return getattr(cm, build)(table(), **OUTCOME, tame=False, merge_copies=False, **options)

    fit = cm.sample(model(priors=priors), **RUN)
    fit.context.settings["fingerprint"] = FORMAT_1[build]
    for name in ("chains", "worker_killed", "most_sweeps"):
        del fit.context.settings[name]
    for other in (model(), model(priors=replace(priors, a0=1))):
        with pytest.raises(cm.InputError, match=r"Version 0\.1\.0 saved the fit.*a0="):
            cm.resume(fit, other)
    resumed = cm.resume(cm.resume(fit, model(priors=priors), **AGAIN), draws=10, **AGAIN)
    assert resumed.idata.posterior["beta"].shape[:2] == (4, 210)
