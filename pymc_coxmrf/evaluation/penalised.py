"""Lasso and ridge Cox, tuned by cross-validation in the training patients. Mandatory covariates go free."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation.splits import deal
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood, fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study

FOLDS, LASSO_STEPS = 5, 30
# Variances that the ridge allows the features' part of the log hazard.
RIDGE_VARIANCES = np.geomspace(0.001, 100, 16)

# From columns and their outcome to coefficients, columns × penalties.
type Solver = Callable[[Floats, Outcome], Floats]


def lasso(study: Study) -> Floats:
    """The coefficients of the mandatory covariates, and then of the features."""
    # Coxnet has no strata, so their indicators come first among the columns.
    free = np.hstack([stratum_indicators(study), study.covariates])
    columns = np.hstack([free, study.features])
    residuals = fit_cox(RiskSets(Outcome.of(study.time, study.event)), free).likelihood.residuals
    # Coxnet scales the penalty's weights to a mean of 1.
    emptying = (
        np.abs(residuals @ study.features).max() / len(columns) * (1 - free.shape[1] / columns.shape[1])
    )
    # With more features than events, the path ends in a perfect fit, slowly and to no purpose.
    least = 0.1 if study.features.shape[1] > study.event.sum() / 2 else 0.005
    penalised = 1.0 * (np.arange(columns.shape[1]) >= free.shape[1])
    solver = partial(_lasso_path, emptying * np.geomspace(1.01, least, LASSO_STEPS), penalised)
    return _tuned(solver, columns, study.outcome)[free.shape[1] - study.covariates.shape[1] :]


def ridge(study: Study) -> Floats:
    """As `lasso`."""
    # The solution lies in the span of the patients, so that many rotated columns give exactly the same fit.
    left, lengths, rotation = np.linalg.svd(study.features, full_matrices=False)
    columns, free = np.hstack([study.covariates, (left * lengths)[study.subject]]), study.covariates.shape[1]
    penalties = np.outer(study.features.shape[1] / RIDGE_VARIANCES, np.arange(columns.shape[1]) >= free)
    beta = _tuned(partial(_ridge_path, penalties), columns, study.outcome)
    return np.append(beta[:free], beta[free:] @ rotation)


def stratum_indicators(study: Study) -> Floats:
    return np.asarray(study.stratum[:, None] == np.arange(1, len(study.recipe.strata)), float)


def structured(outcome: Outcome) -> np.ndarray:
    """The outcome as scikit-survival's estimators take it."""
    return np.rec.fromarrays([outcome.event, outcome.stop], names="event,time").view(np.ndarray)


def _tuned(solver: Solver, columns: Floats, outcome: Outcome) -> Floats:
    """The penalty with the best cross-validated partial likelihood, as glmnet's lambda.min."""
    gains, everyone = [], RiskSets(outcome)
    for test in deal(outcome.by_patient().event, FOLDS, np.random.default_rng(0)):
        rows = np.flatnonzero(~np.isin(outcome.subject, test))
        predictors = columns @ solver(columns[rows], inner := outcome.take(rows))
        known = PartialLikelihood(RiskSets(inner), predictors[rows]).log_likelihood
        gains.append(PartialLikelihood(everyone, predictors).log_likelihood - known)
    return solver(columns, outcome)[:, np.sum(gains, axis=0).argmax()]


def _lasso_path(alphas: Floats, penalised: Floats, columns: Floats, outcome: Outcome) -> Floats:
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    model = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=1.0, penalty_factor=penalised, tol=1e-6)
    path = model.fit(columns, structured(outcome)).coef_
    # It stops once the fit no longer improves.
    return np.pad(path, ((0, 0), (0, len(alphas) - path.shape[1])), "edge")


def _ridge_path(penalties: Floats, columns: Floats, outcome: Outcome) -> Floats:
    """From each solution to the next. A row of `penalties` has one for each column."""
    risk_sets, path = RiskSets(outcome), [np.zeros(columns.shape[1])]

    def loss(steps: Floats, units: Floats, penalty: Floats) -> tuple[float, Floats]:
        beta = steps * units
        likelihood = PartialLikelihood(risk_sets, columns @ beta)
        gradient = penalty * beta - likelihood.residuals @ columns
        return float(penalty @ beta**2 / 2 - likelihood.log_likelihood), gradient * units

    curvatures = (columns**2).sum(axis=0) * outcome.event.mean() + 1
    for penalty in penalties:
        units = (curvatures + penalty) ** -0.5
        best = optimize.minimize(loss, path[-1] / units, (units, penalty), "L-BFGS-B", jac=True)
        path.append(best.x * units)
    return np.transpose(path[1:])
