"""Bayes factors between graphs."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy.sparse import csr_array, vstack

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.evidence.reruns import FEWEST_DRAWS, Reruns, fitted_sample, new_generator
from pymc_coxmrf.findings.graph_evidence import fitted_level, prior_without_graph
from pymc_coxmrf.io.graphs.edges import EdgeTable, build_edges, node_table, pairs_within
from pymc_coxmrf.io.graphs.line_formats import read_gene_sets
from pymc_coxmrf.io.graphs.reading import load_graph
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.mrf.calibration import at_level
from pymc_coxmrf.mrf.fixed_prior import MRFPrior
from pymc_coxmrf.mrf.ladder import RUNG_NAMES, Ladder, top_rung
from pymc_coxmrf.mrf.own_edges import own_edges
from pymc_coxmrf.mrf.reweighting import LEAST_OVERLAP, Pool, Sample, bridge, jackknife, log_normaliser
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.study.graph.matching import NoEdgeMatched
from pymc_coxmrf.study.recipe import Recipe
from pymc_coxmrf.study.redundancy import adjacency_for

log = logging.getLogger("pymc_coxmrf")

# Runs are doubled in length, at most so often, until the error is within either aim.
_DOUBLINGS, _AIMED_ERROR, _AIMED_SHARE = 3, 0.1, 0.05
# An estimate is reliable within this multiple of the aim.
_TOLERANCE = 2.5
MOVED = 0.1


def compare_graphs(
    fit: Fit,
    graphs: Mapping[str, Any] | str | PathLike[str] | None = None,
    *,
    concentrated: bool | None = None,
    model: pm.Model | None = None,
    draws: int = 200,
    random_seed: int | None = None,
) -> pd.DataFrame:
    """Did the graph matter? Each candidate's Bayes factor against no graph, best first.

    A candidate's prior expects as many features as the fit's does, but mostly among its own nodes, and
    neighbours together. The fit's draws are joined to a short run under that prior, through further runs in
    between if the two are far apart.

    Parameters
    ----------
    fit
        With or without a graph.
    graphs
        By name: anything that `graph=` takes, or that `read_graph` reads. Or a GMT file, of which each set
        is a candidate with all its genes joined. By default the fit's own graph, with the prior that it
        had, or with each of those that `b="learn"` weighed.
    concentrated
        False leaves every feature as likely as any other, as `graph=` does, and so tests the edges alone.
        Where few features are needed, that gives every graph a Bayes factor near 1.
    model
        For a fit from a file: its model, built again from the same data and priors. Without it the draws
        are only reweighted, which can miss what a graph would bring in, so nothing is called reliable.
    draws
        The first length of each run. Raise it if an estimate is not reliable.
    random_seed
        By default the fit's.

    Returns
    -------
    pandas.DataFrame
        By name: the natural `log_bayes_factor`, its Monte Carlo error `mcse`, whether it is `reliable`, the
        kind of `prior`, the `nodes` and `edges` among the features, and the features whose PIP the graph
        `raises` or `lowers` by 0.1 or more, each as a dict of the change.

    Examples
    --------
    >>> table, graph, _ = cm.simulate(random_seed=1)
    >>> fit = cm.fit(table, time="time", event="event", random_seed=1)
    >>> cm.compare_graphs(fit, {"true": graph})
    """
    check_counts(draws=draws)
    if draws < FEWEST_DRAWS:
        raise InputError(f"draws must be at least {FEWEST_DRAWS}.")
    rng, context = new_generator(fit, random_seed), fit.context
    candidates = {"fitted": context.graph} if graphs is None else adjacencies(graphs, context.recipe)
    if graphs is None and not context.graph.nnz:
        raise InputError(
            "The fit has no graph of its own. Give some, as in compare_graphs(fit, {name: graph})."
        )
    if unmatched := [name for name, own in candidates.items() if not own_edges(own, context.recipe).nnz]:
        log.warning("No edge of %s joins two features, so they count as no graph.", listed(unmatched))
    comparison = _Comparison(fit, Reruns.of(fit, model, rng), draws, rng)
    if graphs is None and concentrated is None and isinstance(context.prior, Ladder):
        strengths = RUNG_NAMES[1 : len(context.prior.rungs)]
        rows = {name: comparison.row(context.graph, name == "concentrated") for name in strengths}
    else:
        concentrated = graphs is not None if concentrated is None else concentrated
        rows = {name: comparison.row(own, concentrated) for name, own in candidates.items()}
    table = pd.DataFrame.from_dict(rows, "index")
    if comparison.reruns is None:
        log.warning("Without the fit's model these are rough, and may be far too low. Pass model=.")
    elif not table["reliable"].all():
        log.warning(
            "The Bayes factors of %s are rough. Raise draws.", listed(table.index[~table["reliable"]])
        )
    return table.rename_axis("graph").sort_values("log_bayes_factor", ascending=False, kind="stable")


class _Comparison:
    """What the candidates share: the draws without a graph, and that prior's normalising constant."""

    def __init__(self, fit: Fit, reruns: Reruns | None, draws: int, rng: np.random.Generator) -> None:
        self.context, self.reruns, self.draws, self.rng = fit.context, reruns, draws, rng
        self.fitted = fitted_sample(fit)
        self.level = fitted_level(self.fitted.prior)
        self.plain = prior_without_graph(self.fitted.prior, fit.context.recipe)
        self.plain_normaliser = log_normaliser(self.plain, self.level, rng)
        self.without = self._sample(self.plain, 2**_DOUBLINGS * draws)

    def _sample(self, prior: MRFPrior, count: int) -> Sample[Any]:
        own = self.fitted.prior
        if self.reruns is None or (isinstance(own, MRFPrior) and own.same_as(prior)):
            return self.fitted
        return Sample(prior, self.reruns.draw(prior, count))

    def row(self, adjacency: csr_array, concentrated: bool) -> dict[str, Any]:
        edges = own_edges(adjacency, self.context.recipe)
        sizes = {"nodes": np.count_nonzero(np.diff(edges.indptr)), "edges": edges.nnz // 2}
        if _same(adjacency, self.plain.graph):
            return {
                "log_bayes_factor": 0.0,
                "mcse": 0.0,
                "reliable": True,
                "prior": "none",
                **sizes,
                "raises": {},
                "lowers": {},
            }
        own = self.fitted.prior
        is_own = isinstance(own, MRFPrior) and own.b and _same(adjacency, self.context.graph)
        prior = own if isinstance(own, MRFPrior) and is_own else at_level(adjacency, self.level)
        top = top_rung(adjacency, self.context.recipe, self.level) if concentrated else None
        prior, level = top or (prior, self.level)
        log_z, log_z_error = log_normaliser(prior, level, self.rng)
        log_z, log_z_error = log_z - self.plain_normaliser[0], np.hypot(log_z_error, self.plain_normaliser[1])
        pool = self._pool(prior, log_z)
        ratio, ratio_error = jackknife(pool.log_ratio(prior, self.plain))
        estimate, error = float(ratio - log_z), float(np.hypot(ratio_error, log_z_error))
        reliable = self.reruns is not None and pool.overlaps().min() >= LEAST_OVERLAP
        with_graph, without = (pool.inclusion(one.energy(pool.draws)) for one in (prior, self.plain))
        change, change_error = jackknife(with_graph - without)
        moved = pd.Series(change, self.context.recipe.features.index)
        moved = moved[abs(change) >= np.maximum(MOVED, 2 * change_error)].round(2)
        return {
            "log_bayes_factor": estimate,
            "mcse": error,
            "reliable": bool(reliable and error <= _TOLERANCE * _aim(estimate)),
            "prior": "concentrated" if top else "fitted" if is_own else "calibrated",
            **sizes,
            "raises": moved[moved > 0].sort_values(ascending=False).to_dict(),
            "lowers": moved[moved < 0].sort_values().to_dict(),
        }

    def _pool(self, prior: MRFPrior, log_z: float) -> Pool:
        if self.reruns is None:
            return Pool([self.fitted])
        draw, count = self.reruns.draw, self.draws
        samples, pool = bridge(draw, [self.without, self._sample(prior, count)], count)
        for _ in range(_DOUBLINGS):
            ratio, error = jackknife(pool.log_ratio(prior, self.plain))
            if error <= _aim(float(ratio) - log_z):
                break
            longer = [
                one
                if one.draws.shape[0] > count
                else Sample(one.prior, vstack([one.draws, draw(one.prior, count)]))
                for one in samples
            ]
            count *= 2
            samples, pool = bridge(draw, longer, count)
        return pool


def _aim(log_bayes_factor: float) -> float:
    return max(_AIMED_ERROR, _AIMED_SHARE * abs(log_bayes_factor))


def _same(one: csr_array, other: csr_array) -> bool:
    """Whether the graphs have the same edges, whose weights may differ by one factor."""
    if not (one.nnz and other.nnz):
        return bool(one.nnz == other.nnz)
    return bool(abs(one / one.max() - other / other.max()).max() < 1e-12)


def is_gene_sets(source: object) -> bool:
    return isinstance(source, str | PathLike) and ".gmt" in Path(source).name.lower()


def cliques_of(source: Any) -> dict[str, EdgeTable]:
    """A graph for each set of a GMT file."""
    return {
        name: build_edges(node_table(genes), *pairs_within(np.zeros(len(genes), np.int64)))
        for name, genes in read_gene_sets(source).items()
    }


def adjacencies(graphs: object, recipe: Recipe) -> dict[str, csr_array]:
    """Each graph among the features. One that joins none of them counts as no graph, unless all do."""
    graphs = cliques_of(graphs) if is_gene_sets(graphs) else graphs
    if not isinstance(graphs, Mapping) or not graphs:
        raise InputError("graphs must be a dict of graphs by name, or a GMT file.")
    found, failures = {}, {}
    for name, graph in graphs.items():
        if callable(graph):
            raise InputError(f"Graph {name!r} is a function. Call it on the features, and give its result.")
        try:
            found[name] = adjacency_for(
                load_graph(graph) if isinstance(graph, str | PathLike) else graph, recipe
            )
        except NoEdgeMatched as error:
            found[name], failures[name] = adjacency_for(None, recipe), error
        except InputError as error:
            raise InputError(f"Graph {name!r}: {error}") from error
    if len(failures) == len(graphs):
        raise InputError("Graph {!r}: {}".format(*failures.popitem()))
    return found
