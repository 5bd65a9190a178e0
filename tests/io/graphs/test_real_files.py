import pandas as pd
import pytest

from pymc_coxmrf.io.graphs.reading import load_graph, read_graph
from tests.io.graphs.samples import columns, match

# Nodes and distinct undirected edges without loops, counted by other code than these readers.
COUNTS = {
    "ErbB_signaling_pathway.sif": (91, 239),
    "deregnet_subgraph_igraph.graphml": (15, 16),
    "h.all.v7.0.symbols.gmt": (4384, 590_609),
    "hsa04110.xml": (124, 630),
    "hsa05200.xml": (526, 2126),
    "hsa05224.xml": (147, 549),
    "kegg_hsa_all.sif": (5522, 52_068),
    "string_interactions.tsv": (68, 891),
}


def test_every_file_has_the_right_counts(real_data):
    tables = {path.name: load_graph(path) for path in (real_data / "graphs").iterdir()}
    assert {name: (len(table.nodes), len(table.weights)) for name, table in tables.items()} == COUNTS


def test_breast_cancer_pathway_on_its_cohort(real_data):
    graph = read_graph(real_data / "graphs/hsa05224.xml", ids=real_data / "entrez_symbol.csv.gz")
    genes = pd.read_csv(real_data / "tcga_brca/brca_490.csv.gz", nrows=0).columns[5:]
    edges, account = match(graph, columns(*genes))
    assert len(edges) == 538
    assert {("AKT1", "PTEN"), ("AKT1", "PIK3CA"), ("CCND1", "CDK4")} <= set(edges)
    assert "140 of 490 features" in account


def test_antibodies_take_their_genes_scores(real_data):
    antibodies = pd.read_csv(real_data / "cbioportal/data_rppa.txt", sep="\t", usecols=[0]).iloc[:, 0]
    path = real_data / "graphs/string_interactions.tsv"
    scores = pd.read_csv(path, sep="\t").set_index(["#node1", "node2"])["combined_score"]
    edges, _ = match(load_graph(path), columns(*antibodies))
    assert edges["EGFR|EGFR_pY1068", "MAPK1|ERK2"] == pytest.approx(scores["EGFR", "MAPK1"])
