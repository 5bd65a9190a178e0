"""Seconds for each stage of a default analysis, from a CSV file to the report, with peak memory.

Each case runs in a new process, with the compiled code cached. Memory is that of the largest process.
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from cohorts import large_cohort
from measuring import convergence, header, row, timer

import pymc_coxmrf as cm

SIMULATED = {
    "genome": {"patients": 1000, "features": 20_000, "effects": 20, "size": 0.4, "edges": 100_000},
    "patients": {"patients": 20_000, "features": 500, "effects": 20, "size": 0.2},
    "biobank": {"patients": 200_000, "features": 100, "effects": 5, "size": 0.1},
    "wide-15k": {"patients": 300, "features": 15_000, "effects": 5, "size": 0.7, "edges": 250_000},
    "wide-60k": {"patients": 300, "features": 60_000, "effects": 5, "size": 0.7, "edges": 1_000_000},
}
REAL = {
    "brca": ("tcga_brca/brca_490.csv.gz", ["age"]),
    "dlbcl": ("dlbcl_rosenwald.csv.gz", []),
    "gse1992": ("breast_gse1992.csv.gz", []),
}
STAGES = ["read", "build", "sample", "summary", "save", "load", "predict", "report"]


def largest_process():
    return max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def analyse(path, mandatory, graph, true, seed):
    logging.disable(logging.WARNING)
    # A spawned process would spawn its own workers too, unlike a user's.
    multiprocessing.set_start_method(None, force=True)
    outcome = {"time": "time", "event": "event"}
    # Imports and loading the compiled code are measured by startup.py.
    small = cm.simulate(40, random_seed=1)
    cm.fit(small.table, **outcome, graph=small.graph, draws=10, tune=10, cores=1, progressbar=False)
    seconds = []

    def timed(task, *inputs, **options):
        with timer() as spent:
            result = task(*inputs, **options)
        seconds.append(f"{spent.wall:.1f}")
        return result

    with tempfile.TemporaryDirectory() as folder:
        table = timed(cm.read_table, path)
        model = timed(cm.build_model, table, **outcome, graph=graph, mandatory=mandatory)
        fit = timed(cm.sample, model, random_seed=seed, progressbar=False)
        peak = largest_process()
        timed(fit.summary)
        timed(fit.save, f"{folder}/fit.nc")
        saving = largest_process()
        timed(cm.load, f"{folder}/fit.nc")
        timed(fit.predict_survival, table[:1000], np.linspace(0, table["time"].median(), 100))
        timed(cm.report, fit, f"{folder}/report.html")
        size = Path(folder, "fit.nc").stat().st_size
    selected = set(fit.select())
    found = f"{len(selected & true)} of {len(true)}, {len(selected - true)} false" if true else len(selected)
    sweeps = fit.context.settings["sweeps"]
    return (
        *seconds,
        f"{peak / 1e6:.2f}",
        f"{saving / 1e6:.2f}",
        f"{size / 1e6:.0f}",
        sweeps,
        convergence(fit),
        found,
    )


def inputs(case, data, folder, seed):
    if case in REAL:
        name, mandatory = REAL[case]
        ids = data / "entrez_symbol.csv.gz"
        graph = cm.read_graph(data / "graphs" / "hsa05224.xml", ids=ids) if case == "brca" else None
        return data / name, mandatory, graph, set()
    table, graph, true = large_cohort(**SIMULATED[case], seed=seed)
    table = table.round(dict.fromkeys(table.columns[:-2], 3)).reset_index(names="sample_id")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), folder / "cohort.csv")
    return folder / "cohort.csv", [], graph, true


def in_new_process(task, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(task, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*REAL, *SIMULATED])
    parser.add_argument("--data", type=Path, required=True, help="the real cohorts")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    header("Case", *STAGES, "GB to fit", "GB to save", "MB saved", "Sweeps", "Converged", "Selected")
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            given = in_new_process(inputs, case, arguments.data, Path(folder), arguments.seed)
            row(case, *in_new_process(analyse, *given, arguments.seed))


if __name__ == "__main__":
    main()
