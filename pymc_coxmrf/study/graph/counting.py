"""What a graph holds in each layer."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, triu


def count_by_layer(graph: csr_array, features: pd.DataFrame) -> pd.DataFrame:
    """A row for each layer, for each two layers that edges join, and for the whole."""
    layer, names = features["layer"].replace("", "table").factorize()
    edges = triu(graph, format="coo")
    low, high = np.sort([layer[edges.row], layer[edges.col]], axis=0)
    connected = np.diff(graph.indptr) > 0
    rows = {
        name: ((layer == own).sum(), connected[layer == own].sum(), ((low == own) & (high == own)).sum())
        for own, name in enumerate(names)
    }
    for one, other in zip(*np.unique([low[low < high], high[low < high]], axis=1), strict=True):
        rows[f"{names[one]} – {names[other]}"] = (None, None, ((low == one) & (high == other)).sum())
    table = [*rows.values(), (len(layer), connected.sum(), edges.nnz)]
    index = pd.Index([*rows, "all"], name="layer")
    return pd.DataFrame(table, index, ["features", "nodes", "edges"], dtype="Int64")
