"""The g-prior model: efficiency, the noise of marginal likelihoods, planted genes, bias and a real cohort.

Efficiency is the smallest bulk ESS over every γ and W, σ² and the model size, per CPU-second, warm-up
included and compilation excluded.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
from cohorts import large_cohort
from measuring import convergence, header, row, smallest_ess, timer
from scipy import stats
from scipy.special import logsumexp

import pymc_coxmrf as cm
from pymc_coxmrf.families import family_of

OUTCOME = {"time": "time", "event": "event"}
QUIET = {"cores": 1, "progressbar": False}
SEEDS, COHORTS = 10, 20


def efficiency():
    model = cm.build_gprior(large_cohort(40, 100, effects=2, size=1.0)[0], **OUTCOME)
    with model:
        samplers = {
            "PyMC's NUTS and Gibbs": (
                [pm.BinaryGibbsMetropolis([model["gamma"]]), pm.NUTS([model["W"], model["sigma2"]])],
                10_000,
            ),
            "pymc_coxmrf": (cm.GPriorStep(), 20_000),
        }
    header("Sampler", "Smallest ESS", "CPU seconds", "ESS/s", "× PyMC")
    rates = []
    for name, (step, draws) in samplers.items():
        options = {"step": step, "model": model, "chains": 1, "compute_convergence_checks": False, **QUIET}
        pm.sample(5, tune=5, quiet=True, random_seed=0, **options)
        with timer() as spent:
            posterior = pm.sample(draws, tune=500, quiet=True, random_seed=1, **options).posterior
        gamma = posterior["gamma"]
        ess = smallest_ess(gamma, gamma.sum("feature"), posterior["W"], posterior["sigma2"])
        rates.append(ess / spent.cpu)
        row(name, f"{ess:,.0f}", f"{spent.cpu:.1f}", f"{rates[-1]:,.2f}", f"{rates[-1] / rates[0]:,.0f}")


def random_walk_estimates(model, subset, seed):
    """Chib and Jeliazkov's ordinate of W at its posterior mean, by random walks of two step sizes."""
    family, priors, rng = family_of(model), cm.GPriors.paper(), np.random.default_rng(seed)
    included = family.study.recipe.features.index.isin(subset)
    fixed = pm.do(model, {"gamma": included.astype(np.int8)})
    posterior = cm.sample(fixed, draws=2000, chains=2, random_seed=seed, **QUIET).idata.posterior
    draws, columns = np.vstack(posterior["W"].to_numpy()), family.study.features[:, included]
    centre, spread = draws.mean(axis=0), np.eye(len(columns)) + priors.c * columns @ np.linalg.pinv(columns)
    # With β and σ² integrated out, W is Student's t.
    prior = stats.multivariate_t(
        shape=spread * priors.sigma2_scale / priors.sigma2_shape, df=2 * priors.sigma2_shape
    )
    likelihood = family.integrated()

    def height(risks):
        return likelihood.log_likelihoods(risks) + prior.logpdf(risks)

    [peak], estimates = height(centre[None]), []
    for scale in (2.38**2 / len(centre), 1.0):
        proposal = stats.multivariate_normal(centre, scale * np.cov(draws.T))
        arriving = np.minimum(peak - height(draws), 0) + proposal.logpdf(draws)
        leaving = np.minimum(height(proposal.rvs(len(draws), rng)) - peak, 0)
        estimates.append(peak - logsumexp(arriving) + logsumexp(leaving))
    return estimates


def noise():
    header("Patients", "Random walk, usual step", "Random walk, wide step", "Default", "Its reported error")
    for patients in (10, 40, 240):
        table, _, true = large_cohort(patients, 40, effects=2, size=1.0)
        fit = cm.fit_gprior(table, **OUTCOME, priors=cm.GPriors.paper(), draws=10, chains=1, **QUIET)
        walks = np.transpose([random_walk_estimates(fit.model, true, seed) for seed in range(SEEDS)])
        runs = pd.concat(cm.compare_subsets(fit, [true], random_seed=seed) for seed in range(SEEDS))
        cells = [f"{each.mean():.2f} ± {each.std(ddof=1):.3f}" for each in (*walks, runs["log_marginal"])]
        row(patients, *cells, f"{runs['log_marginal_mcse'].mean():.3f}")


def planted():
    header("Planted genes", "Effect", "Found", "False selections", "Converged", "CPU seconds a fit")
    for effects, size in [(0, 0.0), (2, 1.0), (2, 2.0), (3, 2.0)]:
        found = false = converged = 0
        with timer() as spent:
            for seed in range(COHORTS):
                table, _, true = large_cohort(40, 1000, effects=effects, size=size, seed=seed)
                fit = cm.fit_gprior(table, **OUTCOME, random_seed=seed, **QUIET)
                selected = set(fit.select())
                found, false = found + len(selected & true), false + len(selected - true)
                converged += fit.converged
        counts = f"{found} of {effects * COHORTS}", false, f"{converged} of {COHORTS}"
        row(effects, size, *counts, f"{spent.cpu / COHORTS:.1f}")


def bias():
    header("Patients", "c", "Estimate / truth", "95% intervals that cover", "Mean σ²")
    for patients, c in [(100, 100), (1000, 100), (1000, 1000), (3000, 100), (3000, 3000)]:
        tables, variances = [], []
        for seed in range(5):
            table, _, true = large_cohort(patients, 100, effects=5, size=0.7, seed=seed)
            priors = cm.GPriors(c=c)
            fit = cm.fit_gprior(
                table, **OUTCOME, priors=priors, draws=300, chains=1, random_seed=seed, **QUIET
            )
            tables.append(fit.summary().loc[list(true), ["hazard_ratio", "hr_lower", "hr_upper"]])
            variances.append(float(fit.idata.posterior["sigma2"].mean()))
        estimate, lower, upper = np.log(pd.concat(tables).to_numpy().T)
        truth = 0.7 * np.sign(estimate)
        covered = f"{np.sum((lower < truth) & (truth < upper))} of {len(truth)}"
        row(patients, c, f"{np.mean(estimate / truth):.2f}", covered, f"{np.mean(variances):.2f}")


def lymphoma(path):
    if not path.exists():
        print(f"{path} is absent; name the cohort with --lymphoma.")
        return
    with timer() as spent, tempfile.TemporaryDirectory() as folder:
        table = cm.read_table(path)
        fit = cm.fit_gprior(table, **OUTCOME, random_seed=1, progressbar=False)
        compared = cm.compare_subsets(fit)
        fit.save(f"{folder}/fit.nc")
        cm.report(fit, f"{folder}/report.html")
    header("Converged", "Selected", "Largest error of 2 log B", "Seconds", "CPU seconds")
    error = f"{compared['two_log_bf_mcse'].max():.2f}"
    row(convergence(fit), ", ".join(fit.select()), error, f"{spent.wall:.0f}", f"{spent.cpu:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["efficiency", "noise", "planted", "bias", "lymphoma"])
    parser.add_argument("--lymphoma", type=Path, help="the file of Rosenwald's cohort")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for part, *inputs in [[efficiency], [noise], [planted], [bias], [lymphoma, arguments.lymphoma]]:
        if arguments.only in (None, part.__name__) and all(inputs):
            part(*inputs)
            print()


if __name__ == "__main__":
    main()
