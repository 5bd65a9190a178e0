"""All that a fit knows besides its draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.mrf.fixed_prior import PriorSample
from pymc_coxmrf.mrf.ladder import Prior
from pymc_coxmrf.sampling.settings import RunSettings
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.recipe import Recipe

STAMPED_PACKAGES = ("pymc-coxmrf", "pymc", "arviz", "numba", "numpy")


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    # The family's name.
    model: str
    patients: int
    events: int
    recipe: Recipe
    grid: TimeGrid
    # The features' adjacency on the pathway's own weights, and their places in its drawing (or NaN).
    graph: csr_array
    positions: Floats
    # None if a or b is random; `prior_sample` is None only if the model has no indicators to sample.
    prior: Prior | None
    prior_sample: PriorSample | None
    # The baseline's prior in Lee's formula for survival.
    process: Process | None
    # Whether the linear predictor holds more than the features and the mandatory covariates.
    has_offset: bool
    # Which of "beta" and "mandatory" the model uses in a way of its own, so that their units are unknown.
    unscaled: tuple[str, ...]
    settings: RunSettings
    versions: dict[str, str]
    # For display only.
    account: tuple[str, ...]
    prior_notes: tuple[str, ...]
    step_notes: tuple[str, ...]

    def terms(self, variable: str) -> pd.DataFrame:
        """The terms of "beta" or "mandatory". An unknown scale gives no hazard ratios, not wrong ones."""
        terms = self.recipe.features if variable == "beta" else self.recipe.covariates
        return terms.assign(scale=np.nan) if variable in self.unscaled else terms
