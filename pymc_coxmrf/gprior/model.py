"""Lee's g-prior model: its priors, and its declaration from the blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import logit

from pymc_coxmrf.baseline.gamma_process import GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox
from pymc_coxmrf.baseline.kalbfleisch import LEES_WEIGHT, Kalbfleisch
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.risks import LatentRisk, usual_c
from pymc_coxmrf.mrf.declaration import declare_indicators
from pymc_coxmrf.sampling.parameters import as_parameter, by_label, is_number
from pymc_coxmrf.study.study import Study

_SIGMA2_SHAPE, _SIGMA2_SCALE = 2.0, 0.5
# The residual is a frailty, which inflates β. So it is slight, and a large c leaves β about ±1 per SD.
_SLIGHT_SHAPE, _SLIGHT_SCALE, _WIDENING = 10.0, 0.1, 100


@dataclass(frozen=True, kw_only=True, eq=False)
class GPriors:
    """The priors of the g-prior model. Give at most one of `inclusion`, `expected_features` and `a`.

    Parameters
    ----------
    c
        β ~ N(0, c·σ²·(XγᵀXγ)⁻¹). If σ²'s prior is given, by default the number of patients, and at least 100.
    inclusion
        The prior probability of each feature: one number, one per feature, or a Series by name. With a graph
        it is the probability while none of the feature's neighbours is included.
    expected_features, a, b
        The indicators' prior, as in `Priors`. By default five features are expected.
    a0, eta, kappa
        The weight of the baseline's gamma process, and its mean eta·t^kappa. Plain numbers. Any of them
        asks for the paper's likelihood, with a0 = 10, in place of Cox's own.
    sigma2_shape, sigma2_scale
        σ² ~ InverseGamma(shape, scale), with 2 and 0.5 for whichever is left out. If `c` is left out too,
        they are 10 and 0.1 and c is 100 times as large, which gives the hazard ratios of Cox regression.
    """

    c: Any = None
    inclusion: Any = None
    expected_features: float | None = None
    a: Any = None
    b: Any = None
    a0: float | None = None
    eta: float | None = None
    kappa: float | None = None
    sigma2_shape: Any = None
    sigma2_scale: Any = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.inclusion, self.expected_features, self.a)) > 1:
            raise InputError("Give only one of inclusion, expected_features and a.")
        if self.inclusion is not None:
            values = np.ravel(self.inclusion) if is_number(self.inclusion) else np.array([np.nan])
            if not pd.api.types.is_numeric_dtype(values) or not ((values > 0) & (values < 1)).all():
                raise InputError("inclusion must be numbers above 0 and below 1. For a hyperprior, give a.")

    @property
    def has_usual_slab(self) -> bool:
        """Whether `c` and the prior of σ² are all left to their defaults."""
        return self.c is None and self.sigma2_shape is None and self.sigma2_scale is None

    @classmethod
    def paper(cls) -> "GPriors":
        """The values of Lee (2004), which gives none for σ².

        Returns
        -------
        GPriors
        """
        return cls(c=100.0, inclusion=0.005, a0=LEES_WEIGHT)


def declare(study: Study, priors: GPriors) -> None:
    """Add the model to the current `pm.Model`."""
    a = priors.a
    if priors.inclusion is not None:
        inclusion = by_label("inclusion", priors.inclusion, "feature")
        as_parameter("inclusion", inclusion, dims="feature")
        a = logit(inclusion)
    gamma = declare_indicators(study, a, priors.b, priors.expected_features)
    c, shape, scale = priors.c, priors.sigma2_shape, priors.sigma2_scale
    if priors.has_usual_slab:
        c, shape, scale = _WIDENING * usual_c(study), _SLIGHT_SHAPE, _SLIGHT_SCALE
    shape = as_parameter("sigma2_shape", _SIGMA2_SHAPE if shape is None else shape, above=0)
    scale = as_parameter("sigma2_scale", _SIGMA2_SCALE if scale is None else scale, above=0)
    risk = LatentRisk("W", gamma, pm.InverseGamma("sigma2", shape, scale), study, c=c)
    if priors.a0 is None and priors.eta is None and priors.kappa is None:
        GroupedCox("outcome", risk, GammaProcess("h", study), study)
    else:
        a0 = LEES_WEIGHT if priors.a0 is None else priors.a0
        Kalbfleisch("outcome", risk, study, a0, eta=priors.eta, kappa=priors.kappa)
