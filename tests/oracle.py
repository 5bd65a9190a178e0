"""Posteriors by weighting draws from the prior, with dense matrices and none of the package's code."""

import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from tests.problems import PATH, all_subsets, assert_mean, mrf_probabilities

DRAWS = 200_000


def standardised(frame):
    return ((frame - frame.mean()) / frame.std()).to_numpy()


def weibull(time, event, entry=0.0):
    def loss(logs):
        eta, kappa = np.exp(logs)
        return np.sum(eta * (time**kappa - entry**kappa) - event * np.log(eta * kappa * time ** (kappa - 1)))

    return np.exp(minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12}).x)


def draw_gamma(rng, a=-1.5, b=0.4, graph=PATH):
    cumulative = mrf_probabilities(a, b, graph).cumsum(axis=-1)
    return all_subsets(len(graph))[(rng.random((DRAWS, 1)) > cumulative[..., :-1]).sum(axis=1)]


def draw_beta(rng, gamma, spike=0.0375, slab=0.75):
    return rng.normal(size=gamma.shape) * np.where(gamma, slab, spike)


def log_likelihood(frame, predictor, a0=2.0, eta_kappa=None, extra_rate=0.0, without=-1):
    """Of untied times, with h integrated out.

    `extra_rate` stands for a potential −extra_rate·Σh; `without` leaves one patient out, but keeps the grid.
    """
    time, event = frame["time"].to_numpy(), frame["event"].to_numpy() > 0
    entry, patient = frame.get("entry", 0 * frame["time"]).to_numpy(), np.arange(len(time))[:, None]
    eta, kappa = weibull(time, event, entry) if eta_kappa is None else eta_kappa
    order = np.flatnonzero(event)[np.argsort(time[event])]
    cuts, weight = time[order], np.exp(predictor)
    shape = a0 * np.diff(eta * np.append(0, cuts) ** kappa)
    survivors = (time[:, None] >= cuts) & (entry[:, None] < cuts) & (patient != order) & (patient != without)
    rate = a0 + extra_rate + weight @ survivors
    deaths = np.log(-np.expm1(-shape * np.log1p(weight[:, order] / rate)))
    return np.sum(shape * np.log(a0 / rate) + deaths * (order != without), axis=1)


def partial_log_likelihood(frame, predictor):
    """Cox's, summed over every order in which tied events could have come."""
    time, event, weight = frame["time"].to_numpy(), frame["event"].to_numpy() > 0, np.exp(predictor)
    entry, total = frame.get("entry", 0 * frame["time"]).to_numpy(), 0.0
    for cut in np.unique(time[event]):
        dying = event & (time == cut)
        survivors = weight @ ((entry < cut) & (time >= cut) & ~dying)
        orders = (weight[:, list(order)] for order in itertools.permutations(np.flatnonzero(dying)))
        total += np.log(sum(np.prod(w / (survivors[:, None] + w.cumsum(axis=1)), axis=1) for w in orders))
    return total


def piecewise_log_likelihood(frame, predictor, cuts, a0=2.0):
    """Of a hazard that is constant between cuts, with h integrated out."""
    time, event, entry = (frame[name].to_numpy() for name in ("time", "event", "entry"))
    eta, kappa = weibull(time, event, entry)
    knots = np.append(0, cuts)
    shape, deaths = a0 * np.diff(eta * knots**kappa), np.histogram(time[event > 0], knots)[0]
    overlap = np.minimum(time[:, None], knots[1:]) - np.maximum(entry[:, None], knots[:-1])
    rate = a0 + np.exp(predictor) @ (overlap.clip(0) / np.diff(knots))
    return predictor @ event + np.sum(gammaln(shape + deaths) - (shape + deaths) * np.log(rate), axis=1)


def assert_matches(posterior, log_weights, **prior_draws):
    """Each named variable has the weighted draws' mean and mean square."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    assert 1 / np.sum(weights**2) > 2000
    for name, values in prior_draws.items():
        for power in (1, 2):
            moments = values.reshape(len(weights), -1) ** power
            mean = weights @ moments
            error = np.sqrt(weights**2 @ (moments - mean) ** 2)
            assert_mean(posterior[name].astype(float) ** power, mean, error)
