"""From tables to a `Fit`."""

import logging
import math
from typing import Unpack

import pymc as pm

from pymc_coxmrf.cox.model import declare
from pymc_coxmrf.cox.priors import Priors
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.families import choose_steps, family_of
from pymc_coxmrf.gprior.model import GPriors
from pymc_coxmrf.gprior.model import declare as declare_gprior
from pymc_coxmrf.gprior.prescreen import prescreened
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.declaring import only, takes_options, with_defaults
from pymc_coxmrf.options.models import FitOptions, GPriorFitOptions, GPriorOptions, ModelOptions
from pymc_coxmrf.options.sampling import SamplingOptions
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.results.family import Family
from pymc_coxmrf.results.fit import Fit, load_fit
from pymc_coxmrf.results.netcdf import check_destination
from pymc_coxmrf.sampling.diagnostics import shortfall
from pymc_coxmrf.sampling.fingerprint import fingerprint, same_fingerprint
from pymc_coxmrf.sampling.run import Run
from pymc_coxmrf.study.preparing import prepare
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")

# With more features a run starts with half the draws, which cost more to make and to keep.
DRAWS, _FEW_FEATURES = 1000, 500
# By default a run is lengthened until it converges, up to this many times its first length.
LONGEST_RUN = 32
_MARGIN, _LEAST_GROWTH, _MOST_GROWTH, _LARGEST_TRACE = 1.25, 1.5, 4.0, 3


@takes_options
def fit(table: Table, **options: Unpack[FitOptions]) -> Fit:
    """Fit the Cox-MRF model: a Cox model whose features are selected under the guidance of a graph.

    This is `build_model` and then `sample`.

    Parameters
    ----------
    table
        One row for each patient: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    Fit
        Print it for the findings. It summarises, predicts and saves.

    Examples
    --------
    >>> study = cm.simulate(random_seed=1)
    >>> fit = cm.fit(study.table, time="time", event="event", graph=study.graph, random_seed=1)
    >>> fit.summary().head()
    """
    with pm.Model(model=None):
        model = build_model(table, **only(ModelOptions, options))
    return sample(model, **only(SamplingOptions, options))


@takes_options
def fit_gprior(table: Table, **options: Unpack[GPriorFitOptions]) -> Fit:
    """Fit Lee's g-prior model. This is `build_gprior` and then `sample`.

    Parameters
    ----------
    table
        One row for each patient: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    Fit

    Examples
    --------
    >>> table = cm.simulate(random_seed=1).table
    >>> cm.fit_gprior(table, time="time", event="event", random_seed=1).subsets()
    """
    with pm.Model(model=None):
        model = build_gprior(table, **only(GPriorOptions, options))
    return sample(model, **only(SamplingOptions, options))


@takes_options
def build_model(table: Table, **options: Unpack[ModelOptions]) -> pm.Model:
    """The Cox-MRF model of a cohort. Inside a `with pm.Model():`, it is added to that model.

    Parameters
    ----------
    table
        One row for each patient: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    pymc.Model
        To extend, or to pass to `sample`.
    """
    study = prepare(table, **only(StudyOptions, options))
    with model_for(study) as model:
        declare(study, options.get("priors") or Priors(), options.get("offset"))
    return model


@takes_options
def build_gprior(table: Table, **options: Unpack[GPriorOptions]) -> pm.Model:
    """The g-prior model of a cohort. Inside a `with pm.Model():`, it is added to that model.

    Parameters
    ----------
    table
        One row for each patient: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    pymc.Model
        To extend, or to pass to `sample`.
    """
    priors = options.get("priors") or GPriors()
    prescreen, prescreen_by = options.get("prescreen"), options.get("prescreen_by")
    if not isinstance(priors, GPriors):
        raise InputError(f"priors must be a cm.GPriors, not a {type(priors).__name__}.")
    if prescreen is None and prescreen_by is not None:
        raise InputError("prescreen_by needs prescreen, the number of features to keep.")
    study = prepare(table, **only(StudyOptions, options))
    if not study.features.size:
        raise InputError("The g-prior model needs at least one feature to select.")
    if prescreen is not None:
        study, priors = prescreened(study, priors, prescreen, prescreen_by)
    with model_for(study) as model:
        declare_gprior(study, priors)
    return model


def model_for(study: Study) -> pm.Model:
    """The current model, or else a new one, with the study's coordinates."""
    model = pm.Model.get_context(error_if_none=False) or pm.Model()
    model.add_coords(study.coords)
    return model


@takes_options
def sample(model: pm.Model | None = None, **options: Unpack[SamplingOptions]) -> Fit:
    """Sample a model that is built from the blocks. Ctrl-C keeps the draws made until then.

    Parameters
    ----------
    model
        By default that of the enclosing `with pm.Model():`.

    Returns
    -------
    Fit
    """
    settings, family = with_defaults(SamplingOptions, options), family_of(pm.modelcontext(model))
    draws, checkpoint = settings.pop("draws"), settings.pop("checkpoint")
    check_counts(draws=draws)
    steps = choose_steps(family.model, settings.pop("step"), settings.pop("target_accept"))
    run = Run(family.model, steps, **{name: value for name, value in settings.items() if value is not None})
    first = draws or (DRAWS if len(family.study.recipe.features) <= _FEW_FEATURES else DRAWS // 2)
    result, length = _extended(family, run, first, checkpoint), 1.0
    while draws is None and (need := shortfall(result.diagnostics)) > 1 and length < LONGEST_RUN:
        if run.settings["interrupted"]:
            break
        factor = min(max(_MARGIN * need, _LEAST_GROWTH), _MOST_GROWTH, LONGEST_RUN / length)
        if run.progressbar:
            log.warning("Not converged yet: running %.1f times as long.", factor)
        # The trace grows only so far. Beyond that the draws are spaced out instead.
        while run.compiled_only and factor * run.draws > _LARGEST_TRACE * first:
            run.thin()
        del result
        result, length = (
            _extended(family, run, math.ceil((factor - 1) * run.draws), checkpoint),
            factor * length,
        )
    return _reported(result)


def _extended(family: Family, run: Run, draws: int, checkpoint: FilePath | None) -> Fit:
    if checkpoint is not None:
        check_destination(checkpoint)
    run.extend(draws, None if checkpoint is None else lambda: family.as_fit(run).save(checkpoint))
    return family.as_fit(run)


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
    earlier = fit if isinstance(fit, Fit) else load_fit(fit)
    settings, sizes = earlier.context.settings, earlier.idata["posterior"].sizes
    family = family_of(fitted_model(earlier, model))
    run = Run(
        family.model, choose_steps(family.model), chains=sizes["chain"], cores=cores, progressbar=progressbar
    )
    run.idata, run.settings = earlier.idata, settings | {"interrupted": False}
    run.set_sweeps(settings["sweeps"])
    more = draws or settings["planned_draws"] - sizes["draw"] or sizes["draw"]
    return _reported(_extended(family, run, more, checkpoint))


def fitted_model(fit: Fit, model: pm.Model | None) -> pm.Model:
    """The model from which the fit came: its own, or the given one once it is known to be the same."""
    model, settings = fit.model if model is None else model, fit.context.settings
    if model is None:
        raise InputError(
            "A saved fit holds no training data. Pass model=, built as at first by cm.build_model or "
            "cm.build_gprior."
        )
    if not same_fingerprint(fingerprint(model), settings["fingerprint"]):
        raise InputError("This is not the model that was fitted: its data, priors or PyMC version differ.")
    return model


def _reported(result: Fit) -> Fit:
    for warning in result.warnings:
        log.warning("%s", warning)
    return result
