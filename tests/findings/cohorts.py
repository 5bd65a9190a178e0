"""Small cohorts with every complication of an outcome."""

import numpy as np

from pymc_coxmrf.study.outcome import Outcome


def awkward(seed=0, rows=120, strata=3, columns=3):
    """Tied times, delayed entry and strata. The first column has a log hazard ratio of 0.8."""
    rng = np.random.default_rng(seed)
    x, stratum = rng.normal(size=(rows, columns)), rng.integers(strata, size=rows)
    start = rng.integers(4, size=rows).astype(float)
    stop = start + np.ceil(5 * rng.exponential(size=rows) / np.exp(0.8 * x[:, 0]))
    return Outcome.of(stop, rng.random(rows) < 0.7, start, stratum), x


def standardised(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0, ddof=1)


def followed(rng, log_hazard, stratum=None):
    death, loss = rng.exponential(np.exp(-log_hazard)), rng.exponential(2, len(log_hazard))
    return Outcome.of(np.minimum(death, loss), death < loss, stratum=stratum)
