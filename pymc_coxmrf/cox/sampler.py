"""The link between a Cox-MRF model and the kernels."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import expit, logit

from pymc_coxmrf._typing import Floats, Singles
from pymc_coxmrf.baseline import layout
from pymc_coxmrf.cox import assembly
from pymc_coxmrf.cox.basis import Basis
from pymc_coxmrf.cox.kernels.slab import draw_effects, draw_indicators
from pymc_coxmrf.cox.kernels.state import Chain, Draws, Mixture, Updates
from pymc_coxmrf.cox.kernels.sweep import run_draws
from pymc_coxmrf.cox.support import given_expressions, reasons_against
from pymc_coxmrf.cox.tuning import retuned
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import MOST_INCLUDED
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.sampler import MANY_ROWS, Batch, Generators, Sampler
from pymc_coxmrf.sampling.structure import Structure
from pymc_coxmrf.sampling.swaps import Swaps

# Rough costs in microseconds: of a draw and each of its features, of a sweep and each number in the basis.
_DRAW, _FEATURE, _SWEEP, _BASIS_NUMBER = 60, 0.09, 60, 0.0006
# Among more features than patients, τ is the slowest variable.
_MOST_SWEEPS, _SWEEPS_FOR_TAU = 16, 4


class CoxSampler(Sampler[Chain]):
    reasons_against, given = staticmethod(reasons_against), staticmethod(given_expressions)

    def __init__(self, structure: Structure, owned: Collection[str]) -> None:
        super().__init__(structure, owned)
        self._sizes = {role: structure.blocks[role].type.shape[0] for role in owned if role != "tau"}
        self._features = self._sizes.get("gamma", self._sizes.get("beta", 0))
        self._point_mass = structure.point_mass and "beta" in owned
        self._one_tau = "beta" in owned and not self._point_mass and not structure.inputs("beta")["tau"].ndim
        self._observed = None if structure.likelihood is None else (structure.study, structure.partial)
        self._updates = Updates(
            gibbs="gamma" in owned and not self._point_mass,
            coefficients="beta" in owned or "mandatory" in owned,
            jumps="gamma" in owned and "beta" in owned,
            tau="tau" in owned,
        )
        self._read_data(self.inputs.refresh() | {"outcome", "beta_matrix"})

    @property
    def default_sweeps(self) -> int:
        """Enough to take twice as long as keeping their draw. With many patients, one is enough."""
        sweeps = 2 * (_DRAW + _FEATURE * self._features) / (_SWEEP + _BASIS_NUMBER * self._basis.vectors.size)
        fewest = _SWEEPS_FOR_TAU if self._updates.tau and self._features > len(self._risk.event) else 2
        return 1 if len(self._risk.event) > MANY_ROWS else min(max(round(sweeps), fewest), _MOST_SWEEPS)

    def _read_data(self, changed: set[str]) -> None:
        fixed, sizes = self.inputs.fixed, self._sizes
        if "outcome" in changed:
            self._risk = layout.no_risk_sets(sizes.get("h", 1))
            if "outcome" in fixed and self._observed:
                self._risk = layout.risk_sets(*self._observed, fixed["outcome"])
        if changed & {"beta_matrix", "mandatory_matrix", "unit"}:
            rows = len(self._risk.event)
            patients = len(fixed["beta_matrix"]) if "subject" in fixed else rows
            self._rows = assembly.as_rows(fixed.get("beta_matrix"), sizes.get("beta", 0), patients)
            self._covariates = assembly.as_rows(
                fixed.get("mandatory_matrix"), sizes.get("mandatory", 0), rows
            )
            unit = np.broadcast_to(fixed["unit"], len(self._rows)) if self._one_tau else None
            largest_tau = fixed.get("tau", fixed.get("tau_limit", np.inf)) if self._one_tau else 0.0
            self._basis = Basis.of(self._rows[: 0 if self._point_mass else None], unit, largest_tau)
            self._swaps = Swaps(self._rows)

    def new_chain(self) -> Chain:
        self._read_data(self.inputs.refresh())
        fixed = self.inputs.fixed
        if np.any(fixed.get("tau", 1) <= 0) or np.any(fixed.get("slab", 1) <= 0):
            raise InputError("The spike and the slab need positive SDs. For a point mass, build with tau=0.")
        design = assembly.new_design(self._rows, fixed.get("subject"), self._covariates, self._basis)
        likelihood = layout.new_likelihood(self._risk, collapsed="h" in self.names)
        return assembly.new_chain(self._updates, design, self._basis.head, likelihood, fixed, self._features)

    def load(self, chain: Chain, point: Point) -> None:
        given = self.inputs.fixed | self.inputs.varying(point)
        given |= {role: point[name] for role, name in self.names.items()}
        features, scales, values, unit = self._features, chain.scales, chain.values, given.get("unit", 1)
        targets: dict[str, Any] = {
            "a": chain.field.a,
            "coupling": chain.field.coupling,
            "beta": values.beta,
            "mandatory": values.theta[features:],
            "mandatory_sd": scales.slab[features:],
            "offset": chain.design.offset,
        }
        for name in targets.keys() & given.keys():
            targets[name][:] = given[name]
        layout.load_baseline(chain.likelihood, values.log_hazard, given, logged="h" in self.names)
        values.gamma[:] = given.get("gamma", 0) != 0
        scales.usual[:features] = given.get("slab", 1) * unit
        tau = 0.0 if self._point_mass else given.get("tau", 1.0)
        if "tau" in self.names:
            chain.scalars["tau_limit"], tau = given["tau_limit"], given["tau_limit"] * expit(tau)
            scales.tau_prior.widths[:] = scales.tau_leaps.widths[:] = given["tau_widths"] * given["tau_scale"]
        chain.scalars["tau"], scales.spike[:features] = (tau, unit) if self._one_tau else (1.0, tau * unit)
        if self._basis.loadings is None:
            scales.background[:] = scales.spike[: len(scales.background)]
        chain.scalars["split"] = False

    def retuned(self, chain: Chain) -> Chain:
        return retuned(chain, self._basis, self._swaps)

    def compile(self, chain: Chain, pinned: Chain, generators: Generators) -> None:
        if run_draws.signatures:  # type: ignore[attr-defined]
            return
        self.retuned(chain)
        draw_indicators(pinned, generators)
        draw_effects(pinned, generators)
        run_draws(pinned, assembly.new_draws(chain, 1), 0, False, generators)

    def advance(
        self, chain: Chain, pinned: Chain, count: int, sweeps: int, tuning: bool, generators: Generators
    ) -> Batch:
        scales, values = chain.scales, chain.values
        if not chain.scalars["split"]:
            draw_indicators(pinned, generators)
            if set(self.names) == {"gamma"}:
                return Batch({"gamma": values.gamma[None].copy()}, None)
            spike = chain.scalars["tau"] * scales.spike[: self._features]
            if np.any(scales.usual[: self._features] * scales.tails.widths.min() <= spike):
                return self._advance_inverted(chain, sweeps, tuning, generators)
            self._split(chain, pinned, generators)
        if values.gamma.sum() > MOST_INCLUDED:
            raise InputError(f"More than {MOST_INCLUDED:,} features are in the slab at once. Lower a or b.")
        draws = assembly.new_draws(chain, count)
        run_draws(pinned, draws, sweeps, tuning, generators)
        beta = self._beta(chain, draws, generators[0])
        found = {"gamma": draws.gamma, "beta": beta, "mandatory": draws.theta[:, self._features :]}
        tau = {"tau": logit(draws.tau / chain.scalars["tau_limit"])} if "tau" in self.names else {}
        values.beta[:] = beta[-1]
        return Batch(found | tau | {"h": draws.log_hazard}, draws.stats)

    def _split(self, chain: Chain, pinned: Chain, generators: Generators) -> None:
        draw_effects(pinned, generators)
        background = chain.values.beta - chain.values.theta[: self._features]
        chain.position.background[:] = self._basis.coordinates(background, chain.approximation.rotation)
        chain.scalars["split"] = True

    def _beta(self, chain: Chain, draws: Draws, rng: np.random.Generator) -> Floats | Singles:
        theta, tails = draws.theta[:, : self._features], chain.scales.tails
        if self._point_mass:
            # The slab of an excluded feature meets no data, so it is drawn from its prior.
            sds = (
                rng.choice(tails.widths, theta.shape, p=tails.weights) * chain.scales.usual[: self._features]
            )
            return np.where(draws.gamma, theta, rng.standard_normal(theta.shape) * sds)
        beta = self._basis.expand(draws.background, chain.approximation.rotation, draws.tau, rng)
        included = np.divmod(np.flatnonzero(draws.gamma.view(bool)), max(self._features, 1))
        beta[included] += theta[included]
        return beta

    def _advance_inverted(self, chain: Chain, sweeps: int, tuning: bool, generators: Generators) -> Batch:
        """Hyperpriors can make a slab narrower than its spike. Then only Gibbs moves γ, and for β's moves
        the narrowest prior is the background's, with every wider one an effect."""
        scales, gamma, tau = chain.scales, chain.values.gamma, chain.scalars["tau"]
        spike, drawn = scales.spike[: self._features], gamma.copy()
        sd = np.where(gamma, scales.slab[: self._features], tau * spike)
        chain.scalars["tau"] = narrowest = min(tau, np.min(sd / spike))
        gamma[:], scales.slab[: self._features] = sd > (1 + 1e-9) * narrowest * spike, sd
        plain = chain._replace(
            updates=chain.updates._replace(jumps=False),
            scales=scales._replace(tails=Mixture(*np.ones((2, 1)))),
        )
        self._split(plain, pinned := pin(plain), generators)
        batch = self.advance(plain, pinned, 1, sweeps, tuning, generators)
        chain.scalars["tau"], chain.scalars["split"] = tau, False
        gamma[:] = batch.values["gamma"][0] = drawn
        return batch
