"""One step of the g-prior sampler: several sweeps over γ, W and σ²."""

import numpy as np

from pymc_coxmrf.baseline.kernels.integrated import draw_jumps
from pymc_coxmrf.baseline.kernels.likelihood import draw_baseline, draw_event_fractions, evaluate
from pymc_coxmrf.gprior.kernels.latent import draw_variance, rescale, update_risks
from pymc_coxmrf.gprior.kernels.selection import add_inclusion, flip_and_swap, flip_cluster
from pymc_coxmrf.gprior.kernels.span import rebuild
from pymc_coxmrf.gprior.kernels.state import Chain
from pymc_coxmrf.mrf.kernels import attracts, draw_rung
from pymc_coxmrf.sampling.kernels.compiling import inner_loop, kernel
from pymc_coxmrf.sampling.kernels.metropolis import adapted
from pymc_coxmrf.sampling.kernels.vectors import add_scaled, exp_into

_LEAPFROG_TARGET, _RESCALING_TARGET = 0.8, 0.44


@inner_loop
def _update_variance(chain: Chain, tuning: bool, rng: np.random.Generator) -> None:
    scalars, count = chain.scalars, chain.scalars.tuned_sweeps
    draw_variance(chain, rng)
    residual = rescale(chain, scalars.residual_step, False, rng)
    overall = rescale(chain, scalars.overall_step, True, rng)
    if tuning:
        scalars.residual_step = adapted(scalars.residual_step, residual, _RESCALING_TARGET, count)
        scalars.overall_step = adapted(scalars.overall_step, overall, _RESCALING_TARGET, count)


@kernel
def run_sweeps(chain: Chain, sweeps: int, tuning: bool, generators: list[np.random.Generator]) -> bool:
    """Update the chain in place. Returns False at once if γ is singular and may not be moved."""
    rng, scalars, likelihood, position = generators[0], chain.scalars, chain.likelihood, chain.position
    clusters = attracts(chain.field)
    for _ in range(sweeps):
        if not (rebuild(chain.span, chain.rows, chain.gamma) or chain.moves_gamma):
            return False
        # An exact draw of the deaths' latent fractions, given which the likelihood has a closed form.
        if len(chain.log_hazard):
            exp_into(likelihood.hazard, chain.log_hazard)
        else:
            draw_jumps(likelihood, chain.deaths, position.risk, rng)
        draw_event_fractions(likelihood, position.risk, rng)
        scalars.log_likelihood = evaluate(likelihood, position.risk, position.gradient)
        if chain.moves_gamma:
            draw_rung(chain.rungs, chain.field, chain.gamma, rng)
            flip_and_swap(chain, rng)
            if clusters:
                flip_cluster(chain, rng)
        log_ratio, count = update_risks(chain, rng), scalars.tuned_sweeps
        if tuning:
            scalars.leapfrog_step = min(
                adapted(scalars.leapfrog_step, log_ratio, _LEAPFROG_TARGET, count), 1.0
            )
            scalars.tuned_sweeps += 1
        if chain.moves_sigma2:
            _update_variance(chain, tuning, rng)
        if len(chain.log_hazard) and likelihood.collapsed:
            draw_baseline(likelihood, position.risk, chain.log_hazard, rng)
    if tuning and chain.moves_gamma:
        add_inclusion(chain.totals.inclusion, chain)
        add_scaled(chain.totals.risk, 1.0, position.risk)
        scalars.tuned_scans += 1
    return True
