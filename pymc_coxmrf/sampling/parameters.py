"""Parameters of the blocks, which may be numbers, PyMC expressions or prior specifications."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, Variable
from pytensor.graph.traversal import ancestors

from pymc_coxmrf.errors import InputError

type Tensor = Any

# Compiling even a small graph with numba takes seconds; NumPy runs it at once.
INTERPRETED = "FAST_COMPILE"


def is_number(value: Any) -> bool:
    """Whether the value is a number or an array of them, rather than something symbolic."""
    return not isinstance(value, Variable) and not hasattr(value, "create_variable")


def as_parameter(name: str, value: Any, *, above: float = -np.inf, dims: str | None = None) -> Tensor:
    """A float64 tensor: a scalar or, if `dims` is given, possibly a vector along that dimension."""
    length = None if dims is None else dimension_length(dims)
    if dims is not None:
        value = by_label(name, value, dims)
    if hasattr(value, "create_variable"):
        value = value.create_variable(name)
    if is_number(value):
        try:
            value = np.asarray(value, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a number or a PyMC variable, not {value!r}.") from error
        if not (np.isfinite(value) & (value > above)).all():
            bound = f" and above {above:g}" if np.isfinite(above) else ""
            raise InputError(f"{name} must be finite{bound}.")
    tensor = pt.as_tensor(value).astype("float64")
    if tensor.ndim and (length is None or tensor.type.shape not in [(length,), (None,)]):
        allowed = "one number" if length is None else f"one number or {length}"
        raise InputError(f"{name} must be {allowed}, but has shape {tensor.type.shape}.")
    return tensor


def by_label(name: str, values: Any, dims: str) -> Any:
    """Labelled values in the order of the model's dimension. They are never matched by position."""
    if isinstance(values, xr.DataArray) and values.ndim == 1 and values.indexes:
        values = values.to_series()
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    labels = pd.Index(pm.modelcontext(None).coords[dims])
    if len(missing := labels.difference(values.index)):
        raise InputError(f"{name} has no value for {missing[0]!r} and {len(missing) - 1} more.")
    return values.loc[labels]


def dimension_length(dims: str) -> int:
    model = pm.modelcontext(None)
    if model.coords.get(dims) is None:
        raise InputError(
            f"The model has no coordinate {dims!r}. Create it with pm.Model(coords=study.coords)."
        )
    return len(model.coords[dims])


def free_parents(model: pm.Model, expressions: Iterable[Tensor]) -> set[Tensor]:
    """The free variables on which the expressions depend directly."""
    return set(ancestors(expressions, blockers=model.basic_RVs)) & set(model.free_RVs)


def fixed_value(model: pm.Model, expression: Tensor) -> Any:
    """The present value of an expression that depends on no free variable."""
    if isinstance(expression, Constant):
        return expression.data
    if isinstance(expression, SharedVariable):
        return expression.get_value(borrow=True)
    [expression] = model.replace_rvs_by_values([expression])
    return expression.eval(mode=INTERPRETED)
