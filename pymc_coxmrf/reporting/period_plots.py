"""The plot of an effect that changes with time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import listed
from pymc_coxmrf.reporting import style
from pymc_coxmrf.results.fit import Fit


def periods(fit: Fit, column: str | None = None, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """The hazard ratio in each period of follow-up.

    Parameters
    ----------
    fit
        A model that was fitted with `varying` and `periods`.
    column
        One of `varying`; by default all of them.
    level
        The probability of the credible intervals.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    terms = fit.context.recipe.covariates.dropna(subset="after")
    names = terms.index.str.rsplit(", ", n=1).str[0]
    shown = terms[(names.str.split("=").str[0] == column) | (names == column) | (column is None)]
    if shown.empty:
        known = f"Choose {listed(names.unique())}" if len(terms) else "Fit with varying= and periods="
        raise InputError(f"No such effect changes with time. {known}.")
    table = fit.mandatory_summary(level).loc[shown.index]
    ax, keys, end = style.axes(ax), {}, fit.context.grid.cuts.max()
    for place, name in enumerate(names[terms.index.isin(shown.index)].unique()):
        own, colour = terms[names == name], style.PALETTE[place % len(style.PALETTE)]
        ratios, edges = table.loc[own.index], np.append(own["after"], end)
        ax.stairs(ratios["hr_upper"], edges, baseline=ratios["hr_lower"], fill=True, color=colour, alpha=0.15)
        keys[f"{style.label(name)} ({style.label(own['unit'].iloc[0])})"] = ax.stairs(
            ratios["hazard_ratio"], edges, baseline=None, color=colour, linewidth=1.8, gid="periods"
        )
    ax.axhline(1, **style.GUIDE)
    ax.set(xlim=(0, end), yscale="log", xlabel=style.label(fit.context.recipe.time))
    ax.set_ylabel(f"Hazard ratio, with {100 * level:g}% interval")
    lower, upper = ax.set_ylim(
        min(table["hr_lower"].min() / 1.2, 0.45), max(table["hr_upper"].max() * 1.2, 2.2)
    )
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if upper / lower < 1e4 else (1,)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
    style.legend(ax, keys)
    return ax
