"""The draws of a run: one array for each variable, which the chains fill without a second copy."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.logprob.transforms import IntervalTransform, LogTransform
from pymc.util import get_default_varnames
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import explicit_graph_inputs

from pymc_coxmrf.sampling.inputs import Point, point_function
from pymc_coxmrf.sampling.labels import Labels
from pymc_coxmrf.sampling.parameters import INTERPRETED, Tensor

# Past the first number of features β is kept in single precision. Past the second, an excluded feature's
# coefficient keeps only its leading bits, so that it compresses; each draw is then off by about 1% of itself.
MANY_FEATURES, VERY_MANY_FEATURES = 2000, 10_000
_DROPPED_BITS = 19

type Arrays = dict[str, np.ndarray]


class Trace:
    """`values` and `stats` are chains × draws × anything. Chain c holds `lengths[c]` draws so far."""

    def __init__(self, model: pm.Model, chains: int) -> None:
        self._model, self.lengths = model, np.zeros(chains, int)
        outputs = {output.name: output for output in model.unobserved_value_vars}
        outputs = {name: outputs[name] for name in get_default_varnames(outputs, include_transformed=False)}
        # PyTensor is slow for each call, so a variable is stored as sampled and transformed back in bulk.
        self._sampled = {
            rv.name: model.rvs_to_values[rv]
            for rv in model.free_RVs
            if rv.name in outputs and _converts_alone(model, rv, outputs[rv.name])
        }
        self._converters = {
            name: _for_many_draws(outputs[name], value)
            for name, value in self._sampled.items()
            if outputs[name] is not value
        }
        self._computed = [name for name in outputs if name not in self._sampled]
        if self._computed:
            self._compute = point_function(model, [outputs[name] for name in self._computed], INTERPRETED)
        shapes = {name: value.type.shape for name, value in self._sampled.items()}
        if self._computed or any(None in shape for shape in shapes.values()):
            shapes = {name: np.shape(value) for name, value in self._read(model.initial_point(0)).items()}
        self.values: Arrays = {
            name: np.empty((chains, 0, *shapes[name]), _stored_type(name, output.dtype, shapes[name]))
            for name, output in outputs.items()
        }
        self.stats: Arrays = {}
        self._capacity, self._labels = 0, Labels(model)

    @property
    def bytes_per_draw(self) -> int:
        """Of all chains together."""
        return sum(
            len(array) * array.itemsize * int(np.prod(array.shape[2:])) for array in self.values.values()
        )

    def reserve(self, draws: int) -> None:
        """Make room for so many draws in each chain."""
        held, self._capacity = self.lengths.max(), draws
        for arrays in self.values, self.stats:
            for name, old in arrays.items():
                if old.shape[1] != draws:
                    new = np.empty((len(old), draws, *old.shape[2:]), old.dtype)
                    new[:, :held] = old[:, :held]
                    arrays[name] = new

    def write(self, chain: int, draw: int, point: Point) -> None:
        """The draw counts only once it is committed."""
        for name, value in self._read(point).items():
            self.values[name][chain, draw] = value

    def _read(self, point: Point) -> Point:
        found = {name: point[value.name] for name, value in self._sampled.items()}
        return (
            found | dict(zip(self._computed, self._compute(point), strict=True)) if self._computed else found
        )

    def commit(self, chain: int, count: int, stats: Arrays) -> None:
        """Add to the chain the draws that were written after its end."""
        new = chain, slice(self.lengths[chain], self.lengths[chain] + count)
        for name, convert in self._converters.items():
            self.values[name][new] = convert(self.values[name][new])
        beta, gamma = self.values.get("beta"), self.values.get("gamma")
        if beta is not None and gamma is not None and beta.shape == gamma.shape and beta.dtype == np.float32:
            _shorten_excluded(beta[new], gamma[new])
        # Earlier draws may have come from other steps.
        for name in self.stats.keys() - stats.keys():
            del self.stats[name]
        for name, values in stats.items():
            shape = len(self.lengths), self._capacity, *values.shape[1:]
            if not self.lengths.any():
                self.stats[name] = np.empty(shape, values.dtype)
            if name in self.stats and self.stats[name].shape == shape:
                self.stats[name][new] = values
            else:
                self.stats.pop(name, None)
        self.lengths[chain] += count

    def restore(self, idata: xr.DataTree) -> None:
        """Take earlier draws as those of the first chains."""
        chains, draws = (idata["posterior"].sizes[name] for name in ("chain", "draw"))
        stats = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
        self.values = {
            name: _with_chains(idata["posterior"][name].to_numpy().astype(own.dtype, copy=False), len(own))
            for name, own in self.values.items()
        }
        self.stats = {str(name): _with_chains(stats[name].to_numpy(), len(self.lengths)) for name in stats}
        self.lengths[:chains] = draws

    def thin(self) -> None:
        """Keep every other draw, the last among them."""
        draws = self.lengths.min()
        values, stats = (
            {name: array[:, (draws - 1) % 2 : draws : 2] for name, array in arrays.items()}
            for arrays in (self.values, self.stats)
        )
        self.values, self.stats, self.lengths = values, stats, np.full_like(self.lengths, (draws + 1) // 2)

    def last_point(self, chain: int) -> Point:
        point = {rv.name: self.values[rv.name][chain, self.lengths[chain] - 1] for rv in self._model.free_RVs}
        # An h that has underflowed has no logarithm.
        return point | ({"h": point["h"].clip(min=np.finfo(float).tiny)} if "h" in point else {})

    def groups(self, chains: np.ndarray, **attrs: Any) -> dict[str, xr.Dataset]:
        """The draws that all of these chains have reached, and the data, as ArviZ wants them."""
        kept = slice(None) if len(chains) == len(self.lengths) else chains, slice(self.lengths[chains].min())
        return {
            group: self._labels.group(
                {name: np.ascontiguousarray(array[kept]) for name, array in arrays.items()},
                ["chain", "draw"],
                **attrs,
            )
            for group, arrays in {"posterior": self.values, "sample_stats": self.stats}.items()
        } | self._labels.data


def _converts_alone(model: pm.Model, variable: Tensor, output: Tensor) -> bool:
    """Whether each entry of the variable follows from the same entry as it is sampled."""
    simple = isinstance(model.rvs_to_transforms[variable], LogTransform | IntervalTransform | None)
    return simple and list(explicit_graph_inputs([output])) == [model.rvs_to_values[variable]]


def _for_many_draws(output: Tensor, value: Tensor) -> Any:
    draws = value.type.clone(shape=(None, *value.type.shape))()
    converted = vectorize_graph(output, {value: draws})
    return lambda values: converted.eval({draws: values}, mode=INTERPRETED)


def _stored_type(name: str, dtype: str, shape: tuple[int, ...]) -> Any:
    return np.float32 if name == "beta" and np.prod(shape) > MANY_FEATURES else dtype


def _shorten_excluded(beta: np.ndarray, gamma: np.ndarray) -> None:
    if beta.shape[-1] > VERY_MANY_FEATURES:
        for bits, included in zip(beta.view(np.uint32), gamma, strict=True):
            rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
            np.copyto(bits, rounded, where=included == 0)


def _with_chains(array: np.ndarray, chains: int) -> np.ndarray:
    return array if len(array) == chains else np.resize(array, (chains, *array.shape[1:]))
