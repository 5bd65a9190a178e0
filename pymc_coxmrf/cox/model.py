"""The Cox-MRF model, composed from the blocks."""

from typing import Any

import numpy as np
import pytensor
from pytensor.graph import Variable

from pymc_coxmrf.baseline.gamma_process import GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox, for_rows
from pymc_coxmrf.cox.coefficients import Mandatory, SpikeScale, SpikeSlab
from pymc_coxmrf.cox.priors import (
    BACKGROUND_SD,
    SLAB_OVER_SPIKE,
    SLAB_SD,
    Priors,
    chance_of_no_background,
    mandatory_sds,
    per_indicator,
)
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
        terms.append(for_rows(features @ _coefficients(gamma, priors, study), study))
    if study.covariates.size:
        sd = mandatory_sds(study) if priors.mandatory_sd is None else priors.mandatory_sd
        terms.append(study.covariates @ Mandatory("mandatory", sd))
    if offset is not None:
        offset = as_parameter("offset", offset(study) if callable(offset) else offset, dims="patient")
        terms.append(for_rows(offset, study))
    h = GammaProcess("h", study, priors.a0, eta=priors.eta, kappa=priors.kappa)
    likelihood = GroupedCox("outcome", sum(terms[1:], terms[0]), h, study)
    # Those of competing events are the same, unless they are variables of this model.
    if not any(isinstance(value, Variable) for value in vars(priors).values()):
        likelihood.owner.op.priors = priors


def _coefficients(gamma: Tensor, priors: Priors, study: Study) -> Tensor:
    tau, c, slab_sd = (by_label(name, getattr(priors, name), "feature") for name in ("tau", "c", "slab_sd"))
    if c is not None:
        c = c if is_number(c) else as_parameter("c", c, dims="feature")
        tau = SLAB_SD / as_parameter("c", c, above=1, dims="feature") if tau is None else tau
        return SpikeSlab("beta", gamma, tau=tau, c=c)
    usual_slab, slab_sd = slab_sd is None, SLAB_SD if slab_sd is None else slab_sd
    usual_spike = tau is None or (is_number(tau) and not np.any(tau))
    # Every indicator is treated as one that half of the patients have. Given SDs are per SD of the feature.
    unit = (2 * per_indicator(study.recipe.features)).fillna(1.0) if usual_slab and usual_spike else 1.0
    if tau is None:
        as_parameter("slab_sd", slab_sd if is_number(slab_sd) else SLAB_SD, above=0, dims="feature")
        limit = (np.min(slab_sd) if is_number(slab_sd) else SLAB_SD) / SLAB_OVER_SPIKE
        scale, absent = priors.background_sd, 0.0
        if scale is None:
            scale, absent = BACKGROUND_SD, chance_of_no_background(study.features)
        tau = SpikeScale("tau", background_sd=scale, limit=limit, absent=absent)
    return SpikeSlab("beta", gamma, tau=tau, slab_sd=slab_sd, heavy_tails=usual_slab, unit=unit)
