"""The Weibull distribution on which the baseline's prior is centred."""

import numpy as np
from scipy.optimize import brentq

from pymc_coxmrf._typing import Bools, Floats

_SMALLEST_SHAPE, _LARGEST_SHAPE = 0.01, 100.0


def weibull_shape(time: Floats, event: Bools, entry: Floats) -> float:
    """The maximum-likelihood κ of H(t) = η·t^κ, left-truncated at `entry`; 1 with under two event times."""
    if len(np.unique(time[event])) < 2:
        return 1.0
    log_time, log_entry = np.log(time / time.max()), np.log(entry[entry > 0] / time.max())

    def score(kappa: float) -> float:
        ends, starts = np.exp(kappa * log_time), np.exp(kappa * log_entry)
        exposed = (ends @ log_time - starts @ log_entry) / (ends.sum() - starts.sum())
        return float(1 / kappa + log_time[event].mean() - exposed)

    if score(_LARGEST_SHAPE) >= 0:
        return _LARGEST_SHAPE
    if score(_SMALLEST_SHAPE) <= 0:
        return _SMALLEST_SHAPE
    return float(brentq(score, _SMALLEST_SHAPE, _LARGEST_SHAPE))
