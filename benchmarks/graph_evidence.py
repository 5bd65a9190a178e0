"""The time to compare graphs, to vary the prior and to learn a graph, and what a learned graph finds."""

import argparse
import time
from pathlib import Path

import numpy as np
from measuring import header, row

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation.simulation import CORRELATED, selection_accuracy

SAMPLING = {"cores": 1, "random_seed": 1, "progressbar": False}


def timed(task, *arguments, **options):
    start = time.process_time()
    return task(*arguments, **options), time.process_time() - start


def on_real_cohorts(data):
    expression = cm.read_table(data / "tcga_brca/expr_agilent.csv.gz").iloc[:, :2000]
    graph, seconds = timed(cm.dependence_graph, expression)
    row("A dependence graph of 464 × 2,000", f"{seconds:.0f} s", f"{graph.number_of_edges():,} edges")
    columns = {"time": "survival_months", "event": "censorship", "event_value": 0, "mandatory": "age"}
    fit = cm.fit(data / "tcga_cohorts/tcga_gbmlgg.csv.zip", **columns, suffixes=["rnaseq"], **SAMPLING)
    table, seconds = timed(cm.compare_graphs, fit, data / "graphs/h.all.v7.0.symbols.gmt")
    row("50 Hallmark sets on glioma", f"{seconds:.0f} s", f"{table['reliable'].sum()} reliable")
    table, seconds = timed(cm.prior_sensitivity, fit)
    refitted = sum(name[2] == "refitted" for name in table)
    row("Prior sensitivity on glioma", f"{seconds:.0f} s", f"{refitted} of {table.shape[1] - 1} refitted")


def on_the_simulation(replicates):
    found = []
    for seed in range(replicates):
        table, truth, effects = cm.simulate(random_seed=seed)
        graph = cm.dependence_graph(table.drop(columns=["time", "event"]))
        fit = cm.fit(table, time="time", event="event", graph=graph, draws=500, chains=2, **SAMPLING)
        right = sum(truth.has_edge(*edge) for edge in graph.edges)
        joined = sum(bool(graph[name]) for name in effects.index[:CORRELATED])
        found.append(
            [joined, right, len(graph.edges) - right, *selection_accuracy(fit.select(), effects)[:2]]
        )
    joined, right, wrong, sensitivity, specificity = np.mean(found, axis=0)
    edges = f"{joined:.1f} of the block's 15 features joined by {right:.0f} edges; {wrong:.2f} false edges"
    row(
        "A dependence graph on the simulation",
        "",
        f"{edges}; sensitivity {sensitivity:.3f}, specificity {specificity:.3f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real cohorts and graphs")
    parser.add_argument("--replicates", type=int, default=20)
    arguments = parser.parse_args()
    header("Task", "CPU time", "Result")
    on_real_cohorts(arguments.data)
    on_the_simulation(arguments.replicates)


if __name__ == "__main__":
    main()
