"""The tables of `Fit.summary` and `Fit.mandatory_summary`."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.own_evidence import counted_bayes_factors
from pymc_coxmrf.findings.slab_integral import against_prior
from pymc_coxmrf.mrf.ladder import in_parts
from pymc_coxmrf.results import selection
from pymc_coxmrf.results.answers import Answers
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.copies import copies_of
from pymc_coxmrf.sampling.diagnostics import monte_carlo_error
from pymc_coxmrf.sampling.draws import as_sparse, flat

IF_INCLUDED = ["hr_if_included", "hr_if_included_lower", "hr_if_included_upper"]
CLINICAL = ["clinical_hr", "clinical_hr_lower", "clinical_hr_upper"]
# With so many draws of each kind, the draws say more than the approximation. A file of format 1 has no other.
_FEWEST_INCLUDED, _FEWEST_EXCLUDED, _FEWEST_AT_ALL = 200, 10, 40
_STRONG_EVIDENCE, _LARGEST_LOG = 10, 700


def feature_summary(posterior: xr.Dataset, context: Context, answers: Answers, level: float) -> pd.DataFrame:
    terms = context.terms("beta")
    table = selection.effect_table(selection.draws_of(posterior, "beta"), terms, level)
    table = table.assign(unit=terms["unit"], copies=copies_of(context.recipe, terms.index))
    if "gamma" not in posterior:
        return table.sort_values("beta_mean", key=abs, ascending=False).rename_axis("feature")
    pip, beta_mpm = selection.inclusion_probabilities(posterior), selection.mpm_coefficients(posterior)
    prior_pip = np.full(len(pip), np.nan) if context.prior_sample is None else context.prior_sample.inclusion
    effects, own = if_included(posterior, context, answers, level)
    ratios = selection.hazard_ratios(effects / terms["scale"].to_numpy())
    columns = {
        "pip": pip,
        "own_bayes_factor": own,
        **dict(zip(IF_INCLUDED, ratios, strict=True)),
        "selected": pip > 0.5,
        "carried": (pip > 0.5) & (own < _neighbours_help(context, pip, flat(posterior["gamma"]))),
        "pip_mcse": monte_carlo_error(posterior["gamma"].to_numpy()),
        "prior_pip": prior_pip,
        "bayes_factor": selection.bayes_factors(pip, prior_pip, len(flat(posterior["gamma"]))),
        "beta_mpm": beta_mpm,
        "hazard_ratio_mpm": selection.hazard_ratios(beta_mpm / terms["scale"]),
    }
    table = pd.DataFrame(columns, index=terms.index).join(table).rename_axis("feature")
    return table.iloc[np.lexsort([-table["beta_mean"].abs(), -pip])]


def if_included(
    posterior: xr.Dataset, context: Context, answers: Answers, level: float
) -> tuple[Floats, Floats]:
    """Each coefficient's mean and limits given its inclusion, as rows, and its own Bayes factor."""
    gamma, beta, evidence = flat(posterior["gamma"]), flat(posterior["beta"]), answers.get("own_evidence")
    included = np.count_nonzero(gamma, axis=0)
    effects, own = np.full((3, len(included)), np.nan), np.full(len(included), np.nan)
    if evidence is not None:
        approximate = against_prior(evidence, level)
        effects[:] = approximate[["mean", "lower", "upper"]].to_numpy().T
        own = np.exp(np.minimum(approximate["log_bayes_factor"].to_numpy(), _LARGEST_LOG))
    often = included >= (_FEWEST_AT_ALL if evidence is None else min(_FEWEST_INCLUDED, len(gamma) / 2))
    for j in np.flatnonzero(often):
        draws = np.sort(beta[gamma[:, j] != 0, j])
        effects[:, j] = draws.mean(dtype=float), *draws[selection.interval_ranks(level, len(draws))]
    if (prior := context.prior) is not None:
        counted = counted_bayes_factors(gamma, prior)
        # A count with next to no draws that leave the feature out is only a lower bound.
        counted = np.where(len(gamma) - included < _FEWEST_EXCLUDED, np.fmax(counted, own), counted)
        # A count needs far fewer draws than an interval does.
        enough = often | (included >= _FEWEST_AT_ALL)
        own = np.where(enough | (np.isnan(own) & (included > 0)), counted, own)
    return effects, own


def _neighbours_help(context: Context, pip: Floats, gamma: Floats) -> Floats:
    """The factor by which each feature's neighbours raise its odds, up to that of strong evidence."""
    if context.prior is None:
        return np.where(context.graph @ (pip > 0.5) > 0, np.sqrt(_STRONG_EVIDENCE), 0)
    parts = in_parts(context.prior, as_sparse(gamma))
    # A rung of a ladder also helps by how far its a is above the first's.
    helps = [2 * b * (graph @ pip) + np.maximum(a - parts[0][0].a, 0) for (a, b, graph), _ in parts]
    field = np.array([weights.mean() for _, weights in parts]) @ helps
    return np.where(field > 0, np.exp(np.minimum(field, np.log(_STRONG_EVIDENCE))), 0)


def covariate_summary(
    posterior: xr.Dataset, context: Context, answers: Answers, level: float
) -> pd.DataFrame:
    draws = selection.draws_of(posterior, "mandatory")
    # Priors that are given outright, without a learned spike, are reported as they stand.
    found = answers.get("attenuation") if "tau" in posterior and draws.size else None
    factor = 1.0 if found is None else float(found["factor"])
    table = selection.effect_table(factor * draws, context.terms("mandatory"), level)
    table[CLINICAL] = np.nan
    if (clinical := answers.get("clinical_model")) is not None:
        scale = context.recipe.covariates["scale"]
        for name, z in zip(CLINICAL, np.array([0, -1, 1]) * ndtri((1 + level) / 2), strict=True):
            table[name] = selection.hazard_ratios((clinical["beta"] + z * clinical["sd"]) / scale)
    return table.assign(unit=context.recipe.covariates["unit"], attenuation=factor).rename_axis("covariate")
