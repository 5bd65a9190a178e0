"""Plots of patients, which need their table because a fit holds no features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.held_out import HeldOut, outcome_of
from pymc_coxmrf.findings.kaplan_meier import log_rank
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.groups import Groups, assign_groups, group_curves, provenance
from pymc_coxmrf.reporting.observed_curves import draw_groups, label_groups, write_log_rank
from pymc_coxmrf.reporting.ranking import Features, leading, summary_of
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.selection import check_level
from pymc_coxmrf.results.signature import Signature

SIZE, HEATMAP_ROWS = (style.WIDTH, 5.0), 2
_MOST_TIMES = 100
_LARGEST_SD = 2.5
_MODEL: dict[str, Any] = {"linestyle": "--", "linewidth": 1}


def survival(
    fit: Fit,
    table: Table,
    groups: Groups = 2,
    *,
    layers: Mapping[str, Table] | None = None,
    signature: Signature | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Each group's predicted survival, the mean of its patients' curves, beside its Kaplan–Meier curve.

    With competing events, it is the event's cumulative incidence beside the Aalen–Johansen curve.

    Parameters
    ----------
    fit
        The fitted model.
    table, layers
        The patients, with their outcomes. Those whom the fit has not seen also get a log-rank test.
    groups
        A number of equal groups by predicted risk, a column of the table, or a Series by patient.
    signature
        One of the fit's signatures, to predict in its place.
    level
        The probability within the model's band.
    ax
        Where to draw; by default on a new figure.
    **options
        Those of `Fit.predict`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_level(level)
    recipe = fit.context.recipe if signature is None else signature.recipe
    patients = recipe.observe(table, layers, [groups] if isinstance(groups, str) else []).at_baseline()
    options["extrapolate"] = True
    prediction = (signature or fit).predict(patients.table, layers=patients.layers, **options)
    grid = prediction.grid
    group = assign_groups(groups, patients.table, prediction.risk().to_numpy())
    knots = np.unique([0, *grid.cuts, *grid.follow_up])
    times = knots[np.unique(np.linspace(0, len(knots) - 1, _MOST_TIMES).round().astype(int))]
    stepped = grid.grouped and len(times) == len(knots)
    if not stepped:
        # The points are joined by straight lines, which must not cut across the long gaps in the tail.
        times = np.union1d(times, np.linspace(0, knots[-1], _MOST_TIMES))
    competing, curves = bool(recipe.coding.competing), group_curves(prediction, group, times, level)
    curves = curves if competing else 1 - curves

    ax = style.axes(ax, SIZE)
    by_risk = not isinstance(groups, str | pd.Series)
    colours, keys = draw_groups(ax, patients.outcome, group, by_risk=by_risk, competing=competing)
    for code, colour in enumerate(colours):
        members = group.codes == code
        # The model says nothing past the follow-up of any member's stratum.
        end = min(patients.time[members].max(), grid.follow_up[patients.stratum[members]].min())
        shown = min(np.searchsorted(times, end), len(times) - 1) + 1
        _draw_curve(ax, *_until(end, times[:shown], curves[code, :shown], stepped), colour, stepped)
    keys["Aalen–Johansen" if competing else "Kaplan–Meier"] = style.key(linestyle="-")
    band = f", {50 - 50 * level:g}–{50 + 50 * level:g}% band" if curves.shape[2] > 1 else ""
    keys[f"Model{' from first rows' * recipe.takes_rows}{band}"] = style.key(**_MODEL)
    ax.set_xlabel(style.label(recipe.time))
    caution = provenance(fit, patients)
    if caution and by_risk and len(colours) > 1:
        caution += ":\ntheir risk groups can lie far apart even if the features are pure noise"
    elif not caution:
        members = group.codes >= 0
        write_log_rank(
            ax, float(stats.chi2.sf(*log_rank(patients.outcome.take(members), group.codes[members])))
        )
    label_groups(ax, keys, caution)
    return ax


def risk_groups(
    result: HeldOut, groups: int = 2, *, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """Kaplan–Meier curves of held-out patients by predicted risk, with a log-rank test.

    Parameters
    ----------
    result
        From `cm.score` or `cm.evaluate`.
    groups
        How many equal groups.
    model
        Whose predictions; by default the fit's.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, HeldOut):
        raise InputError(
            f"This plot takes the result of cm.score or cm.evaluate, not a {type(result).__name__}."
        )
    table, ax = result.risk_groups(groups, model), style.axes(ax, SIZE)
    _, keys = draw_groups(
        ax, outcome_of(table), table["group"].array, by_risk=True, competing=table["event"].max() > 1
    )
    write_log_rank(ax, result.log_rank(groups, model))
    label_groups(ax, keys, "Each patient's risk comes from fits that had not seen them")
    return ax


