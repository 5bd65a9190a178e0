"""Estimates for each feature, and the rules that select among them."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.diagnostics import monte_carlo_error
from pymc_coxmrf.sampling.draws import flat

DEFAULT_LEVELS = {"mpm": 0.5, "fdr": 0.1, "ci": 0.95, "snc": 0.5}
_COLUMNS_AT_ONCE = 128


def draws_of(posterior: xr.Dataset, name: str) -> Floats:
    """One row per draw, with no columns if the model has no such variable."""
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    return flat(posterior[name]) if name in posterior else np.zeros((count, 0))


def inclusion_probabilities(posterior: xr.Dataset) -> Floats:
    if "gamma" not in posterior:
        raise InputError("This model has no indicators. Select with the rule 'ci' or 'snc'.")
    return np.asarray(flat(posterior["gamma"]).mean(axis=0))


def mpm_coefficients(posterior: xr.Dataset) -> Floats:
    """Σγβ / Σγ where the PIP is above a half, else 0. Without indicators, the posterior mean."""
    beta = flat(posterior["beta"])
    if "gamma" not in posterior:
        return np.asarray(beta.mean(axis=0, dtype=float))
    chosen = inclusion_probabilities(posterior) > 0.5
    gamma, result = flat(posterior["gamma"])[:, chosen], np.zeros(len(chosen))
    result[chosen] = (gamma * beta[:, chosen]).sum(axis=0, dtype=float) / gamma.sum(axis=0)
    return result


def describe(draws: Floats, level: float) -> pd.DataFrame:
    """Each column's mean, SD, equal-tailed interval, and share of draws more than one SD from zero."""
    ends, parts = interval_ranks(level, len(draws)), []
    for start in range(0, draws.shape[1], _COLUMNS_AT_ONCE):
        # Sorted first, since NumPy's sort is vectorised and makes the quantiles' own work trivial.
        block = np.array(draws[:, start : start + _COLUMNS_AT_ONCE].T, order="C")
        block.sort(axis=1)
        sd = block.std(axis=1, dtype=float)
        away = np.count_nonzero(np.abs(block) > sd[:, None], axis=1) / len(draws)
        parts.append(np.column_stack([block.mean(axis=1, dtype=float), sd, block[:, ends], away]))
    return pd.DataFrame(
        np.vstack(parts or [np.zeros((0, 5))]), columns=["mean", "sd", "lower", "upper", "away"]
    )


def effect_table(draws: Floats, terms: pd.DataFrame, level: float) -> pd.DataFrame:
    """Coefficients per SD, and hazard ratios per unit of each term as it was given."""
    stats = describe(draws, level).set_axis(terms.index)
    ratios = hazard_ratios(stats[["mean", "lower", "upper"]].div(terms["scale"], axis=0))
    columns = [
        stats[["mean", "sd"]].add_prefix("beta_"),
        ratios.set_axis(["hazard_ratio", "hr_lower", "hr_upper"], axis=1),
    ]
    return pd.concat(columns, axis=1)


def hazard_ratios[T](log_ratios: T) -> T:
    # A feature measured in tiny numbers can have a ratio per unit beyond floating point.
    with np.errstate(over="ignore"):
        return np.exp(log_ratios)  # type: ignore[call-overload,no-any-return]


def bayes_factors(posterior: ArrayLike, prior: ArrayLike, draws: int) -> Floats:
    """Posterior odds over prior odds. Where nearly every draw agrees on inclusion, this is a lower bound."""
    # The rule of three: what never happens in n draws may yet have a chance of 3/n.
    ceiling = draws / (draws + 3)
    after, before = np.minimum(posterior, ceiling), np.clip(prior, np.finfo(float).tiny, ceiling)
    return np.asarray(after * (1 - before) / ((1 - after) * before))


def most_visited(posterior: xr.Dataset, top: int) -> pd.DataFrame:
    """Each subset's features, its number of draws, and their share with its Monte Carlo error."""
    if "gamma" not in posterior:
        raise InputError("This model has no indicators, and so no subsets.")
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
    gamma, names = flat(posterior["gamma"]) != 0, posterior.get_index("feature")
    codes, _ = pd.factorize(pd.Series([row.tobytes() for row in np.packbits(gamma, axis=1)], dtype=object))
    order = np.argsort(-np.bincount(codes), kind="stable")[:top]
    visited = codes[:, None] == order
    members = [tuple(names[gamma[draw]]) for draw in visited.argmax(axis=0)]
    columns = {
        "features": members,
        "size": list(map(len, members)),
        "visits": visited.sum(axis=0),
        "probability": visited.mean(axis=0),
        "mcse": monte_carlo_error(visited.reshape(posterior.sizes["chain"], -1, len(order))),
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(order) + 1, name="rank"))


def select(posterior: xr.Dataset, rule: str, level: float | None) -> Bools:
    rule = rule.lower()
    if rule not in DEFAULT_LEVELS:
        raise InputError(f"rule must be one of {', '.join(DEFAULT_LEVELS)}, not {rule!r}.")
    level = DEFAULT_LEVELS[rule] if level is None else level
    check_level(level)
    if rule == "mpm":
        return inclusion_probabilities(posterior) > level
    if rule == "fdr":
        return within_false_discovery_rate(inclusion_probabilities(posterior), level)
    stats = describe(flat(posterior["beta"]), level)
    return np.asarray(stats["away"] > level if rule == "snc" else (stats["lower"] > 0) | (stats["upper"] < 0))


def within_false_discovery_rate(pip: Floats, level: float) -> Bools:
    """The most features whose mean of 1 − PIP is within the level.

    Only PIPs above a half count, or certain features would buy room for junk.
    """
    order = np.argsort(-pip, kind="stable")
    rate = np.cumsum(1 - pip[order]) / np.arange(1, len(pip) + 1)
    chosen = np.zeros(len(pip), bool)
    chosen[order] = (rate <= level + 1e-12) & (pip[order] > 0.5)
    return chosen


def interval_ranks(level: float, draws: int) -> list[int]:
    """Which of so many sorted draws bound an equal-tailed interval."""
    check_level(level)
    return [round(share * (draws - 1)) for share in ((1 - level) / 2, (1 + level) / 2)]


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level}.")
