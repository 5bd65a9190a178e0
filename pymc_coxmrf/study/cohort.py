"""From the user's tables to the arrays that a model is built on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import check_unique
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.columns import find_levels
from pymc_coxmrf.study.event_coding import EventValue, read_times, without_zero_times
from pymc_coxmrf.study.learning import learn_terms
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.patients import Patients, align_patients
from pymc_coxmrf.study.preprocessing import Preprocessing
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.roles import as_names, assign_roles


@dataclass(frozen=True, eq=False)
class Cohort:
    """The training patients, in input order.

    ``features`` (selectable) and ``covariates`` (mandatory) are standardised, patients × columns in
    Fortran order, and named by ``recipe``. ``table`` holds the patients' clinical rows, and ``account``
    says what was dropped, imputed or left unmatched.
    """

    patients: pd.Index
    time: Floats
    event: Bools
    entry: Floats | None
    stratum: Ints
    features: Floats
    covariates: Floats
    table: pd.DataFrame
    recipe: Recipe
    account: tuple[str, ...]

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.time, self.event, self.entry, self.stratum)


def prepare_cohort(
    table: Table,
    *,
    time: str,
    event: str,
    mandatory: str | Iterable[str] = (),
    features: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] = (),
    layers: Mapping[str, Table] | None = None,
    event_value: EventValue = None,
    strata: str | None = None,
    entry: str | None = None,
    subgroups: str | None = None,
    preprocessing: Preprocessing | Mapping[str, Preprocessing] | None = None,
    always_keep: Callable[[pd.DataFrame], ArrayLike] | None = None,
) -> Cohort:
    """Check, join, filter, impute and standardise the tables; ``docs/tables.md`` gives the rules.

    ``always_keep`` takes the frame of candidates and returns a mask of those that no filter may remove.
    """
    if subgroups is not None and strata not in (None, subgroups):
        raise InputError("The subgroups are also the strata, so give subgroups or strata, not both.")
    strata = strata if subgroups is None else subgroups
    mandatory, features = as_names(mandatory), None if features is None else as_names(features)
    patients = align_patients(
        table,
        time=time,
        event=event,
        layers=layers,
        event_value=event_value,
        strata=strata,
        entry=entry,
        reserved=[*mandatory, *(features or [])],
    )
    tables = {"": patients.table, **patients.layers}
    account = list(patients.account)
    if at_zero := int((patients.time == 0).sum()):
        account.append(f"Moved {counted(at_zero, 'event')} at time 0 to half the smallest positive time.")
    times = without_zero_times(patients.time)
    entries = None if entry is None else _entry_times(patients, entry)

    required, candidates = assign_roles(
        tables,
        design=[name for name in (time, event, entry, strata) if name is not None],
        mandatory=mandatory,
        features=features,
        exclude=as_names(exclude),
        account=account,
    )
    strata_levels = () if strata is None else find_levels(patients.table[strata], "the table")
    limits.check_limit(len(candidates), limits.MAX_FEATURES, "features", "The cohort")
    if subgroups is not None:
        limits.check_shape(len(times), len(candidates) * len(strata_levels), "Split by subgroup, the cohort")
    steps = _steps_by_layer(preprocessing, list(patients.layers))
    spared = candidates.index[
        np.asarray(always_keep(candidates), dtype=bool) if always_keep and steps else []
    ]
    groups = None if subgroups is None else as_labels(patients.table[subgroups]).to_numpy()

    covariates, covariate_levels = learn_terms(
        required,
        tables,
        noun="mandatory covariate",
        preprocessing={},
        exempt=spared,
        groups=None,
        account=account,
    )
    selectable, feature_levels = learn_terms(
        candidates, tables, noun="feature", preprocessing=steps, exempt=spared, groups=groups, account=account
    )
    if selectable.empty and covariates.empty:
        raise InputError(" ".join(["No feature or mandatory covariate is left to fit.", *account]))
    check_unique(selectable.index.append(covariates.index), "names", "the model's columns")
    recipe = Recipe(
        features=selectable,
        covariates=covariates,
        candidates=candidates,
        levels=covariate_levels | feature_levels,
        strata=strata_levels,
        strata_column=strata,
        time=time,
        event=event,
        entry=entry,
        coding=patients.coding,
    )
    design = recipe.design(tables)
    return Cohort(
        patients=design.patients,
        time=times,
        event=patients.event,
        entry=entries,
        stratum=design.stratum,
        features=design.features,
        covariates=design.covariates,
        table=patients.table,
        recipe=recipe,
        account=tuple(account),
    )


def _entry_times(patients: Patients, entry: str) -> Floats:
    entries = read_times(patients.table[entry])
    if (late := (entries > 0) & (entries >= patients.time)).any():
        raise InputError(
            f"Entry ({entry!r}) must come before the end of follow-up, but does not in rows "
            f"{listed(patients.table.index[late])}."
        )
    return entries.copy()


def _steps_by_layer(
    preprocessing: Preprocessing | Mapping[str, Preprocessing] | None, layers: list[str]
) -> Mapping[str, Preprocessing]:
    if preprocessing is None:
        return {}
    if isinstance(preprocessing, Preprocessing):
        return dict.fromkeys(layers or [""], preprocessing)
    if not isinstance(preprocessing, Mapping) or not all(
        isinstance(steps, Preprocessing) for steps in preprocessing.values()
    ):
        raise InputError("preprocessing must be a Preprocessing, or a dict of them by layer name.")
    if unknown := [name for name in preprocessing if name not in ["", *layers]]:
        raise InputError(
            f"preprocessing names {listed(unknown)}, but the layers are {listed(layers) or 'none'}."
        )
    return preprocessing
