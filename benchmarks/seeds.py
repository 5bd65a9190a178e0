"""How far the PIPs of real cohorts vary from seed to seed, beside the errors that the fits state."""

import argparse
import logging
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from measuring import header, row
from real_cohorts import ARRAYS, MANDATORY, TCGA, read_cohort

import pymc_coxmrf as cm


def pips_and_errors(table, seed):
    logging.disable(logging.WARNING)
    options = {"mandatory": MANDATORY if "is_female" in table else [], "cores": 1, "progressbar": False}
    fit = cm.fit(table, time="time", event="event", **options, random_seed=seed, pointwise=False)
    return fit.summary().sort_index()[["pip", "pip_mcse"]].assign(converged=fit.converged).to_numpy(float).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=TCGA + ARRAYS)
    parser.add_argument("--data", type=Path, required=True, help="the real cohorts")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    header("Cohort", "Converged", "Largest SD", "SD over stated error, PIPs above 0.02")
    for name in arguments.cohorts:
        table = read_cohort(arguments.data, name)
        fits = Parallel(-1)(delayed(pips_and_errors)(table, seed) for seed in range(arguments.seeds))
        pips, errors, converged = np.stack(fits, axis=1)
        spread, likely = pips.std(axis=0, ddof=1), pips.mean(axis=0) > 0.02
        ratio = np.sqrt(np.mean(spread[likely] ** 2) / np.mean(errors[:, likely] ** 2))
        row(name, f"{converged[:, 0].sum():.0f} of {len(fits)}", f"{spread.max():.4f}", f"{ratio:.2f}")


if __name__ == "__main__":
    main()
