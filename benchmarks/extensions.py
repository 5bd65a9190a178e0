"""Efficiency of extended models at p = 200, as `cm.sample` runs them and with PyMC's own samplers alone.

Efficiency is the smallest bulk ESS over every β, the model size and the added variables, per CPU-second,
warm-up included and compilation excluded.
"""

import argparse

import numpy as np
import pymc as pm
from measuring import header, row, smallest_ess, timer

import pymc_coxmrf as cm
from pymc_coxmrf.families import choose_steps

PAPER = {"a": -4.0, "b": 1.0, "tau": 0.0375, "c": 20.0, "a0": 2.0}
LEARNED = {"frailty": [], "learned τ and c": ["tau", "c"], "learned τ, c and a0": ["tau", "c", "a0"]}
BLOCKS = {"gamma", "beta", "h"}


def frailty(study):
    return pm.HalfNormal("spread", 0.5) * pm.ZeroSumNormal("z", shape=10)[np.arange(len(study.time)) % 10]


def hyperpriors(names):
    return {name: pm.LogNormal(name, np.log(PAPER[name]), 0.5) for name in names}


def build(name):
    study = cm.simulate(100, random_seed=1)
    with pm.Model() as model:
        priors = cm.Priors(**PAPER | hyperpriors(LEARNED[name]))
        offset = frailty if name == "frailty" else None
        cm.build_model(
            study.table, time="time", event="event", graph=study.graph, priors=priors, offset=offset
        )
    return model


def efficiency(model, steps, draws):
    options = {"model": model, "step": steps, "chains": 1, "random_seed": 1, "progressbar": False}
    cm.sample(draws=5, tune=5, **options)
    with timer() as spent:
        posterior = cm.sample(draws=draws, tune=1000, **options).idata.posterior
    added = [posterior[rv.name] for rv in model.free_RVs if rv.name not in BLOCKS]
    return smallest_ess(posterior["beta"], posterior["model_size"], *added) / spent.cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10_000)
    draws = parser.parse_args().draws
    header("Model", "ESS/s", "PyMC's own samplers", "Ratio")
    for name in LEARNED:
        with build(name) as model:
            continuous = [rv for rv in model.free_RVs if rv.name != "gamma"]
            general = [pm.BinaryGibbsMetropolis([model["gamma"]]), pm.NUTS(continuous)]
            # Built here, so that their compilation is not timed.
            chosen = choose_steps(model)
        ours, theirs = efficiency(model, chosen, draws), efficiency(model, general, draws)
        row(name, f"{ours:,.1f}", f"{theirs:.2f}", f"{ours / theirs:,.0f}")


if __name__ == "__main__":
    main()
