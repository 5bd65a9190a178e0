"""Fitting a chain's proposals to its posterior."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.baseline.kernels.likelihood import evaluate
from pymc_coxmrf.cox.basis import Basis
from pymc_coxmrf.cox.kernels.approximation import images, precision_along
from pymc_coxmrf.cox.kernels.state import Chain, Rates, Totals
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.swaps import Swaps

# A feature is let go at this many times its PIP per sweep, which gives all PIPs much the same error. The
# highest rate is below 1, or a feature with even odds would flip like clockwork.
_TURNOVER, _SLOWEST_TURNOVER, _HIGHEST_RATE = 15.0, 0.6, 0.8
# It is proposed this many times as often as that needs, since its PIP is only a guess.
_EAGERNESS = 1.5
# Every feature keeps some chance, whatever tuning saw: these are proposals per sweep, and a least rate.
_EXPLORING_PROPOSALS, _LOWEST_RATE = 4.0, 0.0002
_LOWEST_DROP_RATE = 0.03
_MOST_PROPOSALS = 200
_SMALLER_BACKGROUND = np.array([1, 0.5])
# Growing a cluster can walk the whole graph, which must not cost more than this many passes over patients.
_CLUSTER_BUDGET = 50


def retuned(chain: Chain, basis: Basis, swaps: Swaps) -> Chain:
    totals, scalars, features = chain.totals, chain.scalars, len(chain.values.gamma)
    if not scalars.hamiltonian_step:
        # Proposals that suit a model without effects. They do not depend on where the chain starts.
        scalars.hamiltonian_step = 0.5
        scalars.tau_step = 0.3 * min(chain.scales.tau_prior.widths[-1], scalars.tau_limit)
        _approximate(chain, basis, chain.design.offset.copy(), np.zeros(len(basis.vectors)), None)
        inclusion = np.full(features, min(0.5, 5 / max(features, 1)))
        return chain._replace(rates=_rates(chain, inclusion, *swaps.among(0 * inclusion)))
    if not scalars.tuned_sweeps:
        return chain
    means = Totals(*(total / scalars.tuned_sweeps for total in totals))
    rotation = chain.approximation.rotation.copy()
    _approximate(chain, basis, means.predictor, means.background, means.residual)
    means.background[: basis.head] = chain.approximation.rotation @ (
        means.background[: basis.head] @ rotation
    )
    if chain.updates.jumps:
        inclusion = _inclusion(chain, basis, means)
        chain = chain._replace(rates=_rates(chain, inclusion, *swaps.among(inclusion)))
    for total in totals:
        total[:] = scalars.tuned_sweeps = 0
    return chain


def _approximate(
    chain: Chain, basis: Basis, predictor: Floats, background: Floats, residual: Floats | None
) -> None:
    """Take the curvature at the mean predictor, and the slope from the mean residual."""
    design, approximation, pinned, head = chain.design, chain.approximation, pin(chain), basis.head
    hazard, rate, scratch = np.zeros((3, len(approximation.feedback)))
    likelihood = chain.likelihood._replace(
        risk=approximation.risk, collapsed=True, hazard=hazard, weight=approximation.weight, rate=rate
    )
    at_mean = np.zeros_like(predictor)
    evaluate(pin(likelihood._replace(scratch=scratch)), predictor, at_mean)
    residual = at_mean if residual is None else residual
    approximation.expected[:] = approximation.risk.event - at_mean
    approximation.feedback[:] = hazard / rate if chain.likelihood.collapsed else 0
    approximation.known[:] = False

    vectors = (
        basis.vectors[:head].take(design.subject, axis=1) if len(design.subject) else basis.vectors[:head]
    )
    rotation = np.linalg.eigh((vectors @ images(pinned, vectors).T).astype(float))[1].T[::-1]
    chain.position.background[:head] = rotation @ (chain.position.background[:head] @ approximation.rotation)
    approximation.rotation[:] = rotation
    np.matmul(rotation.astype(np.float32), vectors, out=design.basis[:head])
    approximation.background_precision[:] = precision_along(pinned, False)

    # The effects and the head see the rest of the background at its mean, and it sees them at theirs.
    tail = design.basis[head:]
    others = predictor - design.offset - background[head:].astype(np.float32) @ tail
    approximation.pull[:] = residual + images(pinned, others[None].astype(np.float32))[0]
    approximation.background_pull[:head] = design.basis[:head] @ approximation.pull.astype(np.float32)
    approximation.background_pull[head:] = tail @ residual.astype(np.float32)
    approximation.background_pull[head:] += approximation.background_precision[head:] * background[head:]


def _inclusion(chain: Chain, basis: Basis, means: Totals) -> Floats:
    """Each feature's rough probability of inclusion: by a score test, or as often as it was seen."""
    design, field, pinned, features = chain.design, chain.field, pin(chain), len(chain.values.gamma)
    seen, variance = means.inclusion[:features], chain.scales.usual[:features] ** 2
    lifts = np.log1p(seen[field.neighbours] * np.expm1(np.clip(2 * field.coupling, -30, 30)))
    log_odds = field.a + csr_array((lifts, field.neighbours, field.starts), (features, features)).sum(axis=1)
    whole, precision = precision_along(pinned, True), chain.approximation.background_precision[: basis.head]
    head, rough, highest = design.basis[: basis.head], np.zeros(features), np.ones(features)
    loadings = np.zeros((0, features)) if basis.loadings is None else basis.loadings[: basis.head]
    squares = (chain.approximation.rotation.astype(np.float32) @ loadings) ** 2
    # Some features matter only while the background is small, which tuning may not have seen.
    for tau in means.tau * (_SMALLER_BACKGROUND if chain.updates.tau else np.ones(1)):
        # The mean residual is noisy, and is put where the head would be at rest.
        slope = head @ means.residual.astype(np.float32) - means.background[: basis.head] / tau**2
        residual = (
            means.residual
            - images(pinned, (slope / (precision + tau**-2)).astype(np.float32)[None] @ head)[0]
        )
        absorbed = (precision**2 / (precision + tau**-2)).astype(np.float32) @ squares
        information = np.maximum(whole - absorbed / basis.unit**2 if basis.head else whole, whole / 20)
        by_patient = np.bincount(design.subject, residual) if len(design.subject) else residual
        score = design.features @ by_patient + information * means.theta[:features]
        evidence = 0.5 * (score**2 / (information + 1 / variance) - np.log1p(information * variance))
        # Dropping a feature is made rare only if both the test and the sweeps are sure of it.
        guess = expit(evidence + log_odds)
        highest, guess = np.minimum(highest, np.maximum(guess, 0.5)), np.minimum(guess, 0.5)
        rough = np.maximum(rough, guess * min(1, rough.sum() / guess.sum()) if rough.any() else guess)
    return np.asarray(np.clip(seen, rough, highest))


def _rates(chain: Chain, inclusion: Floats, pairs: Ints, shared: Floats) -> Rates:
    inclusion = np.clip(inclusion, 1e-9, 1 - 1e-9)
    odds = inclusion / (1 - inclusion)
    turnover = np.clip(_TURNOVER * np.minimum(odds, 1 / odds), _SLOWEST_TURNOVER, _HIGHEST_RATE)
    add = np.minimum(_EAGERNESS * turnover * odds, _HIGHEST_RATE)
    add *= _MOST_PROPOSALS / max(add.sum(), _MOST_PROPOSALS)
    exploring = np.sqrt(inclusion) / np.sqrt(inclusion).sum() + 0.25 / max(len(odds), 1)
    add = np.maximum(add, np.clip(_EXPLORING_PROPOSALS * exploring, _LOWEST_RATE, _HIGHEST_RATE))
    return Rates(
        add=add,
        cumulative=np.cumsum(-np.log1p(-add)),
        drop=np.clip(_EAGERNESS * turnover / odds, _LOWEST_DROP_RATE, turnover),
        pairs=pairs,
        swap=0.5 * shared**2,
        cluster=min(0.5, _CLUSTER_BUDGET * len(chain.design.offset) / max(len(chain.field.neighbours), 1)),
    )
