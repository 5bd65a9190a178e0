"""The draws beside the training patients: from a model, or from a saved fit and the tables again."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results.answers import Answers, digest
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.selection import draws_of
from pymc_coxmrf.sampling.draws import flat
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.study import Study


def as_posterior(study: Study, draws: xr.Dataset, context: Context, **parts: Any) -> Posterior:
    if context.model == "g-prior":
        parts |= {"latent": flat(draws["W"]), "residual_sd": np.sqrt(flat(draws["sigma2"]))}
    return Posterior(
        study=study,
        beta=draws_of(draws, "beta"),
        mandatory=draws_of(draws, "mandatory"),
        gamma=flat(draws["gamma"]) if "gamma" in draws else None,
        prior_inclusion=None if context.prior_sample is None else context.prior_sample.inclusion,
        unscaled="beta" in context.unscaled,
        **parts,
    )


def rebuild_posterior(
    idata: xr.DataTree, context: Context, answers: Answers, training: Table, layers: Layers
) -> Posterior:
    facts = answers.get("training")
    if facts is None:
        # Format 1 records a screen in its account alone.
        screened = any("largest t statistics" in note for note in context.account)
        facts = {"screened": screened or context.has_offset, "offset": 0.0, "known_offset": 0.0}
    if facts["screened"]:
        raise InputError(
            "The saved fit lacks the features that were screened out, or an offset's values. "
            "Fit again, and ask before saving."
        )
    study = training_study(idata, context.recipe, training, layers)
    if "digest" in facts and not np.allclose(digest(study), facts["digest"], atol=1e-3):
        raise InputError("training is not the table that was fitted: its features or covariates differ.")
    draws = idata["posterior"].to_dataset()
    offsets = np.broadcast_to(facts["offset"], (len(draws_of(draws, "beta")), len(study.time)))
    return as_posterior(study, draws, context, offsets=offsets, known_offset=facts["known_offset"])


def training_outcome(idata: xr.DataTree) -> tuple[pd.Index, Outcome]:
    """The patients with their times and events, which is all that a file holds of them."""
    observed = next(
        values for values in idata["observed_data"].to_dataset().values() if "outcome_part" in values.dims
    )
    time, event = observed.to_numpy().T[:2]
    patients = observed.get_index(observed.dims[0])
    last = ~patients.duplicated(keep="last")
    return patients[last], Outcome.of(time[last], event[last] == 1)


def training_study(idata: xr.DataTree, recipe: Recipe, training: Table, layers: Layers) -> Study:
    frame, (patients, known) = recipe.read(training), training_outcome(idata)
    if len(missing := patients.difference(frame.index)):
        raise InputError(f"training lacks the fit's patients {listed(missing)}.")
    study = recipe.observe(frame.loc[patients], layers)
    last, stop = study.outcome.is_last, study.time.copy()
    if not np.array_equal(study.event[last], known.event) or not np.allclose(stop[last], known.stop):
        raise InputError("training is not the table that was fitted: its outcomes differ.")
    stop[last] = known.stop
    return replace(study, outcome=replace(study.outcome, stop=stop))
