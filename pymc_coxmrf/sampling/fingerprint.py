"""Telling whether a model is the one from which some draws came."""

import zlib

import numpy as np
import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import toposort
from pytensor.tensor import TensorConstant, TensorType

from pymc_coxmrf.sampling.parameters import Tensor, fixed_value


def fingerprint(model: pm.Model) -> list[float]:
    """A digest of the model's operations, then a weighted sum of each of its arrays, in the graph's order.

    Unlike a hash of the numbers, it survives the rounding differences between machines.
    """
    observed = [model.rvs_to_values[variable] for variable in model.observed_RVs]
    nodes = list(toposort([*model.basic_RVs, *model.potentials, *observed]))
    operations = " ".join(type(getattr(node.op, "scalar_op", node.op)).__name__ for node in nodes)
    arrays = filter(_is_array, [*(value for node in nodes for value in node.inputs), *observed])
    sums = (_weighted_sum(fixed_value(model, array)) for array in arrays)
    return [zlib.crc32(operations.encode()) % 10**6, *filter(np.isfinite, sums)]


def _is_array(value: Tensor) -> bool:
    return isinstance(value, TensorConstant | SharedVariable) and isinstance(value.type, TensorType)


def _weighted_sum(array: np.ndarray) -> float:
    total = np.asarray(array, dtype=float)
    while total.ndim:
        # Uneven weights, so that a change of order shows.
        total = total @ (2 + np.sin(np.arange(total.shape[-1])))
    return float(total)


def same_fingerprint(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=1e-7, atol=1e-7)
