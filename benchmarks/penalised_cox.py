"""Lasso and ridge Cox, each tuned by cross-validation within the training patients."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import solve
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator

import pymc_coxmrf as cm
from pymc_coxmrf._typing import Floats
from pymc_coxmrf.evaluation.metrics import Forecast, structured, survival_at
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, kaplan_meier
from pymc_coxmrf.evaluation.scores import score_forecasts, time_steps
from pymc_coxmrf.evaluation.splits import make_splits
from pymc_coxmrf.study.outcome import Outcome

FOLDS = 5
# Shares of the penalty that empties the lasso, and variances that the ridge allows the log hazard.
LASSO_SHARES, RIDGE_VARIANCES = np.geomspace(1, 0.1, 20), np.geomspace(0.003, 100, 16)

# From training columns and outcomes to coefficients, columns × penalties.
type Solver = Callable[[Floats, Outcome], Floats]


def partial_likelihood(predictors: Floats, outcomes: Outcome) -> Floats:
    """Breslow's log partial likelihood for each column of linear predictors."""
    predictors = predictors - predictors.max(axis=0)
    at_risk = outcomes.stop >= outcomes.stop[outcomes.event, None]
    return (predictors[outcomes.event] - np.log(at_risk @ np.exp(predictors))).sum(axis=0)


def risk_shares(predictor: Floats, outcomes: Outcome) -> Floats:
    """Events × patients: each patient's share of the hazard among those at risk."""
    weights = (outcomes.stop >= outcomes.stop[outcomes.event, None]) * np.exp(predictor - predictor.max())
    return weights / weights.sum(axis=1, keepdims=True)


def ridge_path(penalties: Floats, x: Floats, outcomes: Outcome) -> Floats:
    """Newton's method, from each solution to the next. A row of `penalties` has one for each column of x."""
    beta, path = np.zeros(x.shape[1]), []
    for penalty in penalties:
        for _ in range(100):
            shares = risk_shares(x @ beta, outcomes)
            expected, means = shares.sum(axis=0), shares @ x
            gradient = x.T @ (outcomes.event - expected) - penalty * beta
            step = solve((x.T * expected) @ x - means.T @ means + np.diag(penalty), gradient, assume_a="pos")
            change = np.abs(x @ step).max(initial=0)
            beta = beta + step / max(change, 1)
            if change < 1e-3:
                break
        else:
            raise ArithmeticError("The ridge did not converge.")
        path.append(beta)
    return np.transpose(path)


def lasso_path(alphas: Floats, penalised: Floats, x: Floats, outcomes: Outcome) -> Floats:
    model = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=1.0, penalty_factor=penalised, tol=1e-6)
    return model.fit(x, structured(outcomes)).coef_


def tuned(solver: Solver, x: Floats, outcomes: Outcome, new: Floats, times: Floats) -> Forecast:
    """The penalty with the best partial likelihood in an inner cross-validation, as glmnet's lambda.min."""
    gains = []
    for rows, _, _ in make_splits(outcomes.event, repeats=1, test_share=None, folds=FOLDS, random_seed=0):
        predictors, inner = x @ solver(x[rows], outcomes.take(rows)), outcomes.take(rows)
        gains.append(partial_likelihood(predictors, outcomes) - partial_likelihood(predictors[rows], inner))
    beta = solver(x, outcomes)[:, np.sum(gains, axis=0).argmax()]
    baseline = BreslowEstimator().fit(x @ beta, outcomes.event, outcomes.stop).baseline_survival_
    return Forecast(new @ beta, survival_at(times, baseline.x, baseline.y) ** np.exp(new @ beta)[:, None])


def baseline_scores(
    table: pd.DataFrame, mandatory: list[str], horizon: float, held_out: pd.Series
) -> pd.DataFrame:
    """Lasso and ridge on the same standardised columns as ours, with the mandatory ones unpenalised."""
    study = cm.prepare(table[~held_out], time="time", event="event", mandatory=mandatory)
    design, test = study.recipe.apply(table[held_out]), study.recipe.outcomes(table[held_out])
    outcomes, times, free = (
        study.outcome,
        time_steps(horizon),
        study.covariates.shape[1],
    )
    forecasts = {KAPLAN_MEIER: kaplan_meier(outcomes, len(test.stop), times)}

    x, new = (np.hstack([part.covariates, part.features]) for part in (study, design))
    clinical = study.covariates @ ridge_path(np.zeros((1, free)), study.covariates, outcomes)[:, 0]
    slopes = study.features.T @ (study.event - risk_shares(clinical, outcomes).sum(axis=0)) / len(x)
    lasso = partial(lasso_path, np.abs(slopes).max() * LASSO_SHARES, 1.0 * (np.arange(x.shape[1]) >= free))
    forecasts["Lasso"] = tuned(lasso, x, outcomes, new, times)

    # The ridge's solution lies in the span of the patients, so n rotated columns give exactly the same fit.
    rotation = np.linalg.svd(study.features, full_matrices=False).Vh.T
    x, new = (np.hstack([part.covariates, part.features @ rotation]) for part in (study, design))
    ridge = partial(ridge_path, np.outer(len(rotation) / RIDGE_VARIANCES, np.arange(x.shape[1]) >= free))
    forecasts["Ridge"] = tuned(ridge, x, outcomes, new, times)
    return score_forecasts(forecasts, test, times, times).summary.drop(KAPLAN_MEIER)
