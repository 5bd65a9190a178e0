"""Bayes factors between subsets of features."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from scipy.sparse import csr_array
from scipy.special import softmax

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.api import fitted_model
from pymc_coxmrf.baseline.marginal import log_marginal_likelihood
from pymc_coxmrf.errors import InputError, check_counts, checked_seed
from pymc_coxmrf.families import choose_steps, family_of
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.results.family import too_general
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.run import Run

log = logging.getLogger("pymc_coxmrf")

type Subsets = Mapping[str, Iterable[str]] | Iterable[Iterable[str]]

# By the least 2·log B. Lee (2004) names the upper two; below 2 nothing can be said.
SCALE = {0: "inconclusive", 2: "positive", 5: "strong", 10: "very strong"}
_CHAINS, _FEWEST_DRAWS, _MOST_VISITED = 2, 100, 5
# Beyond this the estimate rests on a few draws, and so does its error.
_LARGEST_ERROR = 0.3


def compare_subsets(
    fit: Fit,
    subsets: Subsets | None = None,
    *,
    model: pm.Model | None = None,
    draws: int = 2000,
    random_seed: int | None = None,
) -> pd.DataFrame:
    """Each subset's marginal likelihood, and the evidence for the best of them against it, best first.

    Parameters
    ----------
    fit
        Of either model.
    subsets
        Lists of feature names, in a list or by name; by default the five most visited. The mandatory
        covariates are in every subset.
    model
        For a loaded fit: its model, built again from the same data and priors.
    draws
        For each of the two chains that a subset gets.
    random_seed
        By default the fit's.

    Returns
    -------
    pandas.DataFrame
        One row for each subset. docs/g-prior.md explains the columns.

    Examples
    --------
    >>> cm.compare_subsets(fit, {"pair": ["TP53", "EGFR"], "single": ["TP53"]})
    """
    check_counts(draws=draws)
    if draws < _FEWEST_DRAWS:
        raise InputError(f"draws must be at least {_FEWEST_DRAWS}.")
    names, family = fit.context.recipe.features.index, family_of(fitted_model(fit, model))
    structure, study, obstacles = family.structure, family.study, family.structure.obstacles()
    for role, variable in structure.blocks.items():
        if role != "gamma" and variable in obstacles:
            raise too_general(obstacles[variable])
    if not np.array_equal(family.required(structure.outcome), np.column_stack([study.time, study.event])):
        raise InputError(
            "The model's outcomes have been replaced. Build it again from a table that has them."
        )
    masks = _as_masks(fit.subsets(_MOST_VISITED)["features"].to_dict() if subsets is None else subsets, names)
    rng = np.random.default_rng(
        checked_seed(fit.context.settings["seed"] if random_seed is None else random_seed)
    )

    def sample(fixed: pm.Model) -> xr.Dataset:
        run = Run(
            fixed,
            choose_steps(fixed),
            chains=_CHAINS,
            cores=1,
            sweeps=4,
            random_seed=int(rng.integers(2**32)),
        )
        run.extend(draws)
        if run.settings["interrupted"]:
            raise KeyboardInterrupt
        return run.idata["posterior"].to_dataset()

    estimates = [log_marginal_likelihood(family.with_subset(mask, sample), rng) for mask in masks.values()]
    log_marginal, error = np.array(estimates).T
    best = np.argmax(log_marginal)
    others, two_log_bf = np.arange(len(masks)) != best, 2 * (log_marginal[best] - log_marginal)
    log_prior = np.full(len(masks), np.nan)
    if (prior := fit.context.prior) is not None and structure.blocks["gamma"] not in obstacles:
        log_prior = prior.energy(csr_array(np.array(list(masks.values())), dtype=float))
    if error.max() > _LARGEST_ERROR:
        log.warning("Some marginal likelihoods are rough, and their errors may be understated. Raise draws.")
    columns = {
        "features": [tuple(names[mask]) for mask in masks.values()],
        "log_marginal": log_marginal,
        "log_marginal_mcse": error,
        "two_log_bf": two_log_bf,
        "two_log_bf_mcse": 2 * np.hypot(error, error[best]) * others,
        "evidence": np.where(
            others, np.array([*SCALE.values()])[np.digitize(two_log_bf, [*SCALE]) - 1], "best"
        ),
        "probability": softmax(log_marginal + log_prior),
    }
    table = pd.DataFrame(columns, index=pd.Index(masks, name="subset"))
    return table.sort_values("two_log_bf", kind="stable")


def _as_masks(subsets: Subsets, names: pd.Index) -> dict[object, Bools]:
    masks: dict[object, Bools] = {}
    for label, members in subsets.items() if isinstance(subsets, Mapping) else enumerate(subsets, 1):
        if isinstance(members, str):
            raise InputError(f"Each subset must be a list of feature names, such as [{members!r}].")
        members = list(members)
        if unknown := [name for name in members if name not in names]:
            raise InputError(f"The fit has no selectable features named {listed(unknown)}.")
        mask = np.asarray(names.isin(members))
        if twins := [other for other, earlier in masks.items() if np.array_equal(mask, earlier)]:
            raise InputError(f"The subsets {twins[0]!r} and {label!r} are the same.")
        masks[label] = mask
    if not masks:
        raise InputError("Give at least one subset.")
    return masks
