"""The defaults beside R's coxph on classic data sets from SurvSet, with every covariate mandatory.

A coefficient counts as well determined if each side of its indicator has at least ten events, or if its
measurement has a skewness within ±2. The others rest on a few patients, so their posteriors are skewed, and
our mean lies to one side of coxph's mode. Distances are in coxph's standard errors.
"""

import io
import logging
import subprocess

import numpy as np
import pandas as pd
from measuring import header, row
from SurvSet.data import SurvLoader

import pymc_coxmrf as cm

# With the column that makes the strata or pairs.
COHORTS = {
    "veteran": None,
    "veteran by cell type": "fac_celltype",
    "cancer": None,
    "GBSG2": None,
    "colon": None,
    "pbc": None,
    "rott2": None,
    "whas500": None,
    "nwtco by stage": "fac_stage",
    "mgus": None,
    "burn": None,
    "diabetes in pairs": "pid",
    "retinopathy in pairs": "pid",
}
FEWEST_EVENTS = 10
COXPH = """
library(survival); d <- read.csv(file("stdin")); x <- as.matrix(d[grep("^x", names(d))])
write.csv(summary(coxph(Surv(d$time, d$event) ~ x + strata(d$stratum)))$coefficients[, c(1, 3), drop = FALSE])
"""


def load(name, strata):
    table = SurvLoader().load_dataset(name.split()[0])["df"]
    table = table.dropna().query("time > 0")
    stratum = table.pop(strata) if strata else pd.Series(0, table.index)
    columns = pd.get_dummies(table.filter(regex="^(num|fac)_"), drop_first=True, dtype=float)
    kept, within = [], columns - columns.groupby(stratum, observed=True).transform("mean")
    for column in columns:
        if np.linalg.matrix_rank(within[[*kept, column]], tol=1e-6) > len(kept):
            kept.append(column)
    columns = columns[kept].set_axis([f"x{j}" for j in range(len(kept))], axis=1)
    return columns.assign(time=table["time"], event=table["event"], stratum=stratum)


def main():
    logging.disable(logging.WARNING)
    header("Data set", "Patients", "Events", "Coefficients", "Well determined", "Largest distance", "Of all")
    for name, strata in COHORTS.items():
        table = load(name, strata)
        done = subprocess.run(
            ["Rscript", "-e", COXPH], input=table.to_csv(), capture_output=True, text=True, check=True
        )
        estimate, error = pd.read_csv(io.StringIO(done.stdout), index_col=0).to_numpy().T
        x = table.filter(regex="^x")
        options = {"mandatory": list(x), "features": [], "strata": "stratum", "distinct_patients": True}
        fit = cm.fit(table, time="time", event="event", **options, cores=1, random_seed=1, progressbar=False)
        distance = np.abs(np.log(fit.mandatory_summary()["hazard_ratio"].to_numpy()) - estimate) / error
        events = x[table["event"] == 1]
        sides = np.minimum((events == x.min()).sum(), (events == x.max()).sum())
        determined = np.where(x.nunique() > 2, x.skew().abs() <= 2, sides >= FEWEST_EVENTS)
        sizes = len(table), len(events), len(distance), determined.sum()
        row(name, *sizes, f"{distance[determined].max():.2f}", f"{distance.max():.2f}")


if __name__ == "__main__":
    main()
