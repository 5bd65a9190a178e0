"""Plots of how a model does on other patients: the results of `cm.score` and `cm.evaluate`."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.ranking import Features, leading

# For annotations alone: importing them would make every plot wait for scikit-survival.
if TYPE_CHECKING:
    from pymc_coxmrf.evaluation.evaluation import Evaluation
    from pymc_coxmrf.evaluation.scores import Scores

_STABILITY_ROWS = 20


def brier(scores: "Scores", *, ax: Axes | None = None) -> Axes:
    """The prediction error over time of the fit and the reference models, from `cm.score`."""
    _require(scores, "brier", "cm.score(fit, test)")
    ax = style.axes(ax)
    keys: dict[str, Artist] = {}
    looks = zip(cycle([style.BLUE, style.GREY, style.RED]), cycle(["-", ":", "--"]))
    for (name, curve), (colour, dashes) in zip(scores.brier.items(), looks, strict=False):
        text = f"{style.label(name)} (IBS {scores.summary['IBS'][name]:.3f})"
        (keys[text],) = ax.plot(curve, color=colour, linestyle=dashes, marker="o" if len(curve) < 10 else "")
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="Time", ylabel="Brier score (lower is better)")
    style.legend(ax, keys)
    style.note(ax, _size(scores))
    return ax


def calibration(scores: "Scores", *, ax: Axes | None = None) -> Axes:
    """Predicted against observed survival at the horizon of `cm.score`, in groups of similar predictions."""
    _require(scores, "calibration", "cm.score(fit, test)")
    groups = scores.calibration.dropna(subset="observed")
    ax = style.axes(ax, (style.HEIGHT + 0.6, style.HEIGHT + 0.6))
    ideal = ax.axline((0, 0), (1, 1), **style.GUIDE)
    ax.vlines(groups["predicted"], groups["lower"], groups["upper"], color=style.BLUE, gid="interval")
    (points,) = ax.plot(groups["predicted"], groups["observed"], "o", color=style.BLUE, gid="groups")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    ax.set(xlabel=f"Predicted survival at time {scores.horizon:.4g}", ylabel="Observed (Kaplan–Meier)")
    style.legend(ax, {"Group, with 95% interval": points, "Perfect calibration": ideal})
    lost = len(scores.calibration) - len(groups)
    style.note(ax, _size(scores) + (f"\nNot followed that long: {counted(lost, 'group')}" if lost else ""))
    return ax


def stability(
    evaluation: "Evaluation", features: Features = None, *, threshold: float = 0.2, ax: Axes | None = None
) -> Axes:
    """In what share of the splits of `cm.evaluate` each feature was selected, and with which sign.

    By default those that reach `threshold` are shown, or the twenty commonest. A last row has the highest
    share among the others.
    """
    _require(evaluation, "coefficients", "cm.evaluate(table, ...)")
    table = evaluation.frequency
    table = table.assign(selected=table.index.isin(evaluation.stable(threshold)))
    ever = table[table["frequency"] > 0]
    shown = leading(ever if features is None else table, features, _STABILITY_ROWS)
    others, beta = table["frequency"].drop(shown.index), evaluation.coefficients[shown.index]

    ax = style.axes(ax, style.size_for_rows(len(shown) + 2))
    rows, higher, lower = np.arange(len(shown)), (beta > 0).mean(), (beta < 0).mean()
    ax.barh(rows, higher, 0.7, color=style.RED, gid="higher")
    ax.barh(rows, lower, 0.7, left=higher, color=style.BLUE, gid="lower")
    names = list(shown.index)
    if len(others):
        ax.barh(len(shown), others.max(), 0.7, color=style.LIGHT_GREY, gid="others")
        names.append(f"Best of {len(others):,} more" if others.any() else f"{len(others):,} never selected")
    style.name_rows(ax, names)
    ax.axvline(threshold, **style.GUIDE).set(zorder=2, color=style.INK)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), xlabel=f"Selected in this share of {counted(len(beta), 'split')}")
    style.legend(ax, style.sign_keys(), above=True)
    return ax


def _size(scores: "Scores") -> str:
    return f"{counted(scores.patients, 'patient')}, {counted(scores.events, 'event')}"


def _require(result: object, attribute: str, source: str) -> None:
    """Most plots take a fit, so passing one here is an easy slip."""
    if not hasattr(result, attribute):
        raise InputError(f"This plot takes the result of {source}, not a {type(result).__name__}.")
