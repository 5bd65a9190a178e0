"""The patients of a plot: who has an outcome, in which group, and whether the fit has seen them."""

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.held_out import MOST_GROUPS, groups_by_risk
from pymc_coxmrf.io.tables.cells import as_label
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.study.columns import require_columns
from pymc_coxmrf.study.study import Study

type Groups = int | str | pd.Series


def provenance(fit: Fit, patients: Study) -> str:
    """A caution if the fit was trained on any of the patients, else nothing."""
    return seen_in_training(fit, pd.Series(patients.time, patients.table.index))


def seen_in_training(fit: Fit, times: pd.Series) -> str:
    """The same, from the patients' times by their IDs."""
    if "observed_data" not in fit.idata.children:
        return ""
    outcomes = (part for part in fit.idata["observed_data"].data_vars.values() if "outcome_part" in part.dims)
    trained = pd.concat(part.sel(outcome_part="time").to_series() for part in outcomes).rename(str)
    trained = trained[~trained.index.duplicated(keep="last")]
    ours, trained = times.rename(str).align(trained, join="inner")
    # Two cohorts can both number their patients from 0; the same patients also have the same times.
    if ours.empty or np.isclose(ours, trained).mean() < 0.9:
        return ""
    total = len(times)
    who = "Training patients" if len(ours) == total else f"{len(ours):,} of {total:,} are training patients"
    return f"{who}, so this is no validation"


def assign_groups(groups: Groups, table: pd.DataFrame, risk: Floats) -> pd.Categorical:
    """Each patient's group, missing for those who have none."""
    if isinstance(groups, str):
        require_columns(table, [groups], "the table")
        groups = table[groups]
    if isinstance(groups, pd.Series):
        result = pd.Categorical(groups.rename(str).reindex(table.index.map(str))).remove_unused_categories()
        if not 1 <= len(result.categories) <= MOST_GROUPS:
            raise InputError(
                f"groups must make 1 to {MOST_GROUPS} groups of patients, not {len(result.categories):,}."
            )
        if groups.name is not None and result.categories.inferred_type != "string":
            result = result.rename_categories(lambda value: f"{groups.name} = {as_label(value)}")
        return result
    if not isinstance(groups, int | np.integer) or not 1 <= groups <= MOST_GROUPS:
        raise InputError(f"groups must be a number from 1 to {MOST_GROUPS}, a column's name or a Series.")
    return groups_by_risk(risk, groups)


def group_curves(prediction: Prediction, group: pd.Categorical, times: Floats, level: float) -> Floats:
    """Mean cumulative incidence as groups × times × (the curve, and then its band if it has one).

    The mean over patients is taken within each draw: the mean of their own bands would be too wide.
    """
    weights = (group.codes == np.arange(len(group.categories))[:, None]).astype(float)
    weights /= weights.sum(axis=1, keepdims=True)

    def draws_of(source: Prediction) -> Floats:
        curves = np.zeros((len(weights), len(times), len(source.hazard)))
        for rows, column, chances in source._incidences(times, 0):
            curves[:, column] += weights[:, rows] @ chances
        return curves

    curves, (least_hazard, most_hazard) = [draws_of(prediction).mean(axis=2)], prediction._sides
    if len(least_hazard.hazard) > 1:
        curves.append(np.quantile(draws_of(most_hazard), (1 + level) / 2, axis=2))
        curves.append(np.quantile(draws_of(least_hazard), (1 - level) / 2, axis=2))
    return np.stack(curves, axis=2)
