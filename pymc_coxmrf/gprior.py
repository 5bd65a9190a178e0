"""From tables to a `Fit` of Lee's g-prior model."""

from collections.abc import Iterable, Mapping
from typing import Any

import pymc as pm

from pymc_coxmrf.api import model_for, sample
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.model.gprior.default import GPriors, declare
from pymc_coxmrf.model.gprior.prescreen import prescreened
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.study.study import prepare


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
        declare(study, priors)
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
