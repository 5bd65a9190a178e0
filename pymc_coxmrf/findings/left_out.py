"""Each patient's omics risk as the other patients alone would predict it.

Among many features the fitted risk has absorbed the patient's own outcome, so nothing can be judged by it.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.blocks import MOST_DIMENSIONS, wide_blocks
from pymc_coxmrf.findings.clinical import ClinicalModel


class LeftOut(NamedTuple):
    """What leaving each patient out adds to their risk, and the variance that it then has."""

    shifts: Floats
    variances: Floats


def leave_out(
    clinical: ClinicalModel, features: Floats, beta: Floats, expected: Floats, information: Floats
) -> LeftOut:
    """From draws of β and each row's expected events and information.

    It is one Newton step, in a normal approximation whose prior SDs are the coefficients' posterior sizes.
    """
    sizes = np.sqrt(np.mean(np.square(beta), axis=0, dtype=float))
    noise = 0.0
    if min(features.shape) > MOST_DIMENSIONS:
        leading, rest = np.split(np.argsort(-sizes), [MOST_DIMENSIONS])
        basis, noise = features[:, leading] * sizes[leading], float(sizes[rest] @ sizes[rest])
    elif features.shape[1] <= len(features):
        basis = features * sizes
    else:
        parts = (features[:, block] * sizes[block] for block in wide_blocks(len(sizes), len(features)))
        values, vectors = np.linalg.eigh(sum(part @ part.T for part in parts))
        basis = vectors * np.sqrt(values.clip(0))
    # Centring within a stratum has taken this factor off variances and weights: half, in matched pairs.
    members = np.bincount(clinical.strata)[clinical.strata]
    lost = members / np.maximum(members - 1, 1)
    basis, weights = clinical.unexplained(basis), lost * clinical.total_by_patient(information)
    weights = weights / (1 + noise * weights)
    root = linalg.cholesky((basis.T * weights) @ basis + np.eye(basis.shape[1]), lower=True)
    variances = lost * (linalg.solve_triangular(root, basis.T, lower=True) ** 2).sum(axis=0)
    residuals = clinical.total_by_patient(clinical.outcome.event - expected)
    variances = variances / (1 - variances * weights) + noise
    return LeftOut(-variances * residuals, variances)
