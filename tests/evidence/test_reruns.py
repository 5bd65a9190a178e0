"""PyMC's general steps keep the model's own density, so a rerun must not change what they update."""

import numpy as np
import pymc as pm
import pytensor
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.evidence.reruns import Reruns
from pymc_coxmrf.sampling.parameters import INTERPRETED
from tests.evidence.enumeration import MODULE, OPTIONS, adjacency, cohort


def reruns(build, priors, term_on):
    with build(cohort(), **OPTIONS, priors=priors) as model, pytensor.config.change_flags(mode=INTERPRETED):
        pm.Potential("added", -(model[term_on] ** 2).sum())
        return Reruns(model, cm.calibrate(adjacency(MODULE)), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("build", "priors", "term_on"),
    [
        (cm.build_model, cm.Priors(), "gamma"),
        (cm.build_model, cm.Priors(tau=0), "beta_slab"),
        (cm.build_gprior, cm.GPriors(), "W"),
    ],
    ids=["gamma", "point mass", "latent risks"],
)
def test_indicators_on_a_general_step_are_refused(build, priors, term_on):
    with pytest.raises(cm.InputError, match="cannot be exchanged"):
        reruns(build, priors, term_on)


@pytest.mark.parametrize(
    ("build", "priors", "term_on", "changed"),
    [
        (cm.build_model, cm.Priors(tau=0.02), "beta", []),
        (cm.build_gprior, cm.GPriors(), "sigma2", []),
        (cm.build_model, cm.Priors(tau=0.02), "mandatory", ["slab"]),
    ],
    ids=["beta", "sigma2", "another variable"],
)
def test_the_slab_changes_only_if_no_general_step_uses_it(build, priors, term_on, changed):
    assert list(reruns(build, priors, term_on).scaled_slab(2)) == changed
