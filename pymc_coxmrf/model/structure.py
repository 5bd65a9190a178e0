"""Finding the blocks in a PyMC model, and what else depends on them.

Everything is read from the model's graph, so a model that pm.do or pm.observe has rewritten is understood
as it now stands.
"""

from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor.scalar as ps
from pymc.distributions.transforms import _default_transform
from pytensor.compile.ops import ViewOp
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import SpecifyShape

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.model.baseline import GammaProcessRV
from pymc_coxmrf.model.coefficients import MandatoryRV, SlabRV, SpikeScaleRV, SpikeSlabRV
from pymc_coxmrf.model.indicators import Energy, IndicatorsRV
from pymc_coxmrf.model.likelihood import GroupedCoxRV
from pymc_coxmrf.model.parameters import Tensor, free_parents
from pymc_coxmrf.study.study import Study

ROLES: dict[str, tuple[type[Any], ...]] = {
    "gamma": (IndicatorsRV,),
    "beta": (SpikeSlabRV, SlabRV),
    "mandatory": (MandatoryRV,),
    "tau": (SpikeScaleRV,),
    "h": (GammaProcessRV,),
}


@dataclass(frozen=True)
class Structure:
    """The first free variable of each role, and the first Cox likelihood."""

    model: pm.Model
    blocks: dict[str, Tensor]
    likelihood: Tensor | None
    # The potential that carries the indicators' prior.
    energy: Tensor | None
    # By role: the fixed matrix that multiplies it in the linear predictor, and their product.
    products: dict[str, tuple[Tensor, Tensor]]
    # The predictor's other summands.
    extra_terms: list[Tensor]

    @property
    def study(self) -> Study:
        if self.likelihood is None:
            raise InputError("The model has no observed cm.GroupedCox likelihood. Use pm.sample for it.")
        study: Study = self.likelihood.owner.op.study
        return study

    @property
    def point_mass(self) -> bool:
        return is_a(self.blocks.get("beta"), SlabRV)

    @property
    def linked(self) -> bool:
        """Whether the coefficients' block is switched by the indicators' block."""
        if "gamma" not in self.blocks or "beta" not in self.blocks:
            return False
        return self.point_mass or self.blocks["beta"].owner.inputs[1] is self.blocks["gamma"]

    def obstacles(self) -> dict[Tensor, str]:
        """The variables on which some term depends in a way that the kernels do not know, and that term."""
        blocks = self.blocks
        known = {(self.energy, 0): blocks.get("gamma"), (self.likelihood, 2): blocks.get("h")}
        if not self.point_mass:
            known[blocks.get("beta"), 1] = blocks.get("gamma")
            known[blocks.get("beta"), 2] = blocks.get("tau")
        return self._obstacles_besides(known)

    def _obstacles_besides(self, known: dict[tuple[Tensor, int], Tensor]) -> dict[Tensor, str]:
        model, blocks = self.model, self.blocks
        found: dict[Tensor, str] = {}
        for term in [*model.basic_RVs, *model.potentials]:
            inputs = list(term.owner.inputs) if term in model.basic_RVs or term is self.energy else [term]
            if term is self.likelihood:
                inputs += self.extra_terms
                known[term, 1] = inputs[1]
            if term in model.observed_RVs:
                inputs.append(model.rvs_to_values[term])
            unknown = [value for slot, value in enumerate(inputs) if known.get((term, slot)) is not value]
            found |= dict.fromkeys(free_parents(model, unknown), term.name)
        for variable in blocks.values():
            if type(model.rvs_to_transforms[variable]) is not type(
                _default_transform(variable.owner.op, variable)
            ):
                found[variable] = "its own transform"
        if "gamma" in blocks and self.energy is None:
            found[blocks["gamma"]] = "a missing MRF potential"
        return found


def is_a(variable: Tensor | None, kind: Any) -> bool:
    return variable is not None and variable.owner is not None and isinstance(variable.owner.op, kind)


def read_structure(model: pm.Model) -> Structure:
    blocks: dict[str, Tensor] = {}
    for role, kinds in ROLES.items():
        if matches := [variable for variable in model.free_RVs if is_a(variable, kinds)]:
            blocks[role] = matches[0]
    likelihood = next((variable for variable in model.observed_RVs if is_a(variable, GroupedCoxRV)), None)
    energies = [term for term in model.potentials if is_a(term, Energy)]
    energy = next((term for term in energies if term.owner.inputs[0] is blocks.get("gamma")), None)
    products, extra_terms = {}, []
    for term in summands(likelihood.owner.inputs[1]) if likelihood is not None else []:
        matrix, vector = matrix_product(term) or (None, None)
        name = None if matrix is None or free_parents(model, [matrix]) else _role_of(vector, blocks)
        if name is None or name in products:
            extra_terms.append(term)
        else:
            products[name] = matrix, term
    return Structure(model, blocks, likelihood, energy, products, extra_terms)


def summands(expression: Tensor) -> list[Tensor]:
    expression = unwrapped(expression)
    if _is_elementwise(expression, ps.Add):
        return [term for part in expression.owner.inputs for term in summands(part)]
    return [expression]


def matrix_product(term: Tensor) -> tuple[Tensor, Tensor] | None:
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


def unwrapped(expression: Tensor) -> Tensor:
    """Look through the copies with which pm.Deterministic names an expression, and pm.do checks its shape."""
    while is_a(expression, (ViewOp, SpecifyShape)) or _is_elementwise(expression, ps.Identity):
        expression = expression.owner.inputs[0]
    return expression


def _is_elementwise(expression: Tensor, scalar_kind: type[Any]) -> bool:
    return is_a(expression, Elemwise) and isinstance(expression.owner.op.scalar_op, scalar_kind)


def _role_of(vector: Tensor, blocks: dict[str, Tensor]) -> str | None:
    if vector is blocks.get("mandatory"):
        return "mandatory"
    if not is_a(blocks.get("beta"), SlabRV):
        return "beta" if vector is blocks.get("beta") else None
    factors = vector.owner.inputs if _is_elementwise(vector, ps.Mul) else []
    return "beta" if len(factors) == 2 and set(factors) == {blocks.get("gamma"), blocks["beta"]} else None
