"""The clinical model and the median probability model, each fitted for itself."""

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.slab_integral import mixture_precision
from pymc_coxmrf.findings.submodel import fit_submodel

_REWEIGHTINGS = 3


def clinical_model(posterior: Posterior) -> pd.DataFrame:
    """Each mandatory covariate's `beta` and its `sd` in the model without features."""
    clinical = posterior.clinical
    fitted = fit_submodel(clinical.risk_sets, clinical.covariates, clinical.offset, clinical.ridge)
    columns = {"beta": fitted.coefficients, "sd": np.sqrt(np.diag(fitted.covariance))}
    return pd.DataFrame(columns, posterior.study.recipe.covariates.index)


def median_model(posterior: Posterior) -> dict[str, Floats]:
    """The `beta`, `mandatory` and `hazard` at the mode of the model of the selected features, under the slab.

    The whole model's coefficients will not do: they are conditional on the many small effects left out here.
    """
    study, clinical, slab = posterior.study, posterior.clinical, posterior.slab
    subject, covariates = clinical.outcome.subject, clinical.covariates.shape[1]
    chosen, offset = np.flatnonzero(posterior.pip > 0.5), posterior.mean_offset
    # Without indicators nothing is left out, and the posterior mean stands.
    beta = posterior.mean_beta.copy() if posterior.gamma is None else np.zeros(study.features.shape[1])
    offset = offset + (study.features @ beta)[subject]
    columns = np.column_stack([clinical.covariates, study.features[:, chosen][subject]])
    ridge, estimate = clinical.ridge_with(columns[:, covariates:]), posterior.mean_beta[chosen]
    for _ in range(_REWEIGHTINGS if len(chosen) else 1):
        if slab is not None:
            ridge[covariates:] = mixture_precision(estimate, slab.sds[:, chosen], slab.weights)
        fitted = fit_submodel(clinical.risk_sets, columns, offset, ridge)
        estimate = fitted.coefficients[covariates:]
    beta[chosen] = estimate
    return {"beta": beta, "mandatory": fitted.coefficients[:covariates], "hazard": fitted.hazard}
