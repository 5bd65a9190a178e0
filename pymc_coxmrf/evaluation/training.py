"""The patients on whom a fit was trained, of whom its file holds only the outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.structure import read_structure
from pymc_coxmrf.study.follow_up import without_zero_times
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.study import Study


def training_outcomes(fit: Fit) -> tuple[pd.Index, Outcome]:
    observed = fit.idata["observed_data"].to_dataset()
    outcome = next(values for values in observed.values() if "outcome_part" in values.dims)
    time, event = outcome.to_numpy().T
    return outcome.get_index("patient"), Outcome.of(time, event == 1)


def training_study(fit: Fit, training: Table | None, layers: Layers, *, features: bool) -> Study | None:
    """The fit's own study or, for a loaded fit, that of the table given, with the features if need be."""
    structure = None if fit.model is None else read_structure(fit.model)
    if structure is not None and structure.likelihood is not None:
        return structure.study
    if training is None:
        return None
    recipe = fit.context.recipe
    recipe = recipe if features else replace(recipe, features=recipe.features.iloc[:0])
    frame, (patients, known) = recipe.read(training), training_outcomes(fit)
    if len(missing := patients.difference(frame.index)):
        raise InputError(f"training lacks the fit's patients {listed(missing)}.")
    study = with_outcome(recipe.apply(frame.loc[patients], layers))
    if not np.array_equal(study.event, known.event) or not np.allclose(
        without_zero_times(study.time), known.stop
    ):
        raise InputError("training is not the table that was fitted: its outcomes differ.")
    return replace(study, outcome=replace(study.outcome, stop=known.stop))


def with_outcome(study: Study) -> Study:
    return replace(study, outcome=replace(study.recipe.outcomes(study.table), stratum=study.stratum))
