"""Tests and residuals for one term of a plain Cox model."""

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.clinical import membership
from pymc_coxmrf.findings.kaplan_meier import KaplanMeier
from pymc_coxmrf.findings.partial_likelihood import fit_cox
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.findings.submodel import Submodel, fit_submodel
from pymc_coxmrf.findings.tied_likelihood import TiedLikelihood
from pymc_coxmrf.study.outcome import Outcome

# Harrell's four knots.
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_FEWEST_VALUES = 8
# Keeps a separating column finite, and moves no p-value in its third digit.
_RIDGE = 1e-4


class CheckedModel:
    """Cox's fit of centred columns by row. A term is given as the positions of its columns."""

    def __init__(self, risk_sets: RiskSets, columns: Floats, offset: Floats | float = 0.0) -> None:
        self.risk_sets, self.columns, self.offset = risk_sets, columns, offset
        self.coefficients, self.covariance, self.likelihood = fit_cox(risk_sets, columns, offset, _RIDGE)

    @cached_property
    def _means(self) -> Floats:
        return self.likelihood.means(self.columns)

    @cached_property
    def schoenfeld(self) -> Floats:
        """Events × columns, in the order of `risk_sets.events`."""
        return np.asarray(self.columns[self.risk_sets.events] - self._means)

    @cached_property
    def scaled_schoenfeld(self) -> Floats:
        """Each event's estimate of the coefficients at its time."""
        return np.asarray(self.coefficients + len(self.schoenfeld) * self.schoenfeld @ self.covariance)

    @cached_property
    def dfbeta(self) -> Floats:
        """Patients × columns: about how much of each coefficient would go if the patient were left out."""
        likelihood, events = self.likelihood, self.risk_sets.events
        scores = likelihood.expected_with(self._means) - likelihood.expected[:, None] * self.columns
        scores[events] += self.schoenfeld
        return np.asarray(membership(self.risk_sets.outcome.subject) @ scores @ self.covariance)

    def proportional_hazards(self, term: Ints) -> float:
        """The p-value of R's `cox.zph`: a score test for an effect that drifts with Kaplan–Meier's curve."""
        outcome = self.risk_sets.outcome
        pooled = Outcome.of(outcome.stop, outcome.event, outcome.start)
        clock = -KaplanMeier.of(pooled).before(outcome.stop[self.risk_sets.events])
        score, variance = self._drift(term, clock - clock.mean())
        inverse, rank = linalg.pinvh(variance, atol=1e-6, return_rank=True)
        return float(chdtrc(rank, score @ inverse @ score)) if rank else np.nan

    def _drift(self, term: Ints, clock: Floats) -> tuple[Floats, Floats]:
        """The score for the term times a clock by event, and its variance."""
        x, means = self.columns, self._means

        def information(weights: Floats) -> Floats:
            expected = self.likelihood.expected_with(weights)
            return np.asarray((x[:, term].T * expected) @ x - (means[:, term].T * weights) @ means)

        crossed = information(clock)
        variance = information(clock**2)[:, term] - crossed @ self.covariance @ crossed.T
        return clock @ self.schoenfeld[:, term], variance

    def linearity(self, term: Ints) -> float:
        """The p-value of the likelihood ratio of a natural cubic spline; NaN for a term of few values."""
        bends = spline_bends(self.columns[:, term[0]])
        if len(term) > 1 or not bends.size:
            return np.nan
        return float(chdtrc(bends.shape[1], max(2 * self._gain(np.hstack([self.columns, bends])), 0)))

    def _gain(self, columns: Floats) -> float:
        """In log-likelihood, of these columns over the model's own."""
        larger = fit_cox(self.risk_sets, columns, self.likelihood.predictor, _RIDGE).likelihood
        return float(larger.log_likelihood - self.likelihood.log_likelihood)

    def evidence(self, term: Ints, without: int | None = None) -> float:
        """The likelihood ratio's χ² for the term, if need be without one patient."""
        risk_sets, rows = self.risk_sets, self.risk_sets.outcome.subject != without
        if without is not None:
            risk_sets = RiskSets(risk_sets.outcome.take(rows))
        columns, predictor = self.columns[rows], self.likelihood.predictor[rows]
        full = fit_cox(risk_sets, columns, predictor, _RIDGE)
        rest = predictor - columns[:, term] @ self.coefficients[term]
        reduced = fit_cox(risk_sets, np.delete(columns, term, axis=1), rest, _RIDGE)
        return max(2 * float(full.likelihood.log_likelihood - reduced.likelihood.log_likelihood), 0)

    def telling_events(self, term: Ints) -> float:
        """About how many events carry the term's information: for a rare feature, those of its carriers."""
        squares = (self.schoenfeld[:, term] ** 2).sum(axis=1)
        return float(squares.sum() ** 2 / max(float(squares @ squares), 1e-300))

    def wald(self, term: Ints) -> float:
        return float(self.coefficients[term] @ self._precision(term) @ self.coefficients[term])

    def _precision(self, term: Ints) -> Floats:
        return np.asarray(linalg.pinvh(self.covariance[np.ix_(term, term)]))

    def suspects(self, term: Ints) -> Ints:
        """The patient who adds most to the term's effect, and the one with its most extreme hazard.

        An outlier who is fitted perfectly has no residual, and so hides from dfbeta.
        """
        beta, subject = self.coefficients[term], self.risk_sets.outcome.subject
        support = self.dfbeta[:, term] @ self._precision(term) @ beta
        extreme = subject[np.abs(self.columns[:, term] @ beta).argmax()]
        return np.unique([support.argmax(), extreme])


class TiedModel(CheckedModel):
    """For heavy ties, where Efron's rule flattens the highest hazards and its tests take that for a fault."""

    @cached_property
    def _exact(self) -> Submodel:
        return fit_submodel(self.risk_sets, self.columns, self.offset, _RIDGE)

    def _drift(self, term: Ints, clock: Floats) -> tuple[Floats, Floats]:
        x, clock = self.columns, clock[np.unique(self.risk_sets.slot, return_index=True)[1]]
        at = TiedLikelihood(self._exact, x @ self._exact.coefficients + self.offset)
        crossed = at.information(x[:, term], x, clock)
        shared = crossed @ linalg.pinvh(at.information(x, x)) @ crossed.T
        return clock @ at.scores(x[:, term]), at.information(x[:, term], x[:, term], clock**2) - shared

    def _gain(self, columns: Floats) -> float:
        larger = fit_submodel(self.risk_sets, columns, self.offset, _RIDGE)
        return larger.log_likelihood - self._exact.log_likelihood


def spline_bends(values: Floats) -> Floats:
    """The columns that a natural cubic spline adds to a line; none for a variable of few values."""
    knots = np.unique(np.quantile(values, _KNOTS))
    if len(knots) < 3 or len(np.unique(values)) < _FEWEST_VALUES:
        return np.zeros((len(values), 0))
    cubes = (values[:, None] - knots).clip(0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    bends = slopes[:, :-1] - slopes[:, -1:]
    return np.asarray(bends / bends.std(axis=0))
