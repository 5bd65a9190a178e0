"""What the data say of each feature given all the others: its effect if included, and the evidence for that.

The draws tell where a feature is included often enough. For the rest, the other coefficients are integrated
out as normals with their posterior mean squares as prior variances, which leaves one dimension to integrate.
"""

import numpy as np
from scipy.special import exprel

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.blocks import MOST_DIMENSIONS, blocks, wide_blocks
from pymc_coxmrf.findings.clinical import centre_within
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.skewed_curve import SkewedCurve
from pymc_coxmrf.findings.submodel import information_kept
from pymc_coxmrf.mrf.ladder import Prior, in_parts
from pymc_coxmrf.sampling.draws import as_sparse

_FLAT_VARIANCE = 100.0
# The curve is trusted while its curvature changes by no more than exp of this.
_REACH = 3


def own_evidence(posterior: Posterior) -> dict[str, Floats]:
    """The fields of each coefficient's `SkewedCurve` with all other coefficients free, and of its `Slab`."""
    posterior.require_plain_effects()
    if posterior.slab is None:
        raise InputError("The coefficients' prior is no spike and slab.")
    features, clinical = posterior.study.features, posterior.clinical
    expected = posterior.expected
    at = PartialLikelihood(clinical.risk_sets, posterior.likelihoods.predictor.mean(axis=1))
    variances = np.einsum("ij,ij->j", posterior.beta, posterior.beta, dtype=float) / len(posterior.beta)
    shared = _shared_information(posterior, at, variances)
    raw, third = np.zeros((2, features.shape[1]))
    for block in blocks(features.shape[1], len(expected)):
        raw[block], third[block] = at.own_derivatives(features[clinical.outcome.subject, block])
    # Its own prior variance is among those that were integrated out, and is taken back here.
    information = np.minimum(shared / np.maximum(1 - variances * shared, 1e-9), raw)
    raw = np.maximum(raw, 1e-12)
    # The other coefficients take up a share of any change, which shrinks the third derivative by its cube.
    skew = third / raw * (information / raw) ** 2
    # The information is that at the posterior mean, and the slope is a mean over the draws. Both move to 0.
    information *= np.exp(-np.clip(skew * posterior.mean_beta, -_REACH, _REACH))
    information *= information_kept(at)
    score = clinical.total_by_patient(clinical.outcome.event - expected) @ features
    for block in blocks(len(score), len(draws := posterior.beta[posterior.sample])):
        falls = draws[:, block] * exprel(np.clip(skew[block] * draws[:, block], -_REACH, _REACH))
        score[block] += information[block] * falls.mean(axis=0)
    # A curve that rose without end would be no likelihood.
    skew /= np.maximum(1, -skew * score / np.maximum(information, 1e-12))
    return SkewedCurve(score, information, skew)._asdict() | posterior.slab._asdict()


def _shared_information(posterior: Posterior, at: PartialLikelihood, variances: Floats) -> Floats:
    """xᵀ(H⁻¹ + X·diag(v)·Xᵀ + σ²I)⁻¹x for each feature x, with the covariates among the columns X."""
    features, clinical = posterior.study.features, posterior.clinical
    rows, covariates, subject = len(clinical.outcome), clinical.covariates, clinical.outcome.subject
    noise = 0.0 if posterior.residual_sd is None else float(np.mean(posterior.residual_sd**2))
    result = np.zeros(len(variances))
    if rows <= min(len(variances), MOST_DIMENSIONS):
        kernel = _FLAT_VARIANCE * covariates @ covariates.T + noise * np.eye(rows)
        for block in wide_blocks(len(variances), rows):
            scaled = features[subject, block] * np.sqrt(variances[block])
            kernel += scaled @ scaled.T
        middle = np.linalg.solve(
            np.eye(rows) + at.information_times(kernel), at.information_times(np.eye(rows))
        )
        for block in wide_blocks(len(variances), rows):
            x = features[subject, block]
            result[block] = np.einsum("ij,ij->j", x, middle @ x)
        return np.maximum(result, 0)

    leading, rest = np.split(np.argsort(-variances), [MOST_DIMENSIONS])
    # Noise by patient damps each one's weight, which is exact for the diagonal of H.
    damping = (1 + (noise + variances[rest].sum()) * at.expected[:, None]) ** -0.5

    def damped(columns: Floats) -> Floats:
        weights = at.expected * damping[:, 0] ** 2 + 1e-12
        return np.asarray(damping * centre_within(clinical.outcome.stratum, columns, weights))

    others = np.column_stack(
        [np.sqrt(_FLAT_VARIANCE) * covariates, features[:, leading][subject] * np.sqrt(variances[leading])]
    )
    weighted = np.empty_like(others)
    for block in wide_blocks(others.shape[1], rows):
        others[:, block] = damped(others[:, block])
        weighted[:, block] = at.information_times(others[:, block])
    root = np.linalg.inv(np.linalg.cholesky(np.eye(others.shape[1]) + others.T @ weighted))
    for block in wide_blocks(len(variances), rows):
        x = damped(features[subject, block])
        result[block] = at.own_information(x) - ((root @ (weighted.T @ x)) ** 2).sum(axis=0)
    # The rest were not integrated out one by one, so there is nothing of their own to take back.
    result[rest] /= 1 + variances[rest] * result[rest]
    return np.maximum(result, 0)


def counted_bayes_factors(gamma: Floats, prior: Prior) -> Floats:
    """E[γ/odds]/E[1 − γ], where the odds are the prior's given the other indicators.

    With next to no draws that leave it out, this is a lower bound.
    """
    included, total = as_sparse(gamma), np.zeros(gamma.shape[1])
    for (a, b, graph), weights in in_parts(prior, included):
        weighted = weights @ included
        for block in blocks(len(gamma), gamma.shape[1] // 10):
            part = included[block]
            fields = (part * (part @ graph)).tocoo()
            lost = weights[block][fields.row] * np.expm1(-2 * b * fields.data)
            weighted += np.bincount(fields.col, lost, len(weighted))
        total += np.maximum(weighted, 0) * np.exp(-a)
    return np.asarray(total / np.maximum(len(gamma) - included.sum(axis=0), 3))
