"""Running chains through `pm.sample`, in segments that continue one another."""

import multiprocessing
import timeit
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from pymc.step_methods.compound import CompoundStep, flatten_steps

from pymc_coxmrf.errors import check_counts, checked_seed
from pymc_coxmrf.sampling.fingerprint import fingerprint
from pymc_coxmrf.sampling.parameters import INTERPRETED
from pymc_coxmrf.sampling.settings import RunSettings
from pymc_coxmrf.sampling.step import CompiledStep

# The compiled steps tune on every sweep, so they need few draws for it; PyMC's steps need their usual number.
_TUNE, _TUNE_WITH_GENERAL_STEPS = 100, 1000
# A worker that is not forked spends seconds on imports, which a shorter job than this does not repay.
_SECONDS_WORTH_WORKERS, _TIMED_STEPS = 40, 3
CHECKPOINT_DRAWS = 250


class Run:
    """A model's chains. `idata` holds their draws so far; `options` go to `pm.sample`."""

    def __init__(
        self,
        model: pm.Model,
        steps: list[Any],
        *,
        chains: int,
        cores: int | None = None,
        tune: int | None = None,
        sweeps: int | None = None,
        random_seed: int | None = None,
        progressbar: bool = False,
        pointwise: bool = True,
        **options: Any,
    ) -> None:
        check_counts(chains=chains, cores=cores, tune=tune, sweeps=sweeps)
        self.model, self.chains, self.progressbar = model, chains, progressbar
        self._options: dict[str, Any] = options | {"cores": cores or min(chains, joblib.cpu_count())}
        self.keeps_pointwise = pointwise
        self._may_choose_cores = cores is None and "mp_ctx" not in options
        self._step = CompoundStep(steps) if len(steps) > 1 else steps[0]
        self.steps = flatten_steps(self._step)
        self._compiled = [step for step in self.steps if isinstance(step, CompiledStep)]
        self.compiled_only = len(self.steps) == len(self._compiled) == 1
        usual_tune = _TUNE if self.compiled_only else _TUNE_WITH_GENERAL_STEPS
        self.idata: xr.DataTree | None = None
        self.settings = RunSettings(
            seed=checked_seed(random_seed),
            tune=usual_tune if tune is None else int(tune),
            sweeps=max((step.sweeps for step in self._compiled), default=1),
            planned_draws=0,
            segments=0,
            fingerprint=fingerprint(model),
            interrupted=False,
        )
        if sweeps is not None:
            self.set_sweeps(sweeps)

    def set_sweeps(self, count: int) -> None:
        for step in self._compiled:
            step.sweeps = self.settings["sweeps"] = int(count)

    @property
    def draws(self) -> int:
        return 0 if self.idata is None else int(self.idata["posterior"].sizes["draw"])

    def extend(self, draws: int, checkpoint: Callable[[], object] | None = None) -> None:
        """Make so many more draws in each chain."""
        settings = self.settings
        settings["planned_draws"] = self.draws + int(draws)
        while draws and not settings["interrupted"]:
            count = draws if checkpoint is None else min(draws, CHECKPOINT_DRAWS)
            new = self._segment(count)
            if self.idata is None and new is None:
                raise KeyboardInterrupt("Sampling was interrupted during tuning, before any draw was made.")
            if self.idata is None:
                self.idata = new
            # After Ctrl-C, only draws that every chain has reached can be appended.
            elif new is not None and new["posterior"].sizes["chain"] == self.chains:
                self.idata = _joined(self.idata, new)
            if checkpoint is not None:
                checkpoint()
            draws -= count

    def thin(self) -> None:
        """Keep every other draw, and make twice the sweeps for each from now on."""
        assert self.idata is not None
        self.idata = self.idata.isel(draw=slice((self.draws - 1) % 2, None, 2), missing_dims="ignore")
        self.set_sweeps(2 * self.settings["sweeps"])

    def _segment(self, draws: int) -> xr.DataTree | None:
        """Sample, from where the chains stand. After Ctrl-C: what there is, perhaps nothing."""
        options, settings = dict(self._options), self.settings
        length, seed = settings["tune"] + draws, [settings["seed"], settings["segments"]]
        settings["segments"] += 1
        if self._may_choose_cores and not self._worth_workers(length):
            options["cores"] = 1
        if self.idata is not None:
            options["initvals"] = self._last_points(self.idata)
        recorded, user_callback = [0] * self.chains, options.get("callback")

        def count(trace: Any, draw: Any) -> None:
            # On one core PyMC would answer Ctrl-C by starting the next chain.
            if options["cores"] == 1 and draw.chain and recorded[draw.chain - 1] < length:
                raise KeyboardInterrupt
            recorded[draw.chain] += 1
            if user_callback is not None:
                user_callback(trace=trace, draw=draw)

        try:
            # The steps are compiled already; what PyMC still compiles only copies values into the trace.
            with pytensor.config.change_flags(mode=INTERPRETED):
                return pm.sample(  # type: ignore[no-any-return]
                    draws,
                    tune=settings["tune"],
                    chains=self.chains,
                    step=self._step,
                    model=self.model,
                    random_seed=np.random.default_rng(seed),
                    compute_convergence_checks=False,
                    quiet=not self.progressbar,
                    progressbar=self.progressbar,
                    **options | {"callback": count},
                )
        except ValueError as error:
            if "Not enough samples" not in str(error):
                raise
            return None
        finally:
            settings["interrupted"] = min(recorded) < length

    def _worth_workers(self, steps: int) -> bool:
        if not self.compiled_only or multiprocessing.get_start_method() == "fork":
            return True
        with pytensor.config.change_flags(mode=INTERPRETED):
            point = self.model.initial_point(0)
        self._step.setup_chain(np.random.default_rng(0), 0, _TIMED_STEPS)
        seconds = min(timeit.repeat(lambda: self._step.step(point), repeat=_TIMED_STEPS, number=1))
        return seconds * steps * self.chains > _SECONDS_WORTH_WORKERS

    def _last_points(self, idata: xr.DataTree) -> list[dict[str, Any]]:
        last = idata["posterior"].to_dataset().isel(draw=-1)
        if "h" in last:
            # An h that has underflowed has no logarithm.
            last["h"] = last["h"].clip(min=np.finfo(float).tiny)
        names = [variable.name for variable in self.model.free_RVs]
        return [{name: last[name].to_numpy()[chain] for name in names} for chain in range(self.chains)]


def _joined(earlier: xr.DataTree, later: xr.DataTree) -> xr.DataTree:
    """The draws of both, as one run."""
    result = later.copy(deep=False)
    for group in {"posterior", "sample_stats"} & set(earlier.children) & set(later.children):
        old, new = earlier[group].to_dataset(), later[group].to_dataset()
        draws = xr.concat([old.drop_vars(set(old) - set(new)), new], "draw", data_vars="minimal")
        result[group] = draws.assign_coords(draw=np.arange(draws.sizes["draw"]))
    return result
