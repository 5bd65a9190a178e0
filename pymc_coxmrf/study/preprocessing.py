"""Optional transformations and filters of a table's selectable features."""

from dataclasses import dataclass

import numpy as np

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.errors import InputError

# Features whose variances differ only by rounding are kept or dropped together, whatever their order.
TIE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Steps that are learned on the training patients and replayed on new ones, in this order.

    Parameters
    ----------
    log2
        Replace x by log₂(x + 1), for counts.
    prevalence
        Keep features that are non-zero in at least this share of the patients, for mutations.
    variance_share
        Keep the most variable features that together reach this share of the total variance.
    """

    log2: bool = False
    prevalence: float | None = None
    variance_share: float | None = None

    def __post_init__(self) -> None:
        for name, share in (("prevalence", self.prevalence), ("variance_share", self.variance_share)):
            if share is not None and not 0 < share <= 1:
                raise InputError(f"{name} must be a share above 0 and at most 1, not {share}.")

    def passes(self, prevalence: Floats, variance: Floats) -> Bools:
        """Which features the filters keep."""
        keep = prevalence >= (self.prevalence or 0) * (1 - TIE)
        if self.variance_share is None or self.variance_share == 1 or not keep.any():
            return keep
        ranked = np.sort(variance[keep])[::-1]
        explained = np.cumsum(ranked)
        last = np.searchsorted(explained, self.variance_share * explained[-1] * (1 - TIE))
        return np.asarray(keep & (variance >= ranked[last] * (1 - TIE)))
