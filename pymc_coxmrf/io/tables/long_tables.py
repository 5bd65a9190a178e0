"""Tables with a row for each sample and gene: lists of mutations (MAF) and long copy-number tables."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import as_labels, tidy_column
from pymc_coxmrf.io.tables.genes import GENE_NUMBER, GENE_SYMBOL, distinct_names
from pymc_coxmrf.io.tables.identifiers import ANY_ID, FEATURE_ID, SAMPLE_ID, find_column, is_named
from pymc_coxmrf.io.wording import listed

MAF_CLASS = re.compile(r"variantclassification")
VARIANT_CLASS = re.compile(f"{MAF_CLASS.pattern}|mutationtype")
VALUE = re.compile(r"value|cna?|copynumber|expression|counts?|tpm|fpkm")
SILENT = re.compile(
    r"(silent|synonymous|intron|igr|intergenic|[35](prime)?(utr|flank)|utr|(linc|nc)?rna|noncoding"
    r"|upstream|downstream|spliceregion|targetedregion|denovostart|unknown).*"
)
SEQUENCED = re.compile(r"#\s*sequenced_samples:(.*)", re.IGNORECASE)
NO_GENE = ["Unknown", "NA", ".", "0"]

# Keys of DataFrame.attrs, which say that a gene, or a patient, who is not in the frame has only zeros.
CHANGES_ONLY, ALL_SEQUENCED = "changes_only", "all_sequenced"


def is_maf(names: list[str]) -> bool:
    return all(any(is_named(kind, name) for name in names) for kind in (MAF_CLASS, FEATURE_ID, ANY_ID))


def widened(frame: pd.DataFrame, source: str, preamble: str = "") -> pd.DataFrame:
    """A long table as samples × genes; any other table as it is."""
    if (values := find_column(frame, VARIANT_CLASS, VALUE)) is None:
        return frame
    genes, samples = find_column(frame, GENE_SYMBOL, FEATURE_ID), find_column(frame, SAMPLE_ID, ANY_ID)
    mutations = is_named(VARIANT_CLASS, values.name)
    # A clinical table may say which gene was mutated, and how, but has each patient once.
    if genes is None or samples is None or (samples.is_unique and not is_named(MAF_CLASS, values.name)):
        return frame
    names = distinct_names(genes, find_column(frame, GENE_NUMBER))
    names, amounts = names.mask(names.isin(NO_GENE)), _amounts(values, mutations, source)
    if mutations:
        names = names.where(amounts > 0)
    sequenced = [name for line in SEQUENCED.findall(preamble) for name in re.findall(r'[^\s,;"]+', line)]
    rows, row_labels = pd.concat([as_labels(samples), pd.Series(sequenced, dtype=object)]).factorize(
        sort=True
    )
    columns, column_labels = names.factorize(sort=True)
    limits.check_shape(len(row_labels), len(column_labels), source)
    rows = rows[: len(columns)]
    known = (rows >= 0) & (columns >= 0)
    rows, columns, amounts = rows[known], columns[known], amounts[known]

    # Calls of copy number without a single 0 are a list of the changes alone, as a MAF is.
    shape = len(row_labels), len(column_labels)
    changes_only = mutations or (len(amounts) < np.prod(shape) and np.isin(amounts, [-2, -1, 1, 2]).all())
    matrix = np.zeros(shape, np.int8) if changes_only else np.full(shape, np.nan)
    matrix[rows, columns] = amounts
    if len(clashes := np.flatnonzero(~np.isclose(matrix[rows, columns], amounts, equal_nan=True))):
        sample, gene = row_labels[rows[clashes[0]]], column_labels[columns[clashes[0]]]
        raise InputError(f"Sample {sample!r} has different values for {gene!r} in {source}. Keep one row.")
    wide = pd.DataFrame(matrix, row_labels.rename(samples.name), column_labels, copy=False)
    wide.attrs = {CHANGES_ONLY: True} if changes_only else {}
    return wide


def mark_all_sequenced(frame: pd.DataFrame, source: str) -> None:
    if not frame.attrs.get(CHANGES_ONLY):
        raise InputError(f"Only a list of mutations, such as a MAF, can be all sequenced; {source} is none.")
    frame.attrs[ALL_SEQUENCED] = True


def with_unchanged_genes(frame: pd.DataFrame, needed: Iterable[str]) -> pd.DataFrame:
    """A MAF of a few new patients does not mention most of the genes that a fit uses."""
    if not frame.attrs.get(CHANGES_ONLY):
        return frame
    return frame.reindex(columns=frame.columns.union(list(needed), sort=False).unique(), fill_value=0)


def _amounts(values: pd.Series, mutations: bool, source: str) -> Floats:
    if mutations:
        non_silent = [kind for kind in values.dropna().unique() if not is_named(SILENT, kind)]
        return np.asarray(values.isin(non_silent), dtype=float)
    numbers = values if values.dtype.kind in "fiu" else tidy_column(values)
    if numbers.dtype.kind not in "fiu":
        words = numbers[pd.to_numeric(numbers, errors="coerce").isna()].dropna().unique()
        raise InputError(
            f"Column {values.name!r} of {source} should hold numbers but has {listed(words, 3)}."
        )
    return np.asarray(numbers.to_numpy(dtype=float, na_value=np.nan))
