"""The few directions through which the background's many coefficients reach the likelihood."""

from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats, Singles
from pymc_coxmrf.sampling.threads import one_thread

# Principal components with less than this share of the largest's variance are rounding error.
_NEGLIGIBLE_VARIANCE = 1e-11
# Beside the longest column, the components of one this faint would be lost to rounding.
_FAINTEST = 1e-6
# The head holds the components that can add this much to the sum of the patients' squared log hazards: in
# those the data rival the prior. Turning it costs the cube of its size, which is therefore limited.
_LEAST_SQUARES, _LARGEST_HEAD, _PATIENTS_PER_HEAD_VECTOR = 0.3, 256, 8
_FEATURES_AT_ONCE = 4096


def principal_components(rows: Floats, unit: Floats) -> tuple[Floats, Singles]:
    """Orthogonal vectors, longest first, and the orthonormal loadings that make them of rows · unit."""
    blocks = [slice(start, start + _FEATURES_AT_ONCE) for start in range(0, len(rows), _FEATURES_AT_ONCE)]
    wide = len(rows) > rows.shape[1]
    with one_thread():
        if wide:
            gram = sum(block.T @ block for block in (rows[part] * unit[part, None] for part in blocks))
        else:
            gram = rows @ rows.T * np.outer(unit, unit)
        variances, axes = np.linalg.eigh(gram)
        kept = np.flatnonzero(variances > _NEGLIGIBLE_VARIANCE * variances.max(initial=0))[::-1]
        lengths, axes = np.sqrt(variances[kept])[:, None], np.ascontiguousarray(axes[:, kept].T)
        if not wide:
            return axes * unit @ rows, axes.astype(np.float32)
        loadings, inverse = np.empty((len(kept), len(rows)), np.float32), axes / lengths
        for part in blocks:
            loadings[:, part] = inverse @ rows[part].T * unit[part]
        return axes * lengths, loadings


class Basis(NamedTuple):
    """Coordinates are loadings @ (ε / unit), with the head then turned; without loadings, ε itself."""

    vectors: Singles
    loadings: Singles | None
    unit: Floats
    head: int

    @classmethod
    def of(cls, features: Floats, unit: Floats | None, largest_tau: float) -> "Basis":
        """`unit` is each feature's spike in multiples of one τ, or None if their ratios can change."""
        if unit is not None:
            lengths = np.einsum("ji,ji->j", features, features) * unit**2
            if not np.any(lengths[lengths > 0] < _FAINTEST * lengths.max(initial=0)):
                vectors, loadings = principal_components(features, unit)
                limit = max(_LARGEST_HEAD, features.shape[1] // _PATIENTS_PER_HEAD_VECTOR)
                head = int(np.sum(np.einsum("ki,ki->k", vectors, vectors) * largest_tau**2 > _LEAST_SQUARES))
                return cls(vectors.astype(np.float32), loadings, unit, min(head, limit))
        return cls(features.astype(np.float32), None, np.ones(len(features)), 0)

    def coordinates(self, background: Floats, rotation: Floats) -> Floats:
        if self.loadings is None:
            return background[: len(self.vectors)]
        coordinates = (self.loadings @ (background / self.unit).astype(np.float32)).astype(float)
        coordinates[: self.head] = rotation @ coordinates[: self.head]
        return coordinates

    def expand(
        self, coordinates: Floats, rotation: Floats, tau: Floats, rng: np.random.Generator
    ) -> Floats | Singles:
        """Draw ε for each row of coordinates: from the prior, corrected in the directions that X sees."""
        if self.loadings is None:
            return coordinates
        seen = np.hstack(
            [coordinates[:, : self.head] @ rotation, coordinates[:, self.head :]], dtype=np.float32
        )
        if len(self.loadings) == len(self.unit):
            return np.asarray(seen @ self.loadings * self.unit.astype(np.float32))
        draws = rng.standard_normal((len(tau), len(self.unit)), np.float32)
        draws *= tau[:, None].astype(np.float32)
        draws += (seen - draws @ self.loadings.T) @ self.loadings
        draws *= self.unit.astype(np.float32)
        return draws
