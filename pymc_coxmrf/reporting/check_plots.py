"""Plots that check the sampler and the prior."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.reporting import style
from pymc_coxmrf.results.fit import Fit

_TRACED = {"model_size": "Features included", "log_likelihood": "Log-likelihood"}
_MOST_DRAWS = 1000


def traced(fit: Fit) -> list[str]:
    return [name for name in _TRACED if name in fit.idata["posterior"]]


def trace(fit: Fit, *, ax: Axes | Sequence[Axes] | None = None) -> list[Axes]:
    """Each chain's model size, if there are indicators, and its log-likelihood. Long chains are thinned.

    Parameters
    ----------
    fit
        The fitted model.
    ax
        One axes for each quantity; by default those of a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    # Here, so that the report, which brings its own figures, never chooses a backend.
    import matplotlib.pyplot as plt

    names = traced(fit)
    if ax is None:
        _, ax = plt.subplots(
            len(names), figsize=style.fitted((style.WIDTH, style.HEIGHT)), sharex=True, layout="constrained"
        )
    panels = [style.axes(panel) for panel in np.ravel(np.asarray(ax, dtype=object))]
    if len(panels) != len(names):
        raise InputError(f"ax must hold one axes for each of {', '.join(names)}.")
    draws = fit.idata["posterior"].to_dataset()[names]
    draws = draws.thin(draw=-(-draws.sizes["draw"] // _MOST_DRAWS))
    for name, panel in zip(names, panels, strict=True):
        panel.set_prop_cycle(color=style.PALETTE)
        panel.plot(draws["draw"], draws[name].T, linewidth=0.5, alpha=0.7)
        panel.set_ylabel(_TRACED[name])
        panel.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.margins(x=0)
    panels[-1].set_xlabel("Draw (one colour for each chain)")
    return panels


def phase_diagram(fit: Fit, b: Iterable[float] | None = None, *, ax: Axes | None = None) -> Axes:
    """The prior's model size against the graph's strength b. The fit's own b should lie before any leap.

    Parameters
    ----------
    fit
        The fitted model.
    b
        The strengths to simulate; by default a range around the fit's.
    ax
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    sizes = fit.phase_diagram(b).sort_index()
    assert fit.context.prior is not None
    ax = style.axes(ax)
    band = ax.fill_between(
        sizes.index, sizes["size_5%"], sizes["size_95%"], color=style.BLUE, alpha=0.2, lw=0
    )
    (mean,) = ax.plot(sizes.index, sizes["mean_size"], "o-", color=style.BLUE, markersize=4, gid="mean")
    own = ax.axvline(fit.context.prior.b, color=style.RED, linestyle="--", gid="own")
    ax.set(ylim=(0, None), xlabel="Strength of the graph, b", ylabel="Features included by the prior alone")
    style.legend(ax, {"Mean": mean, "5–95%": band, "This fit": own}, loc="upper left")
    return ax
