"""The plots, as `cm.plots`. Each draws on `ax`, or on a new figure, and returns the axes."""

from pymc_coxmrf.reporting.check_plots import phase_diagram, trace
from pymc_coxmrf.reporting.feature_plots import forest, inclusion
from pymc_coxmrf.reporting.finding_plots import credible_sets, gene_sets, markers, omics_signal, signature
from pymc_coxmrf.reporting.marker_plot import leading_markers
from pymc_coxmrf.reporting.pathway_plot import pathway
from pymc_coxmrf.reporting.patient_plots import heatmap, risk_groups, survival
from pymc_coxmrf.reporting.period_plots import periods
from pymc_coxmrf.reporting.prior_plots import graph_evidence, sensitivity
from pymc_coxmrf.reporting.residual_plots import martingale, schoenfeld
from pymc_coxmrf.reporting.score_plots import brier, calibration
from pymc_coxmrf.reporting.split_plots import (
    coefficients,
    model_size,
    scores_by_split,
    signature_size,
    stability,
)
from pymc_coxmrf.reporting.style import journal_style

__all__ = [
    "brier",
    "calibration",
    "coefficients",
    "credible_sets",
    "forest",
    "gene_sets",
    "graph_evidence",
    "heatmap",
    "inclusion",
    "journal_style",
    "leading_markers",
    "markers",
    "martingale",
    "model_size",
    "omics_signal",
    "pathway",
    "periods",
    "phase_diagram",
    "risk_groups",
    "schoenfeld",
    "scores_by_split",
    "sensitivity",
    "signature",
    "signature_size",
    "stability",
    "survival",
    "trace",
]
