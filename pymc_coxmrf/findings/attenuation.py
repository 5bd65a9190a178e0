"""How much weaker the mandatory covariates' effects are among patients whose omics risk is only predicted.

The model's coefficients compare patients with the same true omics risk. Whatever part of that risk the data
leave open acts as a frailty, even among features of pure noise, and a hazard ratio given a frailty is larger
than any that can be seen. Cox regression averages over what it does not know, and so does this.
"""

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.submodel import fit_submodel

# A normal frailty of variance v attenuates by about 1/√(1 + this·v) without censoring, and by less with it.
_MOST_PER_VARIANCE = 1.5
_NEGLIGIBLE = 0.95


def attenuation(posterior: Posterior) -> dict[str, Floats]:
    """The `factor`: the slope of the covariates' risk in a Cox model beside the left-out omics risk."""
    posterior.require_plain_effects()
    clinical, left_out = posterior.clinical, posterior.left_out
    own = clinical.covariates @ posterior.mandatory.mean(axis=0)
    omics = posterior.study.features @ posterior.mean_beta + left_out.shifts
    columns = np.column_stack([own, omics[clinical.outcome.subject]])
    # The slope's prior is centred on 1, for covariates that tell nothing.
    fitted = fit_submodel(clinical.risk_sets, columns, posterior.mean_offset + own, np.ones(2))
    least = (1 + _MOST_PER_VARIANCE * left_out.variances.mean()) ** -0.5
    factor = max(1 + fitted.coefficients[0], least)
    return {"factor": np.array(factor if factor < _NEGLIGIBLE else 1.0)}
