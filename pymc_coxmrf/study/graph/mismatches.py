"""Why a graph's nodes and the features did not meet."""

import pandas as pd

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.io.graphs.edges import EdgeTable
from pymc_coxmrf.io.graphs.names import among, identifier_share
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.graph.pairing import feature_genes
from pymc_coxmrf.study.suffixes import SEPARATORS

MOST_SUFFIXES = 5


def explain_no_match(
    table: EdgeTable, pairs: pd.DataFrame, features: pd.DataFrame, candidates_in_graph: Bools
) -> str:
    nodes, labels = pd.Series(table.nodes.index), features["label"].astype("str")
    matched = pairs["feature"].nunique()
    if misses := case_mismatches(table, pairs, features):
        cause = f"{misses[0]} Spell them alike, and check that the species is the same."
    elif candidates_in_graph.sum() > matched:
        cause = "The columns that the graph joins were dropped as constant, mostly missing or filtered out."
    elif matched > 1:
        cause = f"{matched:,} features are in the graph, but no two of them are neighbours in one layer."
    elif set(nodes) == {str(number) for number in range(len(nodes))}:
        cause = "The nodes are only numbered: name them after the features (networkx.relabel_nodes)."
    elif (identifier_share(nodes) > 0.5) != (identifier_share(labels) > 0.5):
        cause = (
            "One side seems to use gene IDs and the other symbols. Give read_graph a table that translates "
            "them with ids= (--ids on the command line)."
        )
    elif suffixes := _suffixes_after_genes(labels, nodes):
        cause = (
            f"If the names end in their layer, pass suffixes={suffixes} (--suffixes {' '.join(suffixes)})."
        )
    else:
        cause = "Check that both name genes alike; ids= (--ids) translates between IDs and symbols."
    return (
        f"None of the graph's {counted(len(table.weights), 'edge')} joins two features. The nodes are "
        f"{listed(nodes)}; the features are {listed(features.index)}. {cause}"
    )


def _suffixes_after_genes(labels: pd.Series, nodes: pd.Series) -> list[str]:
    parts = labels.str.extract(rf"^(.+)[{SEPARATORS}]([^\W\d_]+)$").dropna()
    return list(parts[1][among(parts[0], nodes)].value_counts().index[:MOST_SUFFIXES])


def case_mismatches(table: EdgeTable, pairs: pd.DataFrame, features: pd.DataFrame) -> list[str]:
    """Names that differ only in case are reported, not matched: `met` may be metastasis rather than MET."""
    unmatched = table.nodes.index.delete(pairs["node"].unique())
    if unmatched.empty:
        return []
    genes = feature_genes(features)
    genes = genes.loc[~genes["feature"].isin(pairs["feature"]), "key"]
    close = genes[among(genes.str.upper(), unmatched.str.upper()) & ~among(genes, unmatched)].unique()
    if not len(close):
        return []
    return [f"Not matched, as upper and lower case differ from the graph's: {listed(close)}."]


def untranslated_nodes(table: EdgeTable, pairs: pd.DataFrame) -> list[str]:
    """In a merged graph one source may match while another, still in identifiers, is lost as a whole."""
    is_identifier = table.nodes.index.str.fullmatch(r"[a-z]{3,4}:\d+|\d+|(?:\d+\.)?ENS[A-Z]*[\d.]+")
    is_identifier &= table.nodes["other_names"] == ""
    if not is_identifier.any() or is_identifier.iloc[pairs["node"]].any():
        return []
    names = listed(table.nodes.index[is_identifier], 3)
    return [f"No node that is named by an identifier matched ({names}); ids= translates identifiers."]
