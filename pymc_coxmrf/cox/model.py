"""The Cox-MRF model, composed from the blocks."""

from typing import Any

import numpy as np
import pytensor

from pymc_coxmrf.baseline.gamma_process import GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox
from pymc_coxmrf.cox.coefficients import Mandatory, SpikeScale, SpikeSlab
from pymc_coxmrf.cox.priors import BACKGROUND_SD, SLAB_OVER_SPIKE, SLAB_SD, Priors
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.declaration import declare_indicators
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter, by_label, is_number
from pymc_coxmrf.study.study import Study


def declare(study: Study, priors: Priors, offset: Any = None) -> None:
    """Add the model to the current `pm.Model`."""
    if not isinstance(priors, Priors):
        raise InputError(f"priors must be a cm.Priors, not a {type(priors).__name__}.")
    terms = []
    if study.features.size:
        # Shared rather than constant, since PyTensor hashes constants and compiles them into its functions.
        features = pytensor.shared(study.features, borrow=True, shape=study.features.shape)
        gamma = declare_indicators(study, priors.a, priors.b, priors.expected_features, priors.b_between)
        terms.append(features @ _coefficients(gamma, priors))
    if study.covariates.size:
        terms.append(study.covariates @ Mandatory("mandatory", priors.mandatory_sd))
    if offset is not None:
        terms.append(as_parameter("offset", offset(study) if callable(offset) else offset, dims="patient"))
    h = GammaProcess("h", study, priors.a0, eta=priors.eta, kappa=priors.kappa)
    GroupedCox("outcome", sum(terms[1:], terms[0]), h, study)


def _coefficients(gamma: Tensor, priors: Priors) -> Tensor:
    tau, c, slab_sd = (by_label(name, getattr(priors, name), "feature") for name in ("tau", "c", "slab_sd"))
    if c is not None:
        c = c if is_number(c) else as_parameter("c", c, dims="feature")
        tau = SLAB_SD / as_parameter("c", c, above=1, dims="feature") if tau is None else tau
        return SpikeSlab("beta", gamma, tau=tau, c=c)
    slab_sd = SLAB_SD if slab_sd is None else slab_sd
    if tau is None:
        as_parameter("slab_sd", slab_sd if is_number(slab_sd) else SLAB_SD, above=0, dims="feature")
        limit = (np.min(slab_sd) if is_number(slab_sd) else SLAB_SD) / SLAB_OVER_SPIKE
        background_sd = BACKGROUND_SD if priors.background_sd is None else priors.background_sd
        tau = SpikeScale("tau", background_sd=background_sd, limit=limit)
    return SpikeSlab("beta", gamma, tau=tau, slab_sd=slab_sd)
