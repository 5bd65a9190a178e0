"""The inclusion indicators and their Markov random field prior."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import _support_point
from pymc.logprob.abstract import _logprob
from pytensor.compile.builders import OpFromGraph
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable
from scipy.sparse import csr_array

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.mrf.kernels import Field, Rungs, draw_ladder_prior, draw_prior
from pymc_coxmrf.mrf.ladder import Ladder
from pymc_coxmrf.mrf.normaliser import add_normaliser
from pymc_coxmrf.sampling.block import Block, dispersed_start
from pymc_coxmrf.sampling.parameters import (
    Tensor,
    as_parameter,
    by_label,
    dimension_length,
    free_parents,
    is_number,
)


class IndicatorsRV(Block, RandomVariable):
    """Draws come from the MRF. The density is flat, since the potential beside it carries the MRF's."""

    name, role = "indicators", "gamma"
    parameters: ClassVar[tuple[str, ...]] = Field._fields
    signature = "(p),(s),(e),(e)->(p)"
    dtype = "int8"
    _print_name = ("MRF", "\\operatorname{MRF}")
    compiled: ClassVar[Any] = staticmethod(draw_prior)

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *parameters_and_size: Any) -> Any:
        *field, size = parameters_and_size
        if size:
            raise NotImplementedError("Indicators are drawn one vector at a time.")
        return cls.compiled(rng, *(np.array(part) for part in field))


class Energy(Block, OpFromGraph):
    """aᵀγ + b·γᵀGγ. An operation of its own, so that a step can recognise it and read its inputs."""

    role = "energy"
    parameters: ClassVar[tuple[str, ...]] = ("gamma", *Field._fields)


class LadderRV(IndicatorsRV):
    """Draws come from a rung of the ladder, each as likely as the others."""

    name, parameters = "ladder_indicators", (*Field._fields, *Rungs._fields)
    signature = "(p),(s),(e),(e),(r,p),(r,e),(r)->(p)"
    compiled = staticmethod(draw_ladder_prior)


class LadderEnergy(Energy):
    """The log of the sum of the rungs' densities."""

    parameters = ("gamma", *LadderRV.parameters)


@numba_core_rv_funcify.register(IndicatorsRV)
def _compiled_draw(op: IndicatorsRV, node: Any) -> tuple[Callable[..., Any], None]:
    return op.compiled, None


@_logprob.register(IndicatorsRV)
def _flat(op: IndicatorsRV, values: Sequence[Tensor], *inputs: Tensor, **_: Any) -> Tensor:
    [gamma] = values
    return pt.switch(pt.all(pt.eq(gamma, 0) | pt.eq(gamma, 1)), np.float64(0), -np.inf)


_support_point.register(IndicatorsRV, dispersed_start)


def Indicators(name: str, a: Any, b: Any = 0.0, graph: Any = None, *, dims: str = "feature") -> Tensor:
    """Binary γ with p(γ) ∝ exp(aᵀγ + b·γᵀGγ).

    Parameters
    ----------
    name
        The variable's name.
    a
        The log-odds of inclusion while no neighbour is included: one number, or one per feature.
    b
        The graph's strength. If `a` or `b` is random, the normalising constant is added too.
    graph
        A symmetric matrix of non-negative weights, such as `study.graph`. Lists of graphs and of `b`
        give each graph its own strength.
    dims
        The model's dimension of features.

    Returns
    -------
    TensorVariable
        1 for a feature that is included.
    """
    model, features = pm.modelcontext(None), dimension_length(dims)
    several = isinstance(b, list | tuple)
    if several and not (isinstance(graph, list | tuple) and len(graph) == len(b)):
        raise InputError("A list of values for b needs a list of as many graphs.")
    strengths = list(b) if several else [b]
    graphs = [_checked(matrix, dims) for matrix in (graph if several else [graph])]
    union = sum(graphs[1:], graphs[0])
    rows = np.repeat(np.arange(features), np.diff(union.indptr))
    coupling = pt.zeros(0, dtype="float64")
    for number, (strength, matrix) in enumerate(zip(strengths, graphs, strict=True)):
        parameter = as_parameter(f"b{number + 1}" if several else "b", strength)
        if is_number(strength) and strength < 0:
            raise InputError(f"b must not be negative, but is {strength}.")
        if union.nnz:
            term = parameter * (matrix[rows, union.indices] if several else matrix.data)
            coupling = coupling + term if number else term
    field = [
        pt.broadcast_to(as_parameter("a", a, dims=dims), (features,)),
        pt.as_tensor(union.indptr.astype(np.int64)),
        pt.as_tensor(union.indices.astype(np.int64)),
        coupling,
    ]
    _, draw = IndicatorsRV()(*field, rng=pt.random.shared_rng(seed=None), return_next_rng=True)
    gamma = model.register_rv(draw, name, dims=(dims,))
    inner = _placeholders([gamma, *field])
    pm.Potential(f"{name}_mrf", Energy(inner, [_energy(*inner)], inline=True)(gamma, *field))
    if free_parents(model, field):
        add_normaliser(f"{name}_normaliser", field, has_edges=union.nnz > 0)
    return gamma


def ladder_indicators(name: str, ladder: Ladder) -> Tensor:
    inputs = [pt.as_tensor(values) for values in ladder.inputs().values()]
    _, draw = LadderRV()(*inputs, rng=pt.random.shared_rng(seed=None), return_next_rng=True)
    gamma = pm.modelcontext(None).register_rv(draw, name, dims=("feature",))
    inner = _placeholders([gamma, *inputs])
    own, _, starts, neighbours, _, a, coupling, offset = inner
    energies = [
        _energy(own, a[rung], starts, neighbours, coupling[rung]) for rung in range(len(ladder.rungs))
    ]
    total = pt.logsumexp(pt.stack(energies) + offset)
    pm.Potential(
        f"{name}_mrf", LadderEnergy(inner, [total], inline=True, on_unused_input="ignore")(gamma, *inputs)
    )
    return gamma


def _placeholders(inputs: list[Tensor]) -> list[Tensor]:
    # Lengths are left open, since PyTensor fails to differentiate by a vector that it knows to be empty.
    return [pt.tensor(dtype=part.dtype, shape=(None,) * part.ndim) for part in inputs]


def _energy(gamma: Tensor, a: Tensor, starts: Tensor, neighbours: Tensor, coupling: Tensor) -> Tensor:
    included = gamma.astype("float64")
    # Running sums along the edges turn each row's total into a difference.
    running = pt.concatenate([pt.zeros(1, dtype="float64"), pt.cumsum(coupling * included[neighbours])])
    return pt.sum(included * (a + running[starts[1:]] - running[starts[:-1]]))


def _checked(graph: Any, dims: str) -> csr_array:
    features = dimension_length(dims)
    if isinstance(graph, pd.DataFrame):
        graph = by_label("The graph", by_label("The graph", graph, dims).T, dims).T
    matrix = csr_array((features, features) if graph is None else graph, dtype=float, copy=True)
    if matrix.shape != (features, features):
        raise InputError(f"The graph has shape {matrix.shape}, but there are {features} features.")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (np.isfinite(matrix.data) & (matrix.data > 0)).all() or matrix.diagonal().any():
        raise InputError("The graph needs finite, non-negative weights and a zero diagonal.")
    # This leaves γᵀGγ as it is.
    return (matrix + matrix.T) / 2
