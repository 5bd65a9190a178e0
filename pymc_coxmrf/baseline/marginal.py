"""The marginal likelihood by the method of Chib and Jeliazkov (2001), with a tailored proposal.

Their identity holds for any Metropolis–Hastings proposal q and at any point. With q independent of the
present state, and ℓ the log of likelihood × prior / q, it reads

    m = exp(ℓ*) · E_q[min(1, exp(ℓ − ℓ*))] / E_posterior[min(1, exp(ℓ* − ℓ))].

The point enters only through ℓ*. The error is least when the two means are alike, rather than at the mode.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from scipy import linalg
from scipy.special import logsumexp

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.integrated import Integrated
from pymc_coxmrf.sampling.diagnostics import monte_carlo_error

# The proposal is fitted to this share of the draws, which then play no part in the estimate.
_FITTING_SHARE = 0.25
_CURVATURE_DRAWS, _DIFFERENCE = 16, 1e-5
_DEGREES_OF_FREEDOM = 6


class Latent(NamedTuple):
    """Either model with its subset of features fixed, and the baseline integrated out.

    The log-risks are offset + loadings·u. Each u[k] is N(0, θ²) if it is `scaled` and N(0, 1) if not, where θ
    is the g-prior model's σ or the Cox-MRF model's τ.
    """

    likelihood: Integrated
    offset: Floats
    loadings: Floats
    scaled: Bools
    # The density of log θ, or None if θ is 1.
    log_prior: Callable[[Floats], Floats] | None
    # Posterior draws, as chains × draws × anything.
    u: Floats
    log_theta: Floats
    # For each row of u, the log of its prior over that normal one.
    log_tails: Callable[[Floats], Floats | float] = lambda u: 0.0


class _Proposal:
    """Student's t for log θ and, given θ, u's posterior if the likelihood were Gaussian."""

    def __init__(self, latent: Latent, u: Floats, log_theta: Floats) -> None:
        self._latent, self._centre = latent, log_theta.mean()
        self._theta = scipy.stats.t(_DEGREES_OF_FREEDOM, self._centre, log_theta.std())
        loadings, predictors = latent.loadings, u @ latent.loadings.T + latent.offset
        gradients, shifts = latent.likelihood.gradients(predictors), _DIFFERENCE * np.eye(len(loadings))
        chosen = np.linspace(0, len(u) - 1, _CURVATURE_DRAWS).astype(int)
        curvature = sum(
            gradients[row] - latent.likelihood.gradients(predictors[row] + shifts) for row in chosen
        )
        information = loadings.T @ curvature @ loadings / (_DIFFERENCE * _CURVATURE_DRAWS)
        pull = gradients.mean(axis=0) @ loadings + information @ u.mean(axis=0)
        # In this basis the precision is diagonal whatever θ is, and 1 at its usual value.
        prior = np.exp(-2 * self._centre * latent.scaled)
        precision = (information + information.T) / 2 + np.diag(prior)
        shares, self._basis = linalg.eigh(np.diag(prior * latent.scaled), precision)
        self._shares, self._pull = shares.clip(0, 1), pull @ self._basis
        self._inverse, self._log_volume = precision @ self._basis, np.linalg.slogdet(precision)[1] / 2

    def _precisions(self, log_theta: Floats) -> Floats:
        return np.asarray(1 - self._shares + self._shares * np.exp(2 * (self._centre - log_theta[:, None])))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        log_theta = np.zeros(count) if self._latent.log_prior is None else self._theta.rvs(count, rng)
        precisions = self._precisions(log_theta)
        coordinates = (self._pull + np.sqrt(precisions) * rng.standard_normal(precisions.shape)) / precisions
        return coordinates @ self._basis.T, log_theta

    def log_weights(self, u: Floats, log_theta: Floats) -> Floats:
        """ℓ at each point."""
        latent, precisions = self._latent, self._precisions(log_theta)
        log_sds = log_theta[:, None] * latent.scaled
        prior = latent.log_tails(u) - np.sum((u * np.exp(-log_sds)) ** 2 / 2 + log_sds, axis=1)
        squares = precisions * (u @ self._inverse - self._pull / precisions) ** 2
        proposal = self._log_volume + np.sum(np.log(precisions) - squares, axis=1) / 2
        if latent.log_prior is not None:
            prior, proposal = prior + latent.log_prior(log_theta), proposal + self._theta.logpdf(log_theta)
        return np.asarray(
            latent.likelihood.log_likelihoods(u @ latent.loadings.T + latent.offset) + prior - proposal
        )


def log_marginal_likelihood(latent: Latent, rng: np.random.Generator) -> tuple[float, float]:
    """The estimate and its Monte Carlo standard error."""
    chains, draws, size = latent.u.shape
    if not size:
        return float(latent.likelihood.log_likelihoods(latent.offset[None])[0]), 0.0
    first = int(_FITTING_SHARE * draws)
    fitting, kept = (
        (latent.u[:, part].reshape(-1, size), latent.log_theta[:, part].ravel())
        for part in (slice(first), slice(first, None))
    )
    proposal = _Proposal(latent, *fitting)
    count = chains * draws
    balance = (
        np.median(proposal.log_weights(*fitting)) + np.median(proposal.log_weights(*proposal.draw(200, rng)))
    ) / 2
    leaving = np.minimum(proposal.log_weights(*proposal.draw(count, rng)) - balance, 0)
    arriving = np.minimum(balance - proposal.log_weights(*kept), 0)
    means = [logsumexp(side) - np.log(len(side)) for side in (leaving, arriving)]
    errors = (
        np.exp(leaving - means[0]).std() / np.sqrt(count),
        monte_carlo_error(np.exp(arriving - means[1]).reshape(chains, -1, 1))[0],
    )
    return float(balance + means[0] - means[1]), float(np.hypot(*errors))
