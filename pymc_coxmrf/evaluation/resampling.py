"""Fitting and scoring a model on many splits of one cohort."""

import logging
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pymc as pm

from pymc_coxmrf.api import build_gprior, build_model, fit, fit_gprior
from pymc_coxmrf.errors import check_counts
from pymc_coxmrf.evaluation.cache import digest, open_folder, software
from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.evaluation.learned_graphs import prepare_before_learning, warn_if_learned
from pymc_coxmrf.evaluation.parallel import run_all
from pymc_coxmrf.evaluation.references import is_proportional
from pymc_coxmrf.evaluation.rivals import named_rivals
from pymc_coxmrf.evaluation.scoring import check_method
from pymc_coxmrf.evaluation.split_task import SplitResult, SplitTask
from pymc_coxmrf.evaluation.splits import Split, check_categories, checked_horizon, make_splits
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.declaring import only, takes_options, with_defaults
from pymc_coxmrf.options.evaluation import EvaluationOptions, ResamplingOptions, SplitFitOptions
from pymc_coxmrf.options.sampling import ChainOptions
from pymc_coxmrf.sampling.fingerprint import fingerprint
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
    >>> print(cm.evaluate(study.table, time="time", event="event", folds=5, rivals="ridge", signature=10))
    """
    own = with_defaults(ResamplingOptions, options)
    check_counts(cores=own["cores"], signature=own["signature"])
    check_method(own["method"])
    warn_if_learned(options.get("graph"))
    fitting = with_listed_names(only(SplitFitOptions, options))
    study = prepare_before_learning(table, fitting)
    layers = fitting.pop("layers", None)
    # pandas may hold a wide table as thousands of blocks, which every split would pay for. A copy has few.
    study = replace(
        study, table=study.table.copy(), layers={name: one.copy() for name, one in study.layers.items()}
    )
    rivals = named_rivals(own["rivals"], study)
    outcome = study.outcome.by_patient()
    splits = make_splits(
        outcome.event,
        repeats=own["repeats"],
        test_share=own["test_share"],
        folds=own["folds"],
        random_seed=options.get("random_seed", own["random_seed"]),
    )
    fitter, folder, stamp = own["fitter"] or fit, None, None
    if own["cache"] is not None:
        stamp = digest(software(), fitter, study.rows, study.layers, dict(sorted(fitting.items())))
        folder = open_folder(own["cache"])
    check_categories(study, splits)
    horizon = checked_horizon(outcome, splits, own["horizon"])
    scoring = {"times": horizon, "method": own["method"], "signature": own["signature"], "rivals": rivals}
    task = SplitTask(study, fitter, dict(fitting), scoring, folder, stamp)
    results = run_all(task, splits, own["cores"], own["progressbar"])
    whole = _whole_fingerprint(fitter, table, {**fitting, "layers": layers})
    evaluation = _gather(
        study.at_baseline(), splits, results, horizon=horizon, method=own["method"], fingerprint=whole
    )
    for warning in evaluation.warnings:
        log.warning("%s", warning)
    return evaluation


def _whole_fingerprint(fitter: object, table: Table, options: dict[str, Any]) -> list[float] | None:
    """That of a fit of all the patients; None where it would take the user's own functions to find."""
    if fitter not in (fit, fit_gprior) or callable(options.get("graph")):
        return None
    build = build_model if fitter is fit else build_gprior
    options = {name: value for name, value in options.items() if name not in ChainOptions.__annotations__}
    with pm.Model(model=None):
        return fingerprint(build(table, **options))


def _gather(study: Study, splits: list[Split], results: list[SplitResult], **settings: Any) -> Evaluation:
    scores, predictions, estimates, coefficients, signature_c, facts = zip(*results, strict=True)
    numbers, ids = pd.RangeIndex(len(splits), name="split"), study.patients
    held_out = np.column_stack([np.isin(range(len(ids)), split.test) for split in splits])
    # A feature that a split's filters dropped was not selected there.
    beta = pd.concat(coefficients, axis=1, keys=numbers, sort=False).fillna(0).rename_axis("feature")
    return Evaluation(
        scores=pd.concat(scores, keys=numbers),
        coefficients=beta.T,
        estimates=pd.concat(estimates, keys=numbers),
        predictions=pd.concat(predictions, keys=numbers),
        signature_c=pd.DataFrame(signature_c, numbers).rename_axis(columns="size"),
        splits=pd.DataFrame(facts, numbers),
        held_out=pd.DataFrame(held_out, ids, numbers),
        outcomes=pd.DataFrame({"time": study.time, "event": study.event}, ids),
        account=study.account,
        proportional=is_proportional(study.recipe),
        **settings,
    )
