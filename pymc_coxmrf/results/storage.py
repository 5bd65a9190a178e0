"""One netCDF file for a whole fit. docs/results.md describes the format."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.mrf.fixed_prior import MRFPrior, PriorSample
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.recipe import Recipe

FORMAT_VERSION = 1
_GROUP = "coxmrf"
# The context's fields that are kept beside the run's settings, by their names in the file.
_FACTS = {name: name for name in ("model", "patients", "events", "versions", "process", "unscaled")}
_FACTS |= {"priors": "prior_notes", "steps": "step_notes"}


def check_destination(path: FilePath) -> None:
    if not Path(path).parent.is_dir() or Path(path).is_dir():
        raise InputError(f"Cannot save to {path}: it must be a file in a folder that exists.")


def write(path: Path, idata: xr.DataTree, context: Context) -> None:
    tree = idata.copy(deep=False)
    tree.attrs = tree.attrs | {"coxmrf_format": FORMAT_VERSION}
    tree[_GROUP] = _to_tree(context)
    # Indicators are nearly all zeros; other draws do not compress.
    packed = {"zlib": True, "complevel": 1}
    encoding = {
        node.path: {
            name: packed for name, values in node.data_vars.items() if values.dtype == np.int8 and values.ndim
        }
        for node in tree.subtree
    }
    check_destination(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        tree.to_netcdf(Path(folder) / "fit.nc", engine="h5netcdf", encoding=encoding)
        (Path(folder) / "fit.nc").replace(path)


def read(path: Path) -> tuple[xr.DataTree, Context]:
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as a saved fit: {error}") from error
    version = tree.attrs.pop("coxmrf_format", None)
    if version is None:
        raise InputError(f"{path} is a netCDF file, but not one that Fit.save wrote.")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this version reads format {FORMAT_VERSION}. Upgrade it."
        )
    context = _from_tree(tree[_GROUP])
    del tree[_GROUP]
    return tree, context


def _arrays(attrs: dict[str, Any] | None = None, **arrays: Any) -> xr.Dataset:
    """Each array gets dimensions of its own."""
    variables = {
        name: ([f"{name}_{axis}" for axis in range(np.ndim(array))], array) for name, array in arrays.items()
    }
    return xr.Dataset(variables, attrs=attrs)


def _sparse(matrix: csr_array) -> dict[str, Any]:
    return {"weights": matrix.data, "neighbours": matrix.indices, "starts": matrix.indptr}


def _from_sparse(node: Any) -> csr_array:
    features = len(node["starts"]) - 1
    return csr_array(
        tuple(node[name].to_numpy() for name in ("weights", "neighbours", "starts")), (features, features)
    )


def _to_tree(context: Context) -> xr.DataTree:
    grid, prior, sample = context.grid, context.prior, context.prior_sample
    facts = {key: getattr(context, field) for key, field in _FACTS.items()}
    text = {"settings": json.dumps(facts | dict(context.settings)), "account": json.dumps(context.account)}
    groups: dict[str, Any] = {
        "/": _arrays(text | {"has_offset": int(context.has_offset)}, mpm_hazard=context.mpm_hazard),
        "recipe": context.recipe.to_tree(),
        "grid": _arrays(
            {"grouped": int(grid.grouped)},
            cuts=grid.cuts,
            stratum_starts=grid.stratum_starts,
            follow_up=grid.follow_up,
        ),
        "graph": _arrays(positions=context.positions, **_sparse(context.graph)),
    }
    if prior is not None:
        groups["prior"] = _arrays({"b": prior.b}, a=prior.a, **_sparse(prior.graph))
    if sample is not None:
        groups["prior_sample"] = _arrays(
            {"mixed": int(sample.mixed)}, inclusion=sample.inclusion, draws=sample.draws
        )
    return xr.DataTree.from_dict(groups)


def _from_tree(tree: Any) -> Context:
    grid, prior, sample = tree["grid"], tree.children.get("prior"), tree.children.get("prior_sample")
    if prior is not None:
        prior = MRFPrior(prior["a"].to_numpy(), float(prior.attrs["b"]), _from_sparse(prior))
    if sample is not None:
        sample = PriorSample(
            sample["inclusion"].to_numpy(), sample["draws"].to_numpy(), bool(sample.attrs["mixed"])
        )
    cuts, starts, follow_up = (grid[name].to_numpy() for name in ("cuts", "stratum_starts", "follow_up"))
    settings, recipe = json.loads(tree.attrs["settings"]), Recipe.from_tree(tree["recipe"])
    # Format 1 marks coefficients of unknown units by their scales alone.
    frames = {"beta": recipe.features, "mandatory": recipe.covariates}
    settings.setdefault("unscaled", [name for name, terms in frames.items() if terms["scale"].hasnans])
    facts = {field: settings.pop(key, None) for key, field in _FACTS.items()}
    facts = {field: tuple(value) if isinstance(value, list) else value for field, value in facts.items()}
    facts["process"] = facts["process"] and Process(*facts["process"])
    return Context(
        **facts,
        recipe=recipe,
        grid=TimeGrid(cuts, starts, follow_up, bool(grid.attrs["grouped"])),
        graph=_from_sparse(tree["graph"]),
        positions=tree["graph"]["positions"].to_numpy(),
        account=tuple(json.loads(tree.attrs["account"])),
        prior=prior,
        prior_sample=sample,
        mpm_hazard=tree["mpm_hazard"].to_numpy(),
        has_offset=bool(tree.attrs["has_offset"]),
        settings=settings,
    )
