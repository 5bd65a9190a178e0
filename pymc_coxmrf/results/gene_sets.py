"""The table of `Fit.gene_sets`: each set's own hazard ratio, and whether any member is needed."""

import logging
from collections.abc import Iterable, Mapping
from hashlib import sha256
from os import PathLike

import numpy as np
import pandas as pd
import xarray as xr

from pymc_coxmrf._typing import Flags, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import set_effects
from pymc_coxmrf.findings.one_at_a_time import false_discovery_rates, likelihood_interval
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.io.graphs.line_formats import read_gene_sets
from pymc_coxmrf.io.graphs.names import gene_keys
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.mrf.fixed_prior import PriorSample
from pymc_coxmrf.results.answers import Answers
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.copies import every_column
from pymc_coxmrf.results.selection import bayes_factors, check_level, hazard_ratios
from pymc_coxmrf.sampling.draws import as_sparse, flat
from pymc_coxmrf.study.graph.pairing import feature_genes
from pymc_coxmrf.study.recipe import Recipe

log = logging.getLogger("pymc_coxmrf")

type GeneSets = Mapping[str, Iterable[str]] | Iterable[str] | PathLike[str]
RATIOS = ["hazard_ratio", "hr_lower", "hr_upper"]
_FITTED = ["beta", "information", "skew", "ridge", "p_value", "layer", "leading"]


def named_sets(sets: GeneSets) -> dict[str, list[str]]:
    """Text is one gene's name, unless it names a file."""
    if isinstance(sets, PathLike) or (
        isinstance(sets, str) and (".gmt" in sets.lower() or as_path(sets).is_file())
    ):
        return read_gene_sets(sets)
    named = sets if isinstance(sets, Mapping) else {"set": sets}
    return {name: [genes] if isinstance(genes, str) else list(genes) for name, genes in named.items()}


def members_of(recipe: Recipe, sets: dict[str, list[str]]) -> pd.DataFrame:
    """The rows of `every_column` that each `set` has, by name or by gene. Copies count once."""
    columns = every_column(recipe)
    wanted = pd.Series(list(sets.values()), dtype=object).explode().dropna().astype("str")
    by_name = pd.DataFrame({"set": wanted.index, "feature": columns.index.get_indexer(wanted)})
    by_gene = pd.DataFrame({"set": wanted.index, "key": gene_keys(wanted).array})
    pairs = pd.concat([by_name[by_name["feature"] >= 0], by_gene.merge(feature_genes(columns))])
    pairs = pairs.sort_values(["set", "feature"])
    members = columns.reset_index(names="name").iloc[pairs["feature"]]
    members = members.assign(set=pd.Index(sets)[pairs["set"]]).drop_duplicates(["set", "feature"])
    return members.reset_index(drop=True)


def gene_set_table(
    sets: dict[str, list[str]],
    context: Context,
    draws: xr.Dataset,
    answers: Answers,
    posterior: Posterior | None,
    level: float,
) -> pd.DataFrame:
    members = dict(iter(members_of(context.recipe, sets).groupby("set")["feature"]))
    fits = _fitted(sets, answers, posterior)
    matched = fits["layer"].notna() | fits.index.isin(members)
    if not matched.any():
        wanted = listed(gene for genes in sets.values() for gene in genes)
        raise InputError(f"No feature of the fit belongs to the set {listed(sets)}: {wanted}.")
    if len(unmatched := fits.index[~matched]):
        log.warning("Left out %s without a feature: %s.", counted(len(unmatched), "set"), listed(unmatched))
    fits, prior = fits[matched], context.prior_sample
    if fits["layer"].hasnans:
        log.warning("Hazard ratios of new sets need the tables that were fitted: pass training= and layers=.")
    positions = [np.asarray(members.get(name, []), np.int64) for name in fits.index]
    table = ratio_table(fits, 1.0, level).assign(
        p_value=fits["p_value"],
        q_value=false_discovery_rates(fits["p_value"]),
        direction=np.sign(fits["beta"]).map({1: "harmful", -1: "protective"}),
        layer=fits["layer"],
        leading=fits["leading"],
        features=list(map(len, positions)),
    )
    return table if prior is None else table.assign(**any_included(flat(draws["gamma"]), positions, prior))


def _fitted(sets: dict[str, list[str]], answers: Answers, posterior: Posterior | None) -> pd.DataFrame:
    """Each set's row of `set_effects`, or NaN. The fit remembers them by their genes, to be saved with it."""
    keys = [sha256(repr(sorted({*map(str, genes)})).encode()).hexdigest()[:24] for genes in sets.values()]
    known = answers.get("gene_sets")
    known = pd.DataFrame(columns=_FITTED, dtype=float) if known is None else known
    new = {key: genes for key, genes in zip(keys, sets.values(), strict=True) if key not in known.index}
    if posterior is not None and len(members := members_of(posterior.unscreened.recipe, new)):
        singly = answers.require("markers", posterior)
        found = set_effects(posterior.clinical, posterior.unscreened.features, members, singly)[_FITTED]
        known = answers.known["gene_sets"] = pd.concat([known, found]) if len(known) else found
    return known.reindex(keys).set_axis(pd.Index(sets, name="set"))


def ratio_table(fits: pd.DataFrame, scale: pd.Series | float, level: float) -> pd.DataFrame:
    """Hazard ratios and intervals from the rows of `fit_each`."""
    check_level(level)
    logs = np.column_stack([fits["beta"], *likelihood_interval(fits, level)])
    return hazard_ratios(pd.DataFrame(logs, fits.index, RATIOS).div(scale, axis=0))


def any_included(gamma: Floats, sets: list[Ints], prior: PriorSample) -> dict[str, Floats]:
    """The probability, before and after the data, that any of each set's members is included."""
    (pip, included), (chance, mean) = (_hits(draws, sets) for draws in (gamma, prior.draws))
    # Few prior draws hit a small set, so they are used only to say how often its members come together.
    # The expected count is known far better.
    expected, largest = (
        np.array([f(prior.inclusion[members], initial=0) for members in sets]) for f in (np.sum, np.max)
    )
    together = (mean * len(prior.draws) + 1) / (chance * len(prior.draws) + 1)
    chance = np.where(chance < 0.5, np.minimum(np.maximum(expected / together, largest), 1), chance)
    return {
        "pip": pip,
        "prior_pip": chance,
        "bayes_factor": bayes_factors(pip, chance, len(gamma)),
        "included": included,
        "prior_included": expected,
    }


def _hits(gamma: Floats | Flags, sets: list[Ints]) -> Floats:
    """The share of draws with any member, and the mean number of members, as rows."""
    found, included = np.zeros((2, len(sets))), as_sparse(gamma).tocsc()
    for column, members in zip(found.T, sets, strict=True):
        draws = included[:, members].indices
        column[:] = len(np.unique(draws)), len(draws)
    return found / len(gamma)
