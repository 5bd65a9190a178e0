"""Which labels of an omics table are genes, and which genes they are."""

import re

import numpy as np
import pandas as pd

from pymc_coxmrf.io.tables.cells import as_labels
from pymc_coxmrf.io.tables.identifiers import FEATURE_ID, is_named

GENE_SYMBOL = re.compile(r"(hugo|hgnc|gene)symbol")
GENE_NUMBER = re.compile(r"(entrez|ensembl|ncbi)(gene)?(id)?|(gene|locus|hgnc)id")
ANNOTATION = re.compile(
    f"{FEATURE_ID.pattern}|{GENE_NUMBER.pattern}|description|name|cytoband"
    "|chr|chrom|chromosome|start|end|strand|length|gene(bio)?type"
)
# Of STAR, HTSeq and featureCounts. R puts an X before a leading underscore.
READ_TALLY = re.compile(
    r"n(unmapped|multimapping|nofeature|ambiguous)|unassigned(unmapped|ambiguity|nofeatures|multimapping)"
    r"|x?(nofeature|ambiguous|toolowaqual|notaligned|alignmentnotunique)|(grand)?total(reads|counts?)?"
    r"|sum|lib(rary)?size"
)
# A spreadsheet turns both MARC1 and MARCH1 into 1-Mar, Mar-01, 2024-03-01 or 45352.
DATE = r"\d.*|[^\W\d]{3,5}[-./ ]+\d+"


def without_annotations(frame: pd.DataFrame) -> pd.DataFrame:
    """Of a table with genes in rows, the columns that can be samples."""
    return frame.loc[:, [not is_named(ANNOTATION, name) for name in frame.columns]]


def distinct_names(names: pd.Series, numbers: pd.Series | None) -> pd.Series:
    """The names, with its ID after each date that stands for several genes: "1-Mar (64757)"."""
    names = as_labels(names.reset_index(drop=True))
    dates = names[names.duplicated(keep=False) & names.astype("str").str.fullmatch(DATE)]
    if numbers is None:
        # Only their order tells them apart. A plain number may be an Entrez ID with several probes.
        dates = dates[~dates.astype("str").str.fullmatch(r"\d+(_\w+)?")]
        tags = "row " + (dates.groupby(dates).cumcount() + 1).astype("str")
    else:
        tags = as_labels(numbers.reset_index(drop=True)[dates.index]).fillna("no ID")
    shared = dates.index[np.asarray(tags.groupby(dates).transform("nunique") > 1)]
    names[shared] = [f"{dates[row]} ({tags[row]})" for row in shared]
    return names
