"""Fitting and scoring a model on many splits of one cohort."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from pymc_coxmrf.api import fit
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.evaluation.cache import digest, open_folder, software
from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.evaluation.learned_graphs import prepare_before_learning, training_graph, warn_if_learned
from pymc_coxmrf.evaluation.parallel import run_all
from pymc_coxmrf.evaluation.scores import NO_DELAYED_ENTRY, check_method, score
from pymc_coxmrf.evaluation.splits import Split, checked_horizon, make_splits
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.declaring import only, takes_options, with_defaults
from pymc_coxmrf.options.evaluation import EvaluationOptions, ResamplingOptions, SplitFitOptions
from pymc_coxmrf.results.fit import Fit, load
from pymc_coxmrf.results.selection import mpm_coefficients
from pymc_coxmrf.study.roles import with_listed_names
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")


@takes_options
def evaluate(table: Table, **options: Unpack[EvaluationOptions]) -> Evaluation:
    """Fit on each split's training patients, and score on the others. Splits are stratified by event.

    `graph` may be a function, such as `cm.coexpression_graph`, which is given each training set's
    standardised features. For an offset, fit the splits yourself and pass it to `cm.score`.

    Parameters
    ----------
    table
        One row for each patient: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    Evaluation
        The scores of every split beside those of reference models, and how often each feature was selected.

    Examples
    --------
    >>> study = cm.simulate(random_seed=1)
    >>> print(cm.evaluate(study.table, time="time", event="event", graph=study.graph, folds=5))
    """
    own = with_defaults(ResamplingOptions, options)
    check_counts(cores=own["cores"])
    check_method(own["method"])
    if options.get("entry") is not None:
        raise InputError(NO_DELAYED_ENTRY)
    warn_if_learned(options.get("graph"))
    fitting = with_listed_names(only(SplitFitOptions, options))
    study = prepare_before_learning(table, fitting)
    fitting.pop("layers", None)
    splits = make_splits(
        study.event,
        repeats=own["repeats"],
        test_share=own["test_share"],
        folds=own["folds"],
        random_seed=options.get("random_seed", own["random_seed"]),
    )
    fitter, folder, stamp = own["fitter"] or fit, None, None
    if own["cache"] is not None:
        stamp = digest(software(), fitter, study.table, study.layers, dict(sorted(fitting.items())))
        folder = open_folder(own["cache"])
    horizon = checked_horizon(study, splits, own["horizon"], fitting)
    task = _Task(study, fitter, dict(fitting), own["method"], horizon, folder, stamp)
    evaluation = _gather(study, splits, run_all(task, splits, own["cores"], own["progressbar"]), horizon)
    for warning in evaluation.warnings:
        log.warning("%s", warning)
    return evaluation


class _Result(NamedTuple):
    scores: pd.DataFrame
    coefficients: pd.Series
    facts: dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Task:
    patients: Study
    fitter: Callable[..., Fit]
    options: dict[str, Any]
    method: str
    horizon: float
    folder: Path | None
    # Stands for the data, the settings and the software.
    stamp: str | None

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
        return _Result(scores.summary, pd.Series(beta, features, dtype=float), facts)

    def _cached_fit(self, split: Split) -> Fit:
        if self.folder is None:
            return self._fit(split)
        path = open_folder(self.folder) / f"{digest(self.stamp, split)}.nc"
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


def _gather(patients: Study, splits: list[Split], results: list[_Result], horizon: float) -> Evaluation:
    scores, coefficients, facts = zip(*results, strict=True)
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
        account=patients.account,
    )
