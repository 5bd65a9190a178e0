"""Plots of what changes from split to split: the results of `cm.evaluate`."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.comparisons import HIGHER_IS_BETTER, check_comparison
from pymc_coxmrf.evaluation.evaluation import LEADING, STABLE, Evaluation
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.feature_plots import plain_log_ticks
from pymc_coxmrf.reporting.ranking import Features, leading
from pymc_coxmrf.reporting.score_plots import model_colours, require
from pymc_coxmrf.results.summary import IF_INCLUDED

type Evaluations = Evaluation | Mapping[str, Evaluation]

_STABILITY_ROWS, _COEFFICIENT_ROWS = 20, 8
_LEAST_RANGE_OF_C = 0.1
_SOURCE = "cm.evaluate(table, ...)"


def stability(
    evaluation: Evaluation, features: Features = None, *, threshold: float = STABLE, ax: Axes | None = None
) -> Axes:
    """In what share of the splits each feature was selected, and in what share it was among the likeliest.

    Parameters
    ----------
    evaluation
        From `cm.evaluate`.
    features
        A number or names. By default those that reach `threshold`, or at least the twenty commonest.
    threshold
        Where to draw the line.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    shown = _leading(evaluation, features, _STABILITY_ROWS, threshold)
    others, beta = evaluation.frequency["frequency"].drop(shown.index), evaluation.coefficients[shown.index]

    ax = style.axes(ax, style.size_for_rows(len(shown) + 2))
    rows, higher, lower = np.arange(len(shown)), (beta > 0).mean(), (beta < 0).mean()
    ax.barh(rows, shown["leading"], 0.7, color=style.LIGHT_GREY, gid="leading")
    ax.barh(rows, higher, 0.7, color=style.RED, gid="higher")
    ax.barh(rows, lower, 0.7, left=higher, color=style.BLUE, gid="lower")
    names = list(shown.index)
    if len(others):
        ax.barh(len(shown), others.max(), 0.7, color=style.GREY, gid="others")
        names.append(
            f"Best of {len(others):,} more" if others.any() else f"{len(others):,} more, never selected"
        )
    style.name_rows(ax, names)
    ax.axvline(threshold, **style.GUIDE).set(zorder=2, color=style.INK)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), xlabel=f"Share of {counted(len(beta), 'split')}")
    colours = {
        "Selected, harmful": style.RED,
        "Selected, protective": style.BLUE,
        f"In the top {LEADING}": style.LIGHT_GREY,
    }
    keys = {text: style.key(marker="s", color=colour) for text, colour in colours.items()}
    lines = style.legend(ax, keys, above=True)
    if not evaluation.frequency["frequency"].any():
        style.note(ax, "No split selected any feature. The same ones can lead even on noise.", lines)
    return ax


def coefficients(evaluation: Evaluation, features: Features = None, *, ax: Axes | None = None) -> Axes:
    """Each split's hazard ratio for a feature, if it is included, with its 95% interval.

    Parameters
    ----------
    evaluation
        From `cm.evaluate`.
    features
        A number or names. By default the stable ones, or at least the eight commonest.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    names, splits = (
        _leading(evaluation, features, _COEFFICIENT_ROWS, STABLE).index,
        len(evaluation.coefficients),
    )
    ax = style.axes(ax, style.size_for_rows(len(names) * max(2, splits // 6)))
    for row, name in enumerate(names):
        own = evaluation.estimates.xs(name, level="feature").dropna()
        ratio, lower, upper = own[IF_INCLUDED].to_numpy().T
        heights = row + 0.7 * ((own.index + 0.5) / splits - 0.5)
        colours = np.where(own["pip"] > 0.5, style.sign_colours(np.log(ratio)), style.GREY)
        ax.hlines(heights, lower, upper, list(colours), lw=0.7, gid="interval")
        ax.scatter(ratio, heights, 8, colours, zorder=3, gid="ratio")
    style.name_rows(ax, names)
    ax.axvline(1, **style.GUIDE)
    ax.set(xscale="log", xlabel=f"Hazard ratio if included, in each of {counted(splits, 'split')}")
    plain_log_ticks(ax)
    style.legend(
        ax, style.sign_keys() | {"Not selected": style.key(marker="o", color=style.GREY)}, above=True
    )
    return ax


def scores_by_split(evaluations: Evaluations, metric: str = "IBS", *, ax: Axes | None = None) -> Axes:
    """Each model's score in every split, with lines that join the same split.

    Parameters
    ----------
    evaluations
        From `cm.evaluate`: one, or a dict of several on the same splits, such as one for each graph.
    metric
        A column of the scores.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_comparison(metric)
    tables = {name: one.by_split(metric) for name, one in _named(evaluations, metric).items()}
    own = pd.DataFrame({name: table.iloc[:, 0] for name, table in tables.items()})
    others = next(iter(tables.values())).iloc[:, 1:].dropna(axis=1, how="all")
    if HIGHER_IS_BETTER[metric] and others.shape[1] > 1:
        # It ranks nobody, and a row of equal scores would squash the others.
        others = others.drop(columns=KAPLAN_MEIER, errors="ignore")
    ax = _paired(pd.concat([own, others], axis=1), ax)
    ax.set_ylabel(f"{metric} ({'higher' if HIGHER_IS_BETTER[metric] else 'lower'} is better)")
    return ax


