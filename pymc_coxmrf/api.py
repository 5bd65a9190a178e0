"""From tables to a `Fit`."""

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any

import pymc as pm

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.model.default import declare
from pymc_coxmrf.model.fingerprint import fingerprint, same_fingerprint
from pymc_coxmrf.model.gprior.default import GPriors
from pymc_coxmrf.model.gprior.default import declare as declare_gprior
from pymc_coxmrf.model.gprior.prescreen import prescreened
from pymc_coxmrf.model.priors import Priors
from pymc_coxmrf.results.context import MANY_FEATURES
from pymc_coxmrf.results.diagnostics import shortfall
from pymc_coxmrf.results.fit import Fit, load
from pymc_coxmrf.run import Run
from pymc_coxmrf.study.study import Study, prepare

log = logging.getLogger("pymc_coxmrf")

DRAWS, DRAWS_WITH_MANY_FEATURES = 1000, 500
# By default a run is lengthened until it converges, up to this many times its first length.
LONGEST_RUN = 32


def build_model(
    table: Table,
    *,
    time: str,
    event: str,
    graph: Any = None,
    priors: Priors | None = None,
    offset: Any = None,
    **options: Any,
) -> pm.Model:
    """The Cox-MRF model of a cohort. Inside a `with pm.Model():`, it is added to that model.

    `offset` is added to the linear predictor: a Series by patient, an array or PyMC expression, or a function
    that makes one from the `Study`. The other options are those of `prepare`.
    """
    study = prepare(table, time=time, event=event, graph=graph, **options)
    with model_for(study) as model:
        declare(study, Priors() if priors is None else priors, offset)
    return model


def model_for(study: Study) -> pm.Model:
    """The current model, or else a new one, with the study's coordinates."""
    model = pm.Model.get_context(error_if_none=False) or pm.Model()
    model.add_coords(study.coords)
    return model


def fit(
    table: Table,
    *,
    time: str,
    event: str,
    graph: Any = None,
    mandatory: str | Iterable[str] = (),
    layers: Mapping[str, Table] | None = None,
    priors: Priors | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    sweeps: int | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
    checkpoint: FilePath | None = None,
    **options: Any,
) -> Fit:
    """Fit the Cox-MRF model: `build_model`, which takes the other options, and then `sample`."""
    with pm.Model(model=None):
        model = build_model(
            table,
            time=time,
            event=event,
            graph=graph,
            mandatory=mandatory,
            layers=layers,
            priors=priors,
            **options,
        )
    return sample(
        model,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=cores,
        sweeps=sweeps,
        random_seed=random_seed,
        progressbar=progressbar,
        checkpoint=checkpoint,
    )


def build_gprior(
    table: Table,
    *,
    time: str,
    event: str,
    graph: Any = None,
    priors: GPriors | None = None,
    prescreen: int | None = None,
    prescreen_by: str | None = None,
    **options: Any,
) -> pm.Model:
    """The g-prior model of a cohort. Inside a `with pm.Model():`, it is added to that model.

    `prescreen` keeps only so many features: those that differ most, by a t-test, between the two levels of
    the column `prescreen_by`, by default the event's. The other options are those of `prepare`.
    """
    priors = GPriors() if priors is None else priors
    if not isinstance(priors, GPriors):
        raise InputError(f"priors must be a cm.GPriors, not a {type(priors).__name__}.")
    if prescreen is None and prescreen_by is not None:
        raise InputError("prescreen_by needs prescreen, the number of features to keep.")
    study = prepare(table, time=time, event=event, graph=graph, **options)
    if not study.features.size:
        raise InputError("The g-prior model needs at least one feature to select.")
    if prescreen is not None:
        study, priors = prescreened(study, priors, prescreen, prescreen_by)
    with model_for(study) as model:
        declare_gprior(study, priors)
    return model


def fit_gprior(
    table: Table,
    *,
    time: str,
    event: str,
    graph: Any = None,
    mandatory: str | Iterable[str] = (),
    layers: Mapping[str, Table] | None = None,
    priors: GPriors | None = None,
    prescreen: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    sweeps: int | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
    checkpoint: FilePath | None = None,
    **options: Any,
) -> Fit:
    """Fit the g-prior model: `build_gprior`, which takes the other options, and then `sample`."""
    options |= {"graph": graph, "mandatory": mandatory, "layers": layers, "prescreen": prescreen}
    with pm.Model(model=None):
        model = build_gprior(table, time=time, event=event, priors=priors, **options)
    return sample(
        model,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=cores,
        sweeps=sweeps,
        random_seed=random_seed,
        progressbar=progressbar,
        checkpoint=checkpoint,
    )


def sample(
    model: pm.Model | None = None,
    *,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    sweeps: int | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
    checkpoint: FilePath | None = None,
    **options: Any,
) -> Fit:
    """Sample a model that is built from the blocks.

    Unless `draws` is given, the run is lengthened until it converges, within a limit. `sweeps` is the number
    of compiled updates between draws. `checkpoint` is a file to which the fit so far is saved as it grows.
    Ctrl-C keeps the draws made until then. Other options, such as `step`, go to `pm.sample`.
    """
    check_counts(draws=draws, tune=tune)
    model = pm.modelcontext(model)
    run = Run(
        model,
        random_seed,
        tune,
        checkpoint,
        chains=chains,
        cores=cores,
        sweeps=sweeps,
        progressbar=progressbar,
        **options,
    )
    many = len(run.structure.study.recipe.features) > MANY_FEATURES
    result = run.extend(None, draws or (DRAWS_WITH_MANY_FEATURES if many else DRAWS))
    length = 1
    while draws is None and not result.converged and not run.runner.interrupted and length < LONGEST_RUN:
        factor = min(
            2 ** math.ceil(math.log2(min(1.5 * shortfall(result.diagnostics), 8))), LONGEST_RUN // length
        )
        length *= factor
        result = run.lengthen(result, factor)
    return _reported(result)


def resume(
    fit: Fit | FilePath,
    model: pm.Model | None = None,
    *,
    draws: int | None = None,
    cores: int | None = None,
    progressbar: bool = True,
    checkpoint: FilePath | None = None,
) -> Fit:
    """Continue a fit's chains for `draws` more: by default what a stopped run lacks, else as many again.

    A fit from a file needs its `model`, built again from the same data and priors.
    """
    check_counts(draws=draws)
    earlier = fit if isinstance(fit, Fit) else load(fit)
    settings, sizes = earlier.context.settings, earlier.idata["posterior"].sizes
    run = Run(
        fitted_model(earlier, model),
        settings["seed"],
        settings["tune"],
        checkpoint,
        chains=sizes["chain"],
        cores=cores,
        sweeps=settings["sweeps"],
        progressbar=progressbar,
    )
    run.segments = settings["segments"]
    return _reported(run.extend(earlier, draws or settings["planned_draws"] - sizes["draw"] or sizes["draw"]))


def fitted_model(fit: Fit, model: pm.Model | None) -> pm.Model:
    """The model from which the fit came: its own, or the given one once it is known to be the same."""
    model, settings = fit.model if model is None else model, fit.context.settings
    if model is None:
        builder = "build_gprior" if "process" in settings else "build_model"
        raise InputError(f"A saved fit holds no training data. Pass model=cm.{builder}(...), as first built.")
    if not same_fingerprint(fingerprint(model), settings["fingerprint"]):
        raise InputError("This is not the model that was fitted: its data, priors or PyMC version differ.")
    return model


def _reported(result: Fit) -> Fit:
    for warning in result.warnings:
        log.warning("%s", warning)
    return result
