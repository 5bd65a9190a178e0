"""The MRF's normalising constant Z(a, b), without which a random a or b has the wrong posterior."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.graph.replace import graph_replace
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import Field, simulate_prior
from pymc_coxmrf.sampling.block import Block
from pymc_coxmrf.sampling.parameters import INTERPRETED, Tensor, free_parents

_PATH_POINTS = 32
_SWEEPS_PER_POINT = 200


class Normaliser(Block, Op):
    """−log Z by path sampling, with common random numbers so that it is a function.

    It keeps the model's density right, up to its Monte Carlo error. `ExchangeStep` has no need of it.
    """

    __props__ = ()
    role, parameters = "normaliser", Field._fields

    def make_node(self, *field: Tensor) -> Apply:
        return Apply(self, list(field), [pt.dscalar()])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        # Other steps evaluate the density many times at one value of a and b.
        known = getattr(node.tag, "last_evaluation", None)
        if known is None or not all(map(np.array_equal, known[0], inputs)):
            field = Field(*(np.array(part) for part in inputs))
            known = node.tag.last_evaluation = field, -log_normaliser(field, np.random.default_rng(0))
        outputs[0][0] = np.asarray(known[1])

    def pullback(self, inputs: list[Tensor], outputs: list[Tensor], cotangents: list[Tensor]) -> list[Tensor]:
        return [grad_not_implemented(self, position, part) for position, part in enumerate(inputs)]


@numba_funcify.register(Normaliser)
def _run_in_python(op: Normaliser, node: Apply, **_: Any) -> Any:
    # This is meant, for the sake of the remembered value, so PyTensor's warning would only confuse.
    with warnings.catch_warnings(action="ignore"):
        return generate_fallback_impl(op, node)


def log_normaliser(field: Field, rng: np.random.Generator) -> float:
    """Scale every exp(a[j]) by s: then Z = 1 at s = 0, and d log Z / ds is the mean model size over s."""
    nodes, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
    gamma, total = np.zeros(len(field.a), np.int8), 0.0
    # Integrating in √s puts more points where s is small and the size over s changes fastest.
    for root, weight in zip((nodes + 1) / 2, weights, strict=True):
        scaled = field._replace(a=field.a + 2 * np.log(root))
        total += weight * simulate_prior(scaled, gamma, _SWEEPS_PER_POINT, rng).sum() / root
    return total


def add_normaliser(name: str, field: list[Tensor], *, has_edges: bool) -> None:
    if not has_edges:
        pm.Potential(name, -pt.softplus(field[0]).sum())
        return
    pm.Potential(name, Normaliser()(*field))
    # A step is chosen by looking at the variable alone, so the variable has to say what it feeds.
    for variable in free_parents(pm.modelcontext(None), field):
        if not variable.dtype.startswith("float"):
            raise InputError(f"a and b can be learned from continuous variables only, not {variable.name}.")
        variable.tag.step_name = "exchange_step"


def hyperprior_fields(model: pm.Model, field: Iterable[Tensor], count: int) -> Iterator[Field]:
    """The field at so many draws of a and b from their own priors, always the same ones."""
    observed = {variable: model.rvs_to_values[variable] for variable in model.observed_RVs}
    parts = graph_replace(list(field), observed, strict=False)
    draw = pm.pytensorf.compile([], parts, mode=INTERPRETED, random_seed=0)
    for _ in range(count):
        try:
            yield Field(*map(np.array, draw()))
        except NotImplementedError as error:
            raise InputError("The hyperpriors of a and b must be proper.") from error
