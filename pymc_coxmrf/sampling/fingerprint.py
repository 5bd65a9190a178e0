"""Telling whether a model is the one from which some draws came."""

import zlib

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import toposort
from pytensor.tensor import TensorConstant, TensorType

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.parameters import Tensor, fixed_value
from pymc_coxmrf.sampling.settings import RunSettings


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


def check_same_model(model: pm.Model, idata: xr.DataTree, settings: RunSettings) -> None:
    """Refuse a model that differs from the draws' own in its labels, its numbers or its form."""
    for group in ("posterior", "observed_data"):
        for dimension, labels in idata[group].indexes.items():
            if (own := model.coords.get(str(dimension))) is not None:
                _check_labels(str(dimension), list(map(str, labels)), list(map(str, own)))
    earlier, present = settings["fingerprint"], fingerprint(model)
    if len(earlier) == len(present) and np.allclose(earlier, present, rtol=1e-7, atol=1e-7):
        return
    if "chains" not in settings:
        raise InputError(
            "This fit was saved by version 0.1.0, which declared its models differently, so no model built "
            "now can be shown to be the one that was fitted. It still summarises and predicts; for more "
            "draws or Bayes factors, fit again."
        )
    raise InputError("This is not the model that was fitted: its data, priors or PyMC version differ.")


def _check_labels(dimension: str, earlier: list[str], present: list[str]) -> None:
    if earlier != present:
        place = next(
            (i for i, (old, new) in enumerate(zip(earlier, present, strict=False)) if old != new), None
        )
        detail = (
            f"it has {len(present):,}, and the fit {len(earlier):,}"
            if place is None
            else f"number {place + 1:,} is {present[place]!r}, but was {earlier[place]!r}"
        )
        raise InputError(f"This is not the model that was fitted: its {dimension} labels differ ({detail}).")
