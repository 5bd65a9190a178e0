"""The inclusion indicators and their Markov random field prior."""

from collections.abc import Callable, Sequence
from typing import Any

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
from pymc_coxmrf.mrf.kernels import Field, draw_prior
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

    name, role, parameters = "indicators", "gamma", Field._fields
    signature = "(p),(s),(e),(e)->(p)"
    dtype = "int8"
    _print_name = ("MRF", "\\operatorname{MRF}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *parameters_and_size: Any) -> Any:
        *field, size = parameters_and_size
        if size:
            raise NotImplementedError("Indicators are drawn one vector at a time.")
        return draw_prior(rng, *(np.array(part) for part in field))


class Energy(Block, OpFromGraph):
    """aᵀγ + b·γᵀGγ. An operation of its own, so that a step can recognise it and read its inputs."""

    role, parameters = "energy", ("gamma", *Field._fields)


@numba_core_rv_funcify.register(IndicatorsRV)
def _compiled_draw(op: IndicatorsRV, node: Any) -> tuple[Callable[..., Any], None]:
    return draw_prior, None


@_logprob.register(IndicatorsRV)
def _flat(op: IndicatorsRV, values: Sequence[Tensor], *inputs: Tensor, **_: Any) -> Tensor:
    [gamma] = values
    return pt.switch(pt.all(pt.eq(gamma, 0) | pt.eq(gamma, 1)), np.float64(0), -np.inf)


_support_point.register(IndicatorsRV, dispersed_start)


def Indicators(name: str, a: Any, b: Any = 0.0, graph: Any = None, *, dims: str = "feature") -> Tensor:
    """Binary γ with p(γ) ∝ exp(aᵀγ + b·γᵀGγ).

    `a` is one number or one per feature. `graph` is a symmetric matrix of non-negative weights, such as
    `study.graph`; lists of graphs and of b give each graph its own strength. If `a` or `b` is random, the
    normalising constant is added too.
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
    pm.Potential(f"{name}_mrf", _energy(gamma, *field))
    if free_parents(model, field):
        add_normaliser(f"{name}_normaliser", field, has_edges=union.nnz > 0)
    return gamma


def _energy(*inputs: Tensor) -> Tensor:
    # Lengths are left open, since PyTensor fails to differentiate by a vector that it knows to be empty.
    gamma, a, starts, neighbours, coupling = inner = [pt.vector(dtype=part.dtype) for part in inputs]
    included = gamma.astype("float64")
    # Running sums along the edges turn each row's total into a difference.
    running = pt.concatenate([pt.zeros(1, dtype="float64"), pt.cumsum(coupling * included[neighbours])])
    energy = pt.sum(included * (a + running[starts[1:]] - running[starts[:-1]]))
    return Energy(inner, [energy], inline=True)(*inputs)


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
