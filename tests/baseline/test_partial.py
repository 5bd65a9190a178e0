"""The default likelihood is Cox's once the baseline is integrated out."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import logsumexp

import pymc_coxmrf as cm
from pymc_coxmrf.families import family_of
from tests import oracle
from tests.problems import OUTCOME, cohort

INTERPRETED = {"mode": "FAST_COMPILE"}


@pytest.mark.parametrize(("events", "survivors"), [(1, 3), (2, 3), (4, 1), (3, 0)])
def test_integrating_the_density_over_h_gives_the_partial_likelihood(events, survivors):
    x = np.random.default_rng(0).normal(size=events + survivors)
    frame = pd.DataFrame({"time": [1] * events + [2] * survivors, "event": [1] * events + [0] * survivors})
    study = cm.prepare(frame.assign(x=x), **OUTCOME, mandatory="x")
    with pm.Model(coords=study.coords) as model:
        cm.GroupedCox("outcome", x, cm.GammaProcess("h", study), study)
    logp, nodes = model.compile_logp(**INTERPRETED), np.arange(-25, 5, 0.1)
    prior = model.compile_logp(model["h"], **INTERPRETED)({"h_log__": np.zeros(1)})
    integral = logsumexp([logp({"h_log__": node[None]}) for node in nodes]) + np.log(0.1) - prior
    assert integral == pytest.approx(oracle.partial_log_likelihood(frame, x[None])[0], abs=1e-6)


def test_the_compiled_integral_is_the_partial_likelihood():
    frame = cohort([1.0, 0.0], 24).eval("time = ceil(time * 8)").eval("entry = (time > 4) * 2")
    predictors = np.random.default_rng(0).normal(size=(5, 24))
    integrated = family_of(cm.build_model(frame, **OUTCOME, entry="entry")).integrated()
    expected = oracle.partial_log_likelihood(frame, predictors)
    np.testing.assert_allclose(integrated.log_likelihoods(predictors), expected, atol=1e-4)
