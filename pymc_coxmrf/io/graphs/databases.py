"""What the tables of interaction databases need beyond their two columns of genes.

Column names here are in lower case without punctuation.
"""

import re

import numpy as np
import pandas as pd

from pymc_coxmrf.io.graphs.edges import (
    EdgeTable,
    build_edges,
    expand_edges,
    merge_graphs,
    node_table,
    pairs_within,
)
from pymc_coxmrf.io.wording import counted

ORGANISM = re.compile(r"organism(id)?interactor[ab]|organism[ab]id|taxidinteractor[ab]")
COMPLEX = "COMPLEX:"


def usable_rows(cells: pd.DataFrame, header: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The rows that are interactions within one organism, and a note on the others."""
    if "participanta" in header:  # Pathway Commons lists the participants in a second table below.
        return cells[~(cells.iloc[:, header.index("participanta")] == "PARTICIPANT").cummax()], []
    organisms = cells.iloc[:, [i for i, name in enumerate(header) if ORGANISM.fullmatch(name)]].fillna("")
    if organisms.shape[1] != 2 or organisms.empty:
        return cells, []
    # Symbols recur between organisms: yeast's CDC20 and RAD51 are spelt as the human genes are.
    usual = organisms.melt()["value"].mode()[0]
    kept = (organisms == usual).all(axis=1)
    note = f"Kept the commonest organism, {usual}; left out {counted((~kept).sum(), 'row')} with another."
    return cells[kept], [] if kept.all() else [note]


def has_own_scales(header: list[str]) -> bool:
    """BioGRID's score is whatever each publication reported, p-values included, so it is no weight."""
    return any(name.startswith("biogrid") or name == "experimentalsystem" for name in header)


def complex_names(cells: pd.DataFrame, header: list[str], ends: list[int]) -> pd.Series:
    """The complexes, which OmniPath writes as COMPLEX:P05412_P17535 or, by symbol, JUN_JUND."""
    found = []
    for end in ends:
        names, identifiers = cells.iloc[:, end], header[end].removesuffix("genesymbol")
        if identifiers in header:
            found.append(names[cells.iloc[:, header.index(identifiers)].str.startswith(COMPLEX)])
        else:  # A few genes have an underscore too, as in C4B_2 and APOBEC3A_B.
            found.append(names[names.str.contains(r"_[A-Z]\w")])
    return pd.concat(found)


def with_complexes_opened(table: EdgeTable, complexes: pd.Series) -> EdgeTable:
    """A complex stands for its members, which are joined to each other, as in KGML."""
    names = pd.Series(table.nodes.index)
    is_complex = names.isin(complexes.unique())
    if not is_complex.any():
        return table
    members = names[is_complex].str.removeprefix(COMPLEX).str.split("_").explode().astype("str")
    genes = pd.concat([members, names[~is_complex]])
    left, right, edge = expand_edges(table.first, table.second, genes.index.to_numpy(), len(names))
    between = build_edges(node_table(genes), left, right, table.weights[edge])
    strongest = np.max(table.weights, initial=0) or 1.0
    within = build_edges(node_table(members), *pairs_within(members.index.to_numpy()), strongest)
    opened = merge_graphs([between, within])
    note = f"The members of {is_complex.sum():,} complexes take their edges, and are joined to each other."
    return EdgeTable(opened.nodes, opened.first, opened.second, opened.weights, (*table.notes, note))
