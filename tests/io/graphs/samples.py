"""A made-up pathway, and plain views of graphs for comparing them."""

import pandas as pd

from pymc_coxmrf.study.graph.matching import match_graph

KGML = """<?xml version="1.0"?>
<!DOCTYPE pathway SYSTEM "KGML_v0.7.2_.dtd">
<pathway name="path:hsa99999" org="hsa" number="99999">
  <entry id="1" name="hsa:1 hsa:2" type="gene"><graphics name="AAA, A1..." x="10" y="20"/></entry>
  <entry id="2" name="hsa:3" type="gene"><graphics name="CCC" x="30" y="40"/></entry>
  <entry id="3" name="hsa:4" type="gene"><graphics type="line" coords="1,2,3,4"/></entry>
  <entry id="4" name="undefined" type="group"><component id="2"/><component id="3"/></entry>
  <entry id="5" name="cpd:C00001" type="compound"/>
  <entry id="6" name="hsa:3 hsa:5" type="gene"><graphics x="99" y="99"/></entry>
  <entry id="7" name="path:hsa00001" type="map"/>
  <relation entry1="1" entry2="4" type="PPrel"><subtype name="activation" value="--&gt;"/></relation>
  <relation entry1="2" entry2="1" type="PPrel"/>
  <relation entry1="6" entry2="5" type="PCrel"/>
  <relation entry1="6" entry2="6" type="PPrel"/>
  <relation entry1="6" entry2="7" type="maplink"/>
</pathway>
"""
SYMBOL_EDGES = {(3 * a, 3 * b): 1 for a, b in ("AC", "AD", "BC", "BD", "CD")}


def edges_of(graph):
    return {tuple(sorted((u, v))): weight for u, v, weight in graph.edges(data="weight")}


def columns(*labels, **layers):
    rows = {label: ("", label) for label in labels}
    rows |= {f"{layer}:{label}": (layer, label) for layer, own in layers.items() for label in own}
    return pd.DataFrame(rows.values(), index=list(rows), columns=["layer", "label"])


def in_groups(candidates, *groups):
    return pd.concat(candidates.assign(group=group).add_prefix(f"{group}:", axis=0) for group in groups)


def match(graph, candidates, features=None):
    """The matched edges by feature name, and the account as one string."""
    features = candidates if features is None else features
    result = match_graph(graph, features if "group" in features else features.assign(group=""), candidates)
    dense = result.adjacency.toarray()
    assert result.adjacency.format == "csr"
    assert dense.dtype == "float64"
    assert (dense == dense.T).all()
    assert not dense.diagonal().any()
    assert result.positions.shape == (len(features), 2)
    names = features.index
    edges = {tuple(sorted((names[i], names[j]))): dense[i, j] for i, j in zip(*dense.nonzero(), strict=True)}
    return edges, " ".join(result.account)
