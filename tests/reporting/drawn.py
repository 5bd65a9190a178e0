"""Reading back what a plot drew, and fits that are varied without sampling again."""

from dataclasses import replace

import pymc_coxmrf as cm


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def part(ax, gid):
    (artist,) = parts(ax, gid)
    return artist


def row_names(ax):
    return [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]


def varied(fit, settings=None, **context):
    settings = fit.context.settings | (settings or {})
    return cm.Fit(fit.idata, replace(fit.context, settings=settings, **context))


def without_indicators(fit):
    idata = fit.idata.copy()
    idata["posterior"] = idata["posterior"].to_dataset().drop_vars(["gamma", "model_size"])
    plain = varied(fit, prior_notes=(), prior=None, prior_sample=None)
    return cm.Fit(idata, plain.context)
