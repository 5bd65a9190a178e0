"""One netCDF file for a whole fit. docs/results.md describes the format."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csr_array

from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.mrf.fixed_prior import MRFPrior, PriorSample
from pymc_coxmrf.mrf.ladder import Ladder
from pymc_coxmrf.results.answers import Answer
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.netcdf import write_tree
from pymc_coxmrf.results.saved_recipe import recipe_from_tree, recipe_to_tree
from pymc_coxmrf.results.selection import draws_of, mpm_coefficients
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.recipe import Recipe

FORMAT_VERSION = 2
_GROUP, _SIGNATURE, _COMPETING = "coxmrf", "signature", "competing"
# The context's fields that are kept beside the run's settings, by their names in the file.
_FACTS = {name: name for name in ("model", "patients", "events", "versions", "process", "unscaled")}
_FACTS |= {"priors": "prior_notes", "steps": "step_notes"}


def write(path: FilePath, causes: Sequence[tuple[xr.DataTree, Context, dict[str, Answer]]]) -> None:
    _write(path, [_fit_tree(*cause) for cause in causes])


def _fit_tree(idata: xr.DataTree, context: Context, answers: dict[str, Answer]) -> xr.DataTree:
    tree = idata.copy(deep=False)
    tree[_GROUP] = _to_tree(context)
    tree[f"{_GROUP}/answers"] = xr.DataTree.from_dict(
        {name: _stored(answer) for name, answer in answers.items()}
    )
    return tree


def write_signature(path: FilePath, causes: Sequence[tuple[Recipe, dict[str, Any]]]) -> None:
    groups = ({"recipe": recipe_to_tree(recipe), _SIGNATURE: _stored(arrays)} for recipe, arrays in causes)
    _write(path, [xr.DataTree.from_dict(own) for own in groups])


def _write(path: FilePath, causes: Sequence[xr.DataTree]) -> None:
    tree, *others = causes
    for place, other in enumerate(others, 1):
        tree[f"{_COMPETING}_{place}"] = other
    tree.attrs = tree.attrs | {"coxmrf_format": FORMAT_VERSION}
    write_tree(path, tree)


def check_format(tree: xr.DataTree, path: FilePath) -> None:
    version = tree.attrs.pop("coxmrf_format", None)
    if version is None:
        raise InputError(f"{path} is a netCDF file, but not one that Fit.save wrote.")
    if version not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path} has format {version}, and this version reads up to format {FORMAT_VERSION}. Upgrade it."
        )


def by_cause(tree: xr.DataTree) -> list[xr.DataTree]:
    """The tree of the event of interest, and then those of any competing events, which leave it."""
    trees = [tree]
    while (name := f"{_COMPETING}_{len(trees)}") in tree.children:
        trees.append(tree.children[name])
        del tree[name]
    return trees


def holds_signature(tree: xr.DataTree) -> bool:
    return _GROUP not in tree.children and _SIGNATURE in tree.children


def as_signature(tree: Any) -> tuple[Recipe, Any]:
    return recipe_from_tree(tree["recipe"]), _restored(tree[_SIGNATURE])


def as_fit(tree: Any) -> tuple[xr.DataTree, Context, dict[str, Answer]]:
    group = tree[_GROUP]
    if "mpm_hazard" in group:
        answers = _answers_of_format_1(tree["posterior"].to_dataset(), group["mpm_hazard"].to_numpy())
    else:
        answers = {name: _restored(node) for name, node in group["answers"].children.items()}
    context = _from_tree(group)
    del tree[_GROUP]
    return tree, context, answers


def _answers_of_format_1(posterior: xr.Dataset, hazard: Any) -> dict[str, Answer]:
    """Its median probability model has the whole model's coefficients, and in Lee's model its residual."""
    model = {
        "mandatory": draws_of(posterior, "mandatory").mean(axis=0),
        "hazard": hazard,
        "on_fit_grid": True,
    }
    model["beta"] = mpm_coefficients(posterior) if "beta" in posterior else np.zeros(0)
    if "sigma2" in posterior:
        model["sigma"] = np.sqrt(draws_of(posterior, "sigma2").mean(keepdims=True))
    return {"median_model": model}


def _stored(answer: Answer) -> xr.Dataset:
    if isinstance(answer, dict):
        return _arrays(**answer)
    columns = answer.reset_index(names="_label").items()
    variables = {
        name: ("row", column.to_numpy(object if column.dtype.kind == "O" else None))
        for name, column in columns
    }
    return xr.Dataset(variables, attrs={"index": json.dumps(answer.index.name)})


def _restored(node: xr.DataTree) -> Answer:
    arrays = {str(name): values.to_numpy() for name, values in node.data_vars.items()}
    if "index" not in node.attrs:
        return arrays
    return pd.DataFrame(arrays).set_index("_label").rename_axis(json.loads(node.attrs["index"]))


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
        "/": _arrays(text | {"has_offset": int(context.has_offset)}),
        "recipe": recipe_to_tree(context.recipe),
        "grid": _arrays(
            {"grouped": int(grid.grouped)},
            cuts=grid.cuts,
            stratum_starts=grid.stratum_starts,
            follow_up=grid.follow_up,
        ),
        "graph": _arrays(positions=context.positions, **_sparse(context.graph)),
    }
    if isinstance(prior, Ladder):
        groups["ladder"] = _arrays(**prior.inputs())
    elif prior is not None:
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
    if "ladder" in tree.children:
        prior = Ladder.from_inputs({name: values.to_numpy() for name, values in tree["ladder"].items()})
    if sample is not None:
        sample = PriorSample(
            sample["inclusion"].to_numpy(), sample["draws"].to_numpy(), bool(sample.attrs["mixed"])
        )
    cuts, starts, follow_up = (grid[name].to_numpy() for name in ("cuts", "stratum_starts", "follow_up"))
    settings, recipe = json.loads(tree.attrs["settings"]), recipe_from_tree(tree["recipe"])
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
        has_offset=bool(tree.attrs["has_offset"]),
        settings=settings,
    )
