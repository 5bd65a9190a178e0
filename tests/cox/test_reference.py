"""The problems whose posteriors were computed elsewhere."""

import numpy as np
import pymc as pm
import pytest

import pymc_coxmrf as cm
from tests.problems import OUTCOME, POSTERIORS, QUIET, all_subsets, assert_mean, clique, small_model, table

# The answers are "good to about" 0.003 and 0.01, which is taken as three standard errors.
SMALL_ERROR, STUDY_ERROR = 0.003 / 3, 0.01 / 3

STEPS = {
    "compound": lambda model: [cm.CoxMRFStep()],
    "separate": lambda model: [cm.IndicatorStep(), cm.CoefficientStep(), cm.BaselineStep()],
    "joint move": lambda model: [cm.CoefficientStep([model["gamma"], model["beta"]]), cm.BaselineStep()],
    "PyMC's gamma": lambda model: [
        pm.BinaryGibbsMetropolis([model["gamma"]]),
        cm.CoefficientStep(),
        cm.BaselineStep(),
    ],
    "PyMC's beta": lambda model: [cm.IndicatorStep(), pm.Slice([model["beta"]]), cm.BaselineStep()],
    "PyMC's h": lambda model: [cm.IndicatorStep(), cm.CoefficientStep(), pm.NUTS([model["h"]])],
}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("name", ["continuous.csv", "rare_mutation.csv", "tied_times.csv"])
def test_small_problems(name, steps):
    with small_model(table(name)) as model:
        posterior = cm.sample(step=STEPS[steps](model), draws=8000, tune=300, **QUIET).idata.posterior
    gamma, answer = posterior["gamma"].to_numpy(), POSTERIORS[name]
    visits = (gamma[:, :, None] == all_subsets(3)).all(axis=-1)
    assert_mean(visits, list(answer["gamma_probability"].values()), SMALL_ERROR)
    assert_mean(gamma, answer["pip"], SMALL_ERROR)
    assert_mean(posterior["beta"], answer["beta_mean"], SMALL_ERROR)


@pytest.mark.parametrize(
    ("graph", "steps"),
    [("true", "compound"), ("empty", "compound"), ("true", "separate"), ("empty", "joint move")],
)
def test_the_papers_study(graph, steps):
    matrix = clique(15 if graph == "true" else 0, 200)
    with cm.build_model(table("study_n100.csv"), **OUTCOME, graph=matrix, priors=cm.Priors.paper()) as model:
        posterior = cm.sample(step=STEPS[steps](model), draws=10_000, tune=500, **QUIET).idata.posterior
    answer = POSTERIORS[f"study_n100.csv, {graph} graph"]
    assert_mean(posterior["gamma"][..., :20], answer["pip_first_20"], STUDY_ERROR)
    assert_mean(posterior["beta"][..., :20], answer["beta_mean_first_20"], STUDY_ERROR)
    assert_mean(posterior["model_size"], answer["mean_model_size"], STUDY_ERROR * np.sqrt(20))
