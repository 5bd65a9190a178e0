"""A coefficient's own likelihood, integrated against its slab and its spike."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.blocks import blocks
from pymc_coxmrf.findings.posterior import Slab
from pymc_coxmrf.findings.skewed_curve import SkewedCurve

_NODES = np.linspace(-4, 4, 65)


def against_prior(evidence: dict[str, Floats], level: float) -> pd.DataFrame:
    """Under the slab, each coefficient's `mean`, `lower` and `upper`; and its `log_bayes_factor`."""
    slab = Slab(*(evidence[name] for name in Slab._fields))
    derivatives = np.array([evidence[name] for name in SkewedCurve._fields])
    found, shares = np.zeros((derivatives.shape[1], 4)), [(1 - level) / 2, (1 + level) / 2]
    for block in blocks(len(found), len(_NODES)):
        curve = SkewedCurve(*derivatives[:, block])
        nodes, masses, included = _integrate(curve, slab.sds[:, block], slab.weights)
        excluded = _integrate(curve, np.maximum(slab.spike_sd[None, block], 1e-9), np.ones(1))[2]
        ends = [_quantile(nodes, masses, share) for share in shares]
        found[block] = np.column_stack([(nodes * masses).sum(axis=0), *ends, included - excluded])
    return pd.DataFrame(found, columns=["mean", "lower", "upper", "log_bayes_factor"])


def _integrate(curve: SkewedCurve, sds: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Nodes × features, their posterior masses, and the log of the likelihood's mean over the prior."""
    # Two steps of EM find the mode under the mixture. Nodes are dense there, and reach 27 SDs.
    ridge = 1 / (weights @ sds**2)
    for _ in range(2 * (len(weights) > 1)):
        ridge = mixture_precision(curve.mode(ridge), sds, weights)
    centre = curve.mode(ridge)
    width = (curve.curvature(centre) + ridge) ** -0.5
    nodes = centre + width * np.sinh(_NODES)[:, None]
    prior = sum(
        weight / sd * np.exp(-((nodes / sd) ** 2) / 2) for weight, sd in zip(weights, sds, strict=True)
    )
    heights = curve(nodes) + np.log(prior + 1e-300)
    peak = heights.max(axis=0)
    masses = np.exp(heights - peak) * width * np.cosh(_NODES)[:, None] * (_NODES[1] - _NODES[0])
    return nodes, masses / masses.sum(axis=0), peak + np.log(masses.sum(axis=0) / np.sqrt(2 * np.pi))


def mixture_precision(beta: Floats, sds: Floats, weights: Floats) -> Floats:
    """The components' mean precision given β: the ridge that has the mixture's slope there."""
    logs = np.log(weights[:, None] / sds + 1e-300) - (beta / sds) ** 2 / 2
    shares = np.exp(logs - logs.max(axis=0))
    return np.asarray((shares / sds**2).sum(axis=0) / shares.sum(axis=0))


def _quantile(nodes: Floats, masses: Floats, share: float) -> Floats:
    below = np.cumsum(masses, axis=0) - masses / 2
    after = np.clip((below < share).sum(axis=0), 1, len(nodes) - 1)
    pair, columns = np.array([after - 1, after]), np.arange(nodes.shape[1])
    # On the scale of normal quantiles the distribution function is nearly straight.
    low, high = ndtri(np.clip(below[pair, columns], 1e-15, 1 - 1e-15))
    left, right = nodes[pair, columns]
    return np.asarray(left + (right - left) * (ndtri(share) - low) / np.maximum(high - low, 1e-12))
