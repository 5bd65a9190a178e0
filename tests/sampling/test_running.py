"""Seeds, processes and what is recorded."""

import multiprocessing
from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import pymc_coxmrf as cm
from pymc_coxmrf.cox.sampler import CoxSampler
from pymc_coxmrf.sampling import trace
from pymc_coxmrf.sampling.segment import Segment
from tests.problems import OUTCOME, QUIET, clique, cohort, small_model, table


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
    assert (alone[0] != alone[1]).all()
    assert (alone[:, None] != beta_of(model, random_seed=2)).all()


@pytest.mark.parametrize("method", sorted(set(multiprocessing.get_all_start_methods()) - {"fork"}))
def test_workers_that_are_not_forked_give_the_same_fit(method):
    options = OUTCOME | QUIET | {"draws": 30, "tune": 20}
    alone, shared = cm.fit(table(), **options), cm.fit(table(), **options | {"cores": 2, "mp_ctx": method})
    xr.testing.assert_equal(alone.idata.posterior, shared.idata.posterior)


def test_a_short_run_starts_no_workers_where_they_cannot_be_forked(model, monkeypatch):
    alone = beta_of(model)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda: "spawn")
    monkeypatch.delattr(pm.sampling.parallel, "ParallelSampler")
    np.testing.assert_array_equal(alone, beta_of(model, cores=None))


@pytest.mark.parametrize(("seconds", "cores"), [(0.0001, 1), (1.0, 2)])
def test_workers_are_started_where_draws_are_slow_to_make(model, monkeypatch, seconds, cores):
    def timed(sampler, chain, pinned, count, *rest):
        clock.now += count * seconds
        return advance(sampler, chain, pinned, count, *rest)

    def sample(segment, model, **options):
        raise SystemExit(options["cores"])

    clock, advance = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now), CoxSampler.advance
    monkeypatch.setattr("pymc_coxmrf.sampling.run.time", clock)
    monkeypatch.setattr(CoxSampler, "advance", timed)
    monkeypatch.setattr(Segment, "sample", sample)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda: "spawn")
    with pytest.raises(SystemExit, match=str(cores)):
        beta_of(model, cores=None)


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
    assert "CoxMRFStep: [gamma, beta, mandatory, tau, h]" in caplog.text
    assert idata.posterior["beta"].dims == ("chain", "draw", "feature")


def test_a_step_leaves_the_point_it_is_given_untouched(model):
    point = model.initial_point(1)
    before = {name: value.copy() for name, value in point.items()}
    after, _ = cm.CoxMRFStep(model=model).step(point)
    np.testing.assert_equal(point, before)
    assert list(after) == list(point)


def test_the_trace_holds_what_pymc_would_have_recorded():
    with pm.Model():
        model = small_model()
        scale = pm.Uniform("scale", 1, 3)
        pm.Uniform("below", 0, scale)
        pm.Deterministic("ratios", pm.math.exp(model["beta"]))
    own = {}
    fit = cm.sample(
        model,
        draws=20,
        tune=10,
        step=pm.Slice([scale, model["below"]], model=model),
        callback=lambda trace, draw: own.update({draw.chain: trace}),
        **QUIET,
    )
    for name in ("gamma", "beta", "h", "scale", "below", "ratios"):
        expected = [own[chain].get_values(name, burn=10) for chain in (0, 1)]
        np.testing.assert_allclose(fit.idata.posterior[name], expected, rtol=1e-12)
    for name in ("nstep_in", "divergent_trajectories"):
        expected = [own[chain].get_sampler_stats(name, burn=10) for chain in (0, 1)]
        np.testing.assert_array_equal(fit.idata.sample_stats[name], expected)


def test_with_very_many_features_only_the_excluded_coefficients_are_rounded(model, monkeypatch):
    exact = beta_of(model)
    monkeypatch.setattr(trace, "MANY_FEATURES", 10)
    monkeypatch.setattr(trace, "VERY_MANY_FEATURES", 10)
    posterior = cm.sample(model, draws=60, tune=40, **QUIET).idata.posterior
    beta, included = posterior["beta"].to_numpy(), posterior["gamma"].to_numpy() == 1
    np.testing.assert_array_equal(beta[included], exact[included].astype(np.float32))
    ratios = beta[~included] / exact[~included]
    assert 0.01 < np.abs(ratios - 1).max() <= 1 / 32
    assert ratios.mean() == pytest.approx(1, abs=1e-3)


def test_target_accept_is_harmless_without_nuts(model):
    np.testing.assert_array_equal(beta_of(model, target_accept=0.95), beta_of(model))


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"tune": -1}, {"chains": 1.5}, {"sweeps": 0}, {"random_seed": -1}]
)
def test_impossible_settings_are_refused(model, options):
    with pytest.raises(cm.InputError, match=f"{next(iter(options))} must be a whole number"):
        cm.sample(model, **options)


@pytest.mark.parametrize("cores", [1, 2])
def test_a_prior_that_includes_thousands_of_features_is_refused(cores):
    with pytest.raises(cm.InputError, match="Lower a or b"):
        cm.fit(cohort(np.zeros(3000), 10), **OUTCOME, priors=cm.Priors(a=2), cores=cores, random_seed=1)
