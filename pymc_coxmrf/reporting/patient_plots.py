"""Plots of patients, which need their table because a fit holds no features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.groups import Groups, assign_groups, group_curves, provenance
from pymc_coxmrf.reporting.ranking import Features, leading, summary_of
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.selection import check_level

SIZE, HEATMAP_ROWS = (style.WIDTH, 5.0), 2
_MOST_TIMES = 100
_LARGEST_SD = 2.5


def survival(
    fit: Fit,
    table: Table,
    groups: Groups = 2,
    *,
    layers: Mapping[str, Table] | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Each group's predicted survival, with a 5–95% band, over its Kaplan–Meier curve.

    `groups` is a number of equal groups by predicted risk, a column of the table, or a Series by patient.
    A group's curve is the mean of its patients' curves. Other options go to `fit.predict`.
    """
    check_level(level)
    recipe, grid = fit.context.recipe, fit.context.grid
    patients = recipe.observe(table, layers, [groups] if isinstance(groups, str) else [])
    options["extrapolate"] = True
    prediction = fit.predict(patients.table, layers=patients.layers, **options)
    group = assign_groups(groups, patients.table, prediction)
    knots = np.unique([0, *grid.cuts, *grid.follow_up])
    times = knots[np.unique(np.linspace(0, len(knots) - 1, _MOST_TIMES).round().astype(int))]
    stepped = grid.grouped and len(times) == len(knots)
    if not stepped:
        # The points are joined by straight lines, which must not cut across the long gaps in the tail.
        times = np.union1d(times, np.linspace(0, knots[-1], _MOST_TIMES))
    curves = group_curves(prediction, group, times)
    entry = patients.outcome.start

    ax = style.axes(ax, SIZE)
    keys: dict[str, Artist] = {}
    by_risk, colours = not isinstance(groups, str | pd.Series), list(style.PALETTE[: len(group.categories)])
    if by_risk:
        # The highest risk gets the colour of a higher hazard.
        colours.sort(key=lambda colour: colour == style.RED)
    for code, (name, colour) in enumerate(zip(group.categories, colours, strict=True)):
        members = group.codes == code
        time, event = patients.time[members], patients.event[members]
        # The model says nothing past the follow-up of any member's stratum.
        end = min(time.max(), grid.follow_up[patients.stratum[members]].min())
        shown = min(np.searchsorted(times, end), len(times) - 1) + 1
        line = _draw_curve(
            ax, *_until(end, times[:shown], curves[code, :shown], stepped), level, colour, stepped
        )
        ax.step(
            *kaplan_meier(time, event, entry[members]),
            where="post",
            color=colour,
            linewidth=1,
            linestyle=":",
            gid="kaplan_meier",
        )
        keys[f"{style.label(name)} ({counted(len(time), 'patient')}, {counted(event.sum(), 'event')})"] = line
    if len(prediction.hazard) > 1:
        keys[f"Model, {50 - 50 * level:g}–{50 + 50 * level:g}% band"] = Patch(color=style.LIGHT_GREY)
    keys["Kaplan–Meier"] = style.key(linestyle=":", linewidth=1)
    spacing: dict[str, Any] = {"borderaxespad": 0, "columnspacing": 1, "handlelength": 1.4}
    style.legend(ax, keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, **spacing)
    ax.set(xlim=(0, None), ylim=(0, 1.02), xlabel=style.label(recipe.time), ylabel="Survival probability")
    _count_at_risk(ax, patients.time, entry, group.codes, colours)
    caution = provenance(fit, patients)
    if caution and by_risk and len(colours) > 1:
        caution += ":\ntheir risk groups can lie far apart even if the features are pure noise"
    style.note(ax, caution, lines_below=-(-len(keys) // 2))
    return ax


def _until(end: float, times: Floats, draws: Floats, stepped: bool) -> tuple[Floats, Floats]:
    """Curves whose last time is the first at or after `end`, cut back to it."""
    if times[-1] <= end:
        return times, draws
    share = 0 if stepped else (end - times[-2]) / (times[-1] - times[-2])
    return np.append(times[:-1], end), np.vstack([draws[:-1], draws[-2] + share * (draws[-1] - draws[-2])])


def _draw_curve(ax: Axes, times: Floats, draws: Floats, level: float, colour: str, stepped: bool) -> Artist:
    if draws.shape[1] > 1:
        lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1)
        ax.fill_between(
            times, lower, upper, step="post" if stepped else None, color=colour, alpha=0.2, lw=0, gid="band"
        )
    drawstyle = "steps-post" if stepped else "default"
    return ax.plot(times, draws.mean(axis=1), color=colour, drawstyle=drawstyle, gid="model")[0]


def _count_at_risk(ax: Axes, time: Floats, entry: Floats, codes: Ints, colours: list[str]) -> None:
    """A row of numbers under the axis for each group, since a curve's tail can rest on one patient."""
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= ax.get_xlim()[1]]
    ax.set_xticks(ticks)
    place: dict[str, Any] = {
        "xycoords": ax.get_xaxis_transform(),
        "textcoords": "offset points",
        "size": "small",
    }
    ax.annotate("At risk", (0, 0), (0, -36), ha="center", color=style.GREY, **place)
    for code, colour in enumerate(colours):
        for tick in ticks:
            count = np.sum((codes == code) & (entry <= tick) & (time >= tick))
            offset = 0, -48 - 11 * code
            ax.annotate(f"{count:,}", (tick, 0), offset, ha="center", color=colour, gid="at_risk", **place)


