"""Whether the features add anything to the clinical model, and how much."""

import numpy as np
import pandas as pd
import scipy

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.blocks import blocks, wide_blocks
from pymc_coxmrf.findings.clinical import ClinicalModel, centre_within
from pymc_coxmrf.findings.posterior import Posterior

PERMUTATIONS = 999
ALL = "all"
# Residuals change places only among patients of like clinical risk, since their spread depends on it.
_PEERS, _MOST_GROUPS = 30, 10
_RESIDUALS_AT_ONCE = 20_000_000


def omics_signal(posterior: Posterior) -> pd.DataFrame:
    """By layer, a `p_value` and draws of the `sd` over patients of its log hazard beyond the covariates'."""
    posterior.require_plain_effects()
    study, clinical, tested = posterior.study, posterior.clinical, posterior.unscreened
    p_values = signal_tests(clinical, tested.features, layers_of(tested.recipe.features))
    beta, layers = posterior.beta[posterior.sample], layers_of(study.recipe.features)
    parts = {name: np.zeros((len(study.features), len(beta))) for name in p_values.index}
    for name, columns in layers.items():
        for block in wide_blocks(len(columns), len(study.features)):
            part = study.features[:, columns[block]] @ beta[:, columns[block]].T
            for total in {name, ALL}:
                parts[total] += part
    sizes = [
        pd.DataFrame({"sd": clinical.unexplained(part).std(axis=0), "p_value": p_values[name]})
        for name, part in parts.items()
    ]
    return pd.concat(sizes, keys=list(parts)).droplevel(1)


def layers_of(terms: pd.DataFrame) -> dict[str, Ints]:
    """Each layer's features. Those of the main table are "table" beside layers, and otherwise "all"."""
    names = terms["layer"].replace({ALL: f"{ALL} (layer)", "": "table" if terms["layer"].any() else ALL})
    return dict(names.groupby(names, sort=False).indices)


def signal_tests(clinical: ClinicalModel, features: Floats, layers: dict[str, Ints]) -> pd.Series:
    """Permutation p-values for all features, and for each layer's, on the clinical model's residuals.

    Goeman's global statistic finds many small effects, and the largest score a few large ones. The test takes
    the more extreme of them, and over all features the most extreme of any layer.
    """
    rng, count = np.random.default_rng(0), max(_RESIDUALS_AT_ONCE // len(features), 2)
    found: dict[str, list[Floats]] = {name: [] for name in layers}
    for first in range(0, PERMUTATIONS + 1, count):
        residuals = _permuted_residuals(clinical, min(count, PERMUTATIONS + 1 - first), not first, rng)
        for name, columns in layers.items():
            found[name].append(_statistics(clinical, features, columns, residuals))
    evidence = {name: _evidence(np.hstack(parts)) for name, parts in found.items()}
    evidence = {ALL: np.array([*evidence.values()]).max(axis=0), **evidence}
    return pd.Series({name: np.mean(values >= values[0] - 1e-9) for name, values in evidence.items()})


def _permuted_residuals(
    clinical: ClinicalModel, count: int, observed: bool, rng: np.random.Generator
) -> Floats:
    """Patients × permutations, each again free of the covariates. The first may be the `observed` order."""
    residuals, strata = clinical.total_by_patient(clinical.residuals), clinical.strata
    risk = clinical.at_entry(clinical.likelihood.predictor)
    sizes = np.bincount(strata)[strata]
    place = (pd.Series(risk).groupby(strata).rank().to_numpy() - 0.5) / sizes
    within = (place * np.clip(sizes // _PEERS, 1, _MOST_GROUPS)).astype(int)
    peers = np.unique(strata * _MOST_GROUPS + within, return_inverse=True)[1]

    order, permuted = np.argsort(peers, kind="stable"), np.empty((len(peers), count), np.float32)
    spread = (np.bincount(peers, residuals**2) / np.bincount(peers))[peers] + 1e-9
    covariates = centre_within(strata, clinical.at_entry(clinical.covariates), spread)
    weighted = spread[:, None] * covariates
    refit = np.linalg.pinv(covariates.T @ weighted, hermitian=True) @ covariates.T
    for block in blocks(count, len(peers)):
        shuffled = np.empty((len(peers), block.stop - block.start))
        shuffled[order] = residuals[np.argsort(peers + rng.random(shuffled.shape[::-1]), axis=1).T]
        if observed and block.start == 0:
            shuffled[:, 0] = residuals
        permuted[:, block] = shuffled - weighted @ (refit @ shuffled)
    return permuted  # type: ignore[return-value]


def _statistics(clinical: ClinicalModel, features: Floats, columns: Ints, residuals: Floats) -> Floats:
    """Goeman's statistic and the largest score, for each column of residuals."""
    total, largest = np.zeros((2, residuals.shape[1]))
    variances, squared = np.zeros(residuals.shape[1]), residuals * residuals
    for block in wide_blocks(len(columns), len(residuals)):
        x = clinical.unexplained(features[:, columns[block]]).T.astype(np.float32)
        # Each score's variance is taken from the residuals beside it, since a feature's spread may go with
        # the length of follow-up. It also keeps one carrier of a mutation from having the largest score.
        squares, variance = (x @ residuals) ** 2, (x * x) @ squared
        total, variances = total + squares.sum(axis=0), variances + variance.sum(axis=0)
        largest = np.maximum(largest, (squares / (variance + 1e-9)).max(axis=0))
    return np.array([total / (variances + 1e-9), largest])


def _evidence(statistics: Floats) -> Floats:
    """For each permutation, the rank of its more extreme statistic among the others'."""
    # Rounded, so that permutations that change nothing tie.
    statistics = np.round(statistics / (statistics.mean(axis=1, keepdims=True) + 1e-30), 4)
    distance = (statistics - 1) / (statistics.std(axis=1, keepdims=True) + 1e-9)
    # Each statistic has a permutation of the top rank; how far it stands out decides between those.
    return np.asarray((scipy.stats.rankdata(statistics, method="min", axis=1) + distance / 100).max(axis=0))
