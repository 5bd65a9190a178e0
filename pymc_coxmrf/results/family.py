"""What differs between model families, and how a family's draws become a `Fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.marginal import Latent
from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import span
from pymc_coxmrf.mrf.reading import describe_inclusion, read_prior
from pymc_coxmrf.results.context import MANY_FEATURES, STAMPED_PACKAGES, Context
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.draws import evaluate_draws
from pymc_coxmrf.sampling.parameters import Tensor, free_parents
from pymc_coxmrf.sampling.run import Run
from pymc_coxmrf.sampling.structure import Structure, check_interventions
from pymc_coxmrf.study.grid import TimeGrid

_DIMENSIONS = {"gamma": "feature", "beta": "feature", "mandatory": "covariate"}


class TrainingSummary(NamedTuple):
    grid: TimeGrid
    total_log_likelihood: Floats
    # None where each patient has a latent variable, which leaving them out would change too much.
    held_out_log_likelihood: Floats | None
    # The posterior mean of h under the median probability model's coefficients.
    mpm_hazard: Floats
    has_offset: bool = False
    unscaled: tuple[str, ...] = ()
    process: Process | None = None


class Family(ABC):
    """A model of one family. Making one checks, before any sampling, that its draws can make a `Fit`."""

    name: ClassVar[str]

    def __init__(self, structure: Structure) -> None:
        self.structure, self.model, self.study = structure, structure.model, structure.study
        model = self.model
        self.check_names()
        if "gamma" in structure.blocks and "gamma" not in model.named_vars:
            raise InputError('The indicators must be named "gamma".')
        for name, dimension in _DIMENSIONS.items():
            if name in model.named_vars and not (
                model.named_vars_to_dims.get(name) == (dimension,)
                and np.array_equal(model.coords[dimension], self.study.coords[dimension])
            ):
                raise InputError(f'{name} needs dims="{dimension}", in a pm.Model(coords=study.coords).')
        check_interventions(model)
        self.prior, self.prior_sample = read_prior(structure)

    @abstractmethod
    def check_names(self) -> None:
        """Refuse a model whose variables a fit would not find."""

    @abstractmethod
    def describe_priors(self) -> list[str]:
        """The priors in force but for the indicators', in words."""

    @abstractmethod
    def summarise(self, posterior: xr.Dataset, seed: int) -> TrainingSummary:
        """Add to the posterior what the sampler integrates out, and read what needs the training data."""

    @abstractmethod
    def with_subset(self, subset: Bools, sample: Callable[[pm.Model], xr.Dataset]) -> Latent:
        """Draw from the posterior given that exactly these features are included."""

    def in_words(self, expression: Tensor) -> str:
        values = self.structure.fixed(expression)
        return "learned" if values is None else span(values)

    def required(self, expression: Tensor) -> Any:
        """The value of an expression that a marginal likelihood needs to be fixed."""
        if parents := free_parents(self.model, [expression]):
            raise too_general(min(parent.name for parent in parents))
        return np.asarray(self.structure.fixed(expression))

    def as_fit(self, run: Run) -> Fit:
        """Add the derived quantities to the run's draws, and gather the rest."""
        assert run.idata is not None
        model, study, idata = self.model, self.study, run.idata.copy(deep=False)
        posterior = idata["posterior"].to_dataset()
        shape = posterior.sizes["chain"], posterior.sizes["draw"]
        for name, dimension in (_DIMENSIONS | {"h": "interval"}).items():
            # Variables that pm.do or pm.observe has fixed are not among the draws.
            if name in model.named_vars and name not in posterior:
                values = evaluate_draws(model, posterior, model[name])
                posterior[name] = ("chain", "draw", dimension), np.array(values).reshape(*shape, -1)
                posterior.coords[dimension] = np.asarray(study.coords[dimension])
        training = self.summarise(posterior, run.settings["seed"])
        if len(study.recipe.features) > MANY_FEATURES:
            posterior["beta"] = posterior["beta"].astype(np.float32)
        if "gamma" in posterior:
            posterior["model_size"] = posterior["gamma"].sum("feature", dtype=np.int64)
        posterior["log_likelihood"] = ("chain", "draw"), training.total_log_likelihood.reshape(shape)
        idata["posterior"] = posterior
        if training.held_out_log_likelihood is not None:
            idata["log_likelihood"] = self._pointwise(posterior, training.held_out_log_likelihood)
        steps = [
            (type(step).__name__, [model.values_to_rvs[value].name for value in step.vars])
            for step in run.steps
        ]
        context = Context(
            model=self.name,
            patients=len(study.patients),
            events=int(self.structure.fixed(self.structure.outcome)[:, 1].sum()),
            recipe=study.recipe,
            grid=training.grid,
            graph=study.graph,
            positions=study.positions,
            prior=self.prior,
            prior_sample=self.prior_sample,
            process=training.process,
            mpm_hazard=training.mpm_hazard,
            has_offset=training.has_offset,
            unscaled=training.unscaled,
            settings=run.settings.copy(),
            versions={package: version(package) for package in STAMPED_PACKAGES},
            account=study.account,
            prior_notes=(
                *describe_inclusion(self.structure, self.prior, self.prior_sample),
                *self.describe_priors(),
            ),
            step_notes=()
            if run.compiled_only
            else (f"Steps: {'; '.join(f'{kind} for {", ".join(names)}' for kind, names in steps)}.",),
        )
        return Fit(idata, context, model)

    def _pointwise(self, posterior: xr.Dataset, held_out: Floats) -> xr.Dataset:
        assert self.structure.likelihood is not None
        # A patient never at risk at a cut adds exactly 0, which ArviZ's importance sampling cannot take.
        at_risk = held_out.any(axis=0)
        values = held_out.compress(at_risk, axis=1).reshape(*posterior["log_likelihood"].shape, -1)
        coords = posterior["log_likelihood"].coords
        terms = xr.DataArray(
            values,
            {**coords, "patient": self.study.patients[at_risk].to_numpy()},
            ("chain", "draw", "patient"),
        )
        return terms.to_dataset(name=self.structure.likelihood.name)


def too_general(name: str) -> InputError:
    return InputError(
        f"Marginal likelihoods need a model of the blocks alone, but this one also has {name!r}. "
        "fit.subsets() gives the subsets' posterior probabilities in any model."
    )
