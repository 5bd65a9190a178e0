"""A study with its posterior draws as plain arrays, which is all that the findings need of a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.left_out import LeftOut, leave_out
from pymc_coxmrf.findings.one_at_a_time import fit_each
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood
from pymc_coxmrf.findings.submodel import expected_events
from pymc_coxmrf.sampling.draws import times_columns
from pymc_coxmrf.study.study import Study

# Means over this many draws are within 5% of a posterior SD.
_SAMPLE = 400
# A very large cohort's posterior is narrow, and fewer draws of each row's predictor must do.
_MOST_CELLS, _SMALLEST_SAMPLE = 10_000_000, 50


class Slab(NamedTuple):
    """A coefficient's prior: mixed normals (components × features) if included, and one normal if not."""

    sds: Floats
    weights: Floats
    spike_sd: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior:
    """Every array has one row for each draw, chain after chain.

    Attributes
    ----------
    gamma, slab, prior_inclusion
        None for a model without indicators.
    feature_risks
        Each patient's features @ β, if it is at hand.
    offsets
        By row of the outcome, the predictor's other terms that a new patient would be given.
    known_offset
        Those terms, if they are fixed. Fitted ones have taken some of the outcome, and are not adjusted for.
    latent, residual_sd
        In Lee's model, each patient's log hazard W, and the SD of its residual.
    """

    study: Study
    beta: Floats
    mandatory: Floats
    gamma: Floats | None = None
    slab: Slab | None = None
    prior_inclusion: Floats | None = None
    feature_risks: Floats | None = None
    offsets: Floats | None = None
    known_offset: Floats | float = 0.0
    latent: Floats | None = None
    residual_sd: Floats | None = None
    # Whether the model uses the coefficients in a way of its own, so that their units are unknown.
    unscaled: bool = False

    @cached_property
    def clinical(self) -> ClinicalModel:
        return ClinicalModel(self.study.outcome, self.study.covariates, self.known_offset)

    @cached_property
    def mean_offset(self) -> Floats | float:
        return 0.0 if self.offsets is None else self.offsets.mean(axis=0)

    @property
    def sample(self) -> slice:
        """Enough of the draws for a mean."""
        size = min(max(_MOST_CELLS // len(self.study.outcome), _SMALLEST_SAMPLE), _SAMPLE)
        return slice(None, None, -(-len(self.beta) // size))

    @property
    def unscreened(self) -> Study:
        """The study to test. Features that were screened by the outcome would pass any test."""
        return self.study.unscreened or self.study

    @cached_property
    def single_fits(self) -> pd.DataFrame:
        """`fit_each` for the unscreened features."""
        return fit_each(self.clinical, self.unscreened.features)

    @cached_property
    def pip(self) -> Floats:
        return np.full(self.beta.shape[1], np.nan) if self.gamma is None else self.gamma.mean(axis=0)

    def require_plain_effects(self) -> None:
        if self.unscaled or not self.beta.shape[1]:
            raise InputError("This needs a model with features, whose predictor holds study.features @ beta.")

    @cached_property
    def mean_beta(self) -> Floats:
        return np.asarray(self.beta.mean(axis=0, dtype=float))

    @cached_property
    def omics_risk(self) -> Floats:
        """The features' part of each patient's log hazard, less what the covariates explain of it."""
        return self.clinical.unexplained(self.study.features @ self.mean_beta)

    @cached_property
    def left_out(self) -> LeftOut:
        at = self.likelihoods
        information = self.expected * at.diagonal.sum(axis=1) / (at.expected.sum(axis=1) + 1e-300)
        return leave_out(
            self.clinical, self.study.features, self.beta[self.sample], self.expected, information
        )

    @property
    def left_out_risk(self) -> Floats:
        """`omics_risk`, as it would be if each patient in turn had been left out."""
        return self.omics_risk + self.left_out.shifts

    def predictors(self, draws: slice) -> Floats:
        """Draws × rows of the linear predictor, without the residuals of Lee's model."""
        known = self.feature_risks
        by_patient = times_columns(self.beta[draws], self.study.features) if known is None else known[draws]
        total = by_patient[:, self.clinical.outcome.subject] + self.mandatory[draws] @ self.study.covariates.T
        return np.asarray(total if self.offsets is None else total + self.offsets[draws])

    @cached_property
    def likelihoods(self) -> PartialLikelihood:
        """The partial likelihood at each log hazard of the `sample`, as columns."""
        hazards = self.predictors(self.sample) if self.latent is None else self.latent[self.sample]
        return PartialLikelihood(self.clinical.risk_sets, np.ascontiguousarray(hazards.T))

    @cached_property
    def expected(self) -> Floats:
        """Each row's posterior mean number of events."""
        return expected_events(self.likelihoods)
