"""The link between a PyMC model and the kernels' arrays."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.kernels.mrf import Field
from pymc_coxmrf.kernels.state import Chain
from pymc_coxmrf.kernels.vectors import add_rows
from pymc_coxmrf.model.parameters import Tensor
from pymc_coxmrf.model.structure import Structure
from pymc_coxmrf.steps import assembly
from pymc_coxmrf.steps.inputs import Inputs, Point, given_expressions


class Binding:
    """Builds chains for the `owned` variables, loads points into them and reads points back."""

    def __init__(self, structure: Structure, owned: dict[str, Tensor]) -> None:
        self._names = {role: structure.model.rvs_to_values[variable].name for role, variable in owned.items()}
        self._sizes = {role: variable.type.shape[0] for role, variable in owned.items() if variable.ndim}
        self._features = self._sizes.get("gamma", self._sizes.get("beta", 0))
        self._point_mass = structure.point_mass and "beta" in owned
        self._study = None if structure.likelihood is None else structure.study
        given = given_expressions(structure, owned)
        self._spike_dimensions = None
        if "beta" in owned and not self._point_mass:
            self._spike_dimensions = given["spike"].ndim if "spike" in given else 0
        self._inputs = Inputs(structure.model, given)
        # Whether a slab can be narrower than its spike, which hyperpriors, pm.do and pm.Data can bring about.
        self.may_invert = self._spike_dimensions is not None and "tau" not in owned
        if "outcome" in self._inputs.varying_names:
            raise InputError("The observed outcomes must not depend on the model's free variables.")
        self._inputs.refresh()
        self._read_outcomes()
        self._read_matrices()

    def new_chain(self) -> Chain:
        changed, fixed = self._inputs.refresh(), self._inputs.fixed
        if "outcome" in changed:
            self._read_outcomes()
        if changed & {"beta_matrix", "mandatory_matrix"}:
            self._read_matrices()
        starts = np.array(fixed.get("starts", np.zeros(self._features + 1, np.int64)))
        neighbours = np.array(fixed.get("neighbours", np.zeros(0, np.int64)))
        field = Field(np.zeros(self._features), starts, neighbours, np.zeros(len(neighbours)))
        chain = assembly.new_chain(self._names, self._design, self._risk, field, point_mass=self._point_mass)
        chain.scalars.tau = 1.0
        chain.scales.spike[: self._features] = not self._point_mass
        self._fill(chain, fixed)
        if np.any(fixed.get("spike", 1) <= 0) or np.any(fixed.get("slab", 1) <= 0):
            raise InputError("The spike and the slab need positive SDs. For a point mass, build with tau=0.")
        return chain

    def _read_outcomes(self) -> None:
        fixed = self._inputs.fixed
        if "outcome" in fixed and self._study is not None:
            self._risk = assembly.risk_sets(self._study, fixed["outcome"])
        else:
            self._risk = assembly.no_risk_sets(self._sizes.get("h", 1))
        self._events = assembly.count_events(self._risk)

    def _read_matrices(self) -> None:
        fixed = self._inputs.fixed
        features, covariates = (
            assembly.as_rows(fixed.get(f"{role}_matrix"), self._sizes.get(role, 0), len(self._risk.event))
            for role in ("beta", "mandatory")
        )
        self._design = assembly.new_design(features, covariates, spike_dimensions=self._spike_dimensions)

    def _fill(self, chain: Chain, given: dict[str, Any]) -> None:
        targets: dict[str, Any] = {
            "a": chain.field.a,
            "coupling": chain.field.coupling,
            "gamma": chain.values.gamma,
            "beta": chain.values.beta,
            "spike": chain.scales.spike[: self._features],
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
        """Copy the point, which may be shared with other processes, into the chain."""
        names, values = self._names, chain.values
        if self._inputs.varying_names:
            self._fill(chain, self._inputs.varying(point))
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

    def read(self, chain: Chain, rng: np.random.Generator) -> Point:
        """The owned variables' values."""
        values = chain.values
        new: dict[str, Any] = {
            "gamma": values.gamma,
            "beta": self._slab(chain, rng) if self._point_mass else values.beta,
            "mandatory": values.mandatory,
            "h": values.log_hazard,
        }
        if "tau" in self._names:
            new["tau"] = logit(chain.scalars["tau"] / chain.scalars["tau_limit"])
        return {name: np.array(new[role]) for role, name in self._names.items()}

    def _slab(self, chain: Chain, rng: np.random.Generator) -> Floats:
        """The slab of an excluded feature meets no data, so it is drawn from its prior."""
        unused = rng.standard_normal(self._features) * chain.scales.slab[: self._features]
        return np.where(chain.values.gamma, chain.values.beta, unused)
