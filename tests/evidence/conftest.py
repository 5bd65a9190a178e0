from functools import cache

import pytest

import pymc_coxmrf as cm
from tests.evidence.enumeration import GRAPHS, OPTIONS, cohort


@pytest.fixture(scope="package")
def fitted():
    @cache
    def fitted(graph=None, **priors):
        priors = cm.Priors(tau=0, slab_sd=0.5, **priors)
        sampling = {"draws": 2000, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
        return cm.fit(cohort(), **OPTIONS, graph=GRAPHS.get(graph), priors=priors, **sampling)

    return fitted
