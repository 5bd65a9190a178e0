"""Whether chains that start all-off and all-on agree, near the phase transition of the simulation's clique.

The outcomes are shuffled, so that the data do not pick a mode.
"""

import numpy as np
from measuring import convergence, header, row

import pymc_coxmrf as cm
from pymc_coxmrf.sampling.diagnostics import monte_carlo_error

CLIQUE = 15


def main():
    table, graph, _ = cm.simulate(random_seed=1)
    table[["time", "event"]] = table[["time", "event"]].sample(frac=1, random_state=1).to_numpy()
    starts = [{"gamma": on * (np.arange(200) < CLIQUE)} for on in (0, 0, 1, 1)]
    header("b", "Clique features included, from all-off", "From all-on", "Converged")
    for b in (0.25, 0.3, 0.35, 0.37, 0.38, 0.39, 0.4):
        priors = cm.Priors(a=-4, b=b, tau=0.0375, c=20)
        model = cm.build_model(table, time="time", event="event", graph=graph, priors=priors)
        fit = cm.sample(model, initvals=starts, random_seed=1, progressbar=False)
        included = fit.idata.posterior["gamma"].to_numpy()[..., :CLIQUE].sum(axis=2, keepdims=True)
        means = [
            f"{half.mean():.2f} ± {monte_carlo_error(half).item():.2f}" for half in np.split(included, 2)
        ]
        row(b, *means, f"{convergence(fit)} at {fit.context.settings['sweeps']} sweeps")


if __name__ == "__main__":
    main()
