"""CPU seconds for a default fit of each real cohort on one core, beside a cross-validated lasso.

`--earlier` names a checkout of another release, which is timed in the same run. cv.glmnet runs, with its
defaults, if `Rscript` can load it. Each fit has a process of its own, with imports and compilation excluded.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import header, r_has, row, timer

TCGA = ["gbmlgg", "kirc", "luad", "blca", "hnsc", "paad"]
ARRAYS = ["dlbcl_rosenwald", "breast_gse3143", "breast_gse1992"]
MANDATORY = ["age", "is_female"]
# Glioma with its three layers and every KEGG pathway.
WITH_KEGG = "gbmlgg+kegg"
GLMNET = """
suppressMessages({library(glmnet); library(survival)}); d <- read.csv(commandArgs(TRUE)[1], row.names = 1)
x <- makeX(d[setdiff(names(d), c("time", "event"))], na.impute = TRUE); set.seed(1)
penalty <- 1 * !(colnames(x) %in% c("age", "is_female"))
cat(system.time(cv.glmnet(x, Surv(d$time, d$event), family = "cox", penalty.factor = penalty))[[1]])
"""


def read_cohort(data, name):
    """Expression, with age and sex where the cohort is TCGA's."""
    if name in ARRAYS:
        return pd.read_csv(data / f"{name}.csv.gz", index_col=0).select_dtypes("number").query("time > 0")
    layers = "_(rnaseq|cnv|mut)$" if name == WITH_KEGG else "_rnaseq$"
    table = pd.read_csv(data / f"tcga_cohorts/tcga_{name.split('+')[0]}.csv.zip", low_memory=False)
    table = table.drop_duplicates("case_id").set_index("case_id").copy()
    table = table.assign(time=table["survival_months"], event=1 - table["censorship"]).query("time > 0")
    return table[["time", "event", *MANDATORY, *table.filter(regex=layers)]].dropna(subset=MANDATORY)


def time_fit(path, seed, data=None):
    import pymc_coxmrf as cm

    logging.disable(logging.WARNING)
    table, options = (
        pd.read_parquet(path),
        {"time": "time", "event": "event", "cores": 1, "progressbar": False},
    )
    repr(cm.fit(cm.simulate(40, random_seed=1).table, **options, draws=20))
    mandatory = MANDATORY if "is_female" in table else []
    if data:
        layers = {name: table.filter(regex=f"_{name}$") for name in ("rnaseq", "cnv", "mut")}
        options["layers"] = {
            name: part.rename(columns=lambda c: c.rsplit("_", 1)[0]) for name, part in layers.items()
        }
        table, options["graph"] = (
            table[["time", "event", *MANDATORY]],
            cm.read_graph(f"{data}/graphs/kegg_hsa_all.sif", ids=f"{data}/entrez_symbol.csv.gz"),
        )
    with timer() as spent:
        fit = cm.fit(table, **options, mandatory=mandatory, random_seed=int(seed))
        converged = fit.converged
    with timer() as printing:
        repr(fit)
    print(spent.cpu, printing.cpu, int(converged))


def output(command, **environment):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return [float(word) for word in done.stdout.split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=[*TCGA, *ARRAYS, WITH_KEGG])
    parser.add_argument("--data", type=Path, required=True, help="the real cohorts")
    parser.add_argument("--earlier", type=Path, help="a checkout of another release")
    parser.add_argument("--no-lasso", action="store_true")
    parser.add_argument("--seed", default="1")
    arguments = parser.parse_args()
    header("Cohort", "Size", "Fit", "Findings", "Converged", "Earlier release", "Ratio", "cv.glmnet", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cohorts:
            table, peers = read_cohort(arguments.data, name), [None, None]
            table.to_parquet(f"{folder}/cohort.parquet")
            fitting = [sys.executable, __file__, "--time", f"{folder}/cohort.parquet", arguments.seed]
            fitting += [str(arguments.data)] * (name == WITH_KEGG)
            seconds, printing, converged = output(fitting)
            if arguments.earlier:
                peers[0] = output(fitting, PYTHONPATH=str(arguments.earlier))[0]
            if not arguments.no_lasso and name != WITH_KEGG and r_has("glmnet"):
                table.to_csv(f"{folder}/cohort.csv")
                peers[1] = output(["Rscript", "-e", GLMNET, f"{folder}/cohort.csv"])[0]
            cells = [
                f"{value:.1f}" if peer else "" for peer in peers for value in (peer, peer and peer / seconds)
            ]
            size = f"{len(table)} × {table.shape[1] - 2:,}"
            row(name, size, f"{seconds:.1f}", f"{printing:.1f}", "yes" if converged else "no", *cells)


if __name__ == "__main__":
    time_fit(*sys.argv[2:]) if sys.argv[1:2] == ["--time"] else main()
