"""The gene graph, coloured by what the fit found."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import CenteredNorm
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.pathway_layout import (
    box_sizes,
    likeliest_with_neighbours,
    make_room,
    spring_layout,
)
from pymc_coxmrf.reporting.ranking import reversed_features, summary_of
from pymc_coxmrf.results.fit import Fit

SIZE = 10.0, 7.0
_LONGEST_NAME, _MOST_NAMED = 22, 5
_PIP, _OWN = "PIP", "own hazard ratio per SD"
_LEAST_RANGE = np.log(1.25)


def pathway(fit: Fit, *, by: str | None = None, most: int = 50, ax: Axes | None = None) -> Axes:
    """The graph, coloured by what goes with survival. Selected features have a heavy border.

    A KEGG pathway is drawn on its own coordinates, and a box of several genes shows its strongest. Any other
    graph is laid out by springs. If the boxes do not all fit, the weakest are left out.

    Parameters
    ----------
    fit
        A model with a graph.
    by
        "marker" colours the markers and the selected features by their own hazard ratios. "joint" colours
        by PIP and sign, or without indicators by the coefficient; it is the default if the two disagree on
        a selected feature's direction, or the fit has no tests of markers.
    most
        A graph without coordinates is cut to so many features: the strongest and their neighbours.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    context = fit.context
    if not context.graph.nnz:
        raise InputError("This fit has no graph to draw.")
    if most < 2:
        raise InputError(f"most must be at least 2, not {most}.")
    summary, scale = _shaded(fit, by)
    # From here on a feature's number is its rank.
    order = context.recipe.features.index.get_indexer(summary.index)
    graph, positions = context.graph[order][:, order], context.positions[order]
    linked, placed = np.diff(graph.indptr) > 0, np.isfinite(positions).all(axis=1)
    if on_map := placed[linked].mean() > 0.5:
        members, positions = np.flatnonzero(placed), positions[placed]
    else:
        members = likeliest_with_neighbours(graph, np.flatnonzero(linked), most)
        positions = spring_layout(graph[members][:, members])

    ax = style.axes(ax, SIZE)
    # Features in one place share a box. Boxes are numbered by the rank of their likeliest feature.
    box = pd.DataFrame(positions).groupby([0, 1], sort=False).ngroup().to_numpy()
    ranked, font_size = summary.iloc[members], max((6.5 if on_map else 9) * style.type_scale(), 5)
    layer, *other_layers = context.recipe.features["layer"].iloc[order[members]].value_counts().index
    # The room goes to the genes' names, and a note names the commonest layer.
    copies = context.recipe.copies["of"].value_counts()
    ranked = ranked.assign(copies=copies.reindex(ranked.index, fill_value=0))
    ranked = ranked.rename(lambda name: name.removeprefix(f"{layer}:"))
    boxes = ranked.groupby(box).head(1).assign(text=[_text(part) for _, part in ranked.groupby(box)])
    boxes["selected"] = boxes.get("selected", False)
    places, corners = make_room(
        positions[np.unique(box, return_index=True)[1]],
        box_sizes(boxes["text"], boxes["selected"].to_numpy()),
        _room(ax) / font_size,
    )
    drawn = np.isfinite(places[:, 0])
    members, box, boxes = members[drawn[box]], box[drawn[box]], boxes[drawn]
    _draw_edges(ax, box[np.transpose(graph[members][:, members].nonzero())], places, 0.12 if on_map else 0)
    _draw_boxes(ax, boxes, places[drawn], font_size, scale)
    ax.set(xlim=corners[:, 0], ylim=corners[::-1, 1])
    ax.set_axis_off()
    notes = _left_out(summary, members, linked)
    if layer:
        notes.append(f"Layer: {style.label(layer)}{', unless another is named' * bool(other_layers)}.")
    if any(text.endswith("*") for text in boxes["text"]):
        notes.append("* marks a box that also holds weaker features.")
    if boxes["copies"].any():
        notes.append("(+n) counts identical columns, of which any may be the graph's gene.")
    if scale == _OWN:
        notes.append("White: not a marker." if boxes["shade"].any() else "None of these is a marker.")
    style.note(ax, " ".join(notes))
    return ax


