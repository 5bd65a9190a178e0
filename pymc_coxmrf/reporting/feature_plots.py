"""Plots with one row for each feature."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.ranking import PER_NORMAL_SCORE, Features, leading, summary_of
from pymc_coxmrf.results import numbers
from pymc_coxmrf.results.display import with_copy_counts
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.gene_sets import RATIOS
from pymc_coxmrf.results.summary import CLINICAL, IF_INCLUDED

INCLUSION_ROWS, FOREST_ROWS = 20, 10
_LARGEST_RATIO = 1e100
# A narrower axis may hold only one of 0.5, 1 and 2.
_FEWEST_DECADES = 0.7


def inclusion(fit: Fit, features: Features = None, *, ax: Axes | None = None) -> Axes:
    """Each feature's inclusion probability before the data (a ring) and after them (a dot).

    A last row spans the PIPs of all the others.

    Parameters
    ----------
    fit
        The fitted model.
    features
        A number of the likeliest, or names.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    summary = summary_of(fit)
    if "pip" not in summary or summary.empty:
        raise InputError("This model has no inclusion probabilities. Use plots.forest for its hazard ratios.")
    shown = leading(summary, features, INCLUSION_ROWS, fit)
    others = summary["pip"].drop(shown.index)
    ax = style.axes(ax, style.size_for_rows(len(shown) + 1))
    rows, colours = np.arange(len(shown)), style.sign_colours(shown["beta_mean"])
    ax.hlines(rows, shown["prior_pip"].fillna(0), shown["pip"], colors=colours, linewidth=1.2)
    # Wider than the dot, so that it shows when the data have changed nothing.
    (prior,) = ax.plot(
        shown["prior_pip"], rows, "o", color=style.GREY, ms=9.5 * style.type_scale(), mfc="white", gid="prior"
    )
    ax.scatter(shown["pip"], rows, c=colours, zorder=3, gid="pip")
    names = list(shown.rename(with_copy_counts(fit.context.recipe)).index)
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

    A feature's is that if it is included, in grey unless it is selected, and a * if its neighbours
    carry it. A diamond marks a covariate's in the model without features.

    Parameters
    ----------
    fit
        The fitted model.
    features
        A number of the likeliest, or names.
    per
        "unit", as in `fit.summary()`, or "sd".
    level
        The probability of the intervals.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ratios = forest_table(fit, features, per=per, level=level)
    if ratios.empty:
        raise InputError("This model has no coefficients to draw.")
    colours = np.where(ratios["mandatory"], style.INK, style.sign_colours(ratios["hazard_ratio"] - 1))
    labels = with_copy_counts(fit.context.recipe)
    labels |= {name: f"{labels.get(name, name)} *" for name in ratios.index[ratios["carried"]]}
    ax = draw_ratios(ratios.rename(labels), list(np.where(ratios["unselected"], style.GREY, colours)), ax)
    keys = {} if (ratios["mandatory"] | ratios["unselected"]).all() else style.sign_keys()
    notes = ["* carried by its neighbours in the graph."] if ratios["carried"].any() else []
    if ratios["unselected"].any():
        keys["Not selected"] = style.key(marker="o", color=style.GREY)
        notes.append("Grey is no finding: the likeliest of many exclude 1 even on noise.")
    if keys and ratios["clinical_hr"].notna().any():
        (keys["Without the features"],) = ax.plot(
            ratios["clinical_hr"],
            range(len(ratios)),
            "D",
            color=style.INK,
            markerfacecolor="none",
            gid="clinical",
        )
    given = ", if included" if "pip" in summary_of(fit) else ""
    unit = "SD" if per == "sd" else unit_label("unit", summary_of(fit)["unit"].reindex(ratios.index))
    ax.set_xlabel(f"Hazard ratio per {unit}\n({100 * level:g}% credible interval{given})")
    style.note(ax, " ".join(notes), style.legend(ax, keys, above=True))
    return ax


def forest_table(
    fit: Fit, features: Features = None, *, per: str = "unit", level: float = 0.95
) -> pd.DataFrame:
    """The numbers that `forest` draws, with each term's SD as `scale`."""
    if per not in ("unit", "sd"):
        raise InputError(f"per must be 'unit' or 'sd', not {per!r}.")
    summary = summary_of(fit) if level == 0.95 else fit.summary(level)
    shown = leading(summary, features, FOREST_ROWS, fit)
    selected = (
        shown[IF_INCLUDED if "pip" in shown else RATIOS]
        .set_axis(RATIOS, axis=1)
        .assign(
            mandatory=False,
            unselected=~shown["selected"] if "pip" in shown else False,
            carried=shown.get("carried", False),
            scale=fit.context.terms("beta")["scale"].reindex(shown.index),
        )
    )
    mandatory = fit.mandatory_summary(level)[[*RATIOS, CLINICAL[0]]].assign(
        mandatory=True, unselected=False, carried=False, scale=fit.context.terms("mandatory")["scale"]
    )
    table, columns = pd.concat([selected, mandatory]), [*RATIOS, CLINICAL[0]]
    if per == "sd":
        table[columns] = table[columns].pow(table["scale"], axis=0)
    return table


def unit_label(usual: str, units: pd.Series) -> str:
    return f"{usual} or normal score" if (units == PER_NORMAL_SCORE).any() else usual


def draw_ratios(ratios: pd.DataFrame, colours: list[str], ax: Axes | None) -> Axes:
    """A row for each hazard ratio and its interval, with the numbers beside it."""
    ax, rows = style.axes(ax, style.size_for_rows(len(ratios))), np.arange(len(ratios))
    middle, lower, upper = ratios[RATIOS].clip(1 / _LARGEST_RATIO, _LARGEST_RATIO).to_numpy().T
    ax.set_xscale("log")
    ax.hlines(rows, lower, upper, colors=colours, gid="interval")
    ax.scatter(middle, rows, c=colours, zorder=3, gid="ratio")
    ax.axvline(1, **style.GUIDE)
    style.name_rows(ax, ratios.index)
    style.beside_rows(ax, map(numbers.ratio, middle, lower, upper))
    plain_log_ticks(ax)
    return ax


def plain_log_ticks(ax: Axes) -> None:
    """0.5, 1, 2 rather than powers of ten."""
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < _FEWEST_DECADES:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5]))
        ax.xaxis.set_minor_locator(NullLocator())
    elif decades < 3:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
