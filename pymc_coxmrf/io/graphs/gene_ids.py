"""Tables that translate between gene identifiers and symbols."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import (
    EdgeTable,
    among,
    build_edges,
    join_names,
    other_names,
)
from pymc_coxmrf.io.graphs.names import gene_keys
from pymc_coxmrf.io.graphs.table_formats import read_cells
from pymc_coxmrf.io.wording import counted, listed

type IdSource = str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, str] | Mapping[int, str]


def read_ids(source: IdSource) -> pd.DataFrame:
    """Distinct pairs of `id` and `symbol`; either may occur several times."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()))
    if isinstance(source, pd.DataFrame):
        rows, header = source.astype("str"), [str(column) for column in source.columns]
    elif isinstance(source, str | PathLike):
        cells = read_cells(Path(source))
        # If the first row is a header, it becomes a pair that matches nothing.
        header = cells.columns.tolist()
        rows = pd.concat([pd.DataFrame([header], dtype="str"), cells.set_axis(range(len(header)), axis=1)])
    else:
        raise InputError(f"ids must be a file, a DataFrame or a dict, not {type(source).__name__}.")
    rows = rows.set_axis([name.strip("# ").lower() for name in header], axis=1).reset_index(drop=True)

    if {"geneid", "symbol", "dbxrefs"} <= set(rows.columns):
        pairs = _gene_info_pairs(rows)
    elif {"hgnc_id", "symbol", "entrez_id"} <= set(rows.columns):
        pairs = _hgnc_pairs(rows)
    elif rows.shape[1] > 2 and (named := _named_pairs(rows)) is not None:
        pairs = named
    else:
        pairs = _two_column_pairs(rows, header)
    return pairs.drop_duplicates(ignore_index=True)


def translate(table: EdgeTable, ids: pd.DataFrame) -> EdgeTable:
    """Name nodes by symbol, and keep their identifiers as other names by which features can match."""
    names = pd.Series(table.nodes.index, dtype="str")
    keys = gene_keys(names)
    ids = ids.assign(id_key=gene_keys(ids["id"]), symbol_key=gene_keys(ids["symbol"]))
    is_symbol = among(keys, ids["symbol_key"])
    found = keys[~is_symbol].rename("id_key").reset_index().merge(ids, on="id_key")
    if found.empty and not is_symbol.any():
        raise InputError(
            f"The ids table knows none of the graph's nodes. The nodes are {listed(names, 3)}; "
            f"the table translates {listed(ids['id'], 3)} to {listed(ids['symbol'], 3)}."
        )
    symbols = found.drop_duplicates(["index", "symbol"]).set_index("index")["symbol"]
    # An identifier with several symbols keeps its name, and all of them match it.
    is_shared = symbols.index.duplicated(keep=False)
    renamed = symbols[~is_shared].reindex(names.index).fillna(names)

    known = gene_keys(renamed).rename("symbol_key").reset_index().merge(ids, on="symbol_key")
    earlier = other_names(table.nodes.reset_index(drop=True))
    aliases = join_names(pd.concat([earlier, known.set_index("index")["id"], symbols[is_shared]]))
    nodes = table.nodes.assign(other_names=aliases.reindex(names.index, fill_value="").array)
    nodes = nodes.set_axis(pd.Index(renamed.array))
    if nodes.index.is_unique:
        result = replace(table, nodes=nodes, notes=())
    else:
        result = build_edges(nodes, table.first, table.second, table.weights)

    notes = []
    if len(symbols):
        notes.append(f"Translated {symbols.index.nunique():,} of {counted(len(names), 'node')} to symbols.")
    unknown = names[~is_symbol & ~names.index.isin(symbols.index)]
    if len(unknown):
        notes.append(f"Found no symbol for {counted(len(unknown), 'node')}: {listed(unknown)}.")
    return replace(result, notes=(*table.notes, *notes, *result.notes))


def identifier_share(names: pd.Series) -> float:
    """The share of names that look like database numbers (7157, hsa:7157, ENSG00000141510, 201746_at)."""
    return float(names.str.contains(r"^(?:\w+:)?\d+(?:\.0)?$|\d{4}").mean()) if len(names) else 0.0


def _named_pairs(rows: pd.DataFrame) -> pd.DataFrame | None:
    """A wider table, such as STRING's protein.info or a BioMart export, whose header says what is what."""
    is_symbol = rows.columns.str.fullmatch(
        r"((gene|hgnc)[ _.]?)?symbol|(preferred|(external_)?gene)[ _.]name"
    )
    is_id = rows.columns.str.contains(r"^id$|entrez|ensembl|probe|(?:gene|stable|protein)\)?[ _.]?id$")
    identifiers = [rows.iloc[:, i] for i in np.flatnonzero(is_id & ~is_symbol)]
    if is_symbol.sum() != 1 or not identifiers:
        return None
    return _pairs(pd.concat(identifiers), rows.iloc[:, is_symbol.argmax()].str.split("///").explode())


def _two_column_pairs(rows: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    if rows.shape[1] == 3 and header[0] in ("", "Unnamed: 0"):  # Row numbers from R or pandas.
        rows = rows.iloc[:, 1:]
    if rows.shape[1] != 2:
        raise InputError(
            "ids must be a table of two columns (identifier and symbol), NCBI's gene_info, HGNC's complete "
            f"set or STRING's protein.info, but it has {counted(rows.shape[1], 'column')}: {listed(header)}."
        )
    first, second = rows.iloc[:, 0], rows.iloc[:, 1]
    if identifier_share(second.dropna()) > identifier_share(first.dropna()) + 0.25:
        first, second = second, first
    return _pairs(first, second.str.split("///").explode())


def _gene_info_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Synonyms are left out: many name several genes, or clinical variables (ER, AGE)."""
    references = rows["dbxrefs"].str.split("|").explode().dropna().astype("str")
    references = references[references.str.match("Ensembl:|HGNC:")].str.replace(r"^\w+:", "", regex=True)
    identifiers = pd.concat([rows["geneid"], references[~references.str.isdigit()]])
    return _pairs(identifiers, rows["symbol"])


def _hgnc_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    columns = rows.columns.intersection(["hgnc_id", "entrez_id", "ensembl_gene_id", "uniprot_ids"])
    identifiers = [rows[column].str.split("|").explode() for column in columns]
    if "prev_symbol" in rows:
        former = rows["prev_symbol"].str.split("|").explode().dropna()
        # A former symbol is safe only if no other gene has or had it.
        identifiers.append(former[~former.duplicated(keep=False) & ~among(former, rows["symbol"])])
    return _pairs(pd.concat(identifiers), rows["symbol"])


def _pairs(identifiers: pd.Series, symbols: pd.Series) -> pd.DataFrame:
    """Identifiers and symbols that come from the same row."""
    pairs = identifiers.to_frame("id").join(symbols.to_frame("symbol")).dropna().astype("str")
    pairs = pairs.assign(id=pairs["id"].str.strip(), symbol=pairs["symbol"].str.strip())
    return pairs[~pairs.isin(["", "-", "---", "NA", "?"]).any(axis=1)]
