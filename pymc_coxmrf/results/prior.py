"""The indicators' prior as a fit reports it."""

import numpy as np
import pymc as pm
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.kernels.mrf import draw_prior, simulate_prior
from pymc_coxmrf.kernels.state import MOST_EFFECTS
from pymc_coxmrf.model.gprior.structure import GPriorStructure
from pymc_coxmrf.model.indicators import IndicatorsRV
from pymc_coxmrf.model.mrf_prior import MRFPrior, PriorSample
from pymc_coxmrf.model.normaliser import hyperprior_fields
from pymc_coxmrf.model.parameters import Tensor, fixed_value, free_parents
from pymc_coxmrf.model.structure import Structure, is_a

_HYPERPRIOR_DRAWS, _SWEEPS_AT_EACH = 500, 10
_NOTABLE_SHARE = 0.01


def read_prior(structure: Structure) -> tuple[MRFPrior | None, PriorSample | None]:
    """The prior's settings, unless they are random, and a sample from it, unless it has none."""
    model, gamma = structure.model, structure.blocks.get("gamma")
    if not is_a(gamma, IndicatorsRV) or gamma is not model.named_vars.get("gamma"):
        return None, None
    assert gamma is not None
    parts = gamma.owner.inputs[-4:]
    if free_parents(model, parts):
        return None, _under_hyperpriors(model, parts)
    a, starts, neighbours, coupling = (np.array(fixed_value(model, part)) for part in parts)
    prior = _as_strength_and_graph(
        a, csr_array((coupling, neighbours, starts), shape=(len(a), len(a))), structure
    )
    sample = prior.simulate()
    if (size := sample.inclusion.sum()) > MOST_EFFECTS:
        raise InputError(
            f"The prior includes {size:,.0f} features at once; the limit is {MOST_EFFECTS:,}. Lower a or b."
        )
    return prior, sample


def _as_strength_and_graph(a: Floats, coupling: csr_array, structure: Structure) -> MRFPrior:
    """b on the study's own weights where the coupling is a multiple of them, else on weights up to 1."""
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


def describe_priors(structure: Structure, prior: MRFPrior | None, sample: PriorSample | None) -> list[str]:
    """The priors in force, in words, whether they were given or chosen."""
    model, blocks, sentences = structure.model, structure.blocks, []

    def value_of(expression: Tensor) -> str:
        return "learned" if free_parents(model, [expression]) else _span(fixed_value(model, expression))

    if sample is not None:
        field = "a or b learned" if prior is None else f"a = {_span(prior.a)}"
        if prior is not None and prior.graph.nnz:
            weights = "the graph's own" if prior.graph is structure.study.graph else "rescaled"
            field += f", b = {prior.b:.3g} on {weights} edge weights"
        sentences.append(f"Inclusion: {field}; {sample.inclusion.sum():.1f} features expected.")
        if blocks["gamma"] in structure.obstacles():
            sentences.append(
                "The prior inclusion probabilities leave out the terms that were added on gamma."
            )
    if "beta" in blocks:
        *_, spike, slab = blocks["beta"].owner.inputs
        spike = "a point mass" if structure.point_mass else f"SD {value_of(spike)}"
        sentences.append(f"Coefficients: spike {spike}, slab SD {value_of(slab)}.")
    if "h" in blocks:
        sentences.append(f"Baseline: gamma process with weight {value_of(blocks['h'].owner.inputs[2])}.")
    if isinstance(structure, GPriorStructure):
        variance = value_of(structure.parts["sigma2"])
        if "sigma2" in blocks:
            variance = f"InverseGamma({', '.join(map(value_of, blocks['sigma2'].owner.inputs[-2:]))})"
        sentences += [
            f"Coefficients: g-prior with c {value_of(structure.parts['c'])}; residual variance {variance}.",
            f"Baseline: gamma process with weight {structure.process.a0:.3g}.",
        ]
        room = len(structure.study.time) - 1 - structure.study.covariates.shape[1]
        if sample is not None and np.mean(sample.draws.sum(axis=1) > room) > _NOTABLE_SHARE:
            sentences.append(
                f"Subsets of more than {room} features are singular and so ruled out, "
                "which the prior inclusion probabilities do not allow for."
            )
    return sentences


def _span(values: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (np.min(values), np.max(values))))
