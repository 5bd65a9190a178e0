"""The Cox models on a few features that come nearest to the whole posterior (Piironen et al. 2020)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.blocks import blocks
from pymc_coxmrf.findings.clinical import membership
from pymc_coxmrf.findings.partial_likelihood import fit_cox
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.submodel import fit_submodel

# The baseline's slopes are means over at least so many events, so that they give away no one's features.
_FEWEST_EVENTS, _MOST_PERIODS = 10, 40
# A feature with this correlation to one that is chosen is not worth measuring too, and comes last.
_NEAR_COPY = 0.9
# Even without a signal, a signature still orders the patients.
_LEAST_KEPT = 0.2


class Projections(NamedTuple):
    """Models on the mandatory covariates and then the first few of `features`, a row each, padded with 0.

    Attributes
    ----------
    hazard
        The baseline's increment at each distinct event time of each stratum.
    periods, slopes
        Each of those times' period, and by how much its log hazard falls as each coefficient rises.
    """

    features: Ints
    sizes: Ints
    coefficients: Floats
    covariance: Floats
    hazard: Floats
    periods: Ints
    slopes: Floats
    # The share of the variance of the features' part of the posterior mean risk that each keeps.
    share: Floats


def choose_features(posterior: Posterior, count: int) -> Ints:
    """Features in the order in which they best explain what is left of the posterior mean risk.

    This is forward selection under a ridge. A gene that only stands for its programme gets half of its least
    squares weight, so that a second gene can average out its noise; a gene that is needed gets all of it.
    """
    features, clinical = posterior.study.features, posterior.clinical
    patients, count = len(features), min(count, features.shape[1])
    ridge, lengths = patients * (1 - np.nan_to_num(posterior.pip)) + 1e-6, np.zeros(features.shape[1])
    for block in blocks(len(lengths), patients):
        lengths[block] = (clinical.unexplained(features[:, block]) ** 2).sum(axis=0)
    products, factors, chosen = posterior.omics_risk @ features, np.zeros((count, len(lengths))), list[int]()
    norms, worth = np.sqrt(lengths), np.ones(len(lengths))
    for step in range(count):
        gains = worth * products**2 / (np.maximum(lengths, 0) + ridge)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        pivot = np.sqrt(max(lengths[best], 0) + ridge[best])
        crossed = clinical.unexplained(features[:, best]) @ features
        worth[np.abs(crossed) > _NEAR_COPY * norms * norms[best]] = 1e-6
        factors[step] = (crossed - factors[:step, best] @ factors[:step]) / pivot
        products, lengths = products - factors[step] * products[best] / pivot, lengths - factors[step] ** 2
    return np.array(chosen, np.int64)


def project(
    posterior: Posterior, features: Ints, sizes: Iterable[int], *, named: bool = False
) -> Projections:
    """Match the posterior's chance of each patient being the one to fail, in every risk set.

    Features that were chosen to fit these patients fit them too well. So unless they were `named`, their
    coefficients are shrunk by one factor, until they carry only as much risk as holds in left-out patients.
    """
    posterior.require_plain_effects()
    clinical, sizes = posterior.clinical, np.array(list(sizes), np.int64)
    risk_sets, chosen = clinical.risk_sets, posterior.study.features[:, features]
    by_row = chosen[clinical.outcome.subject]
    columns = np.column_stack([clinical.covariates, by_row])
    counts, width = posterior.likelihoods.expected, columns.shape[1]
    ridge = clinical.ridge_with(by_row)
    # The posterior has had its prior. This only keeps collinear features, or a tiny risk set, from diverging.
    ridge, mean_counts = ridge / 10, counts.mean(axis=1)
    totals = columns.T @ (counts - mean_counts[:, None])
    spread = totals @ totals.T / max(totals.shape[1] - 1, 1)

    events = len(risk_sets.events)
    count = np.clip(events // _FEWEST_EVENTS, 1, _MOST_PERIODS)
    by_event = np.arange(events) * count // max(events, 1)
    periods = by_event[np.unique(risk_sets.slot, return_index=True)[1]]
    coefficients, covariance = np.zeros((len(sizes), width)), np.zeros((len(sizes), width, width))
    hazard, slopes = np.zeros((len(sizes), len(periods))), np.zeros((len(sizes), count, width))
    share, risk, own = np.zeros(len(sizes)), posterior.omics_risk, clinical.unexplained(chosen)
    covariates, honest = (
        width - len(features),
        None if named or not len(features) else _honest_risk(posterior),
    )
    for row, size in enumerate(sizes):
        kept = slice(covariates + size)
        start = coefficients[row - 1, kept]
        beta, inverse, at = fit_cox(
            risk_sets, columns[:, kept], clinical.offset, ridge[kept], counts=mean_counts, start=start
        )
        part = own[:, :size] @ beta[covariates:]
        if honest is not None and part.any():
            beta[covariates:] *= np.clip(part @ honest / (part @ part), _LEAST_KEPT, 1)
            offset = clinical.offset + columns[:, covariates : covariates + size] @ beta[covariates:]
            beta[:covariates], _, at = fit_cox(
                risk_sets,
                clinical.covariates,
                offset,
                ridge[:covariates],
                counts=mean_counts,
                start=beta[:covariates],
            )
        # One Newton step from there projects each draw.
        coefficients[row, kept], covariance[row, kept, kept] = beta, inverse @ spread[kept, kept] @ inverse
        hazard[row] = fit_submodel(risk_sets, columns[:, :0], at.predictor).hazard
        slopes[row, :, kept] = (
            membership(by_event) @ at.means(columns[:, kept]) / np.bincount(by_event)[:, None]
        )
        share[row] = (part @ risk) ** 2 / ((part @ part) * (risk @ risk) + 1e-300)
    return Projections(features, sizes, coefficients, covariance, hazard, periods, slopes, share)


def _honest_risk(posterior: Posterior) -> Floats:
    """The left-out risk, times the log hazard ratio that a unit of it turns out to have."""
    clinical, risk = posterior.clinical, posterior.left_out_risk
    columns = np.column_stack([clinical.covariates, risk[clinical.outcome.subject]])
    fitted = fit_submodel(clinical.risk_sets, columns, clinical.offset, np.append(clinical.ridge, 1e-6))
    return np.asarray(fitted.coefficients[-1] * risk)
