"""Tables that translate between gene identifiers and symbols."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges
from pymc_coxmrf.io.graphs.names import among, gene_keys, identifier_share, join_names, split_names
from pymc_coxmrf.io.graphs.table_formats import read_cells
from pymc_coxmrf.io.wording import counted, listed

type IdSource = str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, str] | Mapping[int, str]

SYMBOL_COLUMN = r"((gene|hgnc)[ _.]?)?symbol|(preferred|(external_)?gene)[ _.]name"
ID_COLUMN = r"^(?:id|hgnc_id|uniprot_ids)$|entrez|ensembl|probe|(?:gene|stable|protein)\)?[ _.]?id$"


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

    identifiers, symbols = _named_columns(rows) or _two_columns(rows, header)
    pairs = identifiers.to_frame("id").join(split_names(symbols, "///").to_frame("symbol")).dropna()
    pairs = pairs.astype("str").apply(lambda column: column.str.strip())
    return pairs[~pairs.isin(["", "-", "---", "NA", "?"]).any(axis=1)].drop_duplicates(ignore_index=True)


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
    earlier = split_names(table.nodes["other_names"].reset_index(drop=True))
    aliases = pd.concat([earlier, known.set_index("index")["id"], symbols[is_shared]])
    nodes = table.nodes.assign(other_names=join_names(aliases, names.index)).set_axis(pd.Index(renamed.array))

    notes = list(table.notes)
    if len(symbols):
        notes.append(f"Translated {symbols.index.nunique():,} of {counted(len(names), 'node')} to symbols.")
    unknown = names[~is_symbol & ~names.index.isin(symbols.index)]
    if len(unknown):
        notes.append(f"Found no symbol for {counted(len(unknown), 'node')}: {listed(unknown)}.")
    return build_edges(nodes, table.first, table.second, table.weights, *notes)


def _named_columns(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series] | None:
    """The identifiers and symbols of a wider table, whose header says what is what.

    Synonyms are left out: many name several genes, or clinical variables (ER, AGE).
    """
    is_symbol = rows.columns.str.fullmatch(SYMBOL_COLUMN)
    is_id = rows.columns.str.contains(ID_COLUMN) & ~is_symbol
    if rows.shape[1] < 3 or is_symbol.sum() != 1 or not is_id.any():
        return None
    symbols = rows.iloc[:, is_symbol.argmax()]
    identifiers = [split_names(column, "|") for _, column in rows.loc[:, is_id].items()]
    if "dbxrefs" in rows:  # NCBI's gene_info
        identifiers.append(split_names(rows["dbxrefs"], "|").str.extract(r"^(?:Ensembl|HGNC):(\D.*)")[0])
    if "prev_symbol" in rows:  # HGNC's; safe only if no other gene has or had it
        former = split_names(rows["prev_symbol"], "|")
        identifiers.append(former[~former.duplicated(keep=False) & ~among(former, symbols)])
    return pd.concat(identifiers), symbols


def _two_columns(rows: pd.DataFrame, header: list[str]) -> tuple[pd.Series, pd.Series]:
    if rows.shape[1] == 3 and header[0] in ("", "Unnamed: 0"):  # Row numbers from R or pandas.
        rows = rows.iloc[:, 1:]
    if rows.shape[1] != 2:
        raise InputError(
            "ids must be a table of two columns (identifier and symbol), NCBI's gene_info, HGNC's complete "
            f"set or STRING's protein.info, but it has {counted(rows.shape[1], 'column')}: {listed(header)}."
        )
    first, second = rows.iloc[:, 0], rows.iloc[:, 1]
    is_reversed = identifier_share(second.dropna()) > identifier_share(first.dropna()) + 0.25
    return (second, first) if is_reversed else (first, second)
