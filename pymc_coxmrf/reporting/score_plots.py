"""Plots of how a model does on one test set: the results of `cm.score`."""

from collections.abc import Iterable
from itertools import cycle

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.evaluation.scores import Scores
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style


def brier(scores: Scores, *, ax: Axes | None = None) -> Axes:
    """The prediction error over time of the fit and the other models.

    Parameters
    ----------
    scores
        From `cm.score`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(scores, "brier", "cm.score(fit, test)")
    ax = style.axes(ax)
    keys: dict[str, Artist] = {}
    colours = model_colours(scores.summary.index)
    for name, curve in scores.brier_curve.iloc[1:].dropna(axis=1, how="all").items():
        text = f"{style.label(name)} (IBS {scores.summary['IBS'][name]:.3f})"
        asked = curve.index.isin(scores.times) & (len(scores.times) < 10)
        dashes = {KAPLAN_MEIER: ":", MANDATORY_COX: "--"}.get(name, "-")
        (keys[text],) = ax.plot(curve, color=colours[name], linestyle=dashes, marker="o", markevery=asked)
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="Time", ylabel="Brier score (lower is better)")
    style.legend(ax, keys)
    style.note(ax, _size(scores))
    return ax


def calibration(scores: Scores, *, ax: Axes | None = None) -> Axes:
    """Predicted against observed survival at the horizon, in groups of similar predictions.

    Parameters
    ----------
    scores
        From `cm.score`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(scores, "calibration", "cm.score(fit, test)")
    groups = scores.calibration.dropna(subset="observed")
    ax = style.axes(ax, (style.HEIGHT + 0.6, style.HEIGHT + 0.6))
    ideal = ax.axline((0, 0), (1, 1), **style.GUIDE)
    ax.vlines(groups["predicted"], groups["lower"], groups["upper"], color=style.BLUE, gid="interval")
    (points,) = ax.plot(groups["predicted"], groups["observed"], "o", color=style.BLUE, gid="groups")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    competing = scores.predictions["event"].max() > 1
    what, how = ("1 − cumulative incidence", "Aalen–Johansen") if competing else ("survival", "Kaplan–Meier")
    ax.set(xlabel=f"Predicted {what} at time {scores.horizon:.4g}", ylabel=f"Observed ({how})")
    style.legend(ax, {"Group, with 95% interval": points, "Perfect calibration": ideal})
    lost = len(scores.calibration) - len(groups)
    slope = "".join(f"\n{text}" for text in scores.describe_slope())
    style.note(
        ax, _size(scores) + slope + (f"\nNot followed that long: {counted(lost, 'group')}" if lost else "")
    )
    return ax


def model_colours(names: Iterable[str]) -> dict[str, str]:
    """The references are grey and black, and the other models take the palette in turn."""
    fixed = {KAPLAN_MEIER: style.GREY, MANDATORY_COX: style.INK}
    return fixed | dict(zip([name for name in names if name not in fixed], cycle(style.PALETTE[:-1])))


def _size(scores: Scores) -> str:
    return f"{counted(scores.patients, 'patient')}, {counted(scores.events, 'event')}"


def require(result: object, attribute: str, source: str) -> None:
    """Most plots take a fit, so passing one here is an easy slip."""
    if not hasattr(result, attribute):
        raise InputError(f"This plot takes the result of {source}, not a {type(result).__name__}.")
