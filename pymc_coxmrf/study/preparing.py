"""From the user's tables to a `Study`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import check_unique
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.options.declaring import takes_options
from pymc_coxmrf.options.study import Preprocessings, StudyOptions
from pymc_coxmrf.study.columns import find_levels
from pymc_coxmrf.study.follow_up import FollowUp
from pymc_coxmrf.study.graph.from_features import learn_graph
from pymc_coxmrf.study.graph.matching import in_graph, match_graph
from pymc_coxmrf.study.grid import check_intervals, usual_intervals
from pymc_coxmrf.study.learning import learn_covariates, learn_features
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.patients import align_patients
from pymc_coxmrf.study.periods import with_periods
from pymc_coxmrf.study.preprocessing import Preprocessing
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.redundancy import (
    check_estimable,
    levels_without_events,
    with_copies_merged,
    without_stratum_marks,
)
from pymc_coxmrf.study.repeats import refuse_twins
from pymc_coxmrf.study.roles import assign_roles, with_listed_names
from pymc_coxmrf.study.rows import first_rows
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.terms import Tables


@takes_options
def prepare(table: Table, **options: Unpack[StudyOptions]) -> Study:
    """Read, join and standardise a cohort's tables, and match a graph to its features.

    Parameters
    ----------
    table
        A row for each patient, or with `patient=` several: a DataFrame, the path of a file, or AnnData.

    Returns
    -------
    Study
        What the blocks of a model are built on. Print it to see what was done to the data.

    Examples
    --------
    >>> study = cm.prepare(cm.simulate(random_seed=1).table, time="time", event="event")
    >>> study.features.shape
    (200, 200)
    """
    check_intervals(options.get("intervals"))
    options, account = with_listed_names(options), list[str]()
    if (subgroups := options.get("subgroups")) is not None:
        if options.get("strata") not in (None, subgroups):
            raise InputError("The subgroups are also the strata, so give subgroups or strata, not both.")
        options["strata"] = subgroups
    tables, outcome, follow_up = align_patients(table, options, account, known={})
    recipe = _learn_recipe(tables, outcome, follow_up, options, account)
    study, intervals = recipe.build(tables, outcome), options.get("intervals")
    if intervals is None and (intervals := usual_intervals(study.time, study.event, study.stratum)):
        account.append(
            f"With so many event times, the hazard is taken as constant in {intervals:,} intervals."
        )
    study = replace(study, account=tuple(dict.fromkeys(account)), intervals=intervals)
    if not options.get("distinct_patients"):
        refuse_twins(study.at_baseline())
    check_estimable(study)
    for cause in recipe.coding.competing:
        try:
            check_estimable(study.for_cause(cause))
        except InputError as error:
            raise InputError(f"For the competing event {cause!r}: {error}") from error
    study = without_stratum_marks(study)
    if study.recipe.features.empty and recipe.covariates.empty:
        raise InputError(" ".join(["No feature or mandatory covariate is left to fit.", *study.account]))
    graph = options.get("graph")
    match = match_graph(
        learn_graph(graph, study) if callable(graph) else graph, study.recipe.features, recipe.candidates
    )
    study = replace(
        study,
        graph=match.adjacency,
        positions=match.positions,
        account=study.account + levels_without_events(study) + match.account,
    )
    return with_copies_merged(study) if options.get("merge_copies", True) else study


def _learn_recipe(
    rows: Tables, outcome: Outcome, follow_up: FollowUp, options: StudyOptions, account: list[str]
) -> Recipe:
    tables = {layer: first_rows(frame) for layer, frame in rows.items()}
    table, strata, groups = tables[""], options.get("strata"), None
    required, candidates = assign_roles(tables, outcome.by_patient(), options, account)
    strata_levels = () if strata is None else find_levels(table[strata], "the table")
    limits.check_limit(len(candidates), limits.MAX_FEATURES, "features", "The cohort")
    if options.get("subgroups") is not None:
        limits.check_shape(len(table), len(candidates) * len(strata_levels), "Split by subgroup, the cohort")
        groups = as_labels(table[strata]).to_numpy()
    steps = _steps_by_layer(options.get("preprocessing"), [name for name in tables if name])
    spared = candidates.index[in_graph(options.get("graph"), candidates) if steps else []]

    covariates, covariate_levels = learn_covariates(required, rows, outcome)
    covariates = with_periods(covariates, options)
    tame = bool(options.get("tame", True))
    features, levels = learn_features(
        candidates, tables, account, preprocessing=steps, exempt=spared, groups=groups, tame=tame
    )
    check_unique(features.index.append(covariates.index), "names", "the model's columns")
    return Recipe(
        features=features,
        covariates=covariates,
        candidates=candidates,
        tame=tame,
        levels={**covariate_levels, **levels},
        strata=strata_levels,
        strata_column=strata,
        patient=options.get("patient"),
        suffixes=tuple(options.get("suffixes", ())),
        **follow_up._asdict(),
    )


def _steps_by_layer(preprocessing: Preprocessings, layers: list[str]) -> Mapping[str, Preprocessing]:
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
