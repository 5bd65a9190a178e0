"""How many features the defaults select when the outcomes of real cohorts are shuffled, by kind of data."""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import header, row

import pymc_coxmrf as cm

COHORTS = ["gbmlgg", "kirc", "luad", "blca", "hnsc", "paad"]
KINDS = {"expression": "_rnaseq$", "copy numbers": "_cnv$", "mutations": "_mut$"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the real cohorts")
    parser.add_argument("--shuffles", type=int, default=8, help="of each cohort")
    parser.add_argument("--model", choices=["fit", "fit_gprior"], default="fit")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    tables = [
        pd.read_csv(arguments.data / f"tcga_cohorts/tcga_{name}.csv.zip", low_memory=False).drop_duplicates(
            "case_id"
        )
        for name in COHORTS
    ]
    mutations = pd.read_csv(arguments.data / "tcga_brca/mutations.csv.gz", index_col=0)
    breast = pd.read_csv(arguments.data / "tcga_brca/clinical.csv.gz", index_col=0).loc[mutations.index]
    outcome = pd.DataFrame({"survival_months": breast["time"], "censorship": 1 - breast["event"]})
    tables.append(mutations.add_suffix("_mut").join(outcome).dropna())
    header("Data", "Features", "Fits", "Selected")
    for kind, pattern in KINDS.items():
        counts, sizes = [], []
        for table in tables:
            features = table.filter(regex=pattern).copy()
            for seed in range(arguments.shuffles if features.shape[1] else 0):
                shuffled = (
                    table[["survival_months", "censorship"]].sample(frac=1, random_state=seed).to_numpy()
                )
                cohort = features.assign(time=shuffled[:, 0], event=1 - shuffled[:, 1])
                options = {"draws": 150, "tune": 30, "sweeps": 2, "chains": 1, "progressbar": False}
                fit = getattr(cm, arguments.model)(
                    cohort, time="time", event="event", random_seed=seed, **options
                )
                counts.append(len(fit.select()))
                sizes.append(features.shape[1])
        error = np.std(counts, ddof=1) / np.sqrt(len(counts))
        row(kind, f"{min(sizes):,} to {max(sizes):,}", len(counts), f"{np.mean(counts):.2f} ± {error:.2f}")


if __name__ == "__main__":
    main()
