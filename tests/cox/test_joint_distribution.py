"""Geweke's test: redrawing the data given the parameters, then stepping, must leave the prior in place."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats
from scipy.special import digamma, expit

import pymc_coxmrf as cm
from tests.problems import OUTCOME, all_subsets, assert_mean, cohort, mrf_probabilities

CUTS, SHAPES, RATE = np.array([1.0, 2.0, 3.0]), np.array([0.8, 0.05, 1.5]), 2.0
A = np.array([-1.5, -0.5, -2.0, -1.0, -1.0, -2.5])
GRAPH = np.diag([1.0, 0.5, 2.0, 0.0, 1.0], 1) + np.diag([1.0, 0, 0, 0], 2)
GRAPH += GRAPH.T
UNIT = np.array([1, 0.5, 0.7, 0.4, 0.3, 0.8])


def new_outcomes(rng, predictor, h):
    """Events at the cuts; the patients are lost in turn at the second and the third."""
    fatal = rng.exponential(np.exp(-predictor))
    interval, lost = np.searchsorted(np.cumsum(h), fatal), 1 + np.arange(len(fatal)) % 2
    return np.column_stack([CUTS[np.minimum(interval, lost)], interval <= lost])


def run_with_new_outcomes(step, model, redraw, count, tuned):
    """The points of a chain whose outcomes are drawn afresh before each step."""
    point, rng, points = model.initial_point(1), np.random.default_rng(1), []
    step.setup_chain(rng, 40 * tuned, 0)
    for _ in range(40 * tuned):
        point, _ = step.step(point)
    proposals = step.chain
    for _ in range(count):
        model.rvs_to_values[model["outcome"]].set_value(redraw(rng, point))
        step.setup_chain(rng, 0, 1)
        if tuned:
            data = {
                name: getattr(step.chain, name) for name in {"likelihood", "deaths"} & {*proposals._fields}
            }
            step.chain, step.steps_made, step.runs_ahead = proposals._replace(**data), 1, False
        point, _ = step.step(point)
        points.append(point)
    return points, proposals


def with_near_copies(patients):
    frame = cohort(np.zeros(7), patients)
    return frame.assign(x2=0.3 * frame["x2"] + frame["x1"], x4=0.3 * frame["x4"] - frame["x3"])


@pytest.mark.parametrize(("patients", "tuned"), [(4, False), (4, True), (14, True)])
def test_the_prior_is_stationary(patients, tuned):
    frame = with_near_copies(patients).assign(time=np.resize(CUTS, patients), event=1)
    study = cm.prepare(frame, **OUTCOME, mandatory="x6", intervals=CUTS)
    with pm.Model(coords=study.coords) as model:
        tau = cm.SpikeScale("tau", background_sd=0.7, limit=0.35, absent=0.3)
        gamma = cm.Indicators("gamma", A, 0.5, GRAPH)
        beta = cm.SpikeSlab("beta", gamma, tau=tau, slab_sd=0.5, heavy_tails=True, unit=UNIT)
        predictor = study.features @ beta + study.covariates @ cm.Mandatory("mandatory", 0.5)
        cm.GroupedCox("outcome", predictor, cm.GammaProcess("h", study, RATE, shapes=SHAPES), study)
    outcomes = pytensor.shared(np.column_stack([study.time, study.event]), shape=(patients, 2))
    model = pm.observe(model, {"outcome": outcomes})

    def redraw(rng, point):
        predictor = study.features @ point["beta"] + study.covariates @ point["mandatory"]
        return new_outcomes(rng, predictor, np.exp(point["h_log__"]))

    points, chain = run_with_new_outcomes(cm.CoxMRFStep(model=model, sweeps=2), model, redraw, 9000, tuned)
    assert bool(len(chain.rates.pairs)) == tuned
    draws = {name: np.array([[point[name] for point in points]]) for name in points[0]}
    gamma, tau = draws["gamma"], 0.35 * expit(draws["tau_interval__"])
    probabilities, subsets = mrf_probabilities(A, 0.5, GRAPH), all_subsets(6)
    assert_mean(gamma, probabilities @ subsets)
    assert_mean(gamma[..., 1:] * gamma[..., :-1], probabilities @ (subsets[:, 1:] * subsets[:, :-1]))
    assert_mean(draws["beta"], np.zeros(6))
    beta = draws["beta"] / UNIT
    slab = stats.norm.cdf(beta[..., None], scale=[0.4, 1.0, 2.5]) @ [0.7, 0.22, 0.08]
    uniform = np.where(gamma, slab, stats.norm.cdf(beta / tau[..., None]))
    assert_mean((uniform - 0.5) ** 2, np.full(6, 1 / 12))
    assert_mean(draws["mandatory"] ** 2, 0.25)
    scales = 0.7 / np.sqrt(6) * np.array([0.05, 1])
    assert_mean(tau, stats.truncnorm.mean(0, 0.35 / scales, scale=scales) @ [0.3, 0.7])
    assert_mean(np.exp(draws["h_log__"]), SHAPES / RATE)
    assert_mean(draws["h_log__"], digamma(SHAPES) - np.log(RATE))
