"""Cox's fit of each of many columns on its own, beside the mandatory covariates."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.blocks import blocks
from pymc_coxmrf.findings.clinical import ClinicalModel, weak_ridge
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood, fit_cox
from pymc_coxmrf.findings.skewed_curve import SkewedCurve
from pymc_coxmrf.findings.submodel import fit_submodel, heavily_tied
from pymc_coxmrf.findings.tied_likelihood import TiedLikelihood

_MOST_STEPS = 8
# A last step of under 0.05 standard errors is taken on trust, which leaves an error of its square.
_SETTLED = 0.05**2
# Half the χ² at a p-value of 0.1.
_NOTABLE_GAIN = 1.35


def fit_each(clinical: ClinicalModel, columns: Floats) -> pd.DataFrame:
    """For each standardised column by patient: `beta`, its likelihood's shape there, and `p_value`.

    The test is the likelihood ratio's, since score and Wald tests fail for rare and skewed columns.
    A column that the covariates and strata leave no information about gets NaN.
    """
    names = ["beta", "information", "skew", "ridge", "gain"]
    found = np.zeros((columns.shape[1], len(names)))
    for block in blocks(columns.shape[1], len(clinical.outcome)):
        found[block] = _fit_block(clinical, np.ascontiguousarray(columns[clinical.outcome.subject, block]))
    if heavily_tied(clinical.risk_sets):
        _refit_with_exact_ties(clinical, columns, found)
    fits = pd.DataFrame(found, columns=names)
    return fits.assign(p_value=chdtrc(1, 2 * fits.pop("gain").clip(lower=0)))


def likelihood_interval(fits: pd.DataFrame, level: float) -> Floats:
    """The profile likelihood's lower and upper limits, as rows."""
    beta, information, skew, ridge = fits[["beta", "information", "skew", "ridge"]].to_numpy().T
    return np.asarray(
        beta + SkewedCurve(0 * beta, information, skew).interval(ridge, chdtri(1, 1 - level) / 2)
    )


def false_discovery_rates(p_values: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's q-values, among the tests that could be made."""
    ordered = p_values.dropna().sort_values(ascending=False)
    return (ordered * len(ordered) / np.arange(len(ordered), 0, -1)).cummin().reindex(p_values.index)


def _fit_block(clinical: ClinicalModel, columns: Floats) -> Floats:
    """Newton's method on all columns at once, with the clinical model's information for the covariates."""
    null, covariates, ridge = clinical.likelihood, clinical.covariates, weak_ridge(columns)
    # Along these directions the covariates' coefficients need to move very little.
    overlap = clinical.covariance @ (null.information_times(covariates).T @ columns)
    directions = columns - covariates @ overlap
    information, third = null.own_derivatives(directions)
    informed = information > 1e-8 * null.expected.sum()
    informed &= clinical.unexplained(clinical.at_entry(columns)).std(axis=0) > 1e-8
    active, found = np.flatnonzero(informed), np.full((columns.shape[1], 5), np.nan)
    start = null.log_likelihood - clinical.ridge @ clinical.coefficients**2 / 2

    curve = SkewedCurve(
        null.residuals @ directions[:, active],
        information[active],
        (third / np.maximum(information, 1e-300))[active],
    )
    # The start trusts the curve only as far as its curvature changes by a factor of e².
    reach = 2 / np.maximum(np.abs(curve.skew), 1)
    beta = np.clip(curve.mode(ridge[active]), -reach, reach)
    moved = np.zeros((len(overlap), len(active)))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        x, penalty = directions.take(active, axis=1), ridge[active]
        at = PartialLikelihood(clinical.risk_sets, null.predictor[:, None] + covariates @ moved + x * beta)
        others = clinical.coefficients[:, None] + moved - overlap[:, active] * beta
        pull = clinical.ridge[:, None] * others
        scores, crossed = covariates.T @ at.residuals - pull, covariates.T @ at.information_times(x)
        refit, give = clinical.covariance @ scores, clinical.covariance @ crossed
        information, third = at.own_derivatives(x - covariates @ give)
        score = (x * at.residuals).sum(axis=0) + (overlap[:, active] * pull - give * scores).sum(axis=0)
        curve = SkewedCurve(score - penalty * beta, information, third / np.maximum(information, 1e-300))
        step = curve.mode(penalty)
        rise = curve(step) - penalty * step**2 / 2 + (refit * scores).sum(axis=0) / 2
        height = at.log_likelihood - (penalty * beta**2 + (pull * others).sum(axis=0)) / 2
        done = 2 * rise < _SETTLED
        results = [beta + step, curve.curvature(step), curve.skew, penalty, height + rise - start]
        found[active[done]] = np.column_stack(results)[done]
        active, beta, moved = active[~done], (beta + step)[~done], (moved + refit - give * step)[:, ~done]
    for j in active:
        found[j] = _fit_one(clinical, columns[:, j], ridge[j], start)
    return found


def _fit_one(clinical: ClinicalModel, column: Floats, ridge: float, start: Floats) -> list[float]:
    """For an effect so strong that it changes the information about the covariates."""
    columns, ridges = np.column_stack([clinical.covariates, column]), np.append(clinical.ridge, ridge)
    beta, covariance, at = fit_cox(clinical.risk_sets, columns, clinical.offset, ridges)
    second, third = at.own_derivatives(columns @ covariance[:, -1:] / covariance[-1, -1])
    gain = at.log_likelihood - ridges @ beta**2 / 2 - start
    return [beta[-1], second[0], third[0] / max(second[0], 1e-300), ridge, float(gain)]


def _refit_with_exact_ties(clinical: ClinicalModel, columns: Floats, found: Floats) -> None:
    """Efron's approximation then shrinks effects and their errors, and leaves covariates confounding.

    One step from no effect serves for a weak column, and the others are fitted in full.
    """
    risk_sets, offset, covariates = clinical.risk_sets, clinical.offset, clinical.covariates
    null = fit_submodel(risk_sets, covariates, offset, clinical.ridge)
    at, informed = TiedLikelihood(null, covariates @ null.coefficients + offset), ~np.isnan(found[:, 0])
    for block in blocks(informed.sum(), len(covariates)):
        own = np.flatnonzero(informed)[block]
        x, (skew, ridge) = columns[:, own][clinical.outcome.subject], found[own, 2:4].T
        overlap = null.covariance @ at.information(covariates, x)
        curve = SkewedCurve(at.scores(x).sum(axis=0), at.own_information(x - covariates @ overlap), skew)
        beta = curve.mode(ridge)
        found[own] = np.column_stack(
            [beta, curve.curvature(beta), skew, ridge, curve(beta) - ridge * beta**2 / 2]
        )
    for j in np.flatnonzero(found[:, -1] > _NOTABLE_GAIN):
        *_, skew, ridge, _ = found[j]
        both = np.column_stack([covariates, columns[clinical.outcome.subject, j]])
        fitted = fit_submodel(risk_sets, both, offset, np.append(clinical.ridge, ridge))
        information = max(1 / fitted.covariance[-1, -1] - ridge, 1e-12)
        found[j] = (
            fitted.coefficients[-1],
            information,
            skew,
            ridge,
            fitted.log_likelihood - null.log_likelihood,
        )
