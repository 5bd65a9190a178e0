"""True and false selections without the graph, with its calibrated strength, and with that learned.

Each cohort's model is built once, and sampled under the three priors.
"""

import argparse
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import header, row

import pymc_coxmrf as cm
from pymc_coxmrf.evidence.reruns import Reruns
from pymc_coxmrf.families import family_of

OUTCOME = {"time": "time", "event": "event"}
PLANTED, EFFECT, DRAWS = 10, 0.3, 250
# Censoring that leaves about 190 events among the 456 patients.
MEAN_FOLLOW_UP = 0.68


def connected_genes(graph, rng):
    """A random walk's worth: each new gene is a neighbour of one already chosen."""
    large = sorted(gene for part in nx.connected_components(graph) if len(part) >= PLANTED for gene in part)
    genes = [rng.choice(large)]
    while len(genes) < PLANTED:
        genes.append(rng.choice(sorted(nx.node_boundary(graph, genes))))
    return genes


def unconnected_genes(graph, rng, features):
    """Genes of the graph of which no two are neighbours, topped up from outside it if it is too dense."""
    genes = []
    for gene in [*rng.permutation(sorted(graph)), *rng.permutation(features.difference(list(graph)))]:
        if len(genes) < PLANTED and not any(graph.has_edge(gene, other) for other in genes):
            genes.append(gene)
    return genes


def make_cohort(scenario, table, graph, rng):
    """A table, its graph and the features that matter in it."""
    if table is None:
        study = cm.simulate(random_seed=int(rng.integers(2**31)))
        table, graph, genes = study.table, study.graph, list(study.effects.index[study.effects != 0])
    if scenario == "shuffled":
        outcomes = table[["time", "event"]].sample(frac=1, random_state=rng).set_axis(table.index)
        return table.assign(**outcomes), graph, []
    if scenario == "as simulated":
        return table, graph, genes
    features = table.drop(columns=["time", "event"])
    if scenario == "connected":
        genes = connected_genes(graph, rng)
    elif scenario == "unconnected":
        genes = unconnected_genes(graph, rng, features.columns)
    else:
        genes = list(rng.choice(features.columns, PLANTED, replace=False))
    scaled = (features[genes] - features[genes].mean()) / features[genes].std()
    death = rng.exponential(np.exp(-scaled.fillna(0) @ rng.choice([-EFFECT, EFFECT], PLANTED)))
    loss = rng.exponential(MEAN_FOLLOW_UP, len(death))
    return features.assign(time=np.minimum(death, loss), event=death < loss), graph, genes


def three_priors(table, graph):
    ladder = family_of(cm.build_model(table, **OUTCOME, graph=graph, priors=cm.Priors(b="learn"))).prior
    return ladder.rungs[0], ladder.calibrated, ladder


def replicate(scenario, table, graph, priors, seed):
    """For each prior, the numbers of true and false features with a PIP above 0.5."""
    # The defaults were chosen on other replicates than these.
    rng = np.random.default_rng([2025, seed])
    table, graph, genes = make_cohort(scenario, table, graph, rng)
    # Any ladder will do, since each run brings its own prior.
    model = cm.build_model(
        table, **OUTCOME, graph=nx.Graph([tuple(table.columns[2:4])]), priors=cm.Priors(b="learn")
    )
    reruns, matters = Reruns(model, priors[0], rng), np.isin(model.coords["feature"], genes)
    selections = [reruns.draw(prior, DRAWS).mean(axis=0) > 0.5 for prior in priors]
    return [(np.sum(selected & matters), np.sum(selected & ~matters)) for selected in selections]


def real_problems(data):
    brca = (
        cm.read_table(data / "tcga_brca" / "brca_490.csv.gz")
        .drop(columns=["age", "treatment"])
        .query("time > 0")
    )
    agilent = cm.read_table(data / "tcga_brca" / "expr_agilent.csv.gz").loc[brca.index]
    for name in ("hsa05224.xml", "string_interactions.tsv", "hsa04110.xml", "ErbB_signaling_pathway.sif"):
        ids = data / "entrez_symbol.csv.gz" if name.endswith(".xml") else None
        graph = cm.read_graph(data / "graphs" / name, ids=ids)
        table = pd.concat(
            [brca, agilent[agilent.columns.intersection(list(graph)).difference(brca.columns)]], axis=1
        )
        measured = graph.subgraph(table.columns)
        yield name.split(".")[0].split("_")[0], table, measured.edge_subgraph(measured.edges).copy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real cohorts and graphs")
    parser.add_argument("--replicates", type=int, default=40, help="of connected effects; others get half")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    priors = three_priors(*cm.simulate(random_seed=0)[:2])
    cases = [("simulation", None, None, priors, scenario) for scenario in ("shuffled", "as simulated")]
    for name, table, graph in real_problems(arguments.data):
        priors = three_priors(table, graph)
        cases += [
            (name, table, graph, priors, kind)
            for kind in ("shuffled", "connected", "unconnected", "anywhere")
        ]

    header("Graph", "Effects", "No graph", "Calibrated", "Gain", "Learned", "Gain")
    with Parallel(arguments.cores) as parallel:
        for name, table, graph, priors, scenario in cases:
            seeds = range(arguments.replicates // (1 if scenario == "connected" else 2))
            found = np.array(
                parallel(delayed(replicate)(scenario, table, graph, priors, seed) for seed in seeds)
            )
            counts = [f"{true:.1f}, {false:.2f}" for true, false in found.mean(axis=0)]
            gains = [gain(found[:, own, 0], found[:, 0, 0]) for own in (1, 2)]
            row(name, scenario, counts[0], counts[1], gains[0], counts[2], gains[1])


def gain(true, plain):
    """The ratio of two paired means, with its standard error."""
    if not plain.any():
        return ""
    ratio = true.mean() / plain.mean()
    return f"{ratio:.2f} ± {np.std(true - ratio * plain, ddof=1) / len(true) ** 0.5 / plain.mean():.2f}"


if __name__ == "__main__":
    main()
