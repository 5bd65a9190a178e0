"""Fitting a chain's proposals to its posterior."""

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.kernels.approximation import apply_precision, precision_along
from pymc_coxmrf.cox.kernels.state import Chain, Rates
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.kernels.vectors import add_rows, dot_rows
from pymc_coxmrf.sampling.swaps import Swaps

# A flip is proposed this many times as often as it is expected to succeed.
_EAGERNESS = 3.0
# Below 1, or a feature with even odds would flip like clockwork.
_HIGHEST_RATE = 0.7
# Every feature keeps some chance, whatever tuning saw: these are proposals per sweep, and a least rate.
_EXPLORING_PROPOSALS, _LOWEST_RATE = 3.0, 0.002
_LOWEST_DROP_RATE = 0.03
_MOST_PROPOSALS = 200
# Growing a cluster can walk the whole graph, which must not cost more than this many passes over patients.
_CLUSTER_BUDGET = 50


def retuned(chain: Chain, swaps: Swaps) -> Chain:
    totals, scalars, features = chain.totals, chain.scalars, len(chain.values.gamma)
    if not scalars.hamiltonian_step:
        # Proposals that suit a model without effects. They do not depend on where the chain starts.
        scalars.hamiltonian_step, scalars.tau_step = 0.5, 0.2 * min(scalars.tau_scale, scalars.tau_limit)
        _approximate(chain, chain.design.offset.copy(), np.zeros(len(chain.design.basis)), None)
        inclusion = np.full(features, min(0.5, 5 / max(features, 1)))
        return chain._replace(rates=_rates(chain, inclusion, *swaps.among(0 * inclusion)))
    if scalars.tuned_sweeps:
        sums = totals.predictor, totals.background, totals.residual
        _approximate(chain, *(total / scalars.tuned_sweeps for total in sums))
    if scalars.tuned_scans:
        inclusion = totals.inclusion / scalars.tuned_scans
        chain = chain._replace(rates=_rates(chain, inclusion, *swaps.among(inclusion)))
    for total in totals:
        total[:] = 0
    scalars.tuned_sweeps = scalars.tuned_scans = 0
    return chain


def _approximate(chain: Chain, predictor: Floats, background: Floats, residual: Floats | None) -> None:
    """Take the curvature at the mean predictor, and the slope from the mean residual."""
    design, approximation, pinned = chain.design, chain.approximation, pin(chain.approximation)
    hazard, rate, scratch = np.zeros((3, len(approximation.feedback)))
    likelihood = chain.likelihood._replace(
        risk=approximation.risk, collapsed=True, hazard=hazard, weight=approximation.weight, rate=rate
    )
    at_mean = np.zeros_like(predictor)
    evaluate(pin(likelihood._replace(scratch=scratch)), predictor, at_mean)
    residual = at_mean if residual is None else residual
    approximation.expected[:] = approximation.risk.event - at_mean
    approximation.feedback[:] = hazard / rate if chain.likelihood.collapsed else 0

    effects = predictor - design.offset
    add_rows(effects, -background, design.basis)
    apply_precision(approximation.pull, pinned, effects, *np.zeros((2, len(rate))))
    approximation.pull[:] += residual
    approximation.background_precision[:] = precision_along(pinned, design.basis)
    dot_rows(approximation.background_pull, design.basis, residual)
    approximation.background_pull[:] += approximation.background_precision * background
    if chain.updates.jumps:
        approximation.information[:] = precision_along(pinned, design.features)


def _rates(chain: Chain, inclusion: Floats, pairs: Ints, shared: Floats) -> Rates:
    inclusion = np.clip(inclusion, 1e-9, 1 - 1e-9)
    odds = inclusion / (1 - inclusion)
    add = np.minimum(_EAGERNESS * odds, _HIGHEST_RATE)
    add *= _MOST_PROPOSALS / max(add.sum(), _MOST_PROPOSALS)
    floor = np.clip(_EXPLORING_PROPOSALS / max(len(odds), 1), _LOWEST_RATE, _HIGHEST_RATE)
    edges = max(len(chain.field.neighbours), 1)
    return Rates(
        add=np.maximum(add, floor),
        drop=np.clip(_EAGERNESS / odds, _LOWEST_DROP_RATE, _HIGHEST_RATE),
        pairs=pairs,
        swap=0.5 * shared**2,
        cluster=min(0.5, _CLUSTER_BUDGET * len(chain.design.offset) / edges),
    )
