"""The gene graph, coloured by what the fit found."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import CenteredNorm
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from pymc_coxmrf._typing import Bools, Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.ranking import reversed_features, summary_of
from pymc_coxmrf.results.fit import Fit

SIZE = 10.0, 7.0
_LONGEST_NAME, _MOST_NAMED = 22, 5
_FARTHEST = 4
_PIP, _OWN = "PIP", "own hazard ratio per SD"
_LEAST_RANGE = np.log(1.25)
# How far a box may move, in its own heights, nearest first.
_SHIFTS = np.array(sorted(np.linspace(-3, 3, 49), key=abs))


def pathway(fit: Fit, *, by: str | None = None, most: int = 50, ax: Axes | None = None) -> Axes:
    """The graph, coloured by what goes with survival. Selected features have a heavy border.

    A KEGG pathway is drawn on its own coordinates, and a box of several genes shows its strongest. Any other
    graph is laid out by springs.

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
        members = _likeliest_with_neighbours(graph, np.flatnonzero(linked), most)
        positions = _spring_layout(graph[members][:, members])

    ax = style.axes(ax, SIZE)
    # Features in one place share a box. Boxes are numbered by the rank of their likeliest feature.
    box = pd.DataFrame(positions).groupby([0, 1], sort=False).ngroup().to_numpy()
    ranked, font_size = summary.iloc[members], max((6.5 if on_map else 9) * style.type_scale(), 5)
    layer, *other_layers = context.recipe.features["layer"].iloc[order[members]].value_counts().index
    # The room goes to the genes' names, and a note names the commonest layer.
    ranked = ranked.rename(lambda name: name.removeprefix(f"{layer}:"))
    boxes = ranked.groupby(box).head(1).assign(text=[_text(part) for _, part in ranked.groupby(box)])
    places = _make_room(ax, positions[np.unique(box, return_index=True)[1]], boxes["text"], font_size)
    _draw_edges(ax, box[np.transpose(graph[members][:, members].nonzero())], places, 0.12 if on_map else 0)
    _draw_boxes(ax, boxes, places, font_size, scale)
    ax.margins(0.01)
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    notes = _left_out(summary, members, linked)
    if layer:
        notes.append(f"Layer: {style.label(layer)}{', unless another is named' * bool(other_layers)}.")
    if any(text.endswith("*") for text in boxes["text"]):
        notes.append("* marks a box that also holds weaker features.")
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


def _likeliest_with_neighbours(graph: csr_array, linked: Ints, most: int) -> Ints:
    """Half by rank. Then those features' best neighbours, one each in turn, so that a hub takes no more."""
    if len(linked) <= most:
        return linked
    leaders = linked[: most // 2]
    edges = graph[leaders].sorted_indices().tocoo()
    turn = pd.Series(edges.row).groupby(edges.row).cumcount()
    neighbours = edges.col[np.argsort(turn.to_numpy(), kind="stable")]
    return np.sort(np.asarray(pd.unique(np.concatenate([leaders, neighbours])))[:most])


def _spring_layout(graph: csr_array) -> Floats:
    # Distances are capped, or separate components would fly apart and leave each one a blot.
    hops = np.minimum(shortest_path(graph, unweighted=True), _FARTHEST)
    places = nx.kamada_kawai_layout(nx.empty_graph(len(hops)), dist=pd.DataFrame(hops).to_dict())
    return np.array(list(places.values()))


def _text(box: pd.DataFrame) -> str:
    """The likeliest feature's name. No selected one may hide behind it."""
    named = box.index[: max(box["selected"].sum() if "selected" in box else 0, 1)]
    # Not "+", which after ESR1 or ERBB2 reads as receptor-positive.
    return "\n".join(style.label(name, _LONGEST_NAME) for name in named) + "*" * (len(box) > len(named))


def _make_room(ax: Axes, places: Floats, texts: pd.Series, font_size: float) -> Floats:
    """Move each box up or down, as little as clears those before it. Sizes are estimated from the letters."""
    lines = [text.split("\n") for text in texts]
    points = font_size * np.array(
        [[0.68 * max(map(len, part)) + 0.8, 1.2 * len(part) + 0.5] for part in lines]
    )
    spans = np.ptp(places, axis=0)
    sizes = points * np.where(spans > 0, spans, 1) / (np.array(ax.bbox.size) * 72 / ax.figure.dpi)
    places = places.copy()
    for box in range(1, len(places)):
        trials = places[box] + _SHIFTS[:, None] * [0, sizes[box, 1]]
        overlaps = (abs(trials[:, None] - places[:box]) < (sizes[box] + sizes[:box]) / 2).all(axis=2)
        places[box] = trials[overlaps.sum(axis=1).argmin()]
    ax.update_datalim(np.vstack([places - sizes / 2, places + sizes / 2]))
    return places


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
    has_pip = "pip" in ranked
    values = ranked["shade"].to_numpy()
    strongest = 1 if meaning == _PIP else max(abs(values).max(), _LEAST_RANGE)
    scale = ScalarMappable(CenteredNorm(halfrange=strongest), style.DIVERGING)
    selected = ranked["selected"].to_numpy() if has_pip else np.zeros(len(ranked), bool)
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
