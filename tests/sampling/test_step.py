"""The compiled steps keep PyMC's contract."""

import pickle

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.families import choose_steps
from tests.problems import OUTCOME, QUIET, cohort


@pytest.fixture(scope="module", params=["Cox-MRF", "g-prior"])
def problem(request):
    build, kind = (
        (cm.build_model, cm.CoxMRFStep) if request.param == "Cox-MRF" else (cm.build_gprior, cm.GPriorStep)
    )
    model = build(cohort([1, 0, 0.3], 50), **OUTCOME)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        return model, kind, model.initial_point(1)


def walk(step, point, count=30):
    for _ in range(count):
        point, _ = step.step(point)
    return point


def test_rng_seeds_a_step_that_is_used_by_hand(problem):
    model, kind, start = problem
    first, again, other = (walk(kind(model=model, rng=seed), start)["h_log__"] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_step_goes_on_alike_after_pickling_and_from_its_sampling_state(problem):
    model, kind, start = problem
    step, fresh = kind(model=model), kind(model=model)
    step.setup_chain(1, 40, 100)
    point = walk(step, start, 11)
    fresh.sampling_state, unpickled = step.sampling_state, pickle.loads(cloudpickle.dumps(step))
    expected = walk(step, point)
    for other in (fresh, unpickled):
        np.testing.assert_equal(walk(other, point), expected)


def test_a_point_that_something_else_has_moved_is_not_answered_from_the_batch(problem):
    model, kind, start = problem
    step = kind(model=model, rng=1)
    point = walk(step, start, 3)
    assert step.ready
    step.step(point | {"gamma": 1 - point["gamma"]})
    assert not step.ready
    assert not step.runs_ahead


def test_acceptance_rates_and_divergences_are_among_the_sample_stats(problem):
    stats = cm.sample(problem[0], draws=200, **QUIET).idata["sample_stats"]
    assert 0.6 < stats["trajectory_acceptance"].mean() <= 1
    assert 0.05 < stats["jump_acceptance"].mean() < 0.95
    assert 0.1 < stats["scale_acceptance"].mean() < 0.95
    assert stats["divergent_trajectories"].sum() == 0


@pytest.mark.parametrize("spelling", [lambda x: x - 0.1, lambda x: x + -0.1, lambda x: 0.3 + x - 0.2 - 0.1])
def test_added_and_subtracted_terms_keep_the_compiled_step(spelling):
    study = cm.prepare(cohort([1, 0], 30), **OUTCOME)
    with pm.Model(coords=study.coords) as model:
        beta = cm.SpikeSlab("beta", cm.Indicators("gamma", -1), tau=0.05, c=10)
        cm.GroupedCox("outcome", spelling(study.features @ beta), cm.GammaProcess("h", study), study)
    [step] = choose_steps(model)
    assert isinstance(step, cm.CoxMRFStep)
    assert step.sampler.inputs.fixed["offset"] == pytest.approx(spelling(0.0))