def kaplan_meier(time: Floats, event: Bools, entry: Floats) -> tuple[Floats, Floats]:
    """The corners of the product-limit curve. SciPy's has no delayed entry."""
    times, deaths = np.unique(time[event], return_counts=True)
    entered = np.searchsorted(np.sort(np.where(entry > 0, entry, -1)), times)
    at_risk = entered - np.searchsorted(np.sort(time), times)
    curve = np.cumprod([1, *(1 - deaths / at_risk)])
    return np.array([0, *times, time.max()]), np.append(curve, curve[-1])


def heatmap(
    fit: Fit,
    table: Table,
    features: Features = None,
    *,
    layers: Mapping[str, Table] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The selected features' standardised values, with patients in order of their time and events marked.

    If fewer than two are selected, the two likeliest are shown.
    """
    recipe, shown = fit.context.recipe, leading(summary_of(fit), features, HEATMAP_ROWS)
    if shown.empty:
        raise InputError("This model has no selectable features to draw.")
    patients = recipe.observe(table, layers)
    # At a tied time, the censored patient outlived the other.
    order = np.lexsort([~patients.event, patients.time])
    values = patients.features[np.ix_(order, recipe.features.index.get_indexer(shown.index))]

    ax = style.axes(ax, style.size_for_rows(len(shown) + 4))
    image = ax.imshow(
        values.T, style.DIVERGING, vmin=-_LARGEST_SD, vmax=_LARGEST_SD, aspect="auto", interpolation="nearest"
    )
    row = len(shown)
    ax.vlines(np.flatnonzero(patients.event[order]), row - 0.3, row + 0.3, style.INK, lw=0.6, gid="events")
    chosen = shown["selected"] if "selected" in shown else pd.Series(True, shown.index)
    style.name_rows(
        ax, [*(name if yes else f"{name} (not selected)" for name, yes in chosen.items()), "Event"]
    )
    ticks = np.unique(np.linspace(0, len(order) - 1, 7).round().astype(int))
    ax.set_xticks(
        ticks, [f"{time:,.0f}" if time >= 100 else f"{time:.3g}" for time in patients.time[order][ticks]]
    )
    ax.set_xlabel(f"Patients in order of {style.label(recipe.time)}")
    ax.spines["left"].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label="SDs from the mean", extend="both", fraction=0.04, pad=0.02)
    style.note(ax, provenance(fit, patients))
    return ax
