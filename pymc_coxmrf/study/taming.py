"""Normal scores for skewed and heavy-tailed features, so that no one patient makes a finding.

A tamed value is read off the straight lines that join seven points: the training quantiles (the knots) and
their normal scores. Beyond the outer knots it stays level.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pymc_coxmrf._typing import Bools, Floats

QUANTILES = ndtr(np.linspace(-2.25, 2.25, 7))
KNOTS = [f"knot{number}" for number in range(1, len(QUANTILES) + 1)]
SCORES = [f"score{number}" for number in range(1, len(QUANTILES) + 1)]
# Taming features that are milder than this gains nothing on RNA-seq, and costs a little on arrays.
MOST_SKEWNESS, MOST_EXCESS_KURTOSIS, MOST_SDS = 1.5, 5, 8
# Small normal samples can be more skewed than that, but not by so many standard errors.
SKEWNESS_ERRORS = 4.5
NEW_PATIENTS_SDS = 6


def is_unruly(z: Floats, observed: Floats) -> Bools:
    """Which columns of z-scores, with 0 in their missing cells, are far from normal."""
    squares = z * z
    skewness, kurtosis = (np.einsum("ij,ij->j", squares, power) / observed for power in (z, squares))
    skewed = abs(skewness) > np.maximum(MOST_SKEWNESS, SKEWNESS_ERRORS * np.sqrt(6 / observed))
    return np.asarray(skewed | (kurtosis - 3 > MOST_EXCESS_KURTOSIS) | (squares.max(axis=0) > MOST_SDS**2))


def learn_points(ordered: Floats) -> Floats:
    """The knots and then the scores, from one feature's sorted values."""
    knots = ordered[(QUANTILES * len(ordered)).astype(int)]
    if knots[0] == knots[-1]:
        # Nearly all patients share one value. The others stay apart from them, by however much they differ.
        knots[0] = ordered[max(ordered.searchsorted(knots[1]) - 1, 0)]
        knots[-1] = ordered[min(ordered.searchsorted(knots[1], "right"), len(ordered) - 1)]
    middle_ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / 2
    return np.concatenate([knots, ndtri(middle_ranks / len(ordered))])


def tame(values: Floats, points: Floats) -> None:
    """Replace the columns that have a row of knots and scores by their normal scores."""
    for j in np.flatnonzero(~np.isnan(points[:, 0])):
        values[:, j] = np.interp(values[:, j], points[j, : len(KNOTS)], points[j, len(KNOTS) :])


def bounds(terms: pd.DataFrame) -> tuple[Floats, Floats]:
    """The values within which a new patient's untamed features are held. No training patient lay outside."""
    reach = (NEW_PATIENTS_SDS * terms["scale"]).where(terms[KNOTS[0]].isna(), np.inf)
    lower, upper = (
        np.minimum(terms["centre"] - reach, terms["low"]),
        np.maximum(terms["centre"] + reach, terms["high"]),
    )
    return lower.to_numpy(), upper.to_numpy()
