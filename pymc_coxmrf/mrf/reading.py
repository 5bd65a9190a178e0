"""The indicators' prior as a fit reports it."""

from typing import Any

import numpy as np
import pymc as pm
from scipy.sparse import csr_array

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import span
from pymc_coxmrf.mrf.fixed_prior import MRFPrior, PriorSample
from pymc_coxmrf.mrf.kernels import MOST_INCLUDED, draw_prior, simulate_prior
from pymc_coxmrf.mrf.ladder import Ladder, Prior
from pymc_coxmrf.mrf.normaliser import hyperprior_fields
from pymc_coxmrf.sampling.parameters import Tensor, fixed_value, free_parents
from pymc_coxmrf.sampling.structure import Structure

_HYPERPRIOR_DRAWS, _SWEEPS_AT_EACH = 500, 10


def read_prior(structure: Structure) -> tuple[Prior | None, PriorSample | None]:
    """The prior's settings, unless they are random, and a sample from it, unless it has none."""
    model, gamma = structure.model, structure.blocks.get("gamma")
    if gamma is None or gamma is not model.named_vars.get("gamma"):
        return None, None
    parts = list(structure.inputs("gamma").values())
    if free_parents(model, parts):
        return None, _under_hyperpriors(model, parts)
    given = {name: np.array(fixed_value(model, part)) for name, part in structure.inputs("gamma").items()}
    prior = Ladder.from_inputs(given) if "rung_a" in given else _as_strength_and_graph(given, structure)
    sample = prior.simulate()
    if (size := sample.inclusion.sum()) > MOST_INCLUDED:
        raise InputError(
            f"The prior includes {size:,.0f} features at once; the limit is {MOST_INCLUDED:,}. Lower a or b."
        )
    return prior, sample


def _as_strength_and_graph(given: dict[str, Any], structure: Structure) -> MRFPrior:
    """b on the study's own weights where the coupling is a multiple of them, else on weights up to 1."""
    a = given["a"]
    coupling = csr_array((given["coupling"], given["neighbours"], given["starts"]), shape=(len(a), len(a)))
    own, strongest = structure.study.graph, coupling.data.max(initial=0)
    if not strongest:
        return MRFPrior(a, 0.0, own)
    if own.nnz and abs(coupling / strongest - own / own.max()).max() < 1e-12:
        return MRFPrior(a, float(strongest / own.max()), own)
    return MRFPrior(a, float(strongest), coupling / strongest)


def _under_hyperpriors(model: pm.Model, parts: list[Tensor]) -> PriorSample:
    rng = np.random.default_rng(0)
    draws, inclusion = [], []
    for field in hyperprior_fields(model, parts, _HYPERPRIOR_DRAWS):
        draws.append(draw_prior(rng, *field))
        inclusion.append(simulate_prior(field, draws[-1], _SWEEPS_AT_EACH, rng))
    return PriorSample(np.mean(inclusion, axis=0), np.array(draws), mixed=True)


def describe_inclusion(structure: Structure, prior: Prior | None, sample: PriorSample | None) -> list[str]:
    """The indicators' prior in words, whether it was given or chosen."""
    if sample is None:
        return []
    field = "a or b learned" if prior is None else "the graph's strength learned"
    if isinstance(prior, MRFPrior):
        field = f"a = {span(prior.a)}"
        if prior.graph.nnz:
            weights = "the graph's own" if prior.graph is structure.study.graph else "rescaled"
            field += f", b = {prior.b:.3g} on {weights} edge weights"
    sentences = [f"Inclusion: {field}; {sample.inclusion.sum():.1f} features expected."]
    if structure.blocks["gamma"] in structure.obstacles():
        sentences.append("The prior inclusion probabilities leave out the terms that were added on gamma.")
    return sentences
