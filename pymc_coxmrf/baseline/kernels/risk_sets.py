"""Products with the patients × intervals matrix of exposures, in O(n + K) and without forming it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import clear


class RiskSets(NamedTuple):
    """Each patient is exposed from the start of their stratum to `fraction` of the way through `last`.

    With delayed entry, the exposure up to `missed` of the way through `first` is taken off; without it
    those two arrays are empty. Indices are unsigned to spare the check for negative ones.
    """

    event: Floats
    last: NDArray[np.uint32]
    fraction: Floats
    first: NDArray[np.uint32]
    missed: Floats
    stratum_starts: Ints
    # The events whose fraction is a latent u rather than known, in the order of their intervals.
    latent: Ints
    # Whether one event ends each interval, which makes the likelihood Cox's.
    partial: bool


@inner_loop
def sum_over_patients(out: Floats, risk: RiskSets, weights: Floats, leaving: Floats) -> None:
    """For each interval, Σ exposure · weight over the patients. `leaving` is scratch."""
    clear(out)
    clear(leaving)
    for i in range(len(risk.last)):
        out[risk.last[i]] += risk.fraction[i] * weights[i]
        leaving[risk.last[i]] += weights[i]
    for i in range(len(risk.first)):
        out[risk.first[i]] -= risk.missed[i] * weights[i]
        leaving[risk.first[i]] -= weights[i]
    for stratum in range(len(risk.stratum_starts) - 1):
        later = 0.0
        for k in range(risk.stratum_starts[stratum + 1] - 1, risk.stratum_starts[stratum] - 1, -1):
            out[np.uint32(k)] += later
            later += leaving[np.uint32(k)]


@inner_loop
def sum_over_intervals(out: Floats, risk: RiskSets, hazard: Floats, earlier: Floats) -> None:
    """For each patient, Σ exposure · hazard over the intervals. Leaves H[k − 1] in `earlier`."""
    for stratum in range(len(risk.stratum_starts) - 1):
        total = 0.0
        for k in range(risk.stratum_starts[stratum], risk.stratum_starts[stratum + 1]):
            earlier[np.uint32(k)] = total
            total += hazard[np.uint32(k)]
    for i in range(len(risk.last)):
        out[i] = earlier[risk.last[i]] + risk.fraction[i] * hazard[risk.last[i]]
    for i in range(len(risk.first)):
        out[i] -= earlier[risk.first[i]] + risk.missed[i] * hazard[risk.first[i]]
