"""The work on one split: fit it, or find its fit in the cache, and score it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.evaluation.cache import digest, open_folder
from pymc_coxmrf.evaluation.metrics import harrell_c
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.evaluation.scores import Scores
from pymc_coxmrf.evaluation.scoring import score, signature_forecast
from pymc_coxmrf.evaluation.splits import Split
from pymc_coxmrf.results.answers import FOR_PREDICTION
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.loading import load_fit
from pymc_coxmrf.results.summary import IF_INCLUDED
from pymc_coxmrf.study.study import Study

SIGNATURE_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30)
_ESTIMATES = ["pip", *IF_INCLUDED]


class SplitResult(NamedTuple):
    scores: pd.DataFrame
    predictions: pd.DataFrame
    estimates: pd.DataFrame
    coefficients: pd.Series
    signature_c: dict[int, float]
    facts: dict[str, Any]


@dataclass(frozen=True, eq=False)
class SplitTask:
    study: Study
    fitter: Callable[..., Fit]
    # Keywords for the fitter, and for `score`.
    fitting: dict[str, Any]
    scoring: dict[str, Any]
    folder: Path | None
    # Stands for the data, the settings and the software.
    stamp: str | None

    def __call__(self, split: Split) -> SplitResult:
        training, test = (self.study.take(rows)[0] for rows in (split.training, split.test))
        try:
            fitted = self._cached_fit(split)
            scores = score(fitted, test, layers=self.study.layers, training=training, **self.scoring)
        except InputError as error:
            raise InputError(f"In split {split.number}: {error}") from error
        summary = fitted.summary()
        beta = summary.get("beta_mpm", pd.Series(dtype=float))
        facts = {
            "patients": scores.patients,
            "events": scores.events,
            "selected": np.count_nonzero(beta),
            "converged": fitted.converged,
            "warnings": " ".join(fitted.warnings),
        }
        sizes = {} if self.scoring["signature"] is None else self._c_by_size(fitted, split, scores)
        return SplitResult(
            scores.summary, scores.predictions, summary.reindex(columns=_ESTIMATES), beta, sizes, facts
        )

    def _c_by_size(self, fitted: Fit, split: Split, scores: Scores) -> dict[int, float]:
        recipe, c = fitted.context.recipe, scores.summary["C"]
        test, outcome = (
            recipe.apply(*self.study.take(split.test)),
            self.study.outcome.by_patient().take(split.test),
        )
        sizes = [
            size
            for size in sorted({*SIGNATURE_SIZES, self.scoring["signature"]})
            if size <= len(recipe.features)
        ]
        risks = {size: signature_forecast(fitted, size, test, scores.grid).risk for size in sizes}
        return {0: c.get(MANDATORY_COX, c[KAPLAN_MEIER])} | {
            size: harrell_c(outcome, risk) for size, risk in risks.items()
        }

    def _cached_fit(self, split: Split) -> Fit:
        if self.folder is None:
            return self._fit(split)
        path = open_folder(self.folder) / f"{digest(self.stamp, split)}.nc"
        try:
            return load_fit(path)
        except Exception:  # Absent or damaged, in whatever way.
            fitted = self._fit(split)
            # The other findings are of no use here.
            fitted._write(path, [*FOR_PREDICTION, "own_evidence"])
            return fitted

    def _fit(self, split: Split) -> Fit:
        (table, layers), options = self.study.take(split.training), self.fitting
        fitted = self.fitter(
            table,
            layers=layers or None,
            cores=1,
            random_seed=split.seed,
            progressbar=False,
            pointwise=False,
            **options,
        )
        # A fit answers Ctrl-C with the draws so far, which must be neither scored nor kept.
        if fitted.context.settings["interrupted"]:
            raise KeyboardInterrupt
        return fitted
