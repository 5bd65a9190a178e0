"""What the plots have in common: colours, axes and labels."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from pymc_coxmrf.errors import InputError

# Hues from the Okabe–Ito palette, which stay apart under the common kinds of colour blindness.
BLUE, RED, GREY, LIGHT_GREY, INK = "#0072b2", "#d55e00", "#767676", "#d0d0d0", "#222222"
PALETTE = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
DIVERGING = LinearSegmentedColormap.from_list("blue_to_red", [BLUE, "#f7f7f7", RED], N=255)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 0}
WIDTH, HEIGHT = 7.0, 4.2
_LONGEST_LABEL, _KEY_LETTERS, _LETTER_POINTS = 32, 4, 4.2
# Millimetres.
ONE_COLUMN, TWO_COLUMNS, _NARROWEST, _WIDEST = 85, 174, 70, 300
_PRINT_SCALE = 0.7
_FOR_PRINT: dict[Any, Any] = {
    "font.size": 10 * _PRINT_SCALE,
    "lines.linewidth": 1.0,
    "lines.markersize": 6 * _PRINT_SCALE,
    "axes.linewidth": 0.6,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 600,
    "savefig.bbox": "standard",
    # Journals refuse Type 3 fonts, and typesetters want text that they can edit.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
}
_column_inches: ContextVar[float | None] = ContextVar("column_inches", default=None)


@contextmanager
def journal_style(width: float = ONE_COLUMN) -> Iterator[None]:
    """Within this block, new plots have a journal's column width and 7-point type. Save them in it too.

    Parameters
    ----------
    width
        In millimetres: 85 suits one column, and 174 two.

    Examples
    --------
    >>> with cm.plots.journal_style(85):
    ...     cm.plots.forest(fit).figure.savefig("forest.pdf")
    """
    if not _NARROWEST <= width <= _WIDEST:
        raise InputError(f"width must be in millimetres, from {_NARROWEST} to {_WIDEST}, not {width}.")
    token = _column_inches.set(width / 25.4)
    try:
        with mpl.rc_context(_FOR_PRINT | {"figure.figsize": fitted((WIDTH, HEIGHT))}):
            yield
    finally:
        _column_inches.reset(token)


def fitted(size: tuple[float, float]) -> tuple[float, float]:
    """The size, or that for print. Heights follow the type, so that rows stay as close."""
    width = _column_inches.get()
    return size if width is None else (width, _PRINT_SCALE * size[1])


def type_scale() -> float:
    """For sizes in points, which were chosen beside 10-point type."""
    return float(mpl.rcParams["font.size"]) / 10


def axes(ax: Axes | None, size: tuple[float, float] = (WIDTH, HEIGHT)) -> Axes:
    """The user's axes as they are, or those of a new figure."""
    if ax is None:
        # Here, so that the report, which brings its own figures, never chooses a backend.
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=fitted(size), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_for_rows(rows: int) -> tuple[float, float]:
    return WIDTH, 1.3 + 0.23 * rows


def label(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A name from a user's file, such that Matplotlib draws it on one line and not as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > longest:
        # Long names tend to differ at their ends.
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Label rows 0, 1, … from the top down."""
    labels = [label(name) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def beside_rows(ax: Axes, texts: Iterable[str]) -> None:
    for row, text in enumerate(texts):
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize="small")


def note(ax: Axes, text: str, lines_below: int = 0) -> None:
    """A caveat that stays with the picture when it is copied. It clears so many lines of a legend."""
    text = "\n".join(textwrap.fill(line, _letters(ax), break_long_words=False) for line in text.split("\n"))
    ax.set_title(text, loc="left", fontsize="small", color=GREY, pad=(6 + 13 * lines_below) * type_scale())


def sign_colours(effects: ArrayLike) -> list[str]:
    return [RED if effect > 0 else BLUE for effect in np.asarray(effects, dtype=float)]


def key(**style: Any) -> Line2D:
    """A sample for a legend."""
    style = {"color": INK, "linestyle": "none"} | style
    return Line2D([], [], **style)


def sign_keys() -> dict[str, Artist]:
    return {"Higher hazard": key(marker="o", color=RED), "Lower hazard": key(marker="o", color=BLUE)}


def legend(ax: Axes, entries: Mapping[str, Artist], *, above: bool = False, **options: Any) -> int:
    """Draw it in no more columns than fit, and return its number of lines.

    Labels are handed over directly, since Matplotlib hides an artist's own if it starts with "_".
    """
    if above:
        options |= {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4, "borderaxespad": 0.1}
        options |= {"handletextpad": 0.1, "columnspacing": 0.8}
    widths, columns = np.array([len(text) + _KEY_LETTERS for text in entries]), options.pop("ncols", 1)
    while columns > 1 and sum(own.max(initial=0) for own in np.array_split(widths, columns)) > _letters(ax):
        columns -= 1
    ax.legend(
        list(entries.values()), list(entries), frameon=False, fontsize="small", ncols=columns, **options
    )
    return -(-len(entries) // int(columns))


def _letters(ax: Axes) -> int:
    """About how many small letters fit across the axes. Wider text would squeeze them."""
    return max(int(ax.bbox.width * 72 / ax.figure.dpi / (_LETTER_POINTS * type_scale())), _LONGEST_LABEL)
