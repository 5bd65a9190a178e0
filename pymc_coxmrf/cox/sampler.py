"""The link between a PyMC model and the kernels' arrays."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import expit, logit

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline import layout
from pymc_coxmrf.cox import assembly
from pymc_coxmrf.cox.kernels.state import Chain, Scales
from pymc_coxmrf.cox.kernels.sweep import run_sweeps
from pymc_coxmrf.cox.support import given_expressions, reasons_against
from pymc_coxmrf.cox.tuning import retuned
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import MOST_INCLUDED, new_field
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.pinning import pin
from pymc_coxmrf.sampling.kernels.vectors import add_rows
from pymc_coxmrf.sampling.sampler import Sampler
from pymc_coxmrf.sampling.structure import Structure
from pymc_coxmrf.sampling.swaps import Swaps


class CoxSampler(Sampler[Chain]):
    reasons_against, given = staticmethod(reasons_against), staticmethod(given_expressions)
    default_sweeps = 4

    def __init__(self, structure: Structure, owned: Collection[str]) -> None:
        super().__init__(structure, owned)
        self._sizes = {role: structure.blocks[role].type.shape[0] for role in owned if role != "tau"}
        self._features = self._sizes.get("gamma", self._sizes.get("beta", 0))
        self._point_mass = structure.point_mass and "beta" in owned
        self._study = None if structure.likelihood is None else structure.study
        self._spike_dimensions = None
        if "beta" in owned and not self._point_mass:
            self._spike_dimensions = structure.inputs("beta")["tau"].ndim
        # Whether a slab can be narrower than its spike, which hyperpriors, pm.do and pm.Data can bring about.
        self._may_invert = self._spike_dimensions is not None and "tau" not in owned
        self.inputs.refresh()
        self._read_outcomes()
        self._read_matrices()

    def new_chain(self) -> Chain:
        changed, fixed = self.inputs.refresh(), self.inputs.fixed
        if "outcome" in changed:
            self._read_outcomes()
        if changed & {"beta_matrix", "mandatory_matrix"}:
            self._read_matrices()
        field = new_field(self._features, fixed.get("starts"), fixed.get("neighbours"))
        chain = assembly.new_chain(self.names, self._design, self._risk, field, point_mass=self._point_mass)
        chain.scalars.tau = 1.0
        chain.scales.spike[: self._features] = not self._point_mass
        self._fill(chain, fixed)
        if np.any(fixed.get("tau", 1) <= 0) or np.any(fixed.get("slab", 1) <= 0):
            raise InputError("The spike and the slab need positive SDs. For a point mass, build with tau=0.")
        return chain

    def _read_outcomes(self) -> None:
        fixed = self.inputs.fixed
        if "outcome" in fixed and self._study is not None:
            self._risk = layout.risk_sets(self._study, fixed["outcome"])
        else:
            self._risk = layout.no_risk_sets(self._sizes.get("h", 1))
        self._events = layout.count_events(self._risk)

    def _read_matrices(self) -> None:
        fixed = self.inputs.fixed
        features, covariates = (
            assembly.as_rows(fixed.get(f"{role}_matrix"), self._sizes.get(role, 0), len(self._risk.event))
            for role in ("beta", "mandatory")
        )
        self._design = assembly.new_design(features, covariates, spike_dimensions=self._spike_dimensions)
        self._swaps = Swaps(features)

    def _fill(self, chain: Chain, given: dict[str, Any]) -> None:
        targets: dict[str, Any] = {
            "a": chain.field.a,
            "coupling": chain.field.coupling,
            "gamma": chain.values.gamma,
            "beta": chain.values.beta,
            "tau": chain.scales.spike[: self._features],
            "slab": chain.scales.slab[: self._features],
            "mandatory_sd": chain.scales.slab[self._features :],
            "rate": chain.likelihood.prior_rate,
            "offset": chain.design.offset,
        }
        for name, value in given.items():
            if name in targets:
                targets[name][:] = value != 0 if name == "gamma" else value
            elif name == "shape":
                chain.likelihood.shape[:] = value + self._events
            elif name == "h":
                chain.values.log_hazard[:] = np.log(np.maximum(value, np.finfo(float).tiny))
            elif name in ("tau_scale", "tau_limit"):
                chain.scalars[name] = value

    def load(self, chain: Chain, point: Point) -> None:
        names, values = self.names, chain.values
        if self.inputs.varying_names:
            self._fill(chain, self.inputs.varying(point))
        targets: dict[str, Any] = {
            "gamma": values.gamma,
            "mandatory": values.mandatory,
            "h": values.log_hazard,
        }
        for role, target in targets.items():
            if role in names:
                target[:] = point[names[role]]
        if "tau" in names:
            chain.scalars["tau"] = chain.scalars["tau_limit"] * expit(point[names["tau"]])
        if "beta" in names:
            beta = point[names["beta"]] * values.gamma if self._point_mass else point[names["beta"]]
            if not (beta == values.beta).all():
                values.beta[:], values.fitted[:] = beta, 0
                add_rows(values.fitted, values.beta, chain.design.features)

    def retuned(self, chain: Chain) -> Chain:
        return retuned(chain, self._swaps)

    def advance(
        self, chain: Chain, pinned: Chain, sweeps: int, tuning: bool, generators: list[np.random.Generator]
    ) -> None:
        (spike, slab), gamma = chain.scales, chain.values.gamma
        if len(gamma) > MOST_INCLUDED and chain.updates.coefficients and gamma.sum() > MOST_INCLUDED:
            raise InputError(f"More than {MOST_INCLUDED:,} features are in the slab at once. Lower a or b.")
        if not (self._may_invert and (inverted := (slab <= spike)[: len(gamma)]).any()):
            return run_sweeps(pinned, sweeps, tuning, generators)
        # Hyperpriors can make a slab narrower than its spike. After Gibbs for γ, the two trade places.
        run_sweeps(pinned, 0, False, generators)
        scales = Scales(np.minimum(spike, slab) * (1 - 1e-12), np.maximum(spike, slab))
        resting = chain.updates._replace(gibbs=False, jumps=False)
        gamma ^= inverted
        run_sweeps(pin(chain._replace(scales=scales, updates=resting)), sweeps, tuning, generators)
        gamma ^= inverted

    def read(self, chain: Chain, rng: np.random.Generator) -> dict[str, Any]:
        values = chain.values
        new: dict[str, Any] = {
            "gamma": values.gamma,
            "beta": self._slab(chain, rng) if self._point_mass else values.beta,
            "mandatory": values.mandatory,
            "h": values.log_hazard,
        }
        if "tau" in self.names:
            new["tau"] = logit(chain.scalars["tau"] / chain.scalars["tau_limit"])
        return new

    def _slab(self, chain: Chain, rng: np.random.Generator) -> Floats:
        """The slab of an excluded feature meets no data, so it is drawn from its prior."""
        unused = rng.standard_normal(self._features) * chain.scales.slab[: self._features]
        return np.where(chain.values.gamma, chain.values.beta, unused)
