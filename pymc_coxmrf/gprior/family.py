"""What is particular to a fit of the g-prior model."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import scipy
import xarray as xr

from pymc_coxmrf._typing import Bools, Floats
from pymc_coxmrf.baseline.integrated import Integrated, on_timeline
from pymc_coxmrf.baseline.kalbfleisch import Kalbfleisch, fitted_process
from pymc_coxmrf.baseline.kernels.integrated import draw_baselines
from pymc_coxmrf.baseline.marginal import Latent
from pymc_coxmrf.baseline.timeline import Process, Timeline, lay_out
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.posterior import Slab
from pymc_coxmrf.gprior.kernels.span import new_span, rebuild, regress
from pymc_coxmrf.gprior.risks import LatentRisk
from pymc_coxmrf.results.family import Family, TrainingSummary
from pymc_coxmrf.sampling.draws import evaluate_draws, flat
from pymc_coxmrf.sampling.kernels.metropolis import hold
from pymc_coxmrf.sampling.parameters import Tensor, fixed_value
from pymc_coxmrf.sampling.structure import Structure, unwrapped

_NOTABLE_SHARE = 0.01


class GPrior(Family):
    name = "g-prior"

    @staticmethod
    def declared_in(structure: Structure) -> bool:
        return "W" in structure.blocks or "process" in structure.inputs("likelihood")

    @property
    def process(self) -> Process | None:
        """The baseline's prior, if the likelihood is Kalbfleisch's."""
        settings = self.structure.inputs("likelihood").get("process")
        return None if settings is None else Process(*map(float, self.structure.fixed(settings)))

    def _timeline(self, process: Process) -> Timeline:
        return lay_out(self.structure.fixed(self.structure.outcome), process)

    def integrated(self) -> Integrated:
        process = self.process
        return super().integrated() if process is None else on_timeline(self._timeline(process), process.a0)

    def observe(self, predictor: Tensor) -> None:
        if (process := self.process) is None:
            super().observe(predictor)
        else:
            eta = np.exp(process.log_eta)
            Kalbfleisch("outcome", predictor, self.study, process.a0, eta=eta, kappa=process.kappa)

    def baseline_in_words(self) -> list[str]:
        if self.process is None:
            return super().baseline_in_words()
        return [f"Baseline: gamma process with weight {self.process.a0:.3g}."]

    def check_names(self) -> None:
        named, parts, risk = self.model.named_vars, self.structure.inputs("W"), self.structure.blocks.get("W")
        if self.structure.inputs("likelihood")["predictor"] is not risk:
            raise InputError(
                "For a fit, the likelihood needs a free cm.LatentRisk with nothing added. Use pm.sample."
            )
        if named.get("W") is not risk:
            raise InputError('The latent log-risks must be named "W".')
        if unwrapped(named.get("gamma")) is not unwrapped(parts["gamma"]):
            raise InputError('The indicators must be a variable named "gamma".')
        if "sigma2" in named and unwrapped(named["sigma2"]) is not unwrapped(parts["sigma2"]):
            raise InputError('Only the residual variance may be named "sigma2".')
        if self.process is None and named.get("h") is not self.structure.blocks.get("h", False):
            raise InputError('The baseline must be a cm.GammaProcess named "h".')
        if taken := sorted(({"beta", "mandatory"} | ({"h"} if self.process else set())) & set(named)):
            raise InputError(f'A g-prior fit adds its own "{taken[0]}" to the draws. Rename that variable.')

    def describe_priors(self) -> list[str]:
        parts, sample = self.structure.inputs("W"), self.prior_sample
        variance = self.in_words(parts["sigma2"])
        if hyperprior := self.structure.inputs("sigma2"):
            variance = f"InverseGamma({', '.join(map(self.in_words, hyperprior.values()))})"
        sentences = [
            f"Coefficients: g-prior with c {self.in_words(parts['c'])}; residual variance {variance}.",
            *self.baseline_in_words(),
        ]
        room = len(self.study.time) - 1 - self.study.covariates.shape[1]
        if sample is not None and np.mean(sample.draws.sum(axis=1) > room) > _NOTABLE_SHARE:
            sentences.append(
                f"Subsets of more than {room} features are singular and so ruled out, "
                "which the prior inclusion probabilities do not allow for."
            )
        return sentences

    def summarise(self, posterior: xr.Dataset, seed: int) -> TrainingSummary:
        """Put β, the mandatory coefficients and Kalbfleisch's baseline into the posterior."""
        model, study, parts = self.model, self.study, self.structure.inputs("W")
        rng, features = np.random.default_rng(seed), study.features.shape[1]
        risk, gamma = (
            np.array(flat(posterior["W"]), order="C"),
            (flat(posterior["gamma"]) != 0).astype(np.int8),
        )
        sigma2, c = (evaluate_draws(model, posterior, parts[name])[:, None] for name in ("sigma2", "c"))
        rows = np.require(fixed_value(model, parts["rows"]), float, ["C", "W"])

        # Regressing this on Xγ gives N(V·XγᵀW, σ²V), with V = c/(1 + c)·(XγᵀXγ)⁻¹.
        targets = c / (1 + c) * risk + np.sqrt(c / (1 + c) * sigma2) * rng.standard_normal(risk.shape)
        coefficients = np.zeros((len(risk), len(rows)))
        regress(coefficients, new_span(*rows.shape), rows, gamma, targets)
        integrated, grid, baselines = self.integrated(), study.grid, np.zeros((len(risk), 0))
        if self.process is not None:
            grid = self._timeline(self.process).grid
            baselines = draw_baselines(integrated.likelihood, integrated.deaths, risk, hold(rng))

        shape = posterior.sizes["chain"], posterior.sizes["draw"]
        posterior["sigma2"] = ("chain", "draw"), np.array(sigma2).reshape(shape)
        for name, dimension, labels, values in [
            ("beta", "feature", study.coords["feature"], coefficients[:, :features]),
            ("mandatory", "covariate", study.coords["covariate"], coefficients[:, features:]),
            ("h", "stretch", np.arange(baselines.shape[1]), baselines),
        ]:
            if len(labels):
                posterior[name] = ("chain", "draw", dimension), values.reshape(*shape, -1)
                posterior.coords[dimension] = np.asarray(labels)

        # Given the others, the g-prior gives a feature about this variance. A subgroup's has fewer patients.
        sd = np.sqrt(np.mean(c * sigma2) / np.einsum("ij,ij->j", study.features, study.features))
        slab = Slab(sd[None], np.ones(1), np.zeros(features))
        # Lee's formula for survival needs only a prior for the baseline, so any plain fit can give it.
        plain = study.recipe.strata_column is None and study.entry is None
        process = self.process or (fitted_process(study) if plain else None)
        return TrainingSummary(grid, integrated.log_likelihoods(risk), slab, process=process)

    def with_subset(self, subset: Bools, sample: Callable[[pm.Model], xr.Dataset]) -> Latent:
        structure, study, parts = self.structure, self.study, self.structure.inputs("W")
        c, rows = self.required(parts["c"]), np.require(self.required(parts["rows"]), float, ["C", "W"])
        gamma, span, patients = subset.astype(np.int8), new_span(*rows.shape), len(study.time)
        if not rebuild(span, rows, gamma):
            raise InputError("A subset's features and the mandatory covariates are linearly dependent.")
        projection, identity = span.columns[: span.size[0]].T @ span.duals[: span.size[0]], np.eye(patients)
        learned = "sigma2" in structure.blocks
        inputs = structure.inputs("sigma2").values() if learned else [parts["sigma2"]]
        settings = [self.required(part) for part in inputs]
        with pm.Model(coords=study.coords, model=None) as model:
            risk = LatentRisk(
                "W", gamma, pm.InverseGamma("sigma2", *settings) if learned else settings[0], study, c=c
            )
            self.observe(risk)
        draws, unit = sample(model), 1.0 if learned else np.sqrt(settings[0])
        u = draws["W"].to_numpy() @ (identity + (1 / np.sqrt(1 + c) - 1) * projection) / unit

        def log_prior(log_sigma: Floats) -> Floats:
            density = scipy.stats.invgamma.logpdf(np.exp(2 * log_sigma), settings[0], scale=settings[1])
            return np.asarray(density + 2 * log_sigma + np.log(2))

        return Latent(
            self.integrated(),
            np.zeros(patients),
            unit * (identity + (np.sqrt(1 + c) - 1) * projection),
            np.full(patients, learned),
            log_prior if learned else None,
            u,
            np.log(draws["sigma2"].to_numpy()) / 2 if learned else np.zeros(u.shape[:2]),
        )
