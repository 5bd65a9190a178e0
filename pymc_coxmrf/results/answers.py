"""What needs the training patients: worked out at first use, and saved so that the patients need not be."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.at_risk import AtRisk
from pymc_coxmrf.findings.attenuation import attenuation
from pymc_coxmrf.findings.checks import checks
from pymc_coxmrf.findings.credible_sets import credible_sets
from pymc_coxmrf.findings.markers import markers
from pymc_coxmrf.findings.median_model import clinical_model, median_model
from pymc_coxmrf.findings.own_evidence import own_evidence
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.projection import choose_features, project
from pymc_coxmrf.findings.signal import omics_signal
from pymc_coxmrf.study.grid import make_grid
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")

# A flat table, or arrays by name.
type Answer = pd.DataFrame | dict[str, Any]

LARGEST_STORED_SIGNATURE = 30


def _signatures(posterior: Posterior) -> Answer:
    features = choose_features(posterior, LARGEST_STORED_SIGNATURE)
    return project(posterior, features, range(len(features) + 1))._asdict()


def _setting(posterior: Posterior) -> Answer:
    """For the models that are fitted afterwards: their grid, the `events` at its cuts, and `AtRisk`."""
    outcome, risk_sets = posterior.study.outcome, posterior.clinical.risk_sets
    grid = make_grid(outcome.stop, outcome.event, outcome.stratum)
    strata = np.repeat(np.arange(len(grid.follow_up)), np.diff(grid.stratum_starts))
    events = np.append(np.bincount(risk_sets.slot), 0)[risk_sets.last_slot(grid.cuts, strata)]
    arrays = {name: getattr(grid, name) for name in ("cuts", "stratum_starts", "follow_up")}
    return arrays | _at_risk(posterior) | {"events": events, "has_offset": np.any(posterior.known_offset)}


def _at_risk(posterior: Posterior) -> dict[str, Any]:
    weights = np.exp(np.clip(posterior.likelihoods.predictor.mean(axis=1), -300, 300))
    return AtRisk.of(posterior.study.outcome, weights)._asdict()


def _training(posterior: Posterior) -> Answer:
    """What it takes to tell that tables are the training tables, and to use them."""
    return {
        "digest": digest(posterior.study),
        "offset": posterior.mean_offset,
        "known_offset": posterior.known_offset,
        "screened": posterior.study.unscreened is not None,
    }


def digest(study: Study) -> Any:
    parts = study.features, study.covariates, study.outcome.stratum[:, None], study.outcome.start[:, None]
    return np.array([np.sin(np.arange(len(x)) + 1) @ x @ np.cos(np.arange(x.shape[1])) for x in parts])


# Those that prediction needs.
FOR_PREDICTION = ("setting", "at_risk", "median_model", "signatures", "training")
ANSWERS: dict[str, Callable[[Posterior], Answer]] = {
    "setting": _setting,
    "at_risk": _at_risk,
    "training": _training,
    "clinical_model": clinical_model,
    "attenuation": attenuation,
    "median_model": median_model,
    "own_evidence": own_evidence,
    "omics_signal": omics_signal,
    "markers": markers,
    "credible_sets": credible_sets,
    "signatures": _signatures,
    "checks": checks,
}


@dataclass(eq=False)
class Answers:
    """`posterior` is None in a loaded fit. An answer that fails costs a warning, and nothing else."""

    posterior: Posterior | None = None
    known: dict[str, Answer] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def get(self, name: str) -> Any:
        """The answer, or None if it cannot be had."""
        if self.posterior is not None and name in ANSWERS and name not in {*self.known, *self.failures}:
            try:
                self.known[name] = ANSWERS[name](self.posterior)
            except InputError:
                # The question does not arise in this model.
                return None
            except Exception as error:
                self.record_failure(name, error)
        return self.known.get(name)

    def require(self, name: str, posterior: Posterior | None = None) -> Any:
        """The answer, if need be from a posterior that was rebuilt with the training tables."""
        if name not in self.known:
            self.known[name] = ANSWERS[name](posterior or self.require_posterior())
            self.failures.pop(name, None)
        return self.known[name]

    def require_posterior(self) -> Posterior:
        if self.posterior is None:
            raise InputError(
                "The saved fit has no answer to this, and holds no training data. Pass the table that was "
                "fitted as training=, with its layers= if it had any."
            )
        return self.posterior

    def has_features_of(self, study: Study) -> bool:
        """Whether these patients' features are exactly those that were fitted."""
        training = self.get("training")
        return training is not None and bool(abs(digest(study)[0] - training["digest"][0]) < 1e-8)

    def complete(self, names: Iterable[str] = ANSWERS) -> None:
        for name in names:
            self.get(name)

    def record_failure(self, name: str, error: Exception) -> None:
        cause = f"{type(error).__name__}: {error}"
        self.failures[name] = (
            f"Could not work out {name.replace('_', ' ')} ({cause}). The draws are unharmed."
        )
        log.warning("%s", self.failures[name])
