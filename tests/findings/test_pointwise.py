import numpy as np
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from pymc_coxmrf.findings.pointwise import pointwise_log_likelihood
from pymc_coxmrf.findings.posterior import Posterior
from tests.problems import OUTCOME, cohort


@pytest.mark.parametrize("sigma", [None, 0.8])
def test_a_term_is_the_density_given_the_others_with_the_hazards_drawn_afresh(sigma):
    frame, rng = cohort([0.7], 60).assign(site=["a", "b"] * 30), np.random.default_rng(0)
    frame["entry"] = frame["time"] * np.resize([0, 0, 0.5], 60)
    study = cm.prepare(frame, **OUTCOME, strata="site", entry="entry")
    risk = 0.7 * study.features[:, 0]
    latent = risk + (sigma or 0) * rng.normal(size=60)
    lee = {} if sigma is None else {"latent": latent[None], "residual_sd": np.array([sigma])}
    terms = pointwise_log_likelihood(
        Posterior(study=study, beta=np.array([[0.7]]), mandatory=np.zeros((1, 0)), **lee)
    )

    time, event, count = study.time, study.event, int(study.event.sum() ** 0.5)
    cuts = np.r_[0, np.quantile(time[event], np.arange(1, count) / count, method="inverted_cdf"), np.inf]
    exposure = np.clip(time[:, None], cuts[:-1], cuts[1:]) - np.clip(
        study.entry[:, None], cuts[:-1], cuts[1:]
    )
    deaths = event[:, None] & (cuts[:-1] < time[:, None]) & (time[:, None] <= cuts[1:])
    pooled = np.exp(latent) @ exposure / deaths.sum(axis=0)
    for patient in range(0, 60, 5):
        others = (study.stratum == study.stratum[patient]) & (np.arange(60) != patient)
        hazards = rng.gamma(1 + deaths[others].sum(axis=0), size=(100_000, count))
        hazards /= pooled + np.exp(latent[others]) @ exposure[others]
        hazards *= np.exp(risk[patient] + (sigma or 0) * rng.normal(size=(100_000, 1)))
        density = np.exp(-hazards @ exposure[patient]) * hazards[:, deaths[patient]].prod(axis=1)
        assert_allclose(terms[0, patient], np.log(density.mean()), atol=0.03)
