"""Renaming a graph's nodes from gene identifiers to symbols."""

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges
from pymc_coxmrf.io.graphs.names import among, gene_keys, join_names, split_names
from pymc_coxmrf.io.wording import counted, listed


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
