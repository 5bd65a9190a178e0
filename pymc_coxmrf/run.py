"""One call's sampling: its segments, their seeds and checkpoints."""

import logging
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from pymc_coxmrf.errors import checked_seed
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.model.checks import check_model
from pymc_coxmrf.model.fingerprint import fingerprint
from pymc_coxmrf.model.gprior.structure import read_either
from pymc_coxmrf.results.context import complete
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.prior import read_prior
from pymc_coxmrf.results.storage import check_destination
from pymc_coxmrf.steps.runner import Runner, joined

log = logging.getLogger("pymc_coxmrf")

CHECKPOINT_DRAWS = 250


class Run:
    """Samples a model in segments, each of which ends in a `Fit`."""

    def __init__(
        self, model: pm.Model, seed: int | None, tune: int | None, checkpoint: FilePath | None, **options: Any
    ) -> None:
        self._seed = checked_seed(seed)
        if checkpoint is not None:
            check_destination(checkpoint)
        self.structure, self._checkpoint = read_either(model), checkpoint
        check_model(self.structure)
        self._prior = read_prior(self.structure)
        self.runner = Runner(model, **options)
        self._tune = self.runner.default_tune if tune is None else int(tune)
        self.segments = 0

    def extend(self, fit: Fit | None, draws: int, *, keep: bool = True) -> Fit:
        """Make so many more draws in each chain: after `fit`'s if those are kept, else in their place."""
        planned = draws + (fit.idata["posterior"].sizes["draw"] if fit is not None and keep else 0)
        while draws:
            count = draws if self._checkpoint is None else min(draws, CHECKPOINT_DRAWS)
            seed = np.random.SeedSequence([self._seed, self.segments])
            idata = self.runner.run(count, self._tune, seed, None if fit is None else fit.idata)
            self.segments += 1
            if fit is not None and self.runner.interrupted:
                # Only draws that every chain has reached can be appended.
                whole = keep and idata is not None and idata["posterior"].sizes["chain"] == self.runner.chains
                idata = idata if whole else None
            if idata is None and fit is None:
                raise KeyboardInterrupt("Sampling was interrupted during tuning, before any draw was made.")
            if idata is None:
                assert fit is not None
                idata = fit.idata.copy(deep=False)
            elif fit is not None and keep:
                idata = joined(fit.idata, idata)
            fit, keep = self._as_fit(idata, planned), True
            if self._checkpoint is not None:
                fit.save(self._checkpoint)
            draws = 0 if self.runner.interrupted else draws - count
        assert fit is not None
        return fit

    def lengthen(self, fit: Fit, factor: int) -> Fit:
        draws = fit.idata["posterior"].sizes["draw"]
        if self.runner.progressbar:
            log.warning("Not converged yet: running %d times as long.", factor)
        if not self.runner.compiled_only:
            return self.extend(fit, (factor - 1) * draws)
        # More sweeps between draws keep the trace small, and the draws so far serve as warm-up.
        self.runner.sweeps *= factor
        return self.extend(fit, draws, keep=False)

    def _as_fit(self, idata: xr.DataTree, planned: int) -> Fit:
        stats: Any = idata.children.get("sample_stats", {})
        settings = {
            "seed": self._seed,
            "tune": self._tune,
            "sweeps": int(self.runner.sweeps),
            "planned_draws": int(planned),
            "segments": self.segments,
            "fingerprint": fingerprint(self.structure.model),
            "steps": self.runner.describe(),
            "interrupted": self.runner.interrupted,
            "divergences": int(stats["diverging"].sum()) if "diverging" in stats else 0,
        }
        return Fit(idata, complete(self.structure, idata, self._prior, settings), self.structure.model)
