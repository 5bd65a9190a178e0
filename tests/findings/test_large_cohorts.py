import numpy as np
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from pymc_coxmrf.findings import left_out, own_evidence, signal
from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.posterior import Posterior, Slab
from tests.problems import OUTCOME, cohort


def test_taking_the_smallest_effects_for_noise_changes_little(monkeypatch):
    study, rng = cm.prepare(cohort([0.7, *np.zeros(599)], 150), **OUTCOME), np.random.default_rng(0)
    beta = 0.02 * rng.normal(size=(200, 600)) + 0.7 * (np.arange(600) == 0)
    slab = Slab(np.ones((1, 600)), np.ones(1), np.zeros(600))

    def answers():
        posterior = Posterior(study=study, beta=beta, mandatory=beta[:, :0], slab=slab)
        information = own_evidence.own_evidence(posterior)["information"]
        return np.quantile(information, [0.1, 0.5, 0.9]), posterior.left_out_risk - posterior.omics_risk

    information, shifts = answers()
    for module in left_out, own_evidence:
        monkeypatch.setattr(module, "MOST_DIMENSIONS", 50)
    rough_information, rough_shifts = answers()
    assert_allclose(rough_information, information, rtol=0.05)
    assert 0 < np.linalg.norm(rough_shifts - shifts) < 0.15 * np.linalg.norm(shifts)


def test_permuting_a_few_residuals_at_a_time_changes_nothing(monkeypatch):
    study = cm.prepare(cohort([0.2, 0, 0], 100), **OUTCOME)
    arguments = ClinicalModel(study.outcome, study.covariates), study.features, {"all": np.arange(3)}
    whole = signal.signal_tests(*arguments)
    monkeypatch.setattr(signal, "_RESIDUALS_AT_ONCE", 7000)
    assert 0.001 < whole["all"] < 1
    assert_allclose(signal.signal_tests(*arguments), whole)
