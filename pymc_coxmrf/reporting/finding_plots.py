"""A plot for each of a fit's findings."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.feature_plots import draw_ratios, plain_log_ticks, unit_label
from pymc_coxmrf.reporting.ranking import summary_of
from pymc_coxmrf.results import numbers
from pymc_coxmrf.results.display import with_copy_counts
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.gene_sets import GeneSets
from pymc_coxmrf.results.overview import SIGNIFICANT, p_in_words
from pymc_coxmrf.results.signature import Signature

# Without blue and red, which elsewhere mean a lower and a higher hazard.
_PROGRAMME_COLOURS, _MOST_SETS = style.PALETTE[2:], 20


def omics_signal(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The SD of each layer's part of the log hazard. A dot is hollow where the test finds no signal.

    Parameters
    ----------
    fit
        The fitted model.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    signal = fit.omics_signal()
    ax, rows = style.axes(ax, style.size_for_rows(len(signal) + 2)), np.arange(len(signal))
    colours = np.where(signal["p_value"] <= SIGNIFICANT, style.INK, style.GREY)
    faces = np.where(signal["p_value"] <= SIGNIFICANT, style.INK, "white")
    ax.hlines(rows, signal["sd_lower"], signal["sd_upper"], colors=list(colours), gid="interval")
    ax.scatter(signal["sd"], rows, c=faces, edgecolors=list(colours), zorder=3, gid="sd")
    style.name_rows(ax, signal.index)
    style.beside_rows(ax, map(p_in_words, signal["p_value"]))
    ax.set(xlim=(0, None), xlabel="SD of the log hazard beyond the covariates\n(95% interval)")
    return ax


def markers(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """A volcano plot of each feature on its own, with the leading programmes in colour.

    Parameters
    ----------
    fit
        The fitted model.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table, ax = fit.markers().dropna(subset="p_value"), style.axes(ax)
    ratio = np.exp(fit.answers.require("markers")["beta"]).loc[table.index]
    height, sizes = -np.log10(table["p_value"].clip(lower=1e-300)), table["programme"].value_counts()
    leads = table.index[table.index.isin(sizes.index)][: len(_PROGRAMME_COLOURS)]
    colours = table["programme"].map(dict(zip(leads, _PROGRAMME_COLOURS, strict=False)))
    colours = colours.where(
        colours.notna(), np.where(table["programme"].notna(), style.GREY, style.LIGHT_GREY)
    )
    ax.set_xscale("log")
    ax.scatter(
        ratio[::-1],
        height[::-1],
        s=12 * style.type_scale() ** 2,
        c=list(colours[::-1]),
        linewidths=0,
        rasterized=True,
        gid="markers",
    )
    ax.scatter(
        ratio[leads],
        height[leads],
        s=40 * style.type_scale() ** 2,
        c=list(colours[leads]),
        edgecolors=style.INK,
        gid="leads",
    )
    ax.axvline(1, **style.GUIDE)
    if len(leads):
        ax.axhline(-np.log10(FALSE_DISCOVERY_RATE * sizes.sum() / len(table)), **style.GUIDE)
        keys = {
            f"{style.label(lead)} ({sizes[lead]:,})": style.key(marker="o", color=colours[lead])
            for lead in leads
        }
        style.legend(ax, keys, loc="upper left", bbox_to_anchor=(1, 1), title="Programme")
    elif len(table):
        # What the best of so many must reach.
        ax.axhline(-np.log10(FALSE_DISCOVERY_RATE / len(table)), **style.GUIDE)
    reach = np.abs(np.log(ax.get_xlim())).max()
    ax.set_xlim(np.exp(-reach), np.exp(reach))
    plain_log_ticks(ax)
    ax.set(xlabel="Hazard ratio per SD", ylabel="−log₁₀ p")
    style.note(
        ax, f"{counted(sizes.sum(), 'marker')} at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    )
    return ax


def gene_sets(fit: Fit, sets: GeneSets, *, ax: Axes | None = None) -> Axes:
    """The hazard ratios of the sets with the most evidence. Those with a q-value above 0.05 are grey.

    Parameters
    ----------
    fit
        The fitted model.
    sets
        As for `Fit.gene_sets`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    return draw_gene_sets(fit.gene_sets(sets), ax)


def draw_gene_sets(table: pd.DataFrame, ax: Axes | None) -> Axes:
    table = table.dropna(subset="p_value").nsmallest(_MOST_SETS, "p_value")
    if table.empty:
        raise InputError("The sets have no hazard ratios yet. Call fit.gene_sets(sets, training=...) first.")
    table = table.sort_values("hazard_ratio", ascending=False)
    colours = np.where(
        table["q_value"] <= FALSE_DISCOVERY_RATE, style.sign_colours(table["hazard_ratio"] - 1), style.GREY
    )
    # MSigDB begins each name with its collection's, which would crowd out the rest.
    parts = [re.fullmatch(r"([A-Z]{4,}_)(.+)", str(name)) for name in table.index]
    prefixes = {part[1] if part else "" for part in parts}
    prefix = prefixes.pop() if len(prefixes) == 1 and len(table) > 1 else ""
    ax = draw_ratios(table.rename(lambda name: str(name).removeprefix(prefix)), list(colours), ax)
    ax.set(xlabel="Hazard ratio per SD (95% interval)", ylabel=prefix.rstrip("_"))
    ax.tick_params(axis="y", labelsize="small")
    others = {f"q > {FALSE_DISCOVERY_RATE}": style.key(marker="o", color=style.GREY)}
    style.legend(ax, style.sign_keys() | (others if style.GREY in colours else {}), above=True)
    return ax


def credible_sets(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Each set's probability before the data (a ring) and after (a dot), and its members' PIPs (ticks).

    Parameters
    ----------
    fit
        The fitted model.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    sets, pip = fit.credible_sets().head(_MOST_SETS), summary_of(fit)["pip"]
    ax, rows = style.axes(ax, style.size_for_rows(len(sets) + 2)), np.arange(len(sets))
    ax.set(xlim=(-0.03, 1.03), xlabel="Probability that the set holds a feature that is needed", yticks=[])
    if sets.empty:
        style.note(ax, "There is no credible set: no small group of features is needed, given the others.")
        return ax
    ax.hlines(rows, sets["prior_probability"], sets["probability"], colors=style.LIGHT_GREY, zorder=1)
    members = [pip.reindex(names).dropna() for names in sets["features"]]
    (ticks,) = ax.plot(
        pd.concat(members), rows.repeat(list(map(len, members))), "|", color=style.BLUE, ms=9, gid="members"
    )
    (prior,) = ax.plot(
        sets["prior_probability"],
        rows,
        "o",
        color=style.GREY,
        ms=9.5 * style.type_scale(),
        mfc="white",
        zorder=1.5,
        gid="prior",
    )
    (after,) = ax.plot(sets["probability"], rows, "o", color=style.INK, gid="probability")
    style.name_rows(
        ax, [names[0] + (f" or {len(names) - 1:,} more" if names[1:] else "") for names in sets["features"]]
    )
    style.beside_rows(ax, map(numbers.probability, sets["probability"]))
    style.legend(ax, {"The set": after, "Prior": prior, "Each member": ticks}, above=True)
    return ax


def signature(signature: Signature, *, ax: Axes | None = None) -> Axes:
    """The hazard ratios of a signature's features and mandatory covariates, each given the others.

    Parameters
    ----------
    signature
        From `Fit.signature`.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = signature.summary()
    if table.empty:
        raise InputError("This signature has no terms to draw.")
    colours = np.where(table["mandatory"], style.INK, style.sign_colours(table["coefficient"]))
    ax = draw_ratios(table.rename(with_copy_counts(signature.recipe)), list(colours), ax)
    ax.set_xlabel(f"Hazard ratio per {unit_label('unit', table['unit'])}\n(95% credible interval)")
    style.legend(
        ax,
        style.sign_keys() | ({"Mandatory": style.key(marker="o")} if table["mandatory"].any() else {}),
        above=True,
    )
    return ax
