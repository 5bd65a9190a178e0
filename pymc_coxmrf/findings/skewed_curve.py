"""One coefficient's log-likelihood from three derivatives."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from pymc_coxmrf._typing import Floats

_HALVINGS = 30
_LARGEST_EXPONENT = 50


class SkewedCurve(NamedTuple):
    """ℓ(t) = score·t − information·(exp(skew·t) − 1 − skew·t)/skew², for many coefficients at once.

    It is a parabola without skew, and exact for the Poisson count of events among a mutation's few carriers.
    """

    score: Floats
    information: Floats
    skew: Floats

    def __call__(self, t: Floats) -> Floats:
        x = np.minimum(self.skew * t, _LARGEST_EXPONENT)
        x = np.where(np.abs(x) < 1e-5, 1e-5, x)
        return np.asarray(self.score * t - self.information * t**2 * (np.expm1(x) - x) / x**2)

    def curvature(self, t: Floats) -> Floats:
        return np.asarray(self.information * np.exp(np.minimum(self.skew * t, _LARGEST_EXPONENT)))

    def mode(self, ridge: Floats) -> Floats:
        """Where ℓ(t) − ridge·t²/2 is highest."""
        # The slope is convex or concave, so Newton's steps approach its root from one side.
        t = np.zeros_like(self.score)
        for _ in range(_HALVINGS):
            fall = self.information * t * exprel(np.minimum(self.skew * t, _LARGEST_EXPONENT))
            step = (self.score - fall - ridge * t) / (self.curvature(t) + ridge)
            t = t + step / np.maximum(1, np.abs(self.skew * step) / 2)
            if np.all(step**2 * (self.information + ridge) < 1e-8):
                break
        return t

    def interval(self, ridge: Floats, drop: float) -> Floats:
        """The two points, as rows, where ℓ(t) − ridge·t²/2 lies `drop` below its peak at 0."""
        near, far = 0.0, np.sqrt(2 * drop / ridge) * np.array([[-1], [1]])
        for _ in range(_HALVINGS):
            t = (near + far) / 2
            inside = self(t) - ridge * t**2 / 2 > -drop
            near, far = np.where(inside, t, near), np.where(inside, far, t)  # type: ignore[assignment]
        return np.asarray(far)
