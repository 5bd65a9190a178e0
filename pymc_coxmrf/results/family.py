"""What differs between model families, and how a family's draws become a `Fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.gamma_process import GammaProcess
from pymc_coxmrf.baseline.grouped_cox import GroupedCox
from pymc_coxmrf.baseline.integrated import Integrated, on_grid
from pymc_coxmrf.baseline.layout import risk_sets
from pymc_coxmrf.baseline.marginal import Latent
from pymc_coxmrf.baseline.timeline import Process
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.graph_evidence import describe_graph_evidence
from pymc_coxmrf.findings.posterior import Slab
from pymc_coxmrf.io.wording import span
from pymc_coxmrf.mrf.reading import describe_inclusion, read_prior
from pymc_coxmrf.results.answers import Answers
from pymc_coxmrf.results.context import STAMPED_PACKAGES, Context
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.training import as_posterior
from pymc_coxmrf.sampling.draws import evaluate_draws, flat
from pymc_coxmrf.sampling.parameters import Tensor, free_parents
from pymc_coxmrf.sampling.run import Run
from pymc_coxmrf.sampling.structure import Structure, check_interventions
from pymc_coxmrf.sampling.trace import MANY_FEATURES
from pymc_coxmrf.study.grid import TimeGrid
from pymc_coxmrf.study.study import Study

_DIMENSIONS = {"gamma": "feature", "beta": "feature", "mandatory": "covariate"}


class TrainingSummary(NamedTuple):
    grid: TimeGrid
    total_log_likelihood: Floats | None
    slab: Slab | None = None
    # Draws × rows of what the predictor holds besides the study's columns times their coefficients.
    offsets: Floats | None = None
    has_offset: bool = False
    unscaled: tuple[str, ...] = ()
    process: Process | None = None
    # Draws × patients of features @ β. Among more features than patients it is costly, and smaller than β.
    feature_risks: Floats | None = None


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

    def baseline_in_words(self) -> list[str]:
        if self.structure.partial:
            return ["Baseline: left free, which gives Cox's partial likelihood."]
        weight = self.structure.inputs("h").get("rate")
        return [] if weight is None else [f"Baseline: gamma process with weight {self.in_words(weight)}."]

    def integrated(self) -> Integrated:
        """The likelihood with the baseline integrated out."""
        structure = self.structure
        if structure.inputs("likelihood")["h"] is not structure.blocks.get("h"):
            raise InputError("Marginal likelihoods need a baseline that is a cm.GammaProcess.")
        shapes, rate = map(self.required, structure.inputs("h").values())
        risk = risk_sets(self.study, structure.partial, self.required(structure.outcome))
        return on_grid(risk, shapes, float(rate), self.study.grid)

    def observe(self, predictor: Tensor) -> None:
        """Add this model's likelihood to the current one, for another predictor."""
        shapes, rate = map(self.required, self.structure.inputs("h").values())
        prior = {} if self.structure.partial else {"a0": rate, "shapes": shapes}
        GroupedCox("outcome", predictor, GammaProcess("h", self.study, **prior), self.study)

    def _describe_graph(self, posterior: xr.Dataset) -> list[str]:
        prior, sample = self.prior, self.prior_sample
        if prior is None or sample is None or self.structure.blocks["gamma"] in self.structure.obstacles():
            return []
        return describe_graph_evidence(prior, self.study.recipe, sample.draws, flat(posterior["gamma"]))

    def as_fit(self, run: Run) -> Fit:
        """Add the derived quantities to the run's draws, and gather the rest."""
        model, study, idata = self.model, self.study, run.idata
        posterior = idata["posterior"].to_dataset()
        shape = posterior.sizes["chain"], posterior.sizes["draw"]
        for name, dimension in (_DIMENSIONS | {"h": "interval"}).items():
            # Variables that pm.do or pm.observe has fixed are not among the draws.
            if name in model.named_vars and name not in posterior:
                values = evaluate_draws(model, posterior, model[name])
                posterior[name] = ("chain", "draw", dimension), np.array(values).reshape(*shape, -1)
                posterior.coords[dimension] = np.asarray(study.coords[dimension])
        answers = Answers()
        try:
            training = self.summarise(posterior, run.settings["seed"])
        except Exception as error:
            # Without it nothing vouches for the coefficients' units, but the draws can be read and saved.
            answers.record_failure("how the predictor uses the draws", error)
            training = TrainingSummary(study.grid, None, unscaled=("beta", "mandatory"))
        if "beta" in posterior and len(study.recipe.features) > MANY_FEATURES:
            posterior["beta"] = posterior["beta"].astype(np.float32, copy=False)
        if "gamma" in posterior:
            posterior["model_size"] = posterior["gamma"].sum("feature", dtype=np.int64)
        if training.total_log_likelihood is not None:
            posterior["log_likelihood"] = ("chain", "draw"), training.total_log_likelihood.reshape(shape)
        idata["posterior"] = posterior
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
            has_offset=training.has_offset,
            unscaled=training.unscaled,
            settings=run.settings.copy(),
            versions={package: version(package) for package in STAMPED_PACKAGES},
            account=study.account,
            prior_notes=(
                *describe_inclusion(self.structure, self.prior, self.prior_sample),
                *self._describe_graph(posterior),
                *self.describe_priors(),
            ),
            step_notes=()
            if run.compiled_only
            else (f"Steps: {'; '.join(f'{kind} for {", ".join(names)}' for kind, names in steps)}.",),
        )
        if not answers.failures:
            answers.posterior = as_posterior(self._observed_study(), posterior, context, **_parts(training))
        return Fit(idata, context, model, answers)

    def _observed_study(self) -> Study:
        """With the outcomes that the model has, which `pm.observe` may have replaced."""
        time, event = self.structure.fixed(self.structure.outcome).T[:2]
        if np.array_equal(time, self.study.time) and np.array_equal(event == 1, self.study.event):
            return self.study
        return replace(
            self.study, outcome=replace(self.study.outcome, stop=time, cause=event.astype(np.int64))
        )


def _parts(training: TrainingSummary) -> dict[str, Any]:
    offsets = training.offsets
    known = offsets is not None and np.ptp(offsets, axis=0).max() < 1e-5
    return {
        "slab": training.slab,
        "feature_risks": training.feature_risks,
        "offsets": offsets,
        "known_offset": offsets[0] if offsets is not None and known else 0.0,
    }


def too_general(name: str) -> InputError:
    return InputError(
        f"Marginal likelihoods need a model of the blocks alone, but this one also has {name!r}. "
        "fit.subsets() gives the subsets' posterior probabilities in any model."
    )
