"""What a fit's own draws say for its graph."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from pymc_coxmrf._typing import Flags, Floats
from pymc_coxmrf.mrf.calibration import at_level, level_without_graph
from pymc_coxmrf.mrf.fixed_prior import MRFPrior
from pymc_coxmrf.mrf.ladder import RUNG_NAMES, Ladder, Prior
from pymc_coxmrf.sampling.draws import as_sparse
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.redundancy import adjacency_for

# Subsets that N independent draws never visit may still have a probability of 3/N. About one in ten is.
_UNSEEN_DRAWS = 30
_FEWEST_EFFECTIVE = 50


def fitted_level(prior: Prior) -> Floats:
    """The features' log-odds under the same settings without any edge."""
    return level_without_graph(prior.calibrated if isinstance(prior, Ladder) else prior)


def prior_without_graph(prior: Prior, recipe: Recipe) -> MRFPrior:
    """What the same settings give with `graph=None`, which still ties a feature's copies in subgroups."""
    ties = adjacency_for(None, recipe) if recipe.features["group"].any() else csr_array(prior.graph.shape)
    return at_level(ties, fitted_level(prior))


def own_log_bayes_factor(prior: Prior, plain: MRFPrior, before: Flags, after: Floats) -> tuple[float, float]:
    """A lower limit and an estimate of the log Bayes factor for `prior` against `plain`, or NaN.

    `before` and `after` are draws of γ from the prior and the posterior. The estimate is too high if the
    graph has carried the posterior away from where it would be without; the limit allows for that.
    """

    def log_ratios(gamma: Flags | Floats) -> Floats:
        draws = as_sparse(gamma)
        return plain.energy(draws) - prior.energy(draws)

    expected, observed = log_ratios(before), log_ratios(after)
    # A prior that selects features by itself never visits what the plain one expects.
    if 1 / (softmax(expected) ** 2).sum() < _FEWEST_EFFECTIVE or (before.mean(axis=0) > 0.9).any():
        return np.nan, np.nan
    scale = logsumexp(expected) + np.log(len(observed) / len(expected))
    seen, unseen = logsumexp(observed), np.log(_UNSEEN_DRAWS) + expected.max()
    return float(scale - np.logaddexp(seen, unseen)), float(scale - seen)


def describe_graph_evidence(prior: Prior, recipe: Recipe, before: Flags, after: Floats) -> list[str]:
    """What the data say of the graph, if there is one."""
    if not (prior.b and prior.graph.nnz):
        return []
    plain = prior_without_graph(prior, recipe)
    if plain.graph.nnz == prior.graph.nnz:
        return []
    lower, estimate = own_log_bayes_factor(prior, plain, before, after)
    if estimate - lower < np.log(2):
        sentences = [f"The Bayes factor for the graph against none is about {_rounded(estimate)}."]
    else:
        known = f"is above {_rounded(lower)}" if lower > 0 else "needs further runs"
        sentences = [f"The Bayes factor for the graph against none {known}; see cm.compare_graphs(fit)."]
    if isinstance(prior, Ladder):
        shares = prior.shares(csr_array(after).astype(float)).mean(axis=1)
        rungs = ", ".join(f"{name} {share:.0%}" for name, share in zip(RUNG_NAMES, shares, strict=False))
        sentences.append(f"Probabilities of the graph's strengths: {rungs}.")
    return sentences


def _rounded(log_value: float) -> str:
    return f"{float(f'{np.exp(log_value):.2g}'):,g}"
