"""Small problems, and the comparison of draws with known answers."""

import itertools
import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

import pymc_coxmrf as cm

REFERENCE = Path(__file__).parent / "reference"
POSTERIORS = json.loads((REFERENCE / "posteriors.json").read_text())
OUTCOME = {"time": "time", "event": "event"}
QUIET = {"chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
# The reference's graph and priors for its three-feature problems.
PATH = np.array(POSTERIORS["continuous.csv"]["graph"])
SMALL_PRIORS = POSTERIORS["continuous.csv"]["priors"]


def table(name="continuous.csv"):
    return pd.read_csv(REFERENCE / name)


def small_model(frame=None, *, graph=PATH, priors=None, **options):
    priors = cm.Priors(**SMALL_PRIORS | (priors or {}))
    return cm.build_model(
        table() if frame is None else frame, **OUTCOME, graph=graph, priors=priors, **options
    )


def clique(size, features):
    graph = np.zeros((features, features))
    graph[:size, :size] = 1 - np.eye(size)
    return graph


def cohort(effects, patients=200, seed=0):
    """Independent normal features, exponential times and about 30% censoring."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(patients, len(effects)))
    death, loss = rng.exponential(np.exp(-features @ np.asarray(effects))), rng.exponential(2.5, patients)
    frame = pd.DataFrame(features, index=[f"P{number}" for number in range(patients)]).add_prefix("x")
    return frame.assign(time=np.minimum(death, loss), event=(death < loss).astype(int))


def all_subsets(features):
    return np.array(list(itertools.product([0, 1], repeat=features)))


def mrf_probabilities(a, b, graph):
    """p(γ) for each row of `all_subsets`, along the last axis; `a` and `b` may have leading axes."""
    subsets = all_subsets(len(graph))
    pairs = np.einsum("sj,jl,sl->s", subsets, graph, subsets)
    weights = np.exp((a * np.ones(len(graph))) @ subsets.T + b * pairs)
    return weights / weights.sum(axis=-1, keepdims=True)


def assert_mean(draws, expected, error=0.0, fewest_effective=100):
    """The means of chains × draws × ... are within 4.5 standard errors, the answer's own `error` included."""
    draws = np.asarray(draws, dtype=float)
    columns = draws.reshape(*draws.shape[:2], -1).transpose(2, 0, 1)
    # Bad mixing would widen the tolerance until anything passed. A rare event has too few changes to judge.
    ess = [az.ess(column, method="mean") for column in columns if column.std() > 0.1 * np.ptp(column)]
    assert min(ess, default=np.inf) >= fewest_effective, f"ESS = {np.round(ess)}"
    # An event that never happened could still have a chance of about one in the number of draws.
    mcse = [az.mcse(column, method="mean") if np.ptp(column) else 1 / column.size for column in columns]
    scores = (columns.mean(axis=(1, 2)) - np.ravel(expected)) / np.hypot(mcse, np.ravel(error))
    assert np.abs(scores).max() < 4.5, f"z = {scores.round(1)} for means {columns.mean(axis=(1, 2)).round(3)}"
