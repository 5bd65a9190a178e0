"""Lee's g-prior model: its priors, and its declaration from the blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import logit

from pymc_coxmrf.baseline.kalbfleisch import Kalbfleisch
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.risks import LatentRisk
from pymc_coxmrf.mrf.declaration import declare_indicators
from pymc_coxmrf.sampling.parameters import as_parameter, by_label, is_number
from pymc_coxmrf.study.study import Study


@dataclass(frozen=True, kw_only=True, eq=False)
class GPriors:
    """The priors of the g-prior model. Give at most one of `inclusion`, `expected_features` and `a`.

    Parameters
    ----------
    c
        β ~ N(0, c·σ²·(XγᵀXγ)⁻¹). By default the number of patients, and at least the paper's 100.
    inclusion
        The prior probability of each feature: one number, one per feature, or a Series by name. With a graph
        it is the probability while none of the feature's neighbours is included.
    expected_features, a, b
        The indicators' prior, as in `Priors`. By default five features are expected.
    a0, eta, kappa
        The weight of the baseline's gamma process, and its mean eta·t^kappa. Plain numbers.
    sigma2_shape, sigma2_scale
        σ² ~ InverseGamma(shape, scale).
    """

    c: Any = None
    inclusion: Any = None
    expected_features: float | None = None
    a: Any = None
    b: Any = None
    a0: float = 10.0
    eta: float | None = None
    kappa: float | None = None
    sigma2_shape: Any = 2.0
    sigma2_scale: Any = 0.5

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.inclusion, self.expected_features, self.a)) > 1:
            raise InputError("Give only one of inclusion, expected_features and a.")
        if self.inclusion is not None:
            values = np.ravel(self.inclusion) if is_number(self.inclusion) else np.array([np.nan])
            if not pd.api.types.is_numeric_dtype(values) or not ((values > 0) & (values < 1)).all():
                raise InputError("inclusion must be numbers above 0 and below 1. For a hyperprior, give a.")

    @classmethod
    def paper(cls) -> "GPriors":
        """The values of Lee (2004), which gives none for σ²."""
        return cls(c=100.0, inclusion=0.005, a0=10.0)


def declare(study: Study, priors: GPriors) -> None:
    """Add the model to the current `pm.Model`."""
    a = priors.a
    if priors.inclusion is not None:
        inclusion = by_label("inclusion", priors.inclusion, "feature")
        as_parameter("inclusion", inclusion, dims="feature")
        a = logit(inclusion)
    gamma = declare_indicators(study, a, priors.b, priors.expected_features)
    shape, scale = (
        as_parameter(name, getattr(priors, name), above=0) for name in ("sigma2_shape", "sigma2_scale")
    )
    risk = LatentRisk("W", gamma, pm.InverseGamma("sigma2", shape, scale), study, c=priors.c)
    Kalbfleisch("outcome", risk, study, priors.a0, eta=priors.eta, kappa=priors.kappa)
