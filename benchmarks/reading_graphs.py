"""CPU time to read and match a large network, beside two floors.

They are pandas' bare read of the file, and networkx building a graph from edges that are already in a list.

Run with `python benchmarks/reading_graphs.py [EDGES]`.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from pymc_coxmrf.io.graphs.reading import load_graph, read_graph
from pymc_coxmrf.study.graph.matching import match_graph

GENES = 20_000


def cpu_seconds(task: Callable[[], object]) -> float:
    start = time.process_time()
    task()
    return time.process_time() - start


def compare(path: Path, features: pd.DataFrame) -> None:
    def bare() -> object:
        return pd.read_csv(path, sep="\t")

    def arrays() -> object:
        return match_graph(load_graph(path), features, features)

    def matching() -> object:
        return match_graph(loaded, features, features)

    def floor() -> object:
        return nx.Graph().add_weighted_edges_from(edges)

    loaded = load_graph(path)
    names = loaded.nodes.index.to_numpy(object)
    edges = list(zip(names[loaded.first], names[loaded.second], loaded.weights.tolist(), strict=True))
    # Taken in turns, so that a busy moment affects them all.
    tasks = bare, matching, arrays, floor, partial(read_graph, path)
    pandas, match_only, ours, networkx, read = np.min(
        [list(map(cpu_seconds, tasks)) for _ in range(3)], axis=0
    )
    print(
        f"{path.name:14} pandas {pandas:.2f} s   load_graph and match {ours:.2f} s ({ours / pandas:.1f}×, "
        f"of which matching {match_only / pandas:.1f}×)   "
        f"networkx {networkx:.2f} s   read_graph {read:.2f} s ({read / networkx:.2f}× networkx)"
    )


def main(count: int) -> None:
    rng = np.random.default_rng(1)
    genes = np.array([f"GENE{number}" for number in range(GENES)])
    features = pd.DataFrame({"layer": "", "label": genes, "group": ""}, index=genes)
    edges = pd.DataFrame({"source": rng.choice(genes, count), "target": rng.choice(genes, count)})
    tables = {
        "pairs.tsv": edges,
        "weighted.tsv": edges.assign(weight=rng.integers(150, 1000, count) / 1000),
        "network.sif": edges.assign(kind="pp")[["source", "kind", "target"]],
    }
    print(f"{count:,} edges among {GENES:,} genes")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            path = Path(folder, name)
            table.to_csv(path, sep="\t", index=False, header=path.suffix != ".sif")
            compare(path, features)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
