import numpy as np

from pymc_coxmrf.findings.programmes import programme_leads
from tests.findings.cohorts import standardised


def test_programmes_join_both_signs_and_leave_loners_alone():
    rng, programme = np.random.default_rng(0), np.arange(60) % 3
    markers = rng.normal(size=(300, 62))
    markers[:, 1:61] += rng.normal(size=(300, 3))[:, programme] * rng.choice([-1, 1], 60)
    assert list(programme_leads(standardised(markers))) == [0, *(1 + programme), 61]
