"""Plots that check the model's assumptions for one term."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.check_statistics import spline_bends
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.reporting import style
from pymc_coxmrf.results.fit import Fit

_MOST_VECTOR_POINTS = 2000


def schoenfeld(
    fit: Fit, term: str, *, training: Table | None = None, layers: Layers = None, ax: Axes | None = None
) -> Axes:
    """A term's log hazard ratio over time, from its scaled Schoenfeld residuals. It should stay level.

    Parameters
    ----------
    fit, term, training, layers
        As for `Fit.residuals`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = (
        fit.residuals(term, training=training, layers=layers).dropna(subset="schoenfeld").sort_values("time")
    )
    # Evenly spaced events leave no long, empty tail to bend the curve.
    places, ax = table["time"].rank().to_numpy(), style.axes(ax)
    _scatter_and_smooth(ax, places, table["schoenfeld"], table["schoenfeld"].mean(), "Constant effect")
    ticks = np.linspace(0, len(table) - 1, 7).round().astype(int)
    ax.set_xticks(
        places[ticks],
        [f"{time:,.0f}" if time >= 100 else f"{time:.3g}" for time in table["time"].iloc[ticks]],
    )
    ax.set(
        xlabel=f"Events in order of {style.label(fit.context.recipe.time)}",
        ylabel=f"Log hazard ratio of {style.label(term)}",
    )
    return ax


def martingale(
    fit: Fit, term: str, *, training: Table | None = None, layers: Layers = None, ax: Axes | None = None
) -> Axes:
    """Martingale residuals against a term's values. If its effect is linear, their mean stays at 0.

    Parameters
    ----------
    fit, term, training, layers
        As for `Fit.residuals`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table, ax = fit.residuals(term, training=training, layers=layers).sort_values("value"), style.axes(ax)
    _scatter_and_smooth(ax, table["value"].to_numpy(), table["martingale"], 0, "Linear effect")
    ax.set(xlabel=style.label(term), ylabel="Events observed − expected")
    return ax


def _scatter_and_smooth(ax: Axes, x: Floats, y: pd.Series, level: float, meaning: str) -> None:
    """x is in order. The band allows for residuals whose spread changes along it."""
    basis = np.column_stack([np.ones(len(x)), (x - x.mean()) / (x.std() or 1), spline_bends(x)])
    solver = np.linalg.pinv(basis)
    curve = basis @ (solver @ y.to_numpy())
    covariance = (solver * (y.to_numpy() - curve) ** 2) @ solver.T
    reach = stats.norm.ppf(0.975) * np.sqrt((basis @ covariance * basis).sum(axis=1).clip(0))
    ax.scatter(x, y, 6, style.GREY, alpha=0.5, lw=0, rasterized=len(x) > _MOST_VECTOR_POINTS, gid="residuals")
    shown = np.unique(np.linspace(0, len(x) - 1, 200).round().astype(int))
    ax.fill_between(
        x[shown], (curve - reach)[shown], (curve + reach)[shown], color=style.BLUE, alpha=0.2, lw=0
    )
    (line,) = ax.plot(x[shown], curve[shown], color=style.BLUE, gid="smooth")
    style.legend(ax, {"Smoothed, with 95% band": line, meaning: ax.axhline(level, **style.GUIDE)}, above=True)
