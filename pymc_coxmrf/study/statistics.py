"""What is measured of each term in a set of patients: how to tame, fill and scale it."""

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.study import taming
from pymc_coxmrf.study.terms import POINTS, Levels, Tables, raw_blocks

LOCATION = ["missing", "fill", "centre", "scale"]
SHAPE = ["low", "high", "gap", "prevalence", "raw_sd", *POINTS]
# Copy numbers, genotypes and grades span at most so many whole steps, and keep their own unit.
MOST_STEPS = 4


def measured(
    terms: pd.DataFrame, tables: Tables, levels: Levels, *, tame: bool, always: Bools | bool = False
) -> pd.DataFrame:
    """The terms with all that a recipe needs, and with the counts and SDs by which they are filtered.

    Those marked in ``always`` are tamed whatever their shape.
    """
    figures, usual = np.empty((len(terms), len(LOCATION + SHAPE))), terms["usual"].to_numpy()
    for positions, values in raw_blocks(terms, tables, levels):
        figures[positions] = _measure(
            values, usual[positions], tame, np.broadcast_to(always, len(terms))[positions]
        )
    return terms.assign(**dict(zip(LOCATION + SHAPE, figures.T, strict=True)))


def measured_within(terms: pd.DataFrame, tables: Tables, levels: Levels, patients: Bools) -> pd.DataFrame:
    """Terms that are filled and scaled within a subgroup, but tamed as in the whole cohort."""
    figures = np.empty((len(terms), len(LOCATION)))
    usual, points = terms["usual"].to_numpy(), terms[POINTS].to_numpy()
    for positions, values in raw_blocks(terms, tables, levels):
        ordered = np.sort(values[patients], axis=0)
        taming.tame(ordered, points[positions])
        figures[positions] = _location(ordered, usual[positions])
    return terms.assign(**dict(zip(LOCATION, figures.T, strict=True)))


def _measure(values: Floats, usual: Floats, tame: bool, always: Bools) -> Floats:
    values.sort(axis=0)
    location = _location(values, usual)
    missing, _, centre, sd = location.T.copy()
    observed = np.maximum(len(values) - missing, 1)
    low, high, gap = values[0].copy(), np.fmax.reduce(values), _gap(values)
    prevalence = (np.count_nonzero(values, axis=0) - missing) / observed
    # Filled cells do not count toward a feature's shape.
    spread = np.where(sd > 0, sd, 1) * np.sqrt(max(len(values) - 1, 1) / observed)
    z = (values - centre) / spread
    z[np.isnan(z)] = 0
    unruly = taming.is_unruly(z, observed) & np.isnan(gap) & (sd > 0)

    rare_steps = unruly & (high - low <= MOST_STEPS)
    rare_steps[rare_steps] = ~(values[:, rare_steps] % 1 > 0).any(axis=0)
    gap[rare_steps] = 1
    points = np.full((values.shape[1], len(POINTS)), np.nan)
    if len(chosen := np.flatnonzero((unruly & ~rare_steps & tame) | (always & (sd > 0)))):
        points[chosen] = [taming.learn_points(values[: int(observed[j]), j]) for j in chosen]
        taming.tame(values, points)
        location[chosen], gap[chosen] = _location(values[:, chosen], usual[chosen]), _gap(values[:, chosen])
    return np.column_stack([location, low, high, gap, prevalence, sd, points])


def _location(ordered: Floats, usual: Floats) -> Floats:
    absent = np.isnan(ordered)
    missing = absent.sum(axis=0)
    # NaN sorts last, so the median of the observed cells is in the middle of those before it.
    observed = np.maximum(len(ordered) - missing, 1)
    middle = np.take_along_axis(ordered, np.stack([(observed - 1) // 2, observed // 2]), axis=0)
    fill = np.where(np.isnan(usual), middle.mean(axis=0), usual)
    # Measuring from the median makes the spread of a constant column exactly 0.
    deviations = np.where(absent, 0, ordered - fill)
    scale = deviations.std(axis=0, ddof=1 if len(ordered) > 1 else 0)
    return np.column_stack([missing, fill, fill + deviations.mean(axis=0), scale])


def _gap(ordered: Floats) -> Floats:
    """The distance between a column's two values, or NaN if it has more or fewer."""
    steps = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    return np.where(steps == 1, np.fmax.reduce(ordered) - ordered[0], np.nan)
