"""What a chain notes while it is being tuned."""

import math

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.cox.kernels.effects import Effects
from pymc_coxmrf.cox.kernels.state import Chain, effect_variance
from pymc_coxmrf.mrf.kernels import prior_log_odds
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, dot_rows


@inner_loop
def note_position(chain: Chain) -> None:
    add_scaled(chain.totals.background, 1.0, chain.position.background)
    add_scaled(chain.totals.predictor, 1.0, chain.position.predictor)
    add_scaled(chain.totals.residual, 1.0, chain.position.residual)
    chain.scalars.tuned_sweeps += 1


@inner_loop
def note_inclusion(chain: Chain, effects: Effects, evidence: Floats) -> None:
    """Add each feature's rough chance of inclusion given the rest: a score test, or Wald's if it is in."""
    features, tau = len(chain.design.features), chain.scalars.tau
    dot_rows(evidence, chain.design.features, chain.position.residual)
    for j in range(features):
        variance = effect_variance(chain.scales, tau, j)
        precision = chain.approximation.information[j] + 1 / variance
        evidence[j] = 0.5 * (evidence[j] ** 2 / precision - math.log(precision * variance))
    for a in range(chain.scalars.effects):
        j, spread = effects.members[a], effects.covariance[a, a]
        if j < features:
            # A draw's square exceeds its mean's by the variance.
            wald = effects.theta[a] ** 2 / spread - 1
            evidence[j] = 0.5 * (wald + math.log(spread / effect_variance(chain.scales, tau, j)))
    for j in range(features):
        log_odds = evidence[j] + prior_log_odds(chain.field, chain.values.gamma, j)
        chain.totals.inclusion[j] += 1 / (1 + math.exp(-log_odds))
    chain.scalars.tuned_scans += 1
