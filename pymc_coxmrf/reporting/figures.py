"""The report's figures: which of them a fit allows, and each as an image to embed."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from pymc_coxmrf.reporting import check_plots, feature_plots, pathway_plot, patient_plots, style
from pymc_coxmrf.reporting.groups import provenance
from pymc_coxmrf.reporting.ranking import leading, summary_of
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.study.study import Study

type Size = tuple[float, float]

# Features plus edges. The phase diagram simulates the prior 16 times, which takes a second at this size.
LARGEST_SIMULATED_PRIOR = 5000
# Outside these SDs, a hazard ratio per unit is too near 1, or too far from it, to share an axis.
_SMALLEST_SD, _LARGEST_SD = 0.02, 50
# Text stays text, so the browser supplies any script's letters. The salt makes the file repeatable.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "savefig.dpi": 200}


def draw_figures(fit: Fit, patients: Study | None) -> dict[str, str]:
    """Each figure's data URL, by name."""
    images = {}
    with matplotlib.style.context(["default", _SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, plot, size in _possible(fit, patients):
            figure, image = Figure(size, layout="constrained"), BytesIO()
            plot(fit, ax=figure.subplots(len(check_plots.traced(fit)) if name == "trace" else 1, sharex=True))
            figure.savefig(image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
            images[name] = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return images


def _possible(fit: Fit, patients: Study | None) -> Iterator[tuple[str, Callable[..., Any], Size]]:
    context, summary, usual = fit.context, summary_of(fit), (style.WIDTH, style.HEIGHT)
    if patients is not None:
        yield from _of_patients(fit, patients)
    if "pip" in summary and len(summary):
        rows = len(leading(summary, None, feature_plots.INCLUSION_ROWS))
        yield "inclusion", feature_plots.inclusion, style.size_for_rows(rows + 1)
    if len(ratios := feature_plots.forest_table(fit)):
        per = "unit" if ratios["scale"].between(_SMALLEST_SD, _LARGEST_SD).all() else "sd"
        yield "forest", partial(feature_plots.forest, per=per), style.size_for_rows(len(ratios))
    if context.graph.nnz:
        yield "pathway", pathway_plot.pathway, pathway_plot.SIZE
    yield "trace", check_plots.trace, usual
    prior = context.prior
    if (
        prior is not None
        and prior.graph.nnz
        and prior.graph.shape[0] + prior.graph.nnz / 2 <= LARGEST_SIMULATED_PRIOR
    ):
        yield "phase", check_plots.phase_diagram, usual


def _of_patients(fit: Fit, patients: Study) -> Iterator[tuple[str, Callable[..., Any], Size]]:
    summary, tables = summary_of(fit), {"table": patients.table, "layers": patients.layers}
    if not fit.context.has_offset:
        # Among thousands of features, risk groups of training patients lie far apart even on pure noise.
        name, groups = ("survival", 1) if provenance(fit, patients) else ("risk_groups", 2)
        yield name, partial(patient_plots.survival, groups=groups, **tables), patient_plots.SIZE
    if "selected" in summary and summary["selected"].any():
        rows = len(leading(summary, None, patient_plots.HEATMAP_ROWS))
        yield "heatmap", partial(patient_plots.heatmap, **tables), style.size_for_rows(rows + 4)
