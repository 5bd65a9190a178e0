"""The report's figures: which of them a fit allows, and each as an image to embed or as a file."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from pymc_coxmrf.evaluation.evaluation import Evaluation
from pymc_coxmrf.findings.checks import PROPORTIONAL
from pymc_coxmrf.io.paths import replace_file
from pymc_coxmrf.reporting import (
    check_plots,
    feature_plots,
    finding_plots,
    pathway_plot,
    patient_plots,
    plots,
    style,
)
from pymc_coxmrf.reporting.contents import Contents
from pymc_coxmrf.reporting.groups import provenance
from pymc_coxmrf.reporting.ranking import leading

# Features plus edges. The phase diagram simulates the prior 16 times, which takes a second at this size.
LARGEST_SIMULATED_PRIOR = 5000
# Outside these SDs, a hazard ratio per unit is too near 1, or too far from it, to share an axis.
_SMALLEST_SD, _LARGEST_SD = 0.02, 50
_MOST_ROWS, _RUNNERS_UP = 20, 6
# Text stays text, so the browser supplies any script's letters. The salt makes the file repeatable.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "savefig.dpi": 200}
_TWO_COLUMNS = {"pathway", "heatmap", "gene_sets", "graphs"}
TITLES = {
    "leading_markers": "The leading markers",
    "markers": "Every feature on its own",
    "gene_sets": "The leading gene sets",
    "pathway": "The gene graph",
    "inclusion": "How likely each feature is to be needed",
    "forest": "How large each effect is, given the others",
    "periods": "How effects change with time",
    "heatmap": "The selected features in each patient",
    "graphs": "The evidence for each graph",
    "survival": "The model beside what happened",
    "new_patients": "New patients by predicted risk",
    "risk_groups": "Held-out patients by predicted risk",
    "scores_by_split": "Concordance in each split",
    "signature_size": "How many features an assay needs",
    "stability": "How often each feature was selected",
    "brier": "Prediction error over time",
    "calibration": "Calibration",
    "schoenfeld": "An effect that changes with time",
    "trace": "The chains",
    "phase_diagram": "What the graph does by itself",
}


class Drawing(NamedTuple):
    name: str
    plot: Callable[..., Any]
    size: tuple[float, float] = style.WIDTH, style.HEIGHT
    panels: int = 1

    def as_bytes(self, **options: Any) -> bytes:
        figure, file = Figure(style.fitted(self.size), layout="constrained"), BytesIO()
        self.plot(ax=figure.subplots(self.panels, sharex=True))
        figure.savefig(file, **options)
        return file.getvalue()


def draw_figures(contents: Contents) -> dict[str, str]:
    """Each figure's data URL, by name."""
    unstamped = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with _own_style():
        images = {one.name: one.as_bytes(format="svg", metadata=unstamped) for one in _possible(contents)}
    return {name: f"data:image/svg+xml;base64,{b64encode(image).decode()}" for name, image in images.items()}


