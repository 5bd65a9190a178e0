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

_ROUNDING = 1e-7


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
    if "chains" in settings:
        if len(earlier) != len(present) or not np.allclose(earlier, present, rtol=_ROUNDING, atol=_ROUNDING):
            raise InputError(
                "This is not the model that was fitted: its data, priors or PyMC version differ."
            )
    elif not _matches_format_1(earlier, present):
        raise InputError(
            "This is not the model that was fitted. Version 0.1.0 saved the fit, and its defaults differ: "
            "build the model with tame=False, merge_copies=False and, for the priors that you did not set, "
            "cm.Priors(a0=2, slab_sd=0.5, background_sd=1, mandatory_sd=10) or "
            "cm.GPriors(a0=10, c=max(patients, 100), sigma2_shape=2, sigma2_scale=0.5). "
            "If it still differs, fit again."
        )


def _matches_format_1(earlier: list[float], present: list[float]) -> bool:
    """The slab has gained inputs since. Where they change nothing they are ones, which sum to 1 or 2."""
    left = earlier[::-1]
    for value in present:
        if left and np.isclose(left[-1], value, rtol=_ROUNDING, atol=_ROUNDING):
            left.pop()
        elif value not in (1, 2):
            return False
    return not left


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
