"""Several rows a patient, effects that change with time and competing risks, against R and the truth.

python benchmarks/events.py [coxph] [immortal] [incidence] [mgus] [coverage] [scaling]

coxph and mgus need Rscript.
"""

import io
import logging
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pymc as pm
from sksurv.nonparametric import cumulative_incidence_competing_risks
from SurvSet.data import SurvLoader

import pymc_coxmrf as cm

ROWS = {"entry": "start", "time": "stop", "event": "event", "patient": "id"}
CAUSES = {"time": "time", "event": "event", "event_value": 1, "competing": [2]}
QUICK = {"chains": 2, "cores": 1, "tune": 150, "draws": 300, "progressbar": False}
# Causes × the first genes.
EFFECTS = np.array([[0.7, -0.5, 0], [0, 0.5, 0.6]])
COXPH = """
library(survival); d <- read.csv(file("stdin"))
m <- coxph(Surv(start, stop, event) ~ ., d); write.csv(coef(summary(m))[, c(1, 3)], stdout())
"""

MGUS = """
library(survival); d <- with(mgus2, data.frame(id, age, sex, time = ifelse(pstat == 1, ptime, futime),
  event = ifelse(pstat == 1, 1, 2 * death))); new <- data.frame(age = c(60, 80), sex = c("F", "M"))
m <- coxph(Surv(time, factor(event)) ~ age + sex, d, id = id)
p <- summary(survfit(m, new), times = c(60, 120, 240))$pstate
cat(p[, , 2:3], "\\n"); write.csv(d, stdout(), row.names = FALSE)
"""


def coxph():
    """The largest difference in a log hazard ratio, in coxph's standard errors."""
    loader = SurvLoader()
    for name in ["heart", "aids", "csl", "epileptic", "FRTCS", "oldmort"]:
        table = loader.load_dataset(name)["df"].rename(
            columns={"pid": "id", "time": "start", "time2": "stop"}
        )
        table = table.dropna().query("stop > start").astype({"id": int})
        table = pd.get_dummies(table, drop_first=True, dtype=float)
        columns = table.columns.drop(ROWS.values())
        fit = cm.fit(table, **ROWS, mandatory=columns, **QUICK | {"draws": 2000}, random_seed=1)
        text = table.drop(columns="id").to_csv(index=False)
        run = subprocess.run(["Rscript", "-e", COXPH], input=text, capture_output=True, text=True, check=True)
        estimate, error = pd.read_csv(io.StringIO(run.stdout), index_col=0).to_numpy().T
        gaps = (np.log(fit.mandatory_summary()["hazard_ratio"][columns]) - estimate).abs() / error
        size = f"{fit.context.patients} patients, {len(table)} rows, {len(columns)} terms"
        print(f"{name}: {size}; at most {gaps.max():.3f} standard errors ({gaps.idxmax()})", flush=True)


def treated_late(rng, n):
    """Treatment starts at a random time in those who live that long, and does nothing."""
    end, wait = np.minimum(death := rng.exponential(3, n), rng.uniform(2, 8, n)), rng.exponential(2, n)
    whole = pd.DataFrame({"id": range(n), "start": 0.0, "stop": end, "event": 1 * (death == end)})
    whole["treated"], late = 1 * (wait < end), wait < end
    before = whole[late].assign(stop=wait[late], event=0, treated=0)
    return whole, pd.concat([whole[~late], before, whole[late].assign(start=wait[late])])


def immortal(cohorts=20):
    ratios = []
    for seed in range(cohorts):
        tables = treated_late(np.random.default_rng(seed), 500)
        fits = (cm.fit(table, **ROWS, mandatory="treated", **QUICK, random_seed=seed) for table in tables)
        ratios.append([fit.mandatory_summary()[["hazard_ratio", "hr_lower", "hr_upper"]] for fit in fits])
    for name, (ratio, lower, upper) in zip(
        ["ever treated", "by rows"], np.squeeze(ratios).transpose(1, 2, 0), strict=True
    ):
        covered = np.sum((lower < 1) & (upper > 1))
        print(f"{name}: mean HR {np.exp(np.log(ratio).mean()):.3f}; {covered} of {cohorts} intervals hold 1")


def log_hazards(genes, effects):
    return effects @ genes.filter(regex="^g").to_numpy().T[: effects.shape[1]]


def two_causes(rng, n, features=20, effects=EFFECTS):
    """The cumulative baseline hazards are (t / 5)^1.5 and t / 8."""
    genes = pd.DataFrame(rng.normal(size=(n, features))).add_prefix("g")
    first, second = rng.exponential(np.exp(-log_hazards(genes, effects)))
    times = np.array([rng.uniform(1, 12, n), 5 * first ** (1 / 1.5), 8 * second])
    return genes.assign(time=times.min(axis=0), event=times.argmin(axis=0))


def true_incidence(genes, times, effects):
    """Causes × patients × times."""
    edges = np.linspace(0, max(times), 4001)
    middles, rates = (edges[1:] + edges[:-1]) / 2, np.exp(log_hazards(genes, effects))[:, :, None]
    left = np.exp(-rates[0] * (middles / 5) ** 1.5 - rates[1] * middles / 8)
    rises = np.diff([(edges / 5) ** 1.5, edges / 8])[:, None]
    return (left * rates * rises).cumsum(axis=2)[:, :, np.searchsorted(middles, times) - 1]


