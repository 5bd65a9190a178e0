"""The picture with which a report leads."""

import numpy as np
from matplotlib.axes import Axes

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.reporting import ranking, style
from pymc_coxmrf.reporting.feature_plots import draw_ratios, unit_label
from pymc_coxmrf.results.display import with_copy_counts
from pymc_coxmrf.results.fit import Fit


def leading_markers(fit: Fit, features: ranking.Features = None, *, ax: Axes | None = None) -> Axes:
    """Hazard ratios of single features, each adjusted for the mandatory covariates alone.

    Parameters
    ----------
    fit
        The fitted model.
    features
        A number of the strongest, or names. By default ten markers: each layer's best, those that are
        selected, and then the best of each programme. Features that are not markers are grey.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = ranking.leading_markers(fit, features)
    if table.empty:
        raise InputError(
            "No feature is a marker. Name some as features=, or see them all with plots.markers."
        )
    table = table.sort_values("hazard_ratio", ascending=False)
    is_marker = table["q_value"] <= FALSE_DISCOVERY_RATE
    colours = np.where(is_marker, style.sign_colours(table["hazard_ratio"] - 1), style.GREY)
    is_binary = table["unit"] == ranking.PRESENT
    labels = with_copy_counts(fit.context.recipe)
    labels |= {name: f"{labels.get(name, name)} †" for name in table.index[is_binary]}
    ax = draw_ratios(table.rename(labels), list(colours), ax)
    unit = f" per {unit_label('SD', table['unit'])}" if table["unit"].str.startswith("per").any() else ""
    ax.set_xlabel(f"Hazard ratio{unit}\n(95% interval{'; † present against absent' * int(is_binary.any())})")
    others = {} if is_marker.all() else {"Not a marker": style.key(marker="o", color=style.GREY)}
    style.legend(ax, style.sign_keys() | others, above=True)
    return ax
