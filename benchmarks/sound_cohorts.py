"""How often `fit.checks()` flags a cohort that meets every assumption.

Run with `python benchmarks/sound_cohorts.py`. It prints Markdown.
"""

import argparse
import logging

import numpy as np
import pandas as pd

import pymc_coxmrf as cm

# Patients and features.
DESIGNS = {
    "small": (60, 40),
    "many features": (200, 500),
    "no effects": (200, 500),
    "many small effects": (300, 400),
    "rare mutations": (400, 40),
    "skewed covariate": (200, 40),
    "tied times": (400, 40),
}


def cohort(design, seed):
    (patients, features), rng = DESIGNS[design], np.random.default_rng([seed, len(design)])
    values = 0.8 * rng.normal(size=(patients, features)) + 0.6 * rng.normal(size=(patients, 1))
    effects = np.pad([0.7, -0.7, 0.5], (0, features - 3)) * (design != "no effects")
    clinical = pd.DataFrame({"age": rng.normal(size=patients), "stage": 1 * (rng.random(patients) < 0.4)})
    if design == "many small effects":
        effects = rng.normal(0.002, 0.04, features)
    if design == "rare mutations":
        values[:, 1:20], effects[1] = rng.random((patients, 19)) < 0.04, 1.5
    if design == "skewed covariate":
        clinical["age"] = rng.lognormal(sigma=0.7, size=patients)
    death = rng.exponential(np.exp(-values @ effects - clinical @ [0.4, 0.7]))
    loss = rng.exponential(1.5, patients)
    if design == "tied times":
        death, loss = np.ceil(4 * death), np.ceil(4 * loss)
    table = clinical.join(pd.DataFrame(values).add_prefix("g"))
    return table.assign(time=np.minimum(death, loss), event=1 * (death <= loss))


def is_flagged(design, seed):
    sampling = {"draws": 150, "chains": 1, "cores": 1, "random_seed": seed, "progressbar": False}
    fit = cm.fit(cohort(design, seed), time="time", event="event", mandatory=["age", "stage"], **sampling)
    return fit.checks()["flagged"].any()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=30, help="for each design")
    seeds = range(parser.parse_args().cohorts)
    logging.disable(logging.WARNING)
    shares = pd.Series({design: np.mean([is_flagged(design, seed) for seed in seeds]) for design in DESIGNS})
    shares["All"] = shares.mean()
    print(shares.rename("Share with any flag").to_markdown(floatfmt=".1%"))


if __name__ == "__main__":
    main()
