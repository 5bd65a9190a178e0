"""Learning from the training patients which terms to keep and how to impute and scale them."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study.columns import (
    find_levels,
    is_free_text,
    is_meant_as_numbers,
    is_numeric,
    level_codes,
    numbers,
)
from pymc_coxmrf.study.outcome import Outcome
from pymc_coxmrf.study.preprocessing import Preprocessing
from pymc_coxmrf.study.rows import by_row, shares
from pymc_coxmrf.study.statistics import measured, measured_within
from pymc_coxmrf.study.taming import KNOTS
from pymc_coxmrf.study.terms import TERM_COLUMNS, Levels, Tables, raw_blocks, with_units

MAX_MISSING_SHARE = 0.5
# A spread this small beside the values themselves is rounding error.
CONSTANT = 1e-14

# The names of the columns that cannot be used, by the reason.
type Unusable = dict[str, list[str]]


def learn_covariates(columns: pd.DataFrame, tables: Tables, outcome: Outcome) -> tuple[pd.DataFrame, Levels]:
    """The terms of the mandatory columns, which are never dropped, tamed or filled, and their categories."""
    unusable: Unusable = {}
    # Rows that change nothing are left out, so that it does not matter how finely follow-up is split.
    values = pd.concat(
        [own.reset_index(drop=True) for own in by_row(tables, columns, np.arange(len(outcome))).values()],
        axis="columns",
        ignore_index=True,
    )
    changes = ~values.assign(subject=outcome.subject).duplicated().to_numpy()
    distinct = by_row(tables, columns, np.flatnonzero(changes))
    terms, levels = _with_indicators(columns, distinct, unusable)
    terms = _informative(measured(terms, distinct, levels, tame=False), changes.sum(), unusable)
    for reason, names in unusable.items():
        raise InputError(f"{listed(names)} cannot be mandatory: {reason} among the patients who are left.")
    if changes.sum() > outcome.is_first.sum():
        # Every patient counts once, with their values weighted by how long they held.
        weights, every = shares(outcome), by_row(tables, columns, np.arange(len(outcome)))
        for positions, block in raw_blocks(terms, every, levels):
            centre = np.average(block, axis=0, weights=weights)
            scale = np.sqrt(weights @ (block - centre) ** 2 / (weights.sum() - 1))
            terms.loc[terms.index[positions], ["centre", "scale"]] = np.column_stack([centre, scale])
    return _finished(terms.assign(fill=np.nan), levels)


def learn_features(
    columns: pd.DataFrame,
    tables: Tables,
    account: list[str],
    *,
    preprocessing: Mapping[str, Preprocessing],
    exempt: Collection[str],
    groups: np.ndarray | None,
    tame: bool,
) -> tuple[pd.DataFrame, Levels]:
    """The terms of the selectable columns, and their categories.

    The columns named in ``exempt`` pass every filter; ``groups`` holds each patient's subgroup.
    """
    unusable: Unusable = {}
    terms, levels = _with_indicators(columns, tables, unusable)
    logged = [layer for layer, steps in preprocessing.items() if steps.log2]
    terms["log2"] = terms["layer"].isin(logged) & (terms["level"] == "")
    terms = _informative(measured(terms, tables, levels, tame=tame), len(tables[""]), unusable)
    terms = _filtered(terms, preprocessing, exempt, account)
    if groups is not None:
        terms = pd.concat(
            _informative(
                measured_within(terms, tables, levels, groups == group).add_prefix(f"{group}:", axis=0),
                int(np.sum(groups == group)),
                unusable,
            ).assign(group=group)
            for group in sorted(set(groups))
        )

    for reason, names in unusable.items():
        account.append(f"Dropped {counted(len(names), 'feature')} as {reason}: {listed(names, most=3)}.")
    if len(tamed := terms["column"][terms[KNOTS[0]].notna()].unique()):
        account.append(
            f"Converted {counted(len(tamed), 'skewed or heavy-tailed feature')} to normal scores, so their "
            f"hazard ratios are per normal score (about an SD): {listed(tamed, most=3)}."
        )
    if len(incomplete := terms[terms["missing"] > 0].drop_duplicates(["column", "group"])):
        names = incomplete["column"].unique()
        account.append(
            f"Imputed {counted(int(incomplete['missing'].sum()), 'missing cell')} "
            f"in {counted(len(names), 'feature')}: {listed(names, most=3)}."
        )
    return _finished(terms, levels)


def _finished(terms: pd.DataFrame, levels: Levels) -> tuple[pd.DataFrame, Levels]:
    used = set(terms["column"].tolist())
    kept_levels = {name: found for name, found in levels.items() if name in used}
    return with_units(terms, levels).reindex(columns=list(TERM_COLUMNS)).astype(TERM_COLUMNS), kept_levels


def _with_indicators(
    columns: pd.DataFrame, tables: Tables, unusable: Unusable
) -> tuple[pd.DataFrame, Levels]:
    """One term a numeric column, and one for each level of a categorical column but its first."""
    numeric = {layer: set(frame.columns[is_numeric(frame)].tolist()) for layer, frame in tables.items()}
    rows: list[tuple[str, str, str, str, str, float]] = []
    levels = {}
    for name, layer, label in columns.reset_index().to_numpy().tolist():
        if label in numeric[layer]:
            rows.append((name, name, layer, label, "", np.nan))
            continue
        column, source = tables[layer][label], source_name(layer)
        if column.isna().mean() > MAX_MISSING_SHARE:
            unusable.setdefault("mostly missing", []).append(name)
        elif is_meant_as_numbers(column):
            numbers(column, source)  # Raises, unless the stray words were in rows that have been dropped.
            rows.append((name, name, layer, label, "", np.nan))
        elif is_free_text(column):
            unusable.setdefault("dates, IDs or too many categories", []).append(name)
        elif len(found := find_levels(column, source)) < 2:
            unusable.setdefault("constant", []).append(name)
        else:
            levels[name] = found
            codes = level_codes(column, found, source)
            usual = found[np.bincount(codes[codes >= 0]).argmax()]
            rows += [(f"{name}={level}", name, layer, label, level, level == usual) for level in found[1:]]
    dtypes = dict.fromkeys(["name", "column", "layer", "label", "level"], "str") | {"usual": "float64"}
    terms = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    return terms.set_index("name").rename_axis(None).assign(group="", log2=False), levels


def _informative(terms: pd.DataFrame, patients: int, unusable: Unusable) -> pd.DataFrame:
    """The terms that are mostly observed and vary."""
    sparse = terms["missing"] > MAX_MISSING_SHARE * patients
    constant = ~sparse & (terms["scale"] <= CONSTANT * terms["centre"].abs())
    for reason, found in (("mostly missing", sparse), ("constant", constant)):
        if found.any():
            unusable.setdefault(reason, []).extend(terms.index[found])
    return terms[~(sparse | constant)]


def _filtered(
    terms: pd.DataFrame,
    preprocessing: Mapping[str, Preprocessing],
    exempt: Collection[str],
    account: list[str],
) -> pd.DataFrame:
    keep = np.ones(len(terms), dtype=bool)
    for layer, steps in preprocessing.items():
        subject = ((terms["layer"] == layer) & (terms["level"] == "")).to_numpy()
        own = terms[subject]
        passes = steps.passes(own["prevalence"].to_numpy(), own["raw_sd"].to_numpy() ** 2)
        keep[subject] = passes | own["column"].isin(exempt).to_numpy()
        if not passes.all():
            spared = keep[subject].sum() - passes.sum()
            account.append(
                f"Filters kept {keep[subject].sum():,} of {len(own):,} features in {source_name(layer)} "
                f"({_thresholds(steps)})"
                + (f", {spared:,} of them only for being in the graph." if spared else ".")
            )
    return terms[keep]


def _thresholds(steps: Preprocessing) -> str:
    rules = {"non-zero in {} of patients": steps.prevalence, "{} of the variance": steps.variance_share}
    return "; ".join(rule.format(f"{100 * share:g}%") for rule, share in rules.items() if share)
