"""Reading the tables that pair gene identifiers with symbols."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.names import among, identifier_share, split_names
from pymc_coxmrf.io.graphs.table_formats import read_text_frame
from pymc_coxmrf.io.wording import counted, listed, plain_name

type IdSource = str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, str] | Mapping[int, str]
# Identifiers and symbols, which belong together if they have the same index.
type Columns = tuple[pd.Series, pd.Series]

# Headers in lower case without punctuation, symbols in order of preference. Synonyms are never used:
# many name several genes, or clinical variables (ER, AGE).
SYMBOL_COLUMNS = (
    "(approved|hgnc|hugo|gene)?symbol",
    "preferredname|(external|associated)?genename|(mgi|rgd)symbol",
    "gene",  # Xena's probe maps
)
ID_COLUMNS = (
    r"id|idref|ens(embl)?(gene)?|(entrez|ncbi)(gene)?|\w*probe|uniprot"
    r"|(hgnc|\w*(entrez|ncbi|ensembl|uniprot|probe|gene|stable|protein)\w*)(?<!family)(?<!group)ids?(suppliedby\w+)?"
)
FORMER_COLUMNS = "prev(ious)?symbols?"
NO_NAME = ["", "-", "---", "NA", "?", "."]

# The third column of STRING's aliases says what each is. The names differ between its versions.
STRING_SYMBOLS = ("HGNC_symbol|BioMart_HUGO", "Ensembl_HGNC|Ensembl_EntrezGene", "UniProt_GN_Name|UniProt_GN")
STRING_IDS = r"Ensembl_gene|HGNC_(?:entrez_id|Entrez_Gene_ID|ensembl_gene_id|hgnc_id)|UniProt_DR_GeneID"


def read_ids(source: IdSource) -> pd.DataFrame:
    """Distinct pairs of `id` and `symbol`; either may occur several times."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()))
    if isinstance(source, pd.DataFrame):
        rows, header = source.astype("str"), [str(column) for column in source.columns]
    elif isinstance(source, str | PathLike):
        cells = read_text_frame(Path(source))
        # If the first row is a header, it becomes a pair that matches nothing.
        header = cells.columns.tolist()
        rows = pd.concat([pd.DataFrame([header], dtype="str"), cells.set_axis(range(len(header)), axis=1)])
    else:
        raise InputError(f"ids must be a file, a DataFrame or a dict, not {type(source).__name__}.")
    rows = rows.set_axis(pd.Index(map(plain_name, header), dtype="str"), axis=1).reset_index(drop=True)

    identifiers, symbols = _string_aliases(rows) or _named_columns(rows) or _two_columns(rows, header)
    pairs = identifiers.str.strip().to_frame("id").join(split_names(symbols, "///|[,;|]").rename("symbol"))
    return pairs[~pairs.isin(NO_NAME).any(axis=1)].dropna().drop_duplicates(ignore_index=True)


def _named_columns(rows: pd.DataFrame) -> Columns | None:
    """A wider table, whose header says what is what."""
    if rows.shape[1] < 3:
        return None
    for status in _columns(rows, "status"):
        rows = rows[~status.reindex(rows.index).str.contains("(?i)withdrawn")]
    identifiers, spellings = [_identifiers(column) for column in _columns(rows, ID_COLUMNS)], []
    for column in (column for pattern in SYMBOL_COLUMNS for column in _columns(rows, pattern)):
        names = column[~column.isin(NO_NAME)].dropna()
        # A column called "gene" may hold identifiers, and one called "gene name" descriptions.
        if column.name == "gene" and identifier_share(names.iloc[1:]) > 0.9:
            identifiers.append(names)
        elif names.iloc[1:].str.contains(r"\w \w").sum() <= len(names) // 4:
            spellings.append(names)
    if not spellings or not identifiers:
        return None
    symbols = pd.concat(spellings)
    symbols, former = symbols[~symbols.index.duplicated()], symbols[symbols.index.duplicated()]

    for references in _columns(rows, "dbxrefs"):  # NCBI's gene_info
        identifiers.append(split_names(references, r"\|").str.extract(r"^(?:Ensembl|HGNC):(\D.*)")[0])
    former = split_names(pd.concat([former, *_columns(rows, FORMER_COLUMNS)]), "[,|]")
    # A second or former symbol is safe only if no other gene has or had it.
    owners = symbols.reindex(former.index).groupby(former.to_numpy()).transform("nunique")
    return pd.concat([*identifiers, former[(owners == 1).to_numpy() & ~among(former, symbols)]]), symbols


def _columns(rows: pd.DataFrame, pattern: str) -> list[pd.Series]:
    return [column for name, column in rows.items() if re.fullmatch(pattern, name)]


def _identifiers(column: pd.Series) -> pd.Series:
    """Bare numbers pass for Entrez IDs, so HGNC's get their prefix and a count of the rows is dropped."""
    names = split_names(column, "[,|]|///")
    if column.name == "hgncid":
        return names.str.replace(r"^(\d+)(\.0)?$", r"HGNC:\1", regex=True)
    if column.name == "id":
        numbers = pd.to_numeric(names, errors="coerce").dropna()
        if len(numbers) > 1 and numbers.iloc[0] <= 1 and (numbers.diff().iloc[1:] == 1).all():
            return names.iloc[:0]
    return names


def _string_aliases(rows: pd.DataFrame) -> Columns | None:
    """Known by its values, since the header is a comment in some versions."""
    if {"stringproteinid", "alias", "source"} <= set(rows.columns):
        rows = rows[["stringproteinid", "alias", "source"]]
    if rows.shape[1] != 3 or not rows.iloc[:100, 2].str.contains("Ensembl_|UniProt_").any():
        return None
    aliases, sources = rows.iloc[:, 1].set_axis(rows.iloc[:, 0]), rows.iloc[:, 2].astype("category")

    def of_kind(pattern: str) -> pd.Series:
        return aliases[sources.str.contains(rf"(?:{pattern})(?:$|[ (])", na=False).to_numpy(bool)].dropna()

    symbols = pd.concat(map(of_kind, STRING_SYMBOLS))
    symbols = symbols[~symbols.str.contains(r"\s|^HGNC:|^\d+$")]
    symbols = symbols[~symbols.index.duplicated()]
    return pd.concat([symbols.index.to_series(), of_kind(STRING_IDS)]), symbols


def _two_columns(rows: pd.DataFrame, header: list[str]) -> Columns:
    if rows.shape[1] == 3 and header[0] in ("", "Unnamed: 0"):  # Row numbers from R or pandas.
        rows = rows.iloc[:, 1:]
    if rows.shape[1] != 2:
        raise InputError(
            "ids must be a table of two columns, identifier and symbol, or one whose header names them, as "
            f"in 'gene_id' and 'symbol', but it has {counted(rows.shape[1], 'column')}: {listed(header)}."
        )
    first, second = rows.iloc[:, 0], rows.iloc[:, 1]
    is_reversed = identifier_share(second.dropna()) > identifier_share(first.dropna()) + 0.25
    return (second, first) if is_reversed else (first, second)
