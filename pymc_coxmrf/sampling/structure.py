"""Reading a model back: its blocks, their inputs, the predictor's terms, and what else depends on them.

Everything is read from the model's graph, so a model that pm.do or pm.observe has rewritten is understood
as it now stands. No other module looks inside a graph.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
from pymc.distributions.transforms import _default_transform
from pytensor.compile.ops import ViewOp
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.random.basic import InvGammaRV
from pytensor.tensor.shape import SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.block import Block
from pymc_coxmrf.sampling.parameters import Tensor, fixed_value, free_parents
from pymc_coxmrf.study.study import Study


def is_a(variable: Tensor | None, kind: Any) -> bool:
    return variable is not None and variable.owner is not None and isinstance(variable.owner.op, kind)


def role_of(variable: Tensor | None) -> str | None:
    return variable.owner.op.role if variable is not None and is_a(variable, Block) else None


def is_flat(h: Tensor) -> bool:
    """Whether a baseline has the nearly flat prior that goes with Cox's own likelihood."""
    return role_of(unwrapped(h)) == "h" and unwrapped(h).owner.op.flat


def inputs_of(variable: Tensor) -> dict[str, Tensor]:
    """A block's inputs by name."""
    names = ("sigma2_shape", "sigma2_scale") if is_a(variable, InvGammaRV) else variable.owner.op.parameters
    return dict(zip(names, variable.owner.inputs[-len(names) :], strict=True))