def incidence():
    """With a feature that is noise, and a prior that leaves it out, the model has no covariates."""
    times, priors = [1, 2, 4, 6], cm.Priors(a=-30, b=0, tau=0)
    for name, rounded in {"exact times": lambda time: time, "whole years": np.ceil}.items():
        table = two_causes(np.random.default_rng(0), 500)[["g9", "time", "event"]]
        table["time"] = rounded(table["time"])
        fit = cm.fit(table, **CAUSES, priors=priors, **QUICK | {"draws": 500}, random_seed=1)
        ours = [fit.predict(table[:1]).cumulative_incidence(times, cause).iloc[0] for cause in (1, 2)]
        knots, curves = cumulative_incidence_competing_risks(table["event"], table["time"])
        gap = np.abs(ours - curves[1:, np.searchsorted(knots, times, side="right") - 1]).max()
        print(f"{name}: at most {gap:.4f} from scikit-survival's Aalen–Johansen")


def mgus():
    """R's multi-state Cox model on its mgus2 cohort: progression against death, for two patients."""
    run = subprocess.run(
        ["Rscript", "-e", "source(file('stdin'))"], input=MGUS, capture_output=True, text=True, check=True
    )
    theirs, table = run.stdout.split("\n", 1)
    fit = cm.fit(pd.read_csv(io.StringIO(table)), **CAUSES, mandatory=["age", "sex"], **QUICK, random_seed=1)
    prediction = fit.predict(pd.DataFrame({"age": [60, 80], "sex": ["F", "M"]}))
    ours = np.ravel([prediction.cumulative_incidence([60, 120, 240], cause) for cause in (1, 2)])
    print(f"mgus2: at most {np.abs(ours - np.array(theirs.split(), float)).max():.4f} from survfit")


def coverage(cohorts=40):
    times = [1, 3, 6]
    prior = cm.build_model(two_causes(np.random.default_rng(0), 300), **CAUSES)["beta"]
    models = {
        "mandatory": ({"mandatory": ["g0", "g1", "g2"], "features": []}, [EFFECTS] * cohorts),
        "selected among 20": ({}, [EFFECTS] * cohorts),
        "effects from the prior": ({}, pm.draw(prior, 2 * cohorts, random_seed=0).reshape(cohorts, 2, -1)),
    }
    for name, (options, truths) in models.items():
        held = []
        for seed, effects in enumerate(truths):
            table = two_causes(np.random.default_rng(seed), 325, effects=effects)
            fit = cm.fit(table[:300], **CAUSES, **options, **QUICK, random_seed=seed)
            prediction, truth = fit.predict(table[300:]), true_incidence(table[300:], times, effects)
            bands = np.array([prediction.cumulative_incidence_band(times, cause=cause) for cause in (1, 2)])
            held.append(((bands[:, 0] <= truth) & (truth <= bands[:, 1])).mean())
        error = np.std(held) / np.sqrt(cohorts)
        print(f"{name}: 95% bands hold the truth in {np.mean(held):.1%} (± {error:.1%})", flush=True)


def scaling():
    """CPU seconds to fit 1,000 patients and 100 features, and to predict 100 of them."""
    rng = np.random.default_rng(0)
    table = two_causes(rng, 1000, 100).rename(columns={"time": "stop"}).rename_axis("id")
    genes, outcome = table.drop(columns=["stop", "event"]), table[["stop", "event"]]

    def seconds(table, **options):
        start = time.process_time()
        fit = cm.fit(table, **ROWS, layers={"rna": genes}, **QUICK, sweeps=2, random_seed=1, **options)
        middle = time.process_time()
        fit.predict(table.loc[:99], layers={"rna": genes}).cumulative_incidence([1, 3, 6])
        return f"{middle - start:.1f} s to fit, {time.process_time() - middle:.1f} s to predict"

    for pieces in [1, 1, 4, 16, 64]:
        rows = outcome.loc[outcome.index.repeat(pieces)]
        piece, end = np.tile(np.arange(pieces), len(outcome)), rows["stop"] / pieces
        rows = rows.assign(start=end * piece, stop=end * (piece + 1), dose=rng.normal(size=len(rows)))
        rows["event"] = (rows["event"] > 0) & (piece == pieces - 1)
        print(f"{len(rows):,} rows: {seconds(rows, mandatory='dose')}", flush=True)
    for causes in [1, 2, 4, 8]:
        status = (outcome["event"] > 0) * rng.integers(1, causes + 1, len(outcome))
        rows = outcome.assign(start=0, event=status)
        print(f"{causes} causes: {seconds(rows, event_value=1, competing=range(2, causes + 1))}", flush=True)


if __name__ == "__main__":
    logging.getLogger("pymc_coxmrf").setLevel(logging.ERROR)
    for part in sys.argv[1:] or ["coxph", "immortal", "incidence", "mgus", "coverage", "scaling"]:
        globals()[part]()
