"""Seconds for a default `cm.evaluate` of glioma on every core, and for predicting among many strata."""

import argparse
import logging
from pathlib import Path

import numpy as np
from cohorts import large_cohort
from measuring import header, row, timer
from real_cohorts import MANDATORY, read_cohort

import pymc_coxmrf as cm

OPTIONS = {"time": "time", "event": "event", "progressbar": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the real cohorts; without them, only the strata")
    data = parser.parse_args().data
    logging.disable(logging.WARNING)
    header("Work", "Seconds")
    for strata in (500, 1000, 2000, 4000):
        table = large_cohort(4 * strata, 20, effects=1, size=0.5)[0].assign(site=np.arange(4 * strata) // 4)
        fit = cm.fit(table, **OPTIONS, strata="site", draws=250, cores=1, random_seed=1)
        with timer() as spent:
            fit.predict_survival(table, [0.1, 0.5, 1], extrapolate=True)
        row(f"Predicting in {strata:,} strata of four", f"{spent.wall:.2f}")
    if data:
        with timer() as spent:
            cm.evaluate(read_cohort(data, "gbmlgg"), **OPTIONS, mandatory=MANDATORY)
        row("cm.evaluate of glioma", f"{spent.wall:.0f}")


if __name__ == "__main__":
    main()