def model_size(evaluations: Evaluations, *, ax: Axes | None = None) -> Axes:
    """How many features each split selected, with lines that join the same split.

    Parameters
    ----------
    evaluations
        From `cm.evaluate`: one, or a dict of several on the same splits, such as one for each graph.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    sizes = pd.DataFrame({name: one.splits["selected"] for name, one in _named(evaluations, "C").items()})
    ax = _paired(sizes, ax)
    ax.set(ylabel="Features selected", ylim=(-0.5, 1.05 * sizes.max(axis=None) + 1))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def signature_size(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """The signature's held-out C against its size, beside the whole model's.

    Parameters
    ----------
    evaluation
        From `cm.evaluate` with `signature=`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(evaluation, "signature_c", _SOURCE)
    size, by_size, ax = evaluation.suggested_size, evaluation.signature_c, style.axes(ax)
    (means,) = ax.plot(by_size.mean(), "o-", color=style.BLUE, gid="mean")
    whole = ax.axhline(evaluation.summary["C"].iloc[0], **style.GUIDE)
    (ring,) = ax.plot(
        size,
        by_size[size].mean(),
        "o",
        color=style.RED,
        fillstyle="none",
        ms=13 * style.type_scale(),
        gid="suggested",
    )
    # Or differences far below the splits' noise would fill the picture.
    middle = np.mean(ax.get_ylim())
    ax.set_ylim(middle + np.array([-0.5, 0.5]) * max(np.ptp(ax.get_ylim()), _LEAST_RANGE_OF_C))
    ax.set(xticks=by_size.columns, xlabel="Features in the signature")
    ax.set_ylabel(f"Mean C over {counted(len(by_size), 'split')}")
    style.legend(ax, {"Signature": means, "Whole model": whole, f"Suggested size, {size}": ring})
    return ax


def _leading(evaluation: Evaluation, features: Features, fewest: int, threshold: float) -> pd.DataFrame:
    require(evaluation, "coefficients", _SOURCE)
    table = evaluation.frequency
    table = table.assign(selected=table.index.isin(evaluation.stable(threshold)))
    return leading(table[table["leading"] > 0] if features is None else table, features, fewest)


def _named(evaluations: Evaluations, metric: str) -> Mapping[str, Evaluation]:
    if not isinstance(evaluations, Mapping):
        require(evaluations, "held_out", _SOURCE)
        return {evaluations.summary.index[0]: evaluations}
    if not evaluations:
        raise InputError("There is no evaluation to draw.")
    for one in evaluations.values():
        require(one, "held_out", _SOURCE)
        one.check_paired(next(iter(evaluations.values())), metric)
    return evaluations


def _paired(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """Splits × models. Each split keeps to its own side, so that equal values can be told apart."""
    ax, colours = style.axes(ax), model_colours(table.columns)
    places = np.arange(table.shape[1]) + 0.3 * ((np.arange(len(table))[:, None] + 0.5) / len(table) - 0.5)
    ax.plot(places.T, table.T, color=style.LIGHT_GREY, linewidth=0.7, zorder=0, gid="split")
    for column, (name, values) in enumerate(table.items()):
        ax.scatter(places[:, column], values, 16, colours[name], gid="values")
    means = ax.hlines(
        table.mean(), places.mean(axis=0) - 0.25, places.mean(axis=0) + 0.25, style.INK, gid="means"
    )
    ax.set_xticks(
        range(table.shape[1]), [textwrap.fill(style.label(name), 12) for name in table], size="small"
    )
    ax.set_xlim(-0.6, table.shape[1] - 0.4)
    style.legend(ax, {"One split": style.key(marker="o", markersize=4), "Mean": means}, above=True)
    return ax