def save_figures(contents: Contents, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    remove_figures(folder)
    for one in _possible(contents):
        width = style.TWO_COLUMNS if one.name in _TWO_COLUMNS else style.ONE_COLUMN
        with _own_style(), style.journal_style(width):
            replace_file(folder / f"{one.name}.pdf", one.as_bytes(format="pdf"))


def remove_figures(folder: Path) -> None:
    """An earlier fit's figures would pass for this one's."""
    for name in TITLES if folder.is_dir() else ():
        (folder / f"{name}.pdf").unlink(missing_ok=True)


@contextmanager
def _own_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _possible(contents: Contents) -> Iterator[Drawing]:
    for part in (_of_markers, _of_joint_model, _of_patients, _of_held_out, _of_checks):
        yield from part(contents)


def _of_markers(contents: Contents) -> Iterator[Drawing]:
    fit, sets = contents.fit, contents.gene_sets
    if len(contents.markers):
        rows = len(contents.leading_markers) + 1
        yield Drawing("leading_markers", partial(plots.leading_markers, fit), style.size_for_rows(rows))
    if contents.tested is not None and contents.tested["p_value"].count():
        yield Drawing("markers", partial(plots.markers, fit))
    if sets is not None and len(contents.pathways):
        rows = min(sets["p_value"].count(), _MOST_ROWS)
        yield Drawing("gene_sets", partial(finding_plots.draw_gene_sets, sets), style.size_for_rows(rows))
    if contents.has_graph and (len(contents.markers) or len(contents.needed)):
        yield Drawing("pathway", partial(plots.pathway, fit), pathway_plot.SIZE)


def _of_joint_model(contents: Contents) -> Iterator[Drawing]:
    fit, summary = contents.fit, contents.summary
    if contents.has_pip and len(summary):
        rows = min(len(contents.needed) + _RUNNERS_UP, len(summary), 2 * _MOST_ROWS)
        yield Drawing("inclusion", partial(plots.inclusion, fit, rows), style.size_for_rows(rows + 1))
    # The intervals of the likeliest among many exclude 1 even on noise, so they are not shown then.
    if len(contents.needed) or not contents.has_pip or summary.empty:
        ratios = feature_plots.forest_table(fit)
        per = "unit" if ratios["scale"].between(_SMALLEST_SD, _LARGEST_SD).all() else "sd"
        if ratios["hazard_ratio"].count():
            yield Drawing("forest", partial(plots.forest, fit, per=per), style.size_for_rows(len(ratios) + 1))
    if fit.context.recipe.has_periods:
        yield Drawing("periods", partial(plots.periods, fit))
    if contents.graphs is not None and len(contents.graphs) > 1:
        rows = min(len(contents.graphs), _MOST_ROWS)
        yield Drawing("graphs", partial(plots.graph_evidence, contents.graphs), style.size_for_rows(rows + 1))


def _of_patients(contents: Contents) -> Iterator[Drawing]:
    if (patients := contents.patients) is None:
        return
    fit, tables = contents.fit, {"table": patients.rows, "layers": patients.layers}
    has_every_cause = len(fit.competing) == len(fit.context.recipe.coding.competing)
    if has_every_cause and not (fit.context.has_offset or fit.context.unscaled):
        # Among thousands of features, risk groups of training patients lie far apart even on pure noise.
        name, groups = ("survival", 1) if provenance(fit, patients.at_baseline()) else ("new_patients", 2)
        yield Drawing(name, partial(plots.survival, fit, groups=groups, **tables), patient_plots.SIZE)
    if contents.has_pip and len(contents.needed):
        rows = len(leading(contents.summary, None, patient_plots.HEATMAP_ROWS))
        yield Drawing("heatmap", partial(plots.heatmap, fit, **tables), style.size_for_rows(rows + 4))


def _of_held_out(contents: Contents) -> Iterator[Drawing]:
    if (result := contents.evaluation) is None:
        return
    yield Drawing("risk_groups", partial(plots.risk_groups, result, 3), patient_plots.SIZE)
    if not isinstance(result, Evaluation):
        yield Drawing("brier", partial(plots.brier, result))
        yield Drawing("calibration", partial(plots.calibration, result), (style.WIDTH, 4.8))
        return
    yield Drawing("scores_by_split", partial(plots.scores_by_split, result, "C"))
    if contents.signature is not None and result.signature_c.count().any():
        yield Drawing("signature_size", partial(plots.signature_size, result))
    if stable := min(len(result.stable()), _MOST_ROWS):
        yield Drawing("stability", partial(plots.stability, result, stable), style.size_for_rows(stable + 2))


def _of_checks(contents: Contents) -> Iterator[Drawing]:
    fit, flags = contents.fit, contents.flags
    if fit.answers.posterior is not None:
        # A categorical covariate is flagged as a whole, but has residuals only by level.
        names = [*fit.context.recipe.covariates.index, *fit.context.recipe.features.index]
        for term in flags["term"][(flags["check"] == PROPORTIONAL) & flags["term"].isin(names)].head(1):
            yield Drawing("schoenfeld", partial(plots.schoenfeld, fit, term))
    if panels := len(check_plots.traced(fit)):
        yield Drawing("trace", partial(plots.trace, fit), panels=panels)
    prior, sample = fit.context.prior, fit.context.prior_sample
    if prior is not None and sample is not None and (not sample.mixed or (sample.inclusion > 0.5).any()):
        edges = prior.graph.nnz / 2
        if edges and prior.graph.shape[0] + edges <= LARGEST_SIMULATED_PRIOR:
            yield Drawing("phase_diagram", partial(plots.phase_diagram, fit))
