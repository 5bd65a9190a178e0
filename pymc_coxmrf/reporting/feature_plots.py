"""Plots with one row for each feature."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.reporting import numbers, style
from pymc_coxmrf.reporting.ranking import Features, leading, summary_of
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.selection import effect_table, hazard_ratios
from pymc_coxmrf.sampling.draws import flat

INCLUSION_ROWS, FOREST_ROWS = 20, 10
_RATIOS = ["hazard_ratio", "hr_lower", "hr_upper", "hazard_ratio_mpm"]
_LARGEST_RATIO = 1e100


def inclusion(fit: Fit, features: Features = None, *, ax: Axes | None = None) -> Axes:
    """Each feature's inclusion probability before the data (a ring) and after them (a dot).

    `features` is a number of the likeliest, or a list of names. A last row spans the PIPs of all the others.
    """
    summary = summary_of(fit)
    if "pip" not in summary or summary.empty:
        raise InputError("This model has no inclusion probabilities. Use plots.forest for its hazard ratios.")
    shown = leading(summary, features, INCLUSION_ROWS)
    others = summary["pip"].drop(shown.index)
    ax = style.axes(ax, style.size_for_rows(len(shown) + 1))
    rows, colours = np.arange(len(shown)), style.sign_colours(shown["beta_mean"])
    ax.hlines(rows, shown["prior_pip"].fillna(0), shown["pip"], colors=colours, linewidth=1.2)
    # Wider than the dot, so that it shows when the data have changed nothing.
    (prior,) = ax.plot(shown["prior_pip"], rows, "o", color=style.GREY, ms=9.5, mfc="white", gid="prior")
    ax.scatter(shown["pip"], rows, c=colours, zorder=3, gid="pip")
    names = list(shown.index)
    if len(others):
        span = [others.min(), others.max()]
        ax.plot(span, [len(shown)] * 2, color=style.GREY, marker="|", linewidth=3, gid="others")
        names.append(f"{len(others):,} more")
    style.name_rows(ax, names)
    ax.axvline(0.5, **style.GUIDE)
    ax.set(xlim=(-0.03, 1.03), xlabel="Posterior inclusion probability (PIP)")
    style.legend(ax, style.sign_keys() | {"Prior": prior}, above=True)
    return ax


def forest(
    fit: Fit, features: Features = None, *, per: str = "unit", level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Hazard ratios with credible intervals: the leading features, then the mandatory covariates.

    They are averaged over models, so an uncertain feature's is drawn toward 1; a diamond marks a selected
    feature's ratio given its inclusion. `per` is "unit", as in `fit.summary()`, or "sd".
    """
    ratios = forest_table(fit, features, per=per, level=level)
    if ratios.empty:
        raise InputError("This model has no coefficients to draw.")
    ax = style.axes(ax, style.size_for_rows(len(ratios)))
    rows, colours = np.arange(len(ratios)), np.array(style.sign_colours(ratios["hazard_ratio"] - 1))
    colours[ratios["mandatory"].to_numpy()] = style.INK
    ax.set_xscale("log")
    ax.hlines(rows, ratios["hr_lower"], ratios["hr_upper"], colors=list(colours), gid="interval")
    ax.scatter(ratios["hazard_ratio"], rows, c=colours, zorder=3, gid="ratio")
    keys = style.sign_keys() if not ratios["mandatory"].all() else {}
    if ratios["hazard_ratio_mpm"].notna().any():
        (keys["If included"],) = ax.plot(
            ratios["hazard_ratio_mpm"], rows, "D", color=style.INK, markerfacecolor="none", gid="included"
        )
    if ratios["mandatory"].any():
        keys["Mandatory"] = style.key(marker="o")
    ax.axvline(1, **style.GUIDE)
    style.name_rows(ax, ratios.index)
    for row, values in enumerate(ratios[_RATIOS[:3]].to_numpy()):
        text = numbers.ratio(*values)
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    _plain_log_ticks(ax)
    ax.set_xlabel(f"Hazard ratio per {'SD' if per == 'sd' else per}, with {100 * level:g}% credible interval")
    style.legend(ax, keys, above=True)
    return ax


def forest_table(
    fit: Fit, features: Features = None, *, per: str = "unit", level: float = 0.95
) -> pd.DataFrame:
    """The numbers that `forest` draws, with each term's SD as `scale`."""
    if per not in ("unit", "sd"):
        raise InputError(f"per must be 'unit' or 'sd', not {per!r}.")
    recipe, posterior = fit.context.recipe, fit.idata["posterior"].to_dataset()
    shown = leading(summary_of(fit), features, FOREST_ROWS)
    groups = {
        "beta": (fit.context.terms("beta"), shown.index),
        "mandatory": (fit.context.terms("mandatory"), recipe.covariates.index),
    }
    parts = []
    for variable, (terms, names) in groups.items():
        if len(names):
            scale = terms.loc[names, "scale"]
            divisor = scale if per == "unit" else scale / scale
            draws = flat(posterior[variable])[:, terms.index.get_indexer(names)]
            part = effect_table(draws, divisor.to_frame(), level)
            if variable == "beta" and "selected" in shown:
                part["hazard_ratio_mpm"] = hazard_ratios(shown["beta_mpm"].where(shown["selected"]) / divisor)
            ratios = part.reindex(columns=_RATIOS).clip(1 / _LARGEST_RATIO, _LARGEST_RATIO)
            parts.append(ratios.assign(mandatory=variable == "mandatory", scale=scale))
    return pd.concat(parts) if parts else pd.DataFrame()


def _plain_log_ticks(ax: Axes) -> None:
    """0.5, 1, 2 rather than powers of ten."""
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < 3:
        # With too few ticks in view, this locator falls back on evenly spaced ones.
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
