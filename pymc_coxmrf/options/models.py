"""The options of the two ready-made models."""

from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pymc_coxmrf.options.declaring import COLUMN, COUNT, Option
from pymc_coxmrf.options.sampling import SamplingOptions
from pymc_coxmrf.options.study import StudyOptions

if TYPE_CHECKING:
    from pymc_coxmrf import GPriors, Priors

# The fields of `Priors` and `GPriors`, each of which is a flag that takes a number.
PRIOR_FLAGS = {
    "expected_features": "How many features you expect to matter.",
    "a": "The log-odds of inclusion.",
    "b": "The strength of the graph, or 'learn'.",
    "b_between": "The strength of the ties between subgroups.",
    "tau": "The spike's SD; 0 for a point mass.",
    "c": "The slab's SD over the spike's, or the g-prior's scale.",
    "slab_sd": "The slab's SD.",
    "background_sd": "The scale of what excluded features add to the log hazard.",
    "mandatory_sd": "The prior SD of the mandatory coefficients.",
    "a0": "The weight of the baseline's prior.",
    "eta": "The baseline's prior mean is eta·t^kappa.",
    "kappa": "See --eta.",
    "inclusion": "g-prior: each feature's prior probability.",
    "sigma2_shape": "g-prior: the shape of the residual variance's prior.",
    "sigma2_scale": "g-prior: its scale.",
}


class ModelOptions(StudyOptions, total=False):
    priors: Annotated["Priors | None", Option("A `Priors`. What it leaves out is chosen from the data.")]
    offset: Annotated[
        Any,
        Option(
            "Added to the linear predictor: a Series by patient, an array or PyMC expression, or a function "
            "that makes one from the study."
        ),
    ]


class PrescreenOptions(TypedDict, total=False):
    prescreen: Annotated[int | None, Option("g-prior: keep so many features, by a t-test.", COUNT)]
    prescreen_by: Annotated[str | None, Option("The column of its two groups; by default the event.", COLUMN)]


class GPriorOptions(StudyOptions, PrescreenOptions, total=False):
    priors: Annotated["GPriors | None", Option("A `GPriors`. What it leaves out is chosen from the data.")]


class FitOptions(ModelOptions, SamplingOptions):
    pass


class GPriorFitOptions(GPriorOptions, SamplingOptions):
    pass
