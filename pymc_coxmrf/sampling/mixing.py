"""R-hat and the effective sample size (Vehtari et al. 2021) of one quantity's chains × draws.

They equal ArviZ's, which takes longer to import than a small model takes to fit.
"""

import numpy as np
from scipy.special import ndtri

from pymc_coxmrf._typing import Floats


def r_hat_and_ess(draws: Floats, *, ranked: bool) -> tuple[float, float]:
    """If `ranked`, the rank-normalised R-hat and the bulk ESS; else the split R-hat and the mean's ESS."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    if not ranked:
        return _r_hat(halves), _ess(halves)
    bulk, tails = _normal_scores(halves), _normal_scores(abs(halves - np.median(halves)))
    return max(_r_hat(bulk), _r_hat(tails)), _ess(bulk)


def _normal_scores(chains: Floats) -> Floats:
    _, place, counts = np.unique(chains, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return np.asarray(ndtri((ranks - 3 / 8) / (chains.size + 1 / 4))[place])


def _r_hat(chains: Floats) -> float:
    within, between = chains.var(axis=1, ddof=1).mean(), chains.mean(axis=1).var(ddof=1)
    return float(np.sqrt(between / within + 1 - 1 / chains.shape[1]))


def _ess(chains: Floats) -> float:
    length, means = chains.shape[1], chains.mean(axis=1)
    size = 1 << (2 * length - 1).bit_length()
    power = (abs(np.fft.rfft(chains - means[:, None], size)) ** 2).mean(axis=0)
    covariances = np.fft.irfft(power)[:length] / length
    within, overall = covariances[0] * length / (length - 1), covariances[0] + means.var(ddof=1)
    correlations = np.append(1, 1 - (within - covariances[1:]) / overall)
    # Geyer's rule: sum the lags in pairs, for as long as those are positive, and make them fall.
    pairs = correlations[: 2 * ((length - 1) // 2)].reshape(-1, 2).sum(axis=1)
    stop = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    last = correlations[2 * stop] if pairs[stop] >= 0 else max(correlations[2 * stop], 0)
    time = 2 * np.minimum.accumulate(pairs[:stop]).sum() - 1 + last
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
