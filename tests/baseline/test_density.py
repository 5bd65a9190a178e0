import numpy as np
import pymc as pm
import pytest
from scipy import stats

import pymc_coxmrf as cm
from pymc_coxmrf.study.grid import make_grid
from pymc_coxmrf.study.weibull import weibull_shape
from tests import oracle
from tests.problems import OUTCOME, PATH, assert_mean, small_model, table


def papers_log_posterior(frame, point):
    """Equations 2 to 4 and the gamma process, interval by interval, with the Jacobian of log h."""
    time, event = frame["time"].to_numpy(), frame["event"].to_numpy()
    gamma, beta, h = point["gamma"], point["beta"], np.exp(point["h_log__"])
    weight = np.exp(oracle.standardised(frame[["x001", "x002", "x003"]]) @ beta)
    eta, kappa = oracle.weibull(time, event)
    total, previous = -1.5 * gamma.sum() + 0.4 * gamma @ PATH @ gamma, 0
    total += np.log(
        (1 - gamma) * stats.norm.pdf(beta, 0, 0.0375) + gamma * stats.norm.pdf(beta, 0, 0.75)
    ).sum()
    for k, cut in enumerate(sorted(set(time[event == 1]))):
        failing = (time == cut) & (event == 1)
        total += (
            -h[k] * weight[(time >= cut) & ~failing].sum() + np.log(1 - np.exp(-h[k] * weight[failing])).sum()
        )
        total += stats.gamma.logpdf(h[k], 2 * eta * (cut**kappa - previous**kappa), scale=1 / 2) + np.log(
            h[k]
        )
        previous = cut
    return total


def test_the_log_density_is_the_papers():
    frame, rng = table("tied_times.csv"), np.random.default_rng(0)
    model = small_model(frame)
    logp = model.compile_logp()
    for _ in range(10):
        point = {
            "gamma": rng.integers(2, size=3).astype("int8"),
            "beta": rng.normal(0, 0.2, 3),
            "h_log__": rng.normal(-2, 1, len(model.coords["interval"])),
        }
        assert logp(point) == pytest.approx(papers_log_posterior(frame, point), abs=1e-5)


def test_an_increment_that_underflows_has_a_finite_density():
    model = small_model(intervals=[1e-6, 1.0])
    point = model.initial_point(1) | {"h_log__": np.array([-5000.0, -1.0, -1.0])}
    assert np.isfinite(model.compile_logp()(point))


def test_the_weibull_is_the_maximum_likelihood_one_with_delayed_entry():
    time, event = table()["time"].to_numpy(), table()["event"].to_numpy() > 0
    entry = time * np.random.default_rng(0).choice([0, 0.5], len(time))
    assert weibull_shape(time, event, entry) == pytest.approx(oracle.weibull(time, event, entry)[1], rel=1e-6)


def test_a_censored_patient_stops_at_the_last_cut_at_or_before_their_time():
    time, event = np.array([0.5, 1, 1, 1.9, 2, 3]), np.array([0, 1, 0, 0, 1, 0], bool)
    stratum = np.zeros(6, int)
    last, fraction = make_grid(time, event, stratum).locate(time, stratum, event)
    assert list(last + fraction) == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("intervals", [None, 3])
def test_predicted_event_times_follow_the_survival_curve(intervals):
    frame = table().assign(centre=["a", "b"] * 20)
    study = cm.prepare(frame, **OUTCOME, strata="centre", intervals=intervals)
    h = np.linspace(0.3, 2, len(study.grid.cuts)) / len(study.grid.cuts)
    with pm.Model(coords=study.coords):
        outcome = cm.GroupedCox("outcome", np.full(40, 0.5), h, study)
    draws = pm.draw(outcome, 400, random_seed=1, mode="FAST_COMPILE")
    for code, part in enumerate(study.grid.strata):
        time, event = draws[:, study.stratum == code].reshape(1, -1, 2).transpose(2, 0, 1)
        alive = (time[..., None] > study.grid.cuts[part]) | (event[..., None] == 0)
        assert_mean(alive, np.exp(-np.exp(0.5) * np.cumsum(h[part])))


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"b": -1}, "b must not be negative"),
        ({"tau": -0.1}, "tau must be finite and above 0"),
        ({"c": 0.5}, "c must be finite and above 1"),
        ({"a": [1, 2]}, "a must be one number or 3"),
        ({"a": float("nan")}, "a must be finite"),
        ({"a0": 0}, "a0 must be finite and above 0"),
        ({"c": None, "slab_sd": 0.01}, "slab must be wider"),
        ({"slab_sd": 1}, "c or slab_sd, not both"),
        ({"a": None, "expected_features": 3}, "below the 3 features"),
        ({"a": None, "b": float("nan")}, "b must be finite"),
        ({"b_between": 1}, "needs subgroups"),
    ],
)
def test_impossible_priors_are_refused(priors, message):
    with pytest.raises(cm.InputError, match=message):
        small_model(priors=priors)