def _until(end: float, times: Floats, draws: Floats, stepped: bool) -> tuple[Floats, Floats]:
    """Curves whose last time is the first at or after `end`, cut back to it."""
    if times[-1] <= end:
        return times, draws
    share = 0 if stepped else (end - times[-2]) / (times[-1] - times[-2])
    return np.append(times[:-1], end), np.vstack([draws[:-1], draws[-2] + share * (draws[-1] - draws[-2])])


def _draw_curve(ax: Axes, times: Floats, curves: Floats, colour: str, stepped: bool) -> None:
    if curves.shape[1] > 1:
        _, lower, upper = curves.T
        ax.fill_between(
            times, lower, upper, step="post" if stepped else None, color=colour, alpha=0.15, lw=0, gid="band"
        )
    drawstyle = "steps-post" if stepped else "default"
    ax.plot(times, curves[:, 0], color=colour, drawstyle=drawstyle, gid="model", **_MODEL)


def heatmap(
    fit: Fit,
    table: Table,
    features: Features = None,
    *,
    groups: Groups | None = None,
    layers: Mapping[str, Table] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The selected features' standardised values, with patients in order of their time and events marked.

    Parameters
    ----------
    fit
        The fitted model.
    table, layers
        The patients, with their outcomes.
    features
        A number or names. By default the selected ones, or at least the two likeliest.
    groups
        Sets groups of patients side by side; as for `survival`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    recipe, shown = fit.context.recipe, leading(summary_of(fit), features, HEATMAP_ROWS, fit)
    if shown.empty:
        raise InputError("This model has no selectable features to draw.")
    patients = recipe.observe(table, layers, [groups] if isinstance(groups, str) else []).at_baseline()
    risk = np.zeros(len(patients.time))
    if not isinstance(groups, str | pd.Series | None):
        risk = fit.predict_risk(patients.table, layers=patients.layers).to_numpy()
    group = assign_groups(1 if groups is None else groups, patients.table, risk)
    # At a tied time, the censored patient outlived the other.
    order = np.lexsort([~patients.event, patients.time, group.codes])[np.sum(group.codes < 0) :]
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
    ticks = _divide(ax, group)
    ax.set_xticks(
        ticks, [f"{time:,.0f}" if time >= 100 else f"{time:.3g}" for time in patients.time[order][ticks]]
    )
    ax.set_xlabel(f"Patients in order of {style.label(recipe.time)}")
    ax.spines["left"].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label="SDs from the mean", extend="both", fraction=0.04, pad=0.02)
    style.note(ax, provenance(fit, patients))
    return ax


def _divide(ax: Axes, group: pd.Categorical) -> Ints:
    """Rule off and name the groups' columns, and choose those whose times are written."""
    sizes = group.value_counts().to_numpy()
    starts = np.cumsum(sizes) - sizes
    if len(sizes) == 1:
        return np.unique(np.linspace(0, sizes[0] - 1, 7).round().astype(np.int64))
    for start in starts[1:]:
        ax.axvline(start - 0.5, color=style.INK, gid="divider")
    names = ax.secondary_xaxis("top")
    names.set_xticks(starts + sizes / 2 - 0.5, map(style.label, group.categories))
    names.tick_params(length=0)
    counts = -(-6 * sizes // sizes.sum())
    ticks = [
        start + (np.arange(count) + 0.5) * size / count
        for start, size, count in zip(starts, sizes, counts, strict=True)
    ]
    return np.concatenate(ticks).astype(np.int64)
