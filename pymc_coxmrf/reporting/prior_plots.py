"""Plots of what the graph and the prior did."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pymc_coxmrf.errors import InputError, check_counts
from pymc_coxmrf.reporting import style

_MOST_ROWS = 40
# Kass and Raftery's bounds for positive and strong evidence.
SOME_EVIDENCE, STRONG_EVIDENCE = np.log(3), np.log(20)


def graph_evidence(comparison: pd.DataFrame, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """The graphs' Bayes factors against no graph, each with twice its Monte Carlo error.

    Parameters
    ----------
    comparison
        From `compare_graphs`.
    top
        How many of the best graphs to show.
    ax
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_counts(top=top)
    if "log_bayes_factor" not in getattr(comparison, "columns", ()):
        raise InputError("Give the table that cm.compare_graphs returns.")
    shown = comparison.nlargest(top, "log_bayes_factor")
    ax, rows = style.axes(ax, style.size_for_rows(len(shown) + 1)), np.arange(len(shown))
    estimate, reach = shown["log_bayes_factor"], 2 * shown["mcse"]
    ax.hlines(rows, estimate - reach, estimate + reach, color=style.BLUE)
    faces = np.where(shown["reliable"], style.BLUE, "white")
    ax.scatter(estimate, rows, facecolors=faces, edgecolors=style.BLUE, zorder=3, gid="estimates")
    ax.axvline(0, **style.GUIDE)
    # On a scale of their own, Bayes factors of 1.01 would look decisive.
    band = ax.axvspan(-SOME_EVIDENCE, SOME_EVIDENCE, color=style.LIGHT_GREY, alpha=0.5, lw=0, zorder=0)
    left, right = ax.get_xlim()
    ax.set_xlim(min(left, -STRONG_EVIDENCE), max(right, STRONG_EVIDENCE))
    lines = style.legend(ax, {" The data cannot tell": band}, above=True)
    style.name_rows(ax, shown.index)
    ax.set_xlabel("Log Bayes factor against no graph\n(3 is a factor of 20)")
    if not shown["reliable"].all():
        style.note(ax, "Open circles are rough estimates.", lines)
    return ax


def sensitivity(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The leading features' PIPs under each setting of the prior. Those that are selected are dark.

    Parameters
    ----------
    table
        From `prior_sensitivity`. Its first 40 features are shown.
    ax
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if "setting" not in getattr(getattr(table, "columns", None), "names", ()):
        raise InputError("Give the table that cm.prior_sensitivity returns.")
    pips, settings = table.head(_MOST_ROWS).to_numpy(), table.columns.get_level_values("setting")
    ax = style.axes(ax, style.size_for_rows(len(pips) + 1))
    ax.imshow(pips, cmap="Blues", vmin=0, vmax=1, aspect="auto", gid="pips")
    for (row, column), pip in np.ndenumerate(pips):
        colour, weight = ("white", "bold") if pip > 0.5 else (style.INK, "normal")
        ax.text(
            column, row, f"{pip:.2f}", ha="center", va="center", color=colour, weight=weight, size="small"
        )
    style.name_rows(ax, table.index[: len(pips)])
    values = table.columns.get_level_values("value")
    ax.set_xticks(range(len(values)), values, size="small", rotation=30 if max(map(len, values)) > 6 else 0)
    groups = pd.Series(np.arange(len(settings))).groupby(settings, sort=False)
    for first in groups.min().iloc[1:]:
        ax.axvline(first - 0.5, color="white", linewidth=4)
    above = ax.secondary_xaxis("top")
    above.set_xticks(groups.mean(), groups.mean().index, size="small")
    above.tick_params(length=0)
    ax.set_xlabel("PIP when one setting of the prior is changed")
    return ax
