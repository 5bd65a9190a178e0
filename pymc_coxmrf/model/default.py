"""The Cox-MRF model, composed from the blocks."""

from typing import Any

import numpy as np
import pytensor
from scipy.special import logit

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.model.baseline import GammaProcess
from pymc_coxmrf.model.calibration import calibrate, expected_share
from pymc_coxmrf.model.coefficients import Mandatory, SpikeScale, SpikeSlab
from pymc_coxmrf.model.indicators import Indicators
from pymc_coxmrf.model.likelihood import GroupedCox
from pymc_coxmrf.model.parameters import Tensor, as_parameter, by_label, is_number
from pymc_coxmrf.model.priors import BACKGROUND_SD, SLAB_OVER_SPIKE, SLAB_SD, Priors
from pymc_coxmrf.study.study import Study


def declare(study: Study, priors: Priors, offset: Any = None) -> None:
    """Add the model to the current `pm.Model`."""
    if not isinstance(priors, Priors):
        raise InputError(f"priors must be a cm.Priors, not a {type(priors).__name__}.")
    terms = []
    if study.features.size:
        # Shared rather than constant, since PyTensor hashes constants and compiles them into its functions.
        features = pytensor.shared(study.features, borrow=True, shape=study.features.shape)
        terms.append(features @ _coefficients(indicators(study, priors), priors))
    if study.covariates.size:
        terms.append(study.covariates @ Mandatory("mandatory", priors.mandatory_sd))
    if offset is not None:
        terms.append(as_parameter("offset", offset(study) if callable(offset) else offset, dims="patient"))
    h = GammaProcess("h", study, priors.a0, eta=priors.eta, kappa=priors.kappa)
    GroupedCox("outcome", sum(terms[1:], terms[0]), h, study)


def indicators(study: Study, priors: Priors) -> Tensor:
    """γ, with whatever the priors leave open calibrated to the study's graph."""
    a, b, graph = by_label("a", priors.a, "feature"), priors.b, study.graph
    strengths, graphs = [b], [graph]
    if priors.b_between is not None:
        if b is None or not study.recipe.features["group"].any():
            raise InputError("b_between needs subgroups, and b for the edges within them.")
        strengths, graphs = [b, priors.b_between], list(study.subgroup_graphs())
    if a is not None and is_number(a):
        as_parameter("a", a, dims="feature")
    if b is None:
        # The couplings that go with a random a are those for its usual level.
        level = a if is_number(a) else logit(expected_share(graph.shape[0], None))
        chosen = calibrate(graph, priors.expected_features, a=level)
        return Indicators("gamma", chosen.a if a is None else a, chosen.b, chosen.graph)
    if a is None:
        known = [
            part * abs(as_parameter("b", value).data.item())
            for value, part in zip(strengths, graphs, strict=True)
            if is_number(value)
        ]
        a = calibrate(sum(known, 0 * graph), priors.expected_features, b=1.0).a
    return Indicators("gamma", a, *((strengths, graphs) if len(graphs) > 1 else (b, graph)))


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
