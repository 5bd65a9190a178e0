"""The Cox model of the mandatory covariates alone, against which every feature is judged."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood, fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import expected_events, fit_submodel, heavily_tied
from pymc_coxmrf.study.outcome import Outcome

# Keeps the hazard ratio of a group without events finite, and moves a well-determined one by under 1%.
_WEAK_PRIOR_SD = 5.0


class ClinicalModel:
    """Cox's fit of covariates that are standardised, and like the offset have a value for each row."""

    def __init__(self, outcome: Outcome, covariates: Floats, offset: Floats | float = 0.0) -> None:
        self.outcome, self.covariates, self.offset = outcome, covariates, offset
        self.risk_sets, self.ridge = RiskSets(outcome), covariate_ridge(covariates)
        self.coefficients, self.covariance, self.likelihood = fit_cox(
            self.risk_sets, covariates, offset, self.ridge
        )
        self._rows_of_patients = membership(outcome.subject)
        self._first_rows = np.unique(outcome.subject, return_index=True)[1]
        self.strata = outcome.stratum[self._first_rows]

    @cached_property
    def residuals(self) -> Floats:
        """The martingale residuals. Under heavy ties Efron's would keep some of the covariates' effects."""
        if not heavily_tied(self.risk_sets):
            return self.likelihood.residuals
        beta = fit_submodel(self.risk_sets, self.covariates, self.offset, self.ridge).coefficients
        predictor = self.covariates @ beta + self.offset
        return self.outcome.event - expected_events(PartialLikelihood(self.risk_sets, predictor[:, None]))

    def ridge_with(self, columns: Floats) -> Floats:
        """For the covariates followed by these columns."""
        return np.append(self.ridge, weak_ridge(columns))

    def total_by_patient(self, values: Floats) -> Floats:
        return np.asarray(self._rows_of_patients @ values)

    def at_entry(self, values: Floats) -> Floats:
        """Each patient's first row. Later rows tell how long they lived, so a mean would hold the outcome."""
        return np.asarray(values[self._first_rows])

    def unexplained(self, columns: Floats) -> Floats:
        """What least squares on the strata and the covariates at entry leaves of columns by patient."""
        centred = centre_within(self.strata, columns)
        return np.asarray(centred - self._basis @ (self._basis.T @ centred))

    @cached_property
    def _basis(self) -> Floats:
        centred = centre_within(self.strata, self.at_entry(self.covariates))
        vectors, lengths, _ = np.linalg.svd(centred, full_matrices=False)
        return np.asarray(vectors[:, lengths > 1e-8])


def weak_ridge(columns: Floats) -> Floats:
    """The precision of a wide prior on the log hazard ratio across each centred column's typical step.

    That step, √(Σx⁴/Σx²), is the one from not having to having a rare feature, and 1.7 SDs of a normal one.
    """
    squares = columns**2
    return np.asarray((squares**2).sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-300) / _WEAK_PRIOR_SD**2)


def covariate_ridge(covariates: Floats) -> Floats:
    """`weak_ridge`, weaker still for covariates that overlap."""
    return weak_ridge(covariates) / variance_inflation(covariates.T @ covariates)


def variance_inflation(covariance: Floats) -> Floats:
    """Covariates that overlap, such as age and its square, need large coefficients for ordinary effects."""
    return np.maximum(np.linalg.pinv(covariance, hermitian=True).diagonal() * covariance.diagonal(), 1)


def membership(groups: Ints) -> csr_array:
    """The matrix that sums rows by group."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def centre_within(groups: Ints, columns: Floats, weights: Floats | None = None) -> Floats:
    weights = np.ones(len(groups)) if weights is None else weights
    shares = csr_array((weights / np.bincount(groups, weights)[groups], (groups, np.arange(len(groups)))))
    return np.asarray(columns - (shares @ columns)[groups])


def unit_length(columns: Floats) -> Floats:
    """So that products are correlations. A column of nothing but rounding error becomes 0."""
    lengths = np.linalg.norm(columns, axis=0)
    return np.asarray(columns / np.where(lengths > 1e-8, lengths, np.inf))
