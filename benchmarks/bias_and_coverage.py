"""Bias and coverage of the defaults beside plain Cox regression, over a grid of simulated designs.

Every combination of size, censoring and effect is a cell. The kinds of covariate and of design are dealt over
those cells in Latin squares, so that each meets every size, censoring and effect. A cell fails if Cox's
intervals cover 90–98% and ours are outside that range by more than two Monte Carlo standard errors.
"""

import argparse
import itertools
import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import header, row
from scipy.optimize import brentq

import pymc_coxmrf as cm

SIZES, CENSORING, EFFECTS = (50, 200, 1000), (0.0, 0.5, 0.9), (0.0, 1.0, 2.5)
COVARIATES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "3% binary": lambda rng, n: 1.0 * (rng.permutation(n) < np.ceil(0.03 * n)),
}
DESIGNS = ("plain", "ties", "pairs", "strata", "entry")
VISITS = 8


class Cell(NamedTuple):
    patients: int
    censoring: float
    effect: float
    covariate: str
    design: str
    mandatory: bool
    noise: int


def cells():
    for i, j, k in itertools.product(range(3), repeat=3):
        levels, kinds = (SIZES[i], CENSORING[j], EFFECTS[k]), list(COVARIATES)
        yield Cell(*levels, kinds[(i + j + k) % 3], DESIGNS[(i + 2 * j + 3 * k) % 5], True, 0)
        if (i + j + k) % 3 == 2:
            yield Cell(*levels, kinds[(j + 2 * k + 1) % 3], DESIGNS[(2 * i + j + k) % 5], True, 2000)
        if (i + 2 * j + k) % 3 == 1:
            yield Cell(*levels, kinds[(i + j) % 3], DESIGNS[(i + j + 2 * k) % 5], False, 2000 * (i + k == 2))


def simulate(cell, rng):
    """A table, the options that it needs, and an early and a late time. At x = 0 the hazard is 1."""
    n, options = cell.patients, {}
    table = pd.DataFrame(rng.normal(size=(n, cell.noise))).add_prefix("g")
    columns = {"x": COVARIATES[cell.covariate](rng, n)}
    log_hazard, entry = cell.effect * columns["x"], np.zeros(n)
    if cell.design in ("pairs", "strata"):
        options["strata"], columns["site"] = "site", np.arange(n) % (n // 2 if cell.design == "pairs" else 3)
        log_hazard = log_hazard + np.append(0, rng.normal(0, 0.7, n))[columns["site"]]
    hazard = np.exp(log_hazard)
    if cell.design == "entry":
        entry = rng.exponential(0.1 / np.median(hazard), n) * (rng.random(n) < 0.5)
        options["entry"], columns["entry"] = "entry", entry
    loss = brentq(lambda rate: np.mean(rate / (rate + hazard)) - max(cell.censoring, 1e-6), 0, 1e12)
    death, lost = entry + rng.exponential(1 / hazard), entry + rng.exponential(1 / loss, n)
    early, late = np.quantile(np.minimum(death, lost), [0.02, 0.8])
    if cell.design == "ties":
        early = late / VISITS
        death, lost = np.ceil(death / early) * early, np.floor(lost / early) * early
        late = VISITS * early
    columns |= {"time": np.minimum(death, lost), "event": 1 * (death <= lost)}
    return pd.concat([table, pd.DataFrame(columns)], axis=1), options, np.array([early, late]) * (1 + 1e-9)


def replicate(cell, seed):
    """Our log hazard ratio and limits, Cox's, and whether the bands cover; NaN where there is no estimate."""
    logging.disable(logging.WARNING)
    table, options, times = simulate(cell, np.random.default_rng([seed, *np.array(cell[:3], int)]))
    options |= {"time": "time", "event": "event", "chains": 1, "cores": 1, "progressbar": False}
    # Taming would change the unit of a selectable x.
    options |= {
        "random_seed": seed,
        "tune": 50,
        "draws": 400,
        "sweeps": 1 if cell.noise else 2,
        "tame": False,
    }
    try:
        fit = cm.fit(table, **options, mandatory="x" if cell.mandatory else ())
        plain = (
            fit if cell.mandatory else cm.fit(table, **options | {"draws": 10}, mandatory="x", features=[])
        )
        cox = plain.mandatory_summary().loc["x"].filter(like="clinical_hr")
    except cm.InputError:
        return np.full(8, np.nan)
    ours = (
        fit.mandatory_summary().loc["x", ["hazard_ratio", "hr_lower", "hr_upper"]]
        if cell.mandatory
        else fit.summary().loc["x"].filter(like="hr_if_included")
    )
    covered = np.full(2, np.nan)
    if cell.mandatory and not cell.noise and cell.design != "pairs":
        typical = fit.predict(table[:1].assign(x=0.0, site=0), extrapolate=True)
        lower, upper = (band.to_numpy()[0] for band in typical.survival_band(times))
        covered = (lower <= np.exp(-times)) & (np.exp(-times) <= upper)
    with np.errstate(divide="ignore"):
        return np.concatenate([np.log(ours.to_numpy(float)), np.log(cox.to_numpy(float)), covered])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--only", default="True", help="a condition on the cells, such as 'noise > 0'")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    header(
        *Cell._fields, "Fits", "Median bias", "Cox's", "Coverage", "Cox's", "Early band", "Late band", "Holds"
    )
    with Parallel(arguments.cores) as parallel:
        for cell in (
            pd.DataFrame(cells())
            .assign(all=True)
            .query(arguments.only.replace("True", "all"))
            .itertuples(index=False)
        ):
            cell = Cell(*cell[:-1])
            found = np.array(parallel(delayed(replicate)(cell, seed) for seed in range(arguments.replicates)))
            found = found[~np.isnan(found[:, 0])]
            biases = np.nanmedian(found[:, [0, 3]], axis=0) - cell.effect
            ours, cox = np.mean(~(found[:, [1, 4]] > cell.effect) & ~(found[:, [2, 5]] < cell.effect), axis=0)
            slack = 2 * np.sqrt(np.array([0.9 * 0.1, 0.98 * 0.02]) / len(found))
            holds = 0.9 - slack[0] <= ours <= 0.98 + slack[1] or not 0.9 <= cox <= 0.98
            shares = (
                "" if np.isnan(share) else f"{share:.0%}" for share in (ours, cox, *found[:, 6:].mean(axis=0))
            )
            row(*cell, len(found), *(f"{bias:+.2f}" for bias in biases), *shares, "yes" if holds else "NO")


if __name__ == "__main__":
    main()