def _shaded(fit: Fit, by: str | None) -> tuple[pd.DataFrame, str]:
    """The summary, strongest first, with each feature's `shade`; and what that measures."""
    summary = summary_of(fit)
    if by not in (None, "marker", "joint"):
        raise InputError(f"by must be 'marker' or 'joint', not {by!r}.")
    if by == "joint" or (by is None and (fit.answers.get("markers") is None or len(reversed_features(fit)))):
        if "pip" in summary:
            return summary.assign(shade=summary["pip"] * np.sign(summary["beta_mean"])), _PIP
        return summary.assign(shade=summary["beta_mean"]), "hazard ratio per SD"
    own = fit.answers.require("markers").loc[summary.index]
    selected = summary.get("selected", pd.Series(False, summary.index))
    shade = own["beta"].where(selected | (own["q_value"] <= FALSE_DISCOVERY_RATE), 0).fillna(0)
    order = np.lexsort([own["p_value"], ~selected])
    return summary.assign(shade=shade).iloc[order], _OWN


def _text(box: pd.DataFrame) -> str:
    """The likeliest feature's name. No selected one may hide behind it."""
    named = box["copies"].head(max(box["selected"].sum() if "selected" in box else 0, 1))
    lines = (
        style.label(name, _LONGEST_NAME) + f" (+{count:,})" * (count > 0) for name, count in named.items()
    )
    # Not "+", which after ESR1 or ERBB2 reads as receptor-positive.
    return "\n".join(lines) + "*" * (len(box) > len(named))


def _room(ax: Axes) -> Floats:
    """In points. A figure that holds only this plot will give it all but the note and the colour bar."""
    is_alone = len(ax.figure.axes) == 1 and ax.figure.get_layout_engine() is not None
    size = np.array((ax.figure if is_alone else ax).bbox.size) * 72 / ax.figure.dpi
    return np.asarray(
        np.maximum(size - [10, 105 * style.type_scale()], size / 2) if is_alone else size * [1, 0.9]
    )


def _draw_edges(ax: Axes, pairs: Ints, places: Floats, bend: float) -> None:
    """Bent, since KEGG's boxes stand in rows, and a straight line would seem to join all that it passes."""
    start, end = places[np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0).T]
    bends = (start + end) / 2 + bend * (end - start)[:, ::-1] * [1, -1]
    codes = [Path.MOVETO, Path.CURVE3, Path.CURVE3]
    arcs = [PathPatch(Path(points, codes)) for points in np.stack([start, bends, end], axis=1)]
    ax.add_collection(
        PatchCollection(arcs, facecolor="none", edgecolor=style.LIGHT_GREY, linewidth=0.7, gid="edges")
    )


def _draw_boxes(ax: Axes, ranked: pd.DataFrame, places: Floats, font_size: float, meaning: str) -> None:
    values = ranked["shade"].to_numpy()
    strongest = 1 if meaning == _PIP else abs(values).max(initial=_LEAST_RANGE)
    scale = ScalarMappable(CenteredNorm(halfrange=strongest), style.DIVERGING)
    selected = ranked["selected"].to_numpy()
    # The likeliest are drawn last, on top.
    for box in reversed(range(len(ranked))):
        ax.text(
            x=places[box, 0],
            y=places[box, 1],
            s=ranked["text"].iloc[box],
            ha="center",
            va="center",
            color="white" if abs(values[box]) > 0.75 * strongest else "black",
            fontsize=font_size,
            fontweight="bold" if selected[box] else "normal",
            in_layout=False,
            bbox={
                "boxstyle": "round,pad=0.25",
                "facecolor": scale.cmap(scale.norm(values[box])),
                "edgecolor": "black" if selected[box] else style.GREY,
                "linewidth": 1.2 if selected[box] else 0.4,
            },
        )
    bar = ax.figure.colorbar(scale, ax=ax, location="bottom", shrink=0.4, aspect=30, fraction=0.04, pad=0.01)
    bar.set_label(f"lower hazard  ←  {meaning}  →  higher hazard")
    ticks = np.linspace(-strongest, strongest, 5)
    bar.set_ticks(list(ticks), labels=[f"{abs(x) if meaning == _PIP else np.exp(x):.2g}" for x in ticks])


def _left_out(summary: pd.DataFrame, members: Ints, linked: Bools) -> list[str]:
    """So that the picture is not taken for the whole result."""
    notes = []
    if linked[members].sum() < linked.sum():
        notes.append(f"Showing {linked[members].sum():,} of the {linked.sum():,} linked features.")
    absent = summary.drop(summary.index[members])
    if "selected" in absent and len(names := absent.index[absent["selected"]]):
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        shown = ", ".join(style.label(name, _LONGEST_NAME) for name in names[:_MOST_NAMED])
        notes.append(f"Selected but not drawn: {shown}{more}.")
    return notes
