"""Columns about which the data can say nothing of their own: copies, combinations, and marks of a stratum."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import strongest_edges
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.columns import in_blocks
from pymc_coxmrf.study.graph.matching import match_graph
from pymc_coxmrf.study.periods import check_events, cuts_of
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.roles import full_name
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.terms import COPY_COLUMNS

# Standardised values that differ by less are the same.
ROUNDING = 1e-9
# Columns are collinear if a combination of them varies this little beside each one, as in R's coxph.
COLLINEAR = 1e-6


def check_estimable(study: Study) -> None:
    """Only patients of one stratum and period are compared, and only where there are events."""
    if not study.event.any():
        raise InputError(f"No patient has that value in column {study.recipe.event!r}.")
    check_events(study.outcome, cuts := cuts_of(study.recipe.covariates))
    cell = study.stratum * (len(cuts) + 1) + np.searchsorted(cuts, study.time)
    names, rows = study.recipe.covariates.index, np.isin(cell, cell[study.event])
    if names.empty:
        return
    differences = _within_strata(study.covariates[rows], cell[rows])
    if (flat := _is_flat(differences)).any() and len(cuts):
        raise InputError(
            f"{listed(names[flat])} cannot be estimated: it does not vary among those at risk in the period, "
            "within their strata. Move or drop a cut point of periods."
        )
    if flat.any():
        raise InputError(
            f"{listed(names[flat])} cannot be estimated: it does not vary within any stratum of "
            f"{study.recipe.strata_column!r} that has events. Leave out either it or the strata."
        )
    unit = differences / np.linalg.norm(differences, axis=0)
    variances, combinations = np.linalg.eigh(unit.T @ unit)
    if (involved := (abs(combinations[:, variances < COLLINEAR**2]) > 1e-4).any(axis=1)).any():
        within = " within strata" if study.recipe.strata else ""
        raise InputError(
            f"The mandatory covariates {listed(names[involved], most=10)} are collinear{within}, so their "
            "effects cannot be told apart. Leave one out."
        )


def levels_without_events(study: Study) -> tuple[str, ...]:
    """For the account. In a plain Cox model these hazard ratios would be 0 or infinite."""
    terms = study.recipe.covariates.assign(position=np.arange(len(study.recipe.covariates)))
    at_events, found = study.covariates[study.event] > 0, []
    for (layer, label), own in terms[(terms["level"] != "") & terms["after"].isna()].groupby(
        ["layer", "label"]
    ):
        name, members = full_name(layer, label), at_events[:, own["position"]]
        has_events = [not members.any(axis=1).all(), *members.any(axis=0)]
        found += [
            f"{name}={level}"
            for level, has in zip(study.recipe.levels[name], has_events, strict=True)
            if not has
        ]
    note = f"No patient with {listed(found)} had the event, so its hazard ratios rest on the prior."
    return (note,) if found else ()


def without_stratum_marks(study: Study) -> Study:
    """Drop the features that are constant within every stratum."""
    if len(study.recipe.strata) < 2 or not study.features.size:
        return study
    blocks = in_blocks(np.arange(study.features.shape[1]), len(study.features))
    stratum = study.stratum[study.outcome.is_first]
    flat = np.concatenate([_is_flat(_within_strata(study.features[:, block], stratum)) for block in blocks])
    if not flat.any():
        return study
    names = study.recipe.features.index[flat]
    note = f"Dropped {counted(len(names), 'feature')} as constant within strata: {listed(names, most=3)}."
    return study.with_features(np.flatnonzero(~flat), note)


def with_copies_merged(study: Study) -> Study:
    """Let one of each set of identical features stand for all, with all their edges."""
    terms = study.recipe.features
    original, sign = _originals(study.features, terms.index)
    kept, stands_for = np.unique(original, return_inverse=True)
    if len(kept) == len(terms):
        return study
    copies = terms.assign(of=terms.index[original], sign=sign).drop(index=terms.index[kept])
    note = (
        f"Merged {counted(len(copies), 'feature')} with others that are identical to them, such as "
        f"{copies.index[0]!r} with {copies['of'].iloc[0]!r}."
    )
    merged = study.with_features(kept, note)
    elsewhere = pd.DataFrame(study.positions).groupby(stands_for).first().to_numpy()
    return replace(
        merged,
        recipe=replace(merged.recipe, copies=copies[list(COPY_COLUMNS)].astype(COPY_COLUMNS)),
        graph=_contracted(study.graph, stands_for, len(kept)),
        positions=np.where(np.isnan(merged.positions), elsewhere, merged.positions),
    )


def adjacency_for(graph: object, recipe: Recipe) -> csr_array:
    """Another graph among the recipe's features, as `prepare` would have made it."""
    features, columns = recipe.features, ["layer", "label", "group"]
    match = match_graph(graph, pd.concat([features[columns], recipe.copies[columns]]), recipe.candidates)
    stands_for = features.index.get_indexer([*features.index, *recipe.copies["of"]])
    return _contracted(match.adjacency, stands_for, len(features))


def _within_strata(values: Floats, stratum: Ints) -> Floats:
    """Each patient's difference from the first of their stratum."""
    _, first, codes = np.unique(stratum, return_index=True, return_inverse=True)
    return np.asarray(values - values[first[codes]])


def _is_flat(differences: Floats) -> Bools:
    return np.asarray(abs(differences).max(axis=0) < ROUNDING)


def _originals(values: Floats, names: pd.Index) -> tuple[Ints, Floats]:
    """For each column, the alphabetically first that equals it up to sign, and that sign."""
    projections = np.random.default_rng(0).normal(size=len(values)) @ values
    order, original = np.argsort(abs(projections)), np.arange(len(names))
    # Copies have the same projection, so only runs of equal ones need to be compared.
    equal = np.diff(abs(projections[order])) < ROUNDING * np.sqrt(len(values))
    for start, stop in np.flatnonzero(np.diff(equal, prepend=False, append=False)).reshape(-1, 2):
        run = order[start : stop + 1]
        run = run[names[run].argsort()]
        aligned = values[:, run] * np.sign(projections[run])
        while len(run) > 1:
            same = _is_flat(aligned - aligned[:, :1])
            original[run[same]] = run[0]
            run, aligned = run[~same], aligned[:, ~same]
    return original, np.sign(projections * projections[original])


def _contracted(graph: csr_array, node: Ints, size: int) -> csr_array:
    edges = graph.tocoo()
    first, second = node[edges.row], node[edges.col]
    apart = first < second
    first, second, weights = strongest_edges(first[apart], second[apart], edges.data[apart])
    upper = csr_array((weights, (first, second)), (size, size))
    return upper + upper.T
