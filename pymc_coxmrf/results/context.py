"""All that a fit knows besides its draws, and how a fit is put together from a model and its draws."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.model.gprior.structure import GPriorStructure
from pymc_coxmrf.model.mrf_prior import MRFPrior, PriorSample
from pymc_coxmrf.model.structure import Structure
from pymc_coxmrf.results.draws import evaluate_draws
from pymc_coxmrf.results.gprior import add_integrated_draws
from pymc_coxmrf.results.prior import describe_priors
from pymc_coxmrf.results.training import summarise_training
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.recipe import Recipe

STAMPED_PACKAGES = ("pymc-coxmrf", "pymc", "arviz", "numba", "numpy")
_DIMENSIONS = {"gamma": "feature", "beta": "feature", "mandatory": "covariate", "h": "interval"}
# Beyond this many features, β is kept in single precision and fewer draws are made, to keep the trace small.
MANY_FEATURES = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    recipe: Recipe
    grid: TimeGrid
    # The features' adjacency on the pathway's own weights, and their places in its drawing (or NaN).
    graph: csr_array
    positions: Floats
    account: tuple[str, ...]
    # None if a or b is random; `prior_sample` is None only if the model has no indicators to sample.
    prior: MRFPrior | None
    prior_sample: PriorSample | None
    mpm_hazard: Floats
    has_offset: bool
    # Plain JSON: the priors in words, the numbers of patients and events, the sampler's settings, versions.
    settings: dict[str, Any]

    @property
    def has_own_design(self) -> bool:
        """Whether coefficients enter the predictor otherwise than through the study's columns."""
        return any(terms["scale"].hasnans for terms in (self.recipe.features, self.recipe.covariates))


def complete(
    structure: Structure,
    idata: xr.DataTree,
    priors: tuple[MRFPrior | None, PriorSample | None],
    run: dict[str, Any],
) -> Context:
    """Add the derived quantities to `idata`, and gather the rest."""
    model, study, posterior = structure.model, structure.study, idata["posterior"].to_dataset()
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    for name, dimension in _DIMENSIONS.items():
        # Variables that pm.do or pm.observe has fixed are not among the draws.
        if name in model.named_vars and name not in posterior:
            values = evaluate_draws(model, posterior, model[name])
            posterior[name] = ("chain", "draw", dimension), np.array(values).reshape(*shape, -1)
            posterior.coords[dimension] = np.asarray(study.coords[dimension])
    if isinstance(structure, GPriorStructure):
        training, grid = add_integrated_draws(structure, posterior, run["seed"]), structure.timeline().grid
        kind: dict[str, Any] = {"model": "g-prior", "process": list(structure.process)}
    else:
        training, grid, kind = summarise_training(structure, posterior), study.grid, {"model": "Cox-MRF"}
    if len(study.recipe.features) > MANY_FEATURES:
        posterior["beta"] = posterior["beta"].astype(np.float32)
    if "gamma" in posterior:
        posterior["model_size"] = posterior["gamma"].sum("feature", dtype=np.int64)
    posterior["log_likelihood"] = ("chain", "draw"), training.total_log_likelihood.reshape(shape)
    idata["posterior"] = posterior
    if training.held_out_log_likelihood is not None:
        idata["log_likelihood"] = _pointwise(structure, posterior, training.held_out_log_likelihood)
    prior, prior_sample = priors
    # Without a scale there are no hazard ratios and no predictions, rather than wrong ones.
    frames = [{"beta": "features", "mandatory": "covariates"}[name] for name in training.unscaled]
    unscaled = {frame: getattr(study.recipe, frame).assign(scale=np.nan) for frame in frames}
    return Context(
        recipe=replace(study.recipe, **unscaled),
        grid=grid,
        graph=study.graph,
        positions=study.positions,
        account=study.account,
        prior=prior,
        prior_sample=prior_sample,
        mpm_hazard=training.mpm_hazard,
        has_offset=training.has_offset,
        settings={
            **kind,
            "patients": len(study.time),
            "events": training.events,
            "priors": describe_priors(structure, prior, prior_sample),
            **run,
            "versions": {package: version(package) for package in STAMPED_PACKAGES},
        },
    )


def _pointwise(structure: Structure, posterior: xr.Dataset, held_out: Floats) -> xr.Dataset:
    assert structure.likelihood is not None
    # A patient who is never at risk at a cut adds exactly 0, which ArviZ's importance sampling cannot take.
    at_risk = held_out.any(axis=0)
    values = held_out.compress(at_risk, axis=1).reshape(posterior.sizes["chain"], posterior.sizes["draw"], -1)
    return xr.Dataset(
        {structure.likelihood.name: (("chain", "draw", "patient"), values)},
        coords={
            "chain": posterior["chain"],
            "draw": posterior["draw"],
            "patient": structure.study.patients[at_risk].to_numpy(),
        },
    )
