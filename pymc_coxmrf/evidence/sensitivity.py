"""How the leading findings move with the prior."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
from scipy.sparse import csr_array, vstack
from scipy.special import expit, logit, logsumexp, softmax

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import check_counts
from pymc_coxmrf.evidence.reruns import Reruns, fitted_sample, new_generator
from pymc_coxmrf.findings.graph_evidence import fitted_level, prior_without_graph
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.mrf.calibration import at_level, weakened
from pymc_coxmrf.mrf.ladder import RUNG_NAMES, Ladder, Prior, ladder_for
from pymc_coxmrf.mrf.reweighting import Pool, Sample, jackknife
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.draws import flat

log = logging.getLogger("pymc_coxmrf")

EXPECTED_FACTORS, SLAB_FACTORS = (0.2, 0.5, 2, 5), (0.5, 2)
# Every PIP is to have at most this Monte Carlo error. A refit starts with so many draws, and may double them.
LARGEST_ERROR, _DRAWS, _DOUBLINGS = 0.03, 1000, 3
# Reweighting needs this many draws' worth of weight, and may take so much log-odds from a sure feature.
_FEWEST_EFFECTIVE, _MOST_WITHDRAWN, _RARELY = 400, 1.0, 10
_CHECKED_DRAWS = 100


class _Change(NamedTuple):
    setting: str
    value: str
    prior: Prior
    slab_factor: float = 1


def prior_sensitivity(
    fit: Fit, top: int = 10, *, model: pm.Model | None = None, random_seed: int | None = None
) -> pd.DataFrame:
    """Does the prior decide? The leading features' PIPs when one setting at a time is changed.

    The settings are the expected number of features (a fifth to five times the fit's), the slab's width (half
    and double) and the graph's strength. The fit's draws are reweighted where that is precise, and else the
    model is sampled again.

    Parameters
    ----------
    fit
        Its `a` and `b` must not be PyMC variables.
    top
        How many of the fit's likeliest features to show. Any that a setting selects are shown too.
    model
        For a fit from a file: its model, built again from the same data and priors. Without it, only the
        settings that reweighting can reach are given.
    random_seed
        By default the fit's.

    Returns
    -------
    pandas.DataFrame
        PIPs, with a row for each feature. A column is named by its `setting`, `value` and `method`.

    Examples
    --------
    >>> table, graph, _ = cm.simulate(random_seed=1)
    >>> fit = cm.fit(table, time="time", event="event", graph=graph, random_seed=1)
    >>> cm.plots.sensitivity(cm.prior_sensitivity(fit))
    """
    check_counts(top=top)
    fitted, reruns = fitted_sample(fit), Reruns.of(fit, model, new_generator(fit, random_seed))
    pool, pips = Pool([fitted]), fit.summary()["pip"]
    features = fit.context.recipe.features.index
    columns, skipped, rough = {("as fitted", "", "fitted"): pips[features].to_numpy()}, [], []
    for change in _changes(fit, fitted.prior, reruns):
        method, label = "reweighted", f"{change.setting} {change.value}"
        if (pip := _reweighted(fit, pool, fitted, change, reruns)) is None:
            if reruns is None:
                skipped.append(label)
                continue
            method, (pip, error) = "refitted", _refitted(reruns, change)
            rough += [label] if error > LARGEST_ERROR else []
        columns[change.setting, change.value, method] = pip
    if reruns is None:
        log.warning("Left out, as they need the fit's model=: %s.", listed(["slab width", *skipped], most=10))
    if rough:
        log.warning("Some PIPs have Monte Carlo errors above %g under %s.", LARGEST_ERROR, listed(rough))
    table = pd.DataFrame(columns, features).rename_axis(
        index="feature", columns=["setting", "value", "method"]
    )
    table = table.loc[pips.index[pips.index.isin(features)]]
    return table[(np.arange(len(table)) < top) | (table > 0.5).any(axis=1)]


def _changes(fit: Fit, prior: Prior, reruns: Reruns | None) -> Iterator[_Change]:
    level, plain = fitted_level(prior), prior_without_graph(prior, fit.context.recipe)
    for factor in EXPECTED_FACTORS:
        if (share := factor * expit(level)).max() <= 0.5 + 1e-9:
            yield _Change("expected features", f"{share.sum():.3g}", _expecting(fit, prior, logit(share)))
    for factor in SLAB_FACTORS:
        if reruns is not None and reruns.scaled_slab(factor):
            yield _Change("slab width", f"×{factor:g}", prior, factor)
    if isinstance(prior, Ladder):
        yield from (_Change("graph", *named) for named in zip(RUNG_NAMES, prior.rungs, strict=False))
    elif prior.b and prior.graph.nnz > plain.graph.nnz:
        yield from (_Change("graph", "none", plain), _Change("graph", "×0.5", weakened(prior, level, 0.5)))


def _expecting(fit: Fit, prior: Prior, level: Floats) -> Prior:
    """Calibrated again if the fit's prior was. An `a` or `b` that was given is only shifted or kept."""
    before = fitted_level(prior)
    if isinstance(prior, Ladder):
        return ladder_for(fit.context.graph, fit.context.recipe, float(expit(level[0])))
    if prior.same_as(at_level(fit.context.graph, before)):
        return at_level(fit.context.graph, level)
    return prior._replace(a=level) if np.array_equal(prior.a, before) else weakened(prior, level, 1)


def _reweighted(
    fit: Fit, pool: Pool, fitted: Sample[Prior], change: _Change, reruns: Reruns | None
) -> Floats | None:
    energies = change.prior.energy(pool.draws)
    if reruns is not None and change.slab_factor != 1:
        if (ratios := _slab_log_ratios(fit, pool.draws, reruns.given, change.slab_factor)) is None:
            return None
        energies = energies + ratios
    pip, error = jackknife(pool.inclusion(energies))
    effective = 1 / (softmax(pool.log_weights(energies)[0]) ** 2).sum()
    precise = effective >= _FEWEST_EFFECTIVE and error.max() <= LARGEST_ERROR
    return pip if precise and _withdrawn(fitted, change.prior) <= _MOST_WITHDRAWN else None


def _slab_log_ratios(fit: Fit, gamma: csr_array, given: dict[str, Any], factor: float) -> Floats | None:
    """By draw, of the included coefficients' densities. Lee's g-prior has no such ratio by feature."""
    if "slab" not in given:
        return None
    draw, feature = gamma.nonzero()
    scale = np.broadcast_to(given["slab"] * given["unit"], gamma.shape[1])[feature]
    beta, sds = (
        flat(fit.idata["posterior"].to_dataset()["beta"])[draw, feature],
        given["slab_widths"][:, None] * scale,
    )
    new, old = (
        logsumexp(-0.5 * (beta / sd) ** 2, 0, given["slab_weights"][:, None] / sd)
        for sd in (factor * sds, sds)
    )
    return np.bincount(draw, new - old, gamma.shape[0])


def _withdrawn(fitted: Sample[Prior], target: Prior) -> float:
    """The most log-odds that `target` takes from a feature that the draws hardly ever leave out.

    Draws cannot tell how far such a feature would fall, however even their weights look.
    """
    count, features = fitted.draws.shape
    some, most = fitted.draws[:: -(-count // _CHECKED_DRAWS)], 0.0
    with_it = fitted.prior.energy(some) - target.energy(some)
    for sure in np.flatnonzero(count - fitted.draws.sum(axis=0) < _RARELY):
        others = csr_array(some * (np.arange(features) != sure))
        most = max(most, (with_it - fitted.prior.energy(others) + target.energy(others)).mean())
    return float(most)


def _refitted(reruns: Reruns, change: _Change) -> tuple[Floats, float]:
    """The PIPs, and the largest of their errors."""
    given = reruns.scaled_slab(change.slab_factor) if change.slab_factor != 1 else {}
    draws = reruns.draw(change.prior, _DRAWS, **given)
    for doubling in range(_DOUBLINGS + 1):
        pip, error = jackknife(Pool([Sample(change.prior, draws)]).inclusion(change.prior.energy(draws)))
        if error.max() <= LARGEST_ERROR or doubling == _DOUBLINGS:
            break
        draws = vstack([draws, reruns.draw(change.prior, draws.shape[0], **given)])
    return pip, float(error.max())
