"""Naming a fit after everything that determines it, so that a file is found again only for the same fit."""

import hashlib
import json
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.results.context import STAMPED_PACKAGES


def digest(*values: Any) -> str:
    """A hash of the values' content, the same in every process."""
    return hashlib.sha256(json.dumps(_plain(values)).encode()).hexdigest()[:32]


@cache
def software() -> str:
    """The versions, and our source itself, which can change under one version in a checkout."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return digest([version(package) for package in STAMPED_PACKAGES], sources)


def open_folder(path: FilePath) -> Path:
    path = as_path(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {path} as the cache folder: {error}") from error
    return path.resolve()


def _plain(value: Any) -> Any:
    """Only kinds whose whole meaning is known are accepted: a name or a repr can hide a change."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return hashlib.sha256(value).hexdigest()
        case list() | tuple() | range():
            return [_plain(item) for item in value]
        case np.ndarray() if not value.dtype.hasobject:
            parts: Any = value.dtype.str, value.shape, value.tobytes()
        case np.generic():
            return _plain(value.item())
        case np.ndarray() | pd.Index():
            parts = value.tolist()
        case Mapping():
            parts = list(value.items())
        case Set():
            parts = sorted(map(digest, value))
        case pd.Series():
            parts = value.to_frame()
        case pd.DataFrame():
            # The order of the categories decides the reference level.
            kinds = [str(list(kind.categories) if kind.name == "category" else kind) for kind in value.dtypes]
            parts = value.columns, kinds, value.index.name, pd.util.hash_pandas_object(value).to_numpy()
        case nx.Graph():
            parts = list(value.nodes(data=True)), list(value.edges(data="weight"))
        case partial():
            parts = value.func, value.args, value.keywords
        case FunctionType() if _is_ours(value):
            parts = value.__module__, value.__qualname__
        case _ if is_dataclass(value) and _is_ours(type(value)):
            parts = [getattr(value, field.name) for field in fields(value)]
        case _ if sparse.issparse(value):
            entries = value.tocoo()
            parts = entries.shape, entries.row, entries.col, entries.data
        case _:
            raise InputError(
                f"The cache could not tell if {repr(value)[:60]} changed. With functions or objects of your "
                "own among the settings, leave out cache=."
            )
    return {type(value).__name__: _plain(parts)}


def _is_ours(definition: Any) -> bool:
    return definition.__module__.startswith("pymc_coxmrf.") and "<" not in definition.__qualname__
