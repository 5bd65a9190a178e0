"""Where the boxes of a gene graph go."""

from collections.abc import Iterable

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from pymc_coxmrf._typing import Bools, Floats, Ints

_FARTHEST = 4
# How far a box may move, in font sizes across and down, nearest first.
_SHIFTS = np.array(sorted(np.mgrid[-12:12.1:0.75, -9:9.1:0.5].reshape(2, -1).T, key=np.linalg.norm))


def likeliest_with_neighbours(graph: csr_array, linked: Ints, most: int) -> Ints:
    """Half by rank. Then those features' best neighbours, one each in turn, so that a hub takes no more."""
    if len(linked) <= most:
        return linked
    leaders = linked[: most // 2]
    edges = graph[leaders].sorted_indices().tocoo()
    turn = pd.Series(edges.row).groupby(edges.row).cumcount()
    neighbours = edges.col[np.argsort(turn.to_numpy(), kind="stable")]
    return np.sort(np.asarray(pd.unique(np.concatenate([leaders, neighbours])))[:most])


def spring_layout(graph: csr_array) -> Floats:
    # Distances are capped, or separate components would fly apart and leave each one a blot.
    hops = np.minimum(shortest_path(graph, unweighted=True), _FARTHEST)
    places = nx.kamada_kawai_layout(nx.empty_graph(len(hops)), dist=pd.DataFrame(hops).to_dict())
    return np.array(list(places.values()))


def box_sizes(texts: Iterable[str], bold: Bools) -> Floats:
    """Widths and heights in font sizes, with the border and a gap."""
    sizes = []
    for text, is_bold in zip(texts, bold, strict=True):
        font, lines = FontProperties(size=1, weight="bold" if is_bold else "normal"), text.split("\n")
        width = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
        sizes.append([width + 0.9, 1.2 * len(lines) + 0.6])
    return np.array(sizes)


def make_room(places: Floats, sizes: Floats, room: Floats) -> tuple[Floats, Floats]:
    """Move each box as little as clears those before it. One that finds no room gets NaN.

    `sizes` and `room` are in font sizes. The corners of the room are returned too, in the units of `places`.
    """
    spans = np.ptp(places, axis=0)
    unit = np.where(spans > 0, spans, 1) / np.maximum(room - sizes.max(axis=0), room / 2)
    middle = places.min(axis=0) + spans / 2
    moved = np.full_like(places, np.nan, dtype=float)
    for box, (place, size) in enumerate(zip(places, sizes, strict=True)):
        # Most boxes can stay, which spares them the search.
        for shifts in (_SHIFTS[:1], _SHIFTS):
            trials = place + shifts * unit
            trials = trials[(abs(trials - middle) <= (room - size) / 2 * unit * 1.001).all(axis=1)]
            overlaps = abs(trials[:, None] - moved[:box]) < (size + sizes[:box]) / 2 * unit
            if len(free := trials[~overlaps.all(axis=2).any(axis=1)]):
                moved[box] = free[0]
                break
    return moved, middle + np.outer([-0.5, 0.5], room * unit)
