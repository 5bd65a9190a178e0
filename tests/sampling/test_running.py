"""Seeds, processes, interruption, lengthening and resuming."""

import multiprocessing
import os
import signal
import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import pymc_coxmrf as cm
from pymc_coxmrf import api
from tests.problems import OUTCOME, QUIET, REFERENCE, clique, cohort, small_model, table


@pytest.fixture(scope="module")
def model():
    return cm.build_model(
        cohort([1, 0.5, *np.zeros(60)], 50), **OUTCOME, graph=clique(4, 61), mandatory="x61"
    )


def beta_of(model, **options):
    return cm.sample(model, draws=60, tune=40, **QUIET | options).idata.posterior["beta"].to_numpy()


def test_one_seed_gives_the_same_draws_however_the_chains_are_run(model):
    alone = beta_of(model)
    np.testing.assert_array_equal(alone, beta_of(model, cores=2, mp_ctx="fork"))
    np.testing.assert_array_equal(alone, beta_of(model, cores=2, mp_ctx="spawn"))
    assert not np.isin(alone[0], alone[1]).any()
    assert not np.isin(alone, beta_of(model, random_seed=2)).any()


def test_a_short_run_starts_no_workers_where_they_cannot_be_forked(model, monkeypatch):
    alone = beta_of(model)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda: "spawn")
    monkeypatch.delattr(pm.sampling.parallel, "ParallelSampler")
    np.testing.assert_array_equal(alone, beta_of(model, cores=None))


def test_a_run_without_a_seed_records_one_that_repeats_it(model):
    fit = cm.sample(model, draws=60, tune=40, **QUIET | {"random_seed": None})
    np.testing.assert_array_equal(
        fit.idata.posterior["beta"], beta_of(model, random_seed=fit.context.settings["seed"])
    )


def test_chains_start_apart(model):
    starts = [model.initial_point(seed) for seed in range(4)]
    for name in ("gamma", "beta", "tau_interval__"):
        assert len({start[name].tobytes() for start in starts}) == 4


def test_a_bare_sample_chooses_the_compiled_step(model, caplog):
    with caplog.at_level("INFO", "pymc"):
        idata = pm.sample(100, tune=50, model=model, compute_convergence_checks=False, **QUIET)
    assert "CoxMRFStep: [gamma, tau, beta, mandatory, h]" in caplog.text
    assert idata.posterior["beta"].dims == ("chain", "draw", "feature")


def test_a_step_leaves_the_point_it_is_given_untouched(model):
    point = model.initial_point(1)
    before = {name: value.copy() for name, value in point.items()}
    after, _ = cm.CoxMRFStep(model=model).step(point)
    np.testing.assert_equal(point, before)
    assert list(after) == list(point)


def test_an_interruption_on_one_core_stops_all_chains(model):
    def interrupt(trace, draw):
        if draw.chain == 0 and draw.draw_idx == 119:
            raise KeyboardInterrupt

    fit = cm.sample(model, tune=20, callback=interrupt, **QUIET)
    assert fit.idata.posterior["beta"].shape[:2] == (1, 100)
    assert "interrupted" in fit.warnings[0]


SCRIPT = """
import sys, pymc_coxmrf as cm
model = cm.build_model(sys.argv[1], time="time", event="event")
def tell(trace, draw):
    if draw.chain == 0 and draw.draw_idx == 600:
        print("sampling", flush=True)
fit = cm.sample(model, draws=1_000_000, chains=2, cores=2, random_seed=1, progressbar=False, callback=tell)
print(fit.idata.posterior.sizes["draw"])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_keeps_the_draws_so_far():
    command = [sys.executable, "-c", SCRIPT, REFERENCE / "continuous.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stdout.readline() == "sampling\n"
        os.killpg(process.pid, signal.SIGINT)
        assert 100 < int(process.stdout.read()) < 1_000_000


def test_the_default_run_is_lengthened_until_it_converges(model, monkeypatch):
    monkeypatch.setattr(api, "DRAWS", 400)
    options = QUIET | {"sweeps": 1}
    assert not cm.sample(model, draws=400, **options).converged
    fit = cm.sample(model, **options)
    assert fit.converged
    assert fit.context.settings["sweeps"] > 1


def test_a_run_that_cannot_converge_stops_at_the_limit_and_says_what_to_do(model, monkeypatch):
    monkeypatch.setattr(api, "DRAWS", 20)
    fit = cm.sample(model, tune=20, sweeps=1, **QUIET)
    assert fit.context.settings["sweeps"] == api.LONGEST_RUN
    assert "Not converged" in repr(fit)
    assert "cm.resume(fit, draws=" in fit.warnings[0]


def test_a_stopped_run_resumes_to_the_same_draws(tmp_path):
    def crash(trace, draw):
        if path.exists():
            raise SystemExit

    path = tmp_path / "checkpoint.nc"
    whole = cm.sample(small_model(), draws=600, checkpoint=tmp_path / "whole.nc", **QUIET)
    with pytest.raises(SystemExit):
        cm.sample(small_model(), draws=600, checkpoint=path, callback=crash, **QUIET)
    assert cm.load(path).idata.posterior.sizes["draw"] == 250
    resumed = cm.resume(path, small_model(), cores=1, progressbar=False, checkpoint=path)
    xr.testing.assert_equal(resumed.idata.posterior, whole.idata.posterior)
    longer = cm.resume(resumed, draws=50, cores=1, progressbar=False).idata.posterior
    xr.testing.assert_equal(longer["beta"][:, :600], whole.idata.posterior["beta"])
    assert longer.sizes["draw"] == 650

    with pytest.raises(cm.InputError, match="Pass model="):
        cm.resume(path)
    swapped = table().assign(x001=table()["x001"].to_numpy()[::-1])
    for other in (small_model(priors={"b": 0.5}), small_model(priors={"a0": 3}), small_model(swapped)):
        with pytest.raises(cm.InputError, match="not the model that was fitted"):
            cm.resume(path, other)


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"tune": -1}, {"chains": 1.5}, {"sweeps": 0}, {"random_seed": -1}]
)
def test_impossible_settings_are_refused(model, options):
    with pytest.raises(cm.InputError, match=f"{next(iter(options))} must be a whole number"):
        cm.sample(model, **options)


def test_a_prior_that_includes_thousands_of_features_is_refused():
    with pytest.raises(cm.InputError, match="Lower a or b"):
        cm.fit(cohort(np.zeros(3000), 10), **OUTCOME, priors=cm.Priors(a=2))
