"""The settings of the Cox-MRF model's priors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.clinical import variance_inflation
from pymc_coxmrf.study.rows import shares
from pymc_coxmrf.study.study import Study

SLAB_SD = 0.5
BACKGROUND_SD = 1.0
# A learned spike stays this many times narrower than the slab, or γ would change its meaning.
SLAB_OVER_SPIKE = 8.0
# Mandatory coefficients' prior SDs: per SD, and for having against not having. Wider ones would decide the
# answer wherever a few events happen to be in perfect order.
_MEASUREMENT_SD, _INDICATOR_SD = 3.0, 4.0
_PATIENTS_COMPARED, _FRAILTY_LIKE, _LEAST_ABSENCE, _SUREST_ABSENCE = 300, 20, 0.1, 0.95


@dataclass(frozen=True, kw_only=True, eq=False)
class Priors:
    """A value that is given is used exactly; one that is left out is chosen from the data.

    All but `expected_features` and `background_sd` may also be PyMC variables, or objects with a
    `create_variable(name)` method. Coefficients are log hazard ratios per SD of the feature.

    Parameters
    ----------
    expected_features
        How many features you expect to matter. It sets `a`.
    a, b
        p(γ) ∝ exp(aᵀγ + b·γᵀGγ). A given `b` applies to the graph's own weights. With `b="learn"`
        the data say how much the graph counts.
    b_between
        With subgroups, the b of the edges that join one feature across groups; `b` is then within groups.
    tau
        The spike's SD; 0 for a point mass. It is learned unless `tau` or `c` is given.
    c, slab_sd
        The SD of a normal slab, as a multiple of `tau` or outright. The default slab has heavy tails, and
        for an indicator is on the log hazard ratio of having against not having.
    background_sd
        The scale of the half-normal prior on √p·τ, the SD that excluded features add to the log hazard.
        By default that scale is 1, with a chance that there is next to no background.
    a0, eta, kappa
        The weight of the baseline's gamma process, and its mean eta·t^kappa. Any of them asks for the paper's
        likelihood in place of Cox's own.
    mandatory_sd
        The prior SD of the mandatory coefficients; by default 3 per SD, or 4 for having against not having,
        and wider for covariates that overlap.

    Examples
    --------
    >>> cm.fit(table, time="time", event="event", priors=cm.Priors(expected_features=20))
    """

    expected_features: float | None = None
    a: Any = None
    b: Any = None
    b_between: Any = None
    tau: Any = None
    c: Any = None
    slab_sd: Any = None
    background_sd: float | None = None
    a0: Any = None
    eta: Any = None
    kappa: Any = None
    mandatory_sd: Any = None

    def __post_init__(self) -> None:
        rivals = [
            ("a", "expected_features"),
            ("c", "slab_sd"),
            ("tau", "background_sd"),
            ("c", "background_sd"),
        ]
        for first, second in rivals:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise InputError(f"Give {first} or {second}, not both.")

    @classmethod
    def paper(cls) -> "Priors":
        """The values of Hermansen et al. (2025). On a real pathway they select features from noise.

        Returns
        -------
        Priors
        """
        return cls(a=-4.0, b=1.0, tau=0.0375, c=20.0, a0=2.0)


def chance_of_no_background(features: Floats) -> float:
    """The default prior probability of it, from the standardised features alone.

    A background shows as patients with like features having like outcomes. Among very many independent
    features no two patients are alike, and it can only act as a frailty, which predicts nothing and inflates
    the other coefficients by about √(independent features) / patients. Features that go together, as genes
    do, pass any one's effect on to many, and that makes a background likelier.
    """
    patients, count = features.shape
    some = (
        features if patients <= _PATIENTS_COMPARED else features[:: -(-patients // _PATIENTS_COMPARED)].copy()
    )
    products = some @ some.T
    likeness = np.mean(products[np.triu_indices(len(some), 1)] ** 2) / np.mean(products.diagonal()) ** 2
    chance = 1 / (1 + likeness * (patients / _FRAILTY_LIKE) ** 2) / np.sqrt(max(likeness * count, 1))
    return round(min(chance, _SUREST_ABSENCE), 2) if chance >= _LEAST_ABSENCE else 0.0


def per_indicator(terms: pd.DataFrame) -> pd.Series:
    """The coefficient of an indicator whose log hazard ratio is 1; NaN for other terms."""
    return terms["scale"] / terms["gap"]


def mandatory_sds(study: Study) -> pd.Series:
    covariance = np.atleast_2d(np.cov(study.covariates.T, aweights=shares(study.outcome), ddof=0))
    alone = (_INDICATOR_SD * per_indicator(study.recipe.covariates)).fillna(_MEASUREMENT_SD)
    return alone * np.sqrt(variance_inflation(covariance))
