"""Fitting and scoring a model on many splits of one cohort."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pymc_coxmrf.api import fit
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.evaluation.cache import digest, open_folder, software
from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.evaluation.learned_graphs import training_graph, warn_if_learned
from pymc_coxmrf.evaluation.parallel import run_all
from pymc_coxmrf.evaluation.references import Layers
from pymc_coxmrf.evaluation.scores import NO_DELAYED_ENTRY, check_method, score
from pymc_coxmrf.evaluation.splits import Split, checked_horizon, make_splits
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.results.fit import Fit, load
from pymc_coxmrf.results.selection import mpm_coefficients
from pymc_coxmrf.study.patients import Patients, align_patients
from pymc_coxmrf.study.roles import as_names

log = logging.getLogger("pymc_coxmrf")

_COLUMN_LISTS = ("mandatory", "features", "exclude")
_REFUSED = {
    "entry": NO_DELAYED_ENTRY,
    "offset": "evaluate takes no offset. Fit the splits yourself, and pass it to cm.score.",
    "checkpoint": "To keep finished fits, give evaluate a folder as cache=.",
}


def evaluate(
    table: Table,
    *,
    time: str,
    event: str,
    layers: Layers = None,
    repeats: int | None = None,
    test_share: float | None = None,
    folds: int | None = None,
    horizon: float | None = None,
    method: str = "average",
    fitter: Callable[..., Fit] = fit,
    cache: FilePath | None = None,
    cores: int | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
    **options: Any,
) -> Evaluation:
    """Fit on each split's training patients, and score on the others. Splits are stratified by event.

    Parameters
    ----------
    repeats, test_share, folds
        By default 20 splits that each hold out a tenth; with `folds`, one round of cross-validation.
    horizon, method
        The time up to which predictions are scored, and how they are made ("average" or "mpm").
    fitter, options
        The function that fits a split, such as `cm.fit_gprior`, and its further keywords. `graph` may be a
        function, such as `cm.coexpression_graph`, which is given each training set's standardised features.
    cache
        A folder for the finished fits, from which an interrupted run resumes.
    cores
        How many fits run at once; by default one for each core.
    """
    check_counts(cores=cores)
    check_method(method)
    for name, reason in _REFUSED.items():
        if options.get(name) is not None:
            raise InputError(reason)
    warn_if_learned(options.get("graph"))
    # An iterator of names would be used up by the first split.
    names = {key: as_names(options[key]) for key in _COLUMN_LISTS if options.get(key) is not None}
    options = options | names | {"time": time, "event": event}
    patients = align_patients(
        table,
        layers=layers,
        reserved=[name for key in ("mandatory", "features") for name in names.get(key, [])],
        **{name: options[name] for name in signature(align_patients).parameters if name in options},
    )
    splits = make_splits(
        patients.event, repeats=repeats, test_share=test_share, folds=folds, random_seed=random_seed
    )
    study = (
        None
        if cache is None
        else digest(software(), fitter, patients.table, patients.layers, dict(sorted(options.items())))
    )
    horizon = checked_horizon(patients, splits, horizon, options)
    task = _Task(
        patients, fitter, options, method, horizon, None if cache is None else open_folder(cache), study
    )
    evaluation = _gather(patients, splits, run_all(task, splits, cores, progressbar), horizon)
    for warning in evaluation.warnings:
        log.warning("%s", warning)
    return evaluation


class _Result(NamedTuple):
    scores: pd.DataFrame
    coefficients: pd.Series
    facts: dict[str, Any]
    account: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Task:
    patients: Patients
    fitter: Callable[..., Fit]
    options: dict[str, Any]
    method: str
    horizon: float
    folder: Path | None
    # Stands for the data, the settings and the software.
    study: str | None

    def __call__(self, split: Split) -> _Result:
        fitted, table = self._cached_fit(split), self.patients.table
        scores = score(
            fitted,
            table.iloc[split.test],
            layers=self.patients.layers,
            times=self.horizon,
            training=table.iloc[split.training],
            method=self.method,
        )
        features = fitted.context.recipe.features.index
        beta = mpm_coefficients(fitted.idata["posterior"].to_dataset()) if len(features) else np.zeros(0)
        facts = {
            "patients": scores.patients,
            "events": scores.events,
            "selected": np.count_nonzero(beta),
            "converged": fitted.converged,
            "warnings": " ".join(fitted.warnings),
        }
        return _Result(scores.summary, pd.Series(beta, features, dtype=float), facts, fitted.account)

    def _cached_fit(self, split: Split) -> Fit:
        if self.folder is None:
            return self._fit(split)
        path = open_folder(self.folder) / f"{digest(self.study, split)}.nc"
        try:
            return load(path)
        except InputError:  # Absent or damaged.
            fitted = self._fit(split)
            fitted.save(path)
            return fitted

    def _fit(self, split: Split) -> Fit:
        table, layers = self.patients.take(split.training)
        options = self.options
        if "graph" in options:
            options = options | {"graph": training_graph(table, layers=layers, **options)}
        fitted = self.fitter(
            table, layers=layers or None, cores=1, random_seed=split.seed, progressbar=False, **options
        )
        # A fit answers Ctrl-C with the draws so far, which must be neither scored nor kept.
        if fitted.context.settings["interrupted"]:
            raise KeyboardInterrupt
        return fitted


def _gather(patients: Patients, splits: list[Split], results: list[_Result], horizon: float) -> Evaluation:
    scores, coefficients, facts, accounts = zip(*results, strict=True)
    numbers, ids = pd.RangeIndex(len(splits), name="split"), patients.table.index
    held_out = np.column_stack([np.isin(range(len(ids)), split.test) for split in splits])
    # A feature that a split's filters dropped was not selected there.
    beta = pd.concat(coefficients, axis=1, keys=numbers, sort=False).fillna(0).rename_axis("feature")
    return Evaluation(
        scores=pd.concat(scores, keys=numbers),
        coefficients=beta.T,
        splits=pd.DataFrame(facts, numbers),
        held_out=pd.DataFrame(held_out, ids, numbers),
        outcomes=pd.DataFrame({"time": patients.time, "event": patients.event}, ids),
        horizon=horizon,
        account=(*patients.account, *(f"In the first training set: {text}" for text in accounts[0])),
    )
