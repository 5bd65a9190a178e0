"""Learning from the training patients which terms to keep and how to impute and scale them."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed, source_name
from pymc_coxmrf.study.columns import NUMERIC_KINDS, find_levels, is_meant_as_numbers, level_codes, numbers
from pymc_coxmrf.study.preprocessing import Preprocessing
from pymc_coxmrf.study.terms import TERM_COLUMNS, Levels, Tables, raw_blocks

MAX_LEVELS = 50
MAX_MISSING_SHARE = 0.5
# A spread this small beside the values themselves is rounding error.
CONSTANT = 1e-14
STATISTICS = ["missing", "fill", "centre", "scale", "prevalence"]


def learn_terms(
    columns: pd.DataFrame,
    tables: Tables,
    noun: str,
    account: list[str],
    preprocessing: Mapping[str, Preprocessing] = {},
    exempt: Collection[str] = (),
    groups: np.ndarray | None = None,
) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """The terms for these columns, and the levels of the categorical ones.

    The columns named in ``exempt`` pass every filter; ``groups`` holds each patient's subgroup.
    """
    terms, levels = _with_indicators(columns, tables, noun, account)
    logged = [layer for layer, steps in preprocessing.items() if steps.log2]
    terms["log2"] = terms["layer"].isin(logged) & (terms["level"] == "")
    everyone = np.ones(len(tables[""]), dtype=bool)
    terms = _informative(terms, tables, levels, everyone, noun, account)
    terms = _filtered(terms, preprocessing, exempt, account)
    if groups is not None:
        copies = {
            group: terms.assign(group=group).add_prefix(f"{group}:", axis=0) for group in sorted(set(groups))
        }
        terms = pd.concat(
            _informative(copy, tables, levels, groups == group, noun, account)
            for group, copy in copies.items()
        )

    incomplete = terms[terms["missing"] > 0].drop_duplicates(["column", "group"])
    if len(incomplete):
        account.append(
            f"Imputed {counted(int(incomplete['missing'].sum()), 'missing cell')} "
            f"in {counted(len(incomplete), noun)}: {listed(incomplete['column'].unique(), most=3)}."
        )
    used = set(terms["column"])
    kept_levels = {name: found for name, found in levels.items() if name in used}
    return terms[list(TERM_COLUMNS)].astype(TERM_COLUMNS), kept_levels


def _with_indicators(
    columns: pd.DataFrame, tables: Tables, noun: str, account: list[str]
) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """One term a numeric column, and one for each level of a categorical column but its first."""
    kinds = {layer: dict(zip(frame.columns, frame.dtypes, strict=True)) for layer, frame in tables.items()}
    rows: list[tuple[str, str, str, str, str, float]] = []
    levels, unusable, constant = {}, [], []
    for name, layer, label in columns.itertuples():
        if kinds[layer][label].kind in NUMERIC_KINDS:
            rows.append((name, name, layer, label, "", np.nan))
            continue
        column, source = tables[layer][label], source_name(layer)
        if column.isna().mean() > MAX_MISSING_SHARE:
            constant.append(name)
        elif is_meant_as_numbers(column):
            numbers(column, source)  # Raises, unless the stray words were in rows that have been dropped.
            rows.append((name, name, layer, label, "", np.nan))
        elif _is_free_text(column):
            unusable.append(name)
        elif len(found := find_levels(column, source)) < 2:
            constant.append(name)
        else:
            levels[name] = found
            codes = level_codes(column, found, source)
            usual = found[np.bincount(codes[codes >= 0]).argmax()]
            rows += [(f"{name}={level}", name, layer, label, level, level == usual) for level in found[1:]]
    if unusable and noun != "feature":
        raise InputError(
            f"{listed(unusable)} cannot be mandatory: it holds dates, IDs or too many categories."
        )
    _note_dropped(unusable, noun, "holding dates, IDs or too many categories", account)
    _note_dropped(constant, f"categorical {noun}", "constant or mostly missing", account)
    dtypes = dict.fromkeys(["name", "column", "layer", "label", "level"], "str") | {"usual": "float64"}
    terms = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    return terms.set_index("name").rename_axis(None).assign(group=""), levels


def _is_free_text(column: pd.Series) -> bool:
    distinct = column.nunique()
    hardly_repeats = distinct > max(5, column.count() / 2) and not isinstance(
        column.dtype, pd.CategoricalDtype
    )
    return bool(column.dtype.kind in "Mmc" or distinct > MAX_LEVELS or hardly_repeats)


def _informative(
    terms: pd.DataFrame, tables: Tables, levels: Levels, patients: Bools, noun: str, account: list[str]
) -> pd.DataFrame:
    """The terms that are mostly observed and vary among these patients, with their statistics."""
    statistics = np.empty((len(terms), len(STATISTICS)))
    usual = terms["usual"].to_numpy()
    for positions, values in raw_blocks(terms, tables, levels):
        statistics[positions] = _statistics(values if patients.all() else values[patients], usual[positions])
    terms = terms.assign(**dict(zip(STATISTICS, statistics.T, strict=True)))
    sparse = terms["missing"] > MAX_MISSING_SHARE * patients.sum()
    constant = ~sparse & (terms["scale"] <= CONSTANT * terms["centre"].abs())
    _note_dropped(terms.index[sparse].tolist(), noun, "mostly missing", account)
    _note_dropped(terms.index[constant].tolist(), noun, "constant", account)
    return terms[~(sparse | constant)]


def _statistics(values: Floats, usual: Floats) -> Floats:
    absent = np.isnan(values)
    missing = absent.sum(axis=0)
    prevalence = (np.count_nonzero(values, axis=0) - missing) / np.maximum(len(values) - missing, 1)
    # NaN sorts last, so the median of the observed cells is in the middle of those before it.
    ordered, observed = np.sort(values, axis=0), np.maximum(len(values) - missing, 1)
    middle = np.take_along_axis(ordered, np.stack([(observed - 1) // 2, observed // 2]), axis=0)
    fill = np.where(np.isnan(usual), middle.mean(axis=0), usual)
    # Measuring from the median makes the spread of a constant column exactly 0.
    deviations = np.where(absent, 0, values - fill)
    scale = deviations.std(axis=0, ddof=1 if len(values) > 1 else 0)
    return np.column_stack([missing, fill, fill + deviations.mean(axis=0), scale, prevalence])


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
        passes = steps.passes(own["prevalence"].to_numpy(), own["scale"].to_numpy() ** 2)
        keep[subject] = passes | own["column"].isin(exempt).to_numpy()
        if not passes.all():
            spared = keep[subject].sum() - passes.sum()
            account.append(
                f"Filters kept {keep[subject].sum():,} of {len(own):,} features in {source_name(layer)}"
                + (f", {spared:,} of them only for being in the graph." if spared else ".")
            )
    return terms[keep]


def _note_dropped(names: list[str], noun: str, reason: str, account: list[str]) -> None:
    if names:
        account.append(f"Dropped {counted(len(names), noun)} as {reason}: {listed(names, most=3)}.")
