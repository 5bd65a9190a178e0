"""Whether the chains can be trusted."""

import numpy as np
import pandas as pd
import xarray as xr

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.sampling.mixing import r_hat_and_ess

LARGEST_R_HAT, SMALLEST_ESS = 1.01, 400
# An indicator is judged by its PIP's Monte Carlo error. With an ESS of 400 that can be twice this.
LARGEST_PIP_ERROR = 0.0125
# Each quantity takes about a millisecond, so those checked are the likeliest features and those that a
# cheap screen of all of them finds worst.
_LIKELIEST, _WORST, _ALWAYS_ABOVE_PIP = 20, 10, 0.1
_MOST_PER_VARIABLE = 30
_BATCHES_PER_CHAIN = 10
_FEWEST_DRAWS = 8
_COVERED_ELSEWHERE = ("gamma", "beta", "beta_slab", "h")


def monte_carlo_error(draws: Floats) -> Floats:
    """The standard error of each mean of a chains × draws × quantities array, by batch means."""
    chains, length, quantities = draws.shape
    batches = min(_BATCHES_PER_CHAIN, length)
    size = length // batches
    means = draws[:, : batches * size].reshape(chains, batches, size, quantities).mean(axis=2, dtype=float)
    if chains * batches < 2:
        return np.full(quantities, np.nan)
    return np.asarray(means.std(axis=(0, 1), ddof=1) / np.sqrt(chains * batches))


def pip_error(gamma: Floats) -> Floats:
    """The same for indicators, but no less than what disagreement between the chains implies."""
    between = gamma.mean(axis=1).std(axis=0, ddof=1) if len(gamma) > 1 else np.zeros(gamma.shape[2])
    # The spread of a few chains is noisy, so it counts only where it is over twice what it should be.
    return np.asarray(np.maximum(monte_carlo_error(gamma), between / np.sqrt(len(gamma)) / 2))


def diagnose(posterior: xr.Dataset) -> pd.DataFrame:
    """R-hat and ESS of the quantities that matter, and how many times longer each needs the chains to be.

    A constant one has neither, and passes.
    """
    rows = {}
    for name, variable in posterior.data_vars.items():
        if name not in _COVERED_ELSEWHERE:
            draws = variable.to_numpy().reshape(*variable.shape[:2], -1)
            labels = pd.MultiIndex.from_product(
                [variable[dim].to_numpy() for dim in variable.dims[2:]] or [np.array([""])]
            )
            for j in _least_precise(draws, _MOST_PER_VARIABLE):
                label = f"{name}[{', '.join(map(str, labels[j]))}]" if variable.ndim > 2 else str(name)
                rows[label] = _assess(draws[..., j])
    if "h" in posterior:
        rows["h (total)"] = _assess(posterior["h"].to_numpy().sum(axis=2))
    if "beta" in posterior:
        features, beta = posterior["feature"].to_numpy(), posterior["beta"].to_numpy()
        watched = set(_least_precise(beta, _WORST))
        if "gamma" in posterior:
            gamma = posterior["gamma"].to_numpy()
            pip, error = gamma.mean(axis=1).max(axis=0), pip_error(gamma)
            watched |= {*np.argsort(-pip)[:_LIKELIEST], *np.flatnonzero(pip > _ALWAYS_ABOVE_PIP)}
            watched |= set(np.flatnonzero(error > LARGEST_PIP_ERROR)[:_MOST_PER_VARIABLE])
            for j in sorted(watched):
                r_hat, ess, need = _assess(gamma[..., j], binary=True)
                rows[f"gamma[{features[j]}]"] = (
                    r_hat,
                    ess,
                    (error[j] / LARGEST_PIP_ERROR) ** 2 if need < np.inf else need,
                )
        rows |= {f"beta[{features[j]}]": _assess(beta[..., j]) for j in sorted(watched)}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["r_hat", "ess", "shortfall"])
    # One chain cannot show that it missed no mode, however long it runs.
    converged = (table["shortfall"] <= 1) & (posterior.sizes["chain"] > 1)
    return table.assign(converged=converged)[["r_hat", "ess", "converged", "shortfall"]]


def _least_precise(draws: Floats, count: int) -> Ints:
    if draws.shape[2] <= count:
        return np.arange(draws.shape[2])
    # Chain by chain, to keep the temporary arrays small.
    spread = np.mean([chain.std(axis=0) for chain in draws], axis=0)
    return np.argsort(-monte_carlo_error(draws) / np.maximum(spread, np.finfo(float).eps))[:count]


def _assess(draws: Floats, *, binary: bool = False) -> tuple[float, float, float]:
    if min(draws.shape[1], draws.size // 2) < _FEWEST_DRAWS or not np.isfinite(draws).all():
        return np.nan, np.nan, np.inf
    if draws.min() == draws.max():
        return np.nan, np.nan, 0.0
    draws = draws.astype(float)
    if len(draws) == 1:
        draws = draws[:, : draws.shape[1] // 2 * 2].reshape(2, -1)
    # Ranks and folding add nothing to two values, and folding can leave a constant.
    binary = binary or bool(np.isin(draws, [draws.min(), draws.max()]).all())
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat, ess = r_hat_and_ess(draws, ranked=not binary)
    return (
        r_hat,
        ess,
        float(np.nan_to_num(np.max([(r_hat - 1) / (LARGEST_R_HAT - 1), SMALLEST_ESS / ess]), nan=1e9)),
    )


def shortfall(diagnostics: pd.DataFrame) -> float:
    """About how many times longer the chains must run."""
    return float(np.max(diagnostics["shortfall"].to_numpy(), initial=1.0))
