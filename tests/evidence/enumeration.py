"""A cohort small enough for the marginal likelihood of every subset, computed without the package."""

from functools import cache
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

FEATURES = list("ABCDEFGHIJ")
SUBSETS = np.array(list(product([0.0, 1.0], repeat=len(FEATURES))))
MODULE = nx.complete_graph("ABCD")
GRAPHS = {
    "module": MODULE,
    "path": nx.path_graph("ABCDEF"),
    "wrong": nx.Graph([("A", "H", {"weight": 2}), ("B", "I"), ("C", "J"), ("I", "J")]),
}
OPTIONS = {"time": "time", "event": "event", "mandatory": "age", "tame": False}


@cache
def cohort():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(size=(70, 11)), columns=[*FEATURES, "age"])
    table = (table - table.mean()) / table.std()
    death = rng.exponential(np.exp(-table[[*"ABCD", "age"]] @ [0.5, -0.4, 0.4, 0.35, 0.5]))
    loss = rng.exponential(4, 70)
    return table.assign(time=np.minimum(death, loss), event=death < loss)


@cache
def log_marginals(slab_sd):
    """Cox's partial likelihood, integrated by importance sampling around its mode."""
    table, rng, found = cohort().sort_values("time", ascending=False), np.random.default_rng(0), []
    event, half = table["event"].to_numpy(), rng.normal(size=(300, 11))
    for subset in SUBSETS:
        x = table[[*FEATURES, "age"]].to_numpy()[:, np.append(subset, 1) > 0]
        sds, mode = np.append(np.full(x.shape[1] - 1, slab_sd), 10), np.zeros(x.shape[1])
        for _ in range(5):
            risk = np.exp(x @ mode)
            total = risk.cumsum()
            means = ((risk[:, None] * x).cumsum(axis=0) / total[:, None])[event]
            expected = risk * (event / total)[::-1].cumsum()[::-1]
            precision = (x.T * expected) @ x - means.T @ means + np.diag(sds**-2.0)
            mode = mode + np.linalg.solve(precision, x.T @ (event - expected) - mode / sds**2)
        root = 1.05 * np.linalg.cholesky(np.linalg.inv(precision))
        noise = np.vstack([half, -half])[:, : len(mode)]
        beta = mode + noise @ root.T
        predictor = beta @ x.T
        likelihood = (predictor - np.log(np.exp(predictor).cumsum(axis=1)))[:, event].sum(axis=1)
        weights = likelihood + 0.5 * (noise**2 - (beta / sds) ** 2).sum(axis=1)
        found.append(logsumexp(weights) + np.log(np.diag(root) / sds).sum())
    return np.array(found)


def adjacency(graph):
    whole = nx.empty_graph(FEATURES)
    whole.update(graph)
    return nx.to_numpy_array(whole, FEATURES)


def log_prior(a, b=0.0, graph=None):
    energy = SUBSETS @ np.broadcast_to(a, len(FEATURES))
    if graph is not None:
        energy = energy + b * ((SUBSETS @ graph) * SUBSETS).sum(axis=1)
    return energy - logsumexp(energy)


def log_evidence(log_priors, slab_sd=0.5):
    return logsumexp(log_priors + log_marginals(slab_sd))


def pips(log_priors, slab_sd=0.5):
    return pd.Series(softmax(log_priors + log_marginals(slab_sd)) @ SUBSETS, FEATURES)
