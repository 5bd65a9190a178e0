"""Reading a model's expressions off its posterior draws."""

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from pytensor.graph.replace import graph_replace
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Flags, Floats
from pymc_coxmrf.sampling.parameters import INTERPRETED, Tensor, fixed_value, free_parents

_COLUMNS_AT_ONCE = 4096


def flat(draws: xr.DataArray) -> Floats:
    """One row per draw, chain after chain."""
    values: Floats = draws.to_numpy()
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def as_sparse(gamma: Floats | Flags) -> csr_array:
    """Rows of indicators. SciPy's own conversion takes ten times as long."""
    rows, columns = np.divmod(np.flatnonzero(gamma != 0), max(gamma.shape[1], 1))
    return csr_array((np.ones(len(rows)), (rows, columns)), gamma.shape)


def times_columns(draws: Floats, matrix: Floats) -> Floats:
    """draws @ matrix.T, in the draws' precision, without a second copy of the matrix."""
    total = np.zeros((len(draws), len(matrix)))
    for start in range(0, draws.shape[1], _COLUMNS_AT_ONCE):
        part = slice(start, start + _COLUMNS_AT_ONCE)
        total += draws[:, part] @ matrix[:, part].astype(np.result_type(draws, np.float32), copy=False).T
    return total


def evaluate_draws(model: pm.Model, posterior: xr.Dataset, expression: Tensor) -> Floats:
    """The expression at each draw, in the order of `flat`."""
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    parents = sorted(free_parents(model, [expression]), key=str)
    if not parents:
        value = np.asarray(fixed_value(model, expression))
        return np.broadcast_to(value, (count, *value.shape))
    if expression in parents:
        return flat(posterior[expression.name])
    inputs = [parent.type() for parent in parents]
    [output] = model.replace_rvs_by_values(
        [graph_replace(expression, dict(zip(parents, inputs, strict=True)))]
    )
    function = pytensor.function(inputs, output, mode=INTERPRETED, allow_input_downcast=True)
    return np.array(
        [function(*row) for row in zip(*(flat(posterior[rv.name]) for rv in parents), strict=True)]
    )