@dataclass(frozen=True)
class Structure:
    """The first free variable of each role, the first likelihood, and the potential of γ's prior."""

    model: pm.Model
    blocks: dict[str, Tensor]
    likelihood: Tensor | None
    energy: Tensor | None

    @property
    def study(self) -> Study:
        if self.likelihood is None:
            raise InputError("The model has no observed cm.GroupedCox likelihood. Use pm.sample for it.")
        study: Study = self.likelihood.owner.op.study
        return study

    @property
    def partial(self) -> bool:
        """Whether the likelihood is Cox's own."""
        return self.likelihood is not None and getattr(self.likelihood.owner.op, "partial", False)

    @property
    def priors(self) -> Any:
        """The `Priors` with which `build_model` declared it, if another model can have them too."""
        return None if self.likelihood is None else getattr(self.likelihood.owner.op, "priors", None)

    @property
    def outcome(self) -> Tensor:
        """The observed (time, event) rows, which pm.observe can replace."""
        return self.model.rvs_to_values[self.likelihood]

    def inputs(self, role: str) -> dict[str, Tensor]:
        """The inputs of a block or of the "likelihood"; none if the model lacks it."""
        variable = self.likelihood if role == "likelihood" else self.blocks.get(role)
        return {} if variable is None else inputs_of(variable)

    def fixed(self, expression: Tensor) -> Any:
        """The value of an expression, or None if it depends on a free variable."""
        return None if free_parents(self.model, [expression]) else fixed_value(self.model, expression)

    @property
    def point_mass(self) -> bool:
        """Whether the coefficients are declared as `gamma * slab`."""
        return "beta" in self.blocks and "tau" not in self.inputs("beta")

    @property
    def linked(self) -> bool:
        """Whether the coefficients' block is switched by the indicators' block."""
        gamma = self.blocks.get("gamma")
        return gamma is not None and (self.point_mass or self.inputs("beta").get("gamma") is gamma)

    def split_predictor(self, vectors: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The fixed matrix that multiplies each of these vectors, if one does, and the other summands.

        Where patients have several rows, the matrix of "beta" has a row for each patient if the model's has.
        """
        matrices: dict[str, Tensor] = {}
        others = []
        for term, by_patient in self._terms():
            matrix, vector = _matrix_product(term) or (None, None)
            name = next((name for name, own in vectors.items() if self._stands_for(vector, own)), None)
            if matrix is None or name is None or name in matrices or free_parents(self.model, [matrix]):
                others.append(term[self.study.subject] if by_patient else term)
            else:
                matrices[name] = matrix[self.study.subject] if by_patient and name != "beta" else matrix
        return matrices, others

    def _terms(self) -> Iterator[tuple[Tensor, bool]]:
        """The predictor's summands, and whether each is indexed by the study's `subject`."""
        for term in _summands(self.inputs("likelihood")["predictor"]) if self.likelihood is not None else []:
            indexed = is_a(term, AdvancedSubtensor) and len(term.owner.inputs) == 2
            values, index = term.owner.inputs if indexed and self.study.has_rows else (None, None)
            if (
                values is not None
                and values.ndim == 1
                and np.array_equal(self.fixed(index), self.study.subject)
            ):
                # A summand of length 1 is broadcast.
                yield from ((part, not all(part.type.broadcastable)) for part in _summands(values))
            else:
                yield term, False

    def _stands_for(self, vector: Tensor | None, variable: Tensor) -> bool:
        if not (self.point_mass and variable is self.blocks["beta"]):
            return vector is unwrapped(variable)
        factors = vector.owner.inputs if vector is not None and _is_elementwise(vector, ps.Mul) else []
        return len(factors) == 2 and set(factors) == {self.blocks.get("gamma"), variable}

    def obstacles(self) -> dict[Tensor, str]:
        """The variables on which some term depends in a way that the kernels do not know, and that term."""
        model, blocks = self.model, self.blocks
        found: dict[Tensor, str] = {}
        for term in [*model.basic_RVs, *model.potentials]:
            if term in (*blocks.values(), self.likelihood, self.energy):
                unknown = [part for name, part in inputs_of(term).items() if part is not blocks.get(name)]
            else:
                unknown = list(term.owner.inputs) if term in model.basic_RVs else [term]
            if term is self.likelihood:
                predictor = unknown.pop(0)
                linear: dict[str, Tensor] = {
                    role: blocks[role] for role in ("beta", "mandatory") if role in blocks
                }
                unknown += [] if predictor is blocks.get("W") else self.split_predictor(linear)[1]
            if term in model.observed_RVs:
                unknown.append(model.rvs_to_values[term])
            found |= dict.fromkeys(free_parents(model, unknown), term.name)
        for variable in blocks.values():
            usual = _default_transform(variable.owner.op, variable)
            if type(model.rvs_to_transforms[variable]) is not type(usual):
                found[variable] = "its own transform"
        if "gamma" in blocks and self.energy is None:
            found[blocks["gamma"]] = "a missing MRF potential"
        return found


def read_structure(model: pm.Model) -> Structure:
    blocks = {role: variable for variable in reversed(model.free_RVs) if (role := role_of(variable))}
    if "W" in blocks and is_a(sigma2 := inputs_of(blocks["W"])["sigma2"], InvGammaRV):
        blocks |= {"sigma2": sigma2} if sigma2 in model.free_RVs else {}
    likelihood = next((rv for rv in model.observed_RVs if role_of(rv) == "likelihood"), None)
    energies = (term for term in model.potentials if role_of(term) == "energy")
    energy = next((term for term in energies if inputs_of(term)["gamma"] is blocks.get("gamma")), None)
    return Structure(model, blocks, likelihood, energy)


def check_interventions(model: pm.Model) -> None:
    for term in model.potentials:
        if (
            role_of(term) == "energy"
            and not role_of(inputs_of(term)["gamma"])
            and free_parents(model, [term])
        ):
            raise InputError(
                "pm.do has fixed the indicators, but their potential would still inform a or b. "
                "Fix those too, or use pm.observe."
            )


def unwrapped(expression: Tensor) -> Tensor:
    """Look through the copies with which pm.Deterministic names an expression, and pm.do checks its shape."""
    while is_a(expression, (ViewOp, SpecifyShape)) or _is_elementwise(expression, ps.Identity):
        expression = expression.owner.inputs[0]
    return expression


def _summands(expression: Tensor) -> list[Tensor]:
    expression = unwrapped(expression)
    if _is_elementwise(expression, ps.Sub):
        left, right = expression.owner.inputs
        return [*_summands(left), -right]
    if _is_elementwise(expression, ps.Add):
        return [term for part in expression.owner.inputs for term in _summands(part)]
    return [expression]


def _matrix_product(term: Tensor) -> tuple[Tensor, Tensor] | None:
    """The factors of `matrix @ vector` or `dot(matrix, vector)`, if that is what the term is."""
    if not (is_a(term, DimShuffle) and term.owner.op.new_order == (0,)):
        return None
    product = term.owner.inputs[0]
    if not (is_a(product, Dot) or (is_a(product, Blockwise) and isinstance(product.owner.op.core_op, Dot))):
        return None
    matrix, right = product.owner.inputs
    if matrix.ndim == 2 and is_a(right, DimShuffle) and right.owner.op.new_order == (0, "x"):
        return unwrapped(matrix), unwrapped(right.owner.inputs[0])
    return None


def _is_elementwise(expression: Tensor, scalar_kind: type[Any]) -> bool:
    return is_a(expression, Elemwise) and isinstance(expression.owner.op.scalar_op, scalar_kind)
