"""From tables to a `Fit`."""

from typing import Any, Unpack

import pymc as pm

from pymc_coxmrf.cox.competing import add_competing
from pymc_coxmrf.cox.model import declare
from pymc_coxmrf.cox.priors import Priors
from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.families import choose_steps, family_of
from pymc_coxmrf.gprior.model import GPriors
from pymc_coxmrf.gprior.model import declare as declare_gprior
from pymc_coxmrf.gprior.prescreen import prescreened, without_rare_indicators
from pymc_coxmrf.gprior.risks import require_plain_outcome
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.declaring import only, takes_options, with_defaults
from pymc_coxmrf.options.models import FitOptions, GPriorFitOptions, GPriorOptions, ModelOptions
from pymc_coxmrf.options.sampling import SamplingOptions
from pymc_coxmrf.options.study import StudyOptions
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.lengthening import DRAWS_PER_TUNING_DRAW, LONGEST_RUN, finish, first_draws
from pymc_coxmrf.results.loading import load_fit
from pymc_coxmrf.sampling.fingerprint import check_same_model
from pymc_coxmrf.sampling.run import Run
from pymc_coxmrf.study.preparing import prepare
from pymc_coxmrf.study.study import Study

_FOR_EVERY_CAUSE = ("draws", "tune", "chains", "sweeps", "cores", "progressbar", "pointwise", "mp_ctx")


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
    >>> table, graph, _ = cm.simulate(random_seed=1)
    >>> fit = cm.fit(table, time="time", event="event", graph=graph, random_seed=1)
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
    require_plain_outcome(study)
    if not study.features.size:
        raise InputError("The g-prior model needs at least one feature to select.")
    study, priors = without_rare_indicators(study, priors)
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
    first = draws or first_draws(family.study)
    if settings["tune"] is None:
        run.settings["tune"] = max(run.settings["tune"], first // DRAWS_PER_TUNING_DRAW)
    if draws is None:
        run.settings["most_sweeps"] = LONGEST_RUN * first * run.settings["sweeps"]
    result = finish(family, run, first, checkpoint)
    shared: Any = {name: value for name, value in options.items() if name in _FOR_EVERY_CAUSE}
    return add_competing(result, lambda _, own, seed: sample(own, **shared, random_seed=seed), checkpoint)


def resume(
    fit: Fit | FilePath,
    model: pm.Model | None = None,
    *,
    draws: int | None = None,
    cores: int | None = None,
    progressbar: bool = True,
    checkpoint: FilePath | None = None,
) -> Fit:
    """Continue a fit's chains, and restore any that an interruption left out.

    Parameters
    ----------
    fit
        A fit, or the file of one.
    model
        For a fit from a file: its model, built again from the same data and priors.
    draws
        How many to add to each chain. By default a stopped run is finished, and any other is doubled.
    cores, progressbar, checkpoint
        As for `sample`.

    Returns
    -------
    Fit
    """
    check_counts(draws=draws)
    earlier = fit if isinstance(fit, Fit) else load_fit(fit)
    family = family_of(fitted_model(earlier, model))
    settings, sizes = earlier.context.settings.copy(), earlier.idata["posterior"].sizes
    settings.setdefault("chains", sizes["chain"])
    run = Run(
        family.model,
        choose_steps(family.model),
        chains=settings["chains"],
        cores=cores,
        progressbar=progressbar,
    )
    lacking = settings["planned_draws"] - sizes["draw"]
    if draws or not (lacking or settings["interrupted"]):
        lacking, settings["most_sweeps"] = draws or sizes["draw"], 0
    run.restore(earlier.idata, settings)
    result = finish(family, run, lacking, checkpoint)
    result.competing.update(earlier.competing)

    def continued(cause: str, own: pm.Model, seed: int) -> Fit:
        shared: Any = {"cores": cores, "progressbar": progressbar}
        if (other := earlier.competing.get(cause)) is not None:
            return resume(other, other.model or own, draws=draws, **shared)
        length = None if earlier.context.settings.get("most_sweeps") else run.draws
        return sample(own, draws=length, chains=settings["chains"], random_seed=seed, **shared)

    return add_competing(result, continued, checkpoint)


def fitted_model(fit: Fit, model: pm.Model | None) -> pm.Model:
    """The model from which the fit came: its own, or the given one once it is known to be the same."""
    model = fit.model if model is None else model
    if model is None:
        raise InputError(
            "A saved fit holds no training data. Pass model=, built as at first by cm.build_model or "
            "cm.build_gprior."
        )
    check_same_model(model, fit.idata, fit.context.settings)
    return model
