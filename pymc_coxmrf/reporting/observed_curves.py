"""Kaplan–Meier curves by group, as journals want them: with censoring marks and the numbers at risk."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pymc_coxmrf.findings.aalen_johansen import AalenJohansen
from pymc_coxmrf.findings.kaplan_meier import KaplanMeier, number_at_risk
from pymc_coxmrf.findings.partial_likelihood import PartialLikelihood
from pymc_coxmrf.findings.risk_sets import RiskSets
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style
from pymc_coxmrf.study.outcome import Outcome


def draw_groups(
    ax: Axes, outcome: Outcome, group: pd.Categorical, *, by_risk: bool, competing: bool
) -> tuple[list[str], dict[str, Artist]]:
    """Draw the curves, and return the groups' colours and their entries for the legend."""
    parts = [outcome.take(group.codes == code) for code in range(len(group.categories))]
    # The best prognosis has the colour of a lower hazard, and the worst that of a higher.
    colours = sorted(style.PALETTE[: len(parts)], key=lambda colour: colour == style.RED)
    if not by_risk:
        pooled = RiskSets(Outcome.of(outcome.stop, outcome.event, outcome.start))
        expected = PartialLikelihood(pooled, np.zeros(len(outcome))).expected
        excess = [
            part.event.sum() / (expected[group.codes == code].sum() or 1) for code, part in enumerate(parts)
        ]
        colours = [colours[rank] for rank in np.argsort(np.argsort(excess))]
    keys: dict[str, Artist] = {}
    for name, part, colour in zip(group.categories, parts, colours, strict=True):
        curve = AalenJohansen.of(part) if competing else KaplanMeier.bridged(part)
        censored = np.unique(part.stop[part.cause == 0])
        times = np.array([0, *np.unique(part.stop[part.event]), part.stop.max()])
        size = f"{counted(len(part), 'patient')}, {counted(part.event.sum(), 'event')}"
        (keys[f"{style.label(name)} ({size})"],) = ax.step(
            times,
            curve.at(times),
            where="post",
            color=colour,
            linewidth=1.8 * style.type_scale(),
            zorder=3,
            gid="kaplan_meier",
        )
        ax.plot(censored, curve.at(censored), "|", color=colour, mew=0.7 * style.type_scale(), gid="censored")
    ax.set(
        xlim=(0, None),
        ylim=(0, 1.02),
        xlabel="Time",
        ylabel="Cumulative incidence" if competing else "Survival probability",
    )
    _count_at_risk(ax, parts, colours)
    return colours, keys


def label_groups(ax: Axes, keys: dict[str, Artist], note: str) -> None:
    spacing: dict[str, Any] = {"borderaxespad": 0, "columnspacing": 1, "handlelength": 1.4}
    lines = style.legend(ax, keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, **spacing)
    style.note(ax, note, lines)


def write_log_rank(ax: Axes, p_value: float) -> None:
    if not np.isnan(p_value):
        text = "Log-rank p < 0.0001" if p_value < 1e-4 else f"Log-rank p = {p_value:.2g}"
        rising = ax.get_ylabel() == "Cumulative incidence"
        text = f"{text} (cause-specific)" if rising else text
        x, y = _emptiest_corner(ax)
        side = "left" if x < 0.5 else "right"
        ax.text(x, y, text, ha=side, va="center", transform=ax.transAxes, size="small", gid="log_rank")


def _emptiest_corner(ax: Axes) -> tuple[float, float]:
    end, curves = ax.get_xlim()[1], [line for line in ax.lines if line.get_gid() == "kaplan_meier"]

    def crossings(corner: tuple[float, float]) -> int:
        times = end * (np.linspace(0, 0.4, 40) + (0.6 if corner[0] > 0.5 else 0))
        steps = (np.transpose(line.get_xydata()) for line in curves)
        return sum(
            int(np.sum(abs(np.interp(times, x, y, right=np.nan) - corner[1]) < 0.06)) for x, y in steps
        )

    return min([(0.02, 0.05), (0.98, 0.95), (0.02, 0.95), (0.98, 0.05)], key=crossings)


def _count_at_risk(ax: Axes, parts: list[Outcome], colours: list[str]) -> None:
    """A row of numbers under the axis for each group, since a curve's tail can rest on one patient."""
    ticks = np.array([tick for tick in ax.get_xticks() if 0 <= tick <= ax.get_xlim()[1]])
    ax.set_xticks(ticks)
    place: dict[str, Any] = {
        "xycoords": ax.get_xaxis_transform(),
        "textcoords": "offset points",
        "size": "small",
    }
    ax.annotate("At risk", (0, 0), (0, -36 * style.type_scale()), ha="center", color=style.GREY, **place)
    for row, (part, colour) in enumerate(zip(parts, colours, strict=True)):
        for tick, count in zip(ticks, number_at_risk(part, ticks), strict=True):
            offset = 0, (-48 - 11 * row) * style.type_scale()
            ax.annotate(f"{count:,}", (tick, 0), offset, ha="center", color=colour, gid="at_risk", **place)
