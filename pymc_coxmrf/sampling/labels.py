"""Arrays labelled by a model's dimensions, as the groups of ArviZ's DataTree, without importing ArviZ."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations


class Labels:
    def __init__(self, model: pm.Model) -> None:
        coords, self._dims = coords_and_dims_for_inferencedata(model)
        self._coords = xr.Coordinates(coords)
        found = {"observed_data": find_observations(model), "constant_data": find_constants(model)}
        self.data = {name: self.group(arrays, []) for name, arrays in found.items() if arrays}

    def group(self, arrays: dict[str, Any], leading: list[str], **attrs: Any) -> xr.Dataset:
        variables = {}
        for name, array in arrays.items():
            named = dict(enumerate(self._dims.get(name, [])))
            own = [named.get(axis) or f"{name}_dim_{axis}" for axis in range(np.ndim(array) - len(leading))]
            variables[name] = leading + own, array
        attrs |= {"inference_library": "pymc", "inference_library_version": pm.__version__}
        group = xr.Dataset(variables, attrs=attrs)
        return group.assign_coords(
            {
                name: self._coords[name] if name in self._coords else np.arange(size)
                for name, size in group.sizes.items()
            }
        )
