"""Telling a graph's own edges from the ties that any graph gets in a study with layers or subgroups."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf.study.graph.pairing import feature_genes
from pymc_coxmrf.study.recipe import Recipe


def own_edges(graph: csr_array, recipe: Recipe) -> csr_array:
    """Without the edges between features of one gene, or of one column, in different layers or subgroups."""
    features, parts = recipe.features, ["layer", "label", "group"]
    block = features.groupby(["layer", "group"]).ngroup().to_numpy()
    if not block.any():
        return graph
    columns = pd.concat([features[parts], recipe.copies[parts]])
    stands_for = features.index.get_indexer([*features.index, *recipe.copies["of"]])
    labels = pd.DataFrame({"feature": np.arange(len(columns)), "key": columns["label"].to_numpy()})
    names = pd.concat([feature_genes(columns), labels])
    named = csr_array((np.ones(len(names)), (stands_for[names["feature"]], names["key"].factorize()[0])))
    edges = graph.tocoo()
    own = block[edges.row] == block[edges.col]
    own[~own] = (named[edges.row[~own]] * named[edges.col[~own]]).sum(axis=1) == 0
    return csr_array((edges.data[own], (edges.row[own], edges.col[own])), graph.shape)
