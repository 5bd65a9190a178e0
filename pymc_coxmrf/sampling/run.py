"""Running chains through `pm.sample`, in segments that continue one another."""

import multiprocessing
import time
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
import pymc as pm
import xarray as xr
from pymc.step_methods.compound import CompoundStep, flatten_steps

from pymc_coxmrf.errors import check_counts, checked_seed
from pymc_coxmrf.sampling.fingerprint import fingerprint
from pymc_coxmrf.sampling.segment import Segment, WorkerKilled
from pymc_coxmrf.sampling.settings import WORKER_KILLED, RunSettings
from pymc_coxmrf.sampling.step import CompiledStep
from pymc_coxmrf.sampling.trace import Trace
from pymc_coxmrf.sampling.workers import AllSteps

_TUNE_WITH_GENERAL_STEPS = 1000
# A worker that is not forked spends seconds on imports, which a shorter job than this does not repay.
_SECONDS_WORTH_WORKERS, _TIMED_STEPS = 20, 8
# Nor does a draw that is quicker to make than to pass back. One of more bytes than this never is.
_SECONDS_TO_PASS_A_DRAW, _SMALL_DRAW = 0.0005, 6000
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
        self.model, self.chains, self.progressbar = model, int(chains), progressbar
        self._options: dict[str, Any] = options | {"cores": cores or min(chains, joblib.cpu_count())}
        self.keeps_pointwise = pointwise
        self._may_choose_cores = cores is None and "mp_ctx" not in options
        self.steps = flatten_steps(CompoundStep(steps))
        self._step = AllSteps(self.steps)
        self._compiled = [step for step in self.steps if isinstance(step, CompiledStep)]
        self.compiled_only = len(self.steps) == len(self._compiled) == 1
        for step in self._compiled:
            step.sweeps = int(sweeps or step.sweeps)
        usual_tune = self.steps[0].default_tune_steps if self.compiled_only else _TUNE_WITH_GENERAL_STEPS
        self.trace, self._seconds = Trace(model, self.chains), 0.0
        self._all_have_drawn = False
        self.settings = RunSettings(
            seed=checked_seed(random_seed),
            tune=usual_tune if tune is None else int(tune),
            sweeps=max((step.sweeps for step in self._compiled), default=1),
            planned_draws=0,
            segments=0,
            fingerprint=fingerprint(model),
            interrupted=False,
            chains=self.chains,
            worker_killed=False,
            most_sweeps=0,
        )

    def set_sweeps(self, count: int) -> None:
        for step in self._compiled:
            step.sweeps = self.settings["sweeps"] = int(count)

    def restore(self, idata: xr.DataTree, settings: RunSettings) -> None:
        """Carry on from an earlier run. Chains that it lacks will start afresh."""
        self.trace.restore(idata)
        own = self.settings["fingerprint"]
        self.settings = settings | {"interrupted": False, "worker_killed": False}
        self.settings["fingerprint"] = own
        self._seconds = float(idata["posterior"].attrs.get("sampling_time", 0))
        self.set_sweeps(settings["sweeps"])

    @property
    def _shown_chains(self) -> np.ndarray:
        """Those that give the most draws at a common length, but never fewer than were shown before."""
        lengths = self.trace.lengths
        common = max(np.unique(lengths), key=lambda length: length * np.sum(lengths >= length))
        return np.flatnonzero(lengths >= (0 if self._all_have_drawn else common))

    @property
    def draws(self) -> int:
        return int(self.trace.lengths[self._shown_chains].min())

    @property
    def idata(self) -> xr.DataTree:
        groups = self.trace.groups(
            self._shown_chains, sampling_time=self._seconds, tuning_steps=self.settings["tune"]
        )
        return xr.DataTree.from_dict(groups)

    def extend(self, draws: int, checkpoint: Callable[[], object] | None = None) -> None:
        """Make so many more draws in each chain, and bring any that is behind up to the others."""
        settings, lengths = self.settings, self.trace.lengths
        planned = settings["planned_draws"] = self.draws + int(draws)
        while lengths.min() < planned and not settings["interrupted"]:
            behind = int(lengths.min())
            goal = int(lengths[lengths > behind].min(initial=planned))
            goal = goal if checkpoint is None else min(goal, behind + CHECKPOINT_DRAWS)
            self._all_have_drawn = behind > 0
            try:
                self.trace.reserve(max(goal, lengths.max()))
                self._sample(np.flatnonzero(lengths == behind).tolist(), goal - behind)
            except WorkerKilled:
                settings["worker_killed"] = True
            settings["interrupted"] = bool(lengths.min() < goal)
            if not lengths.any() and settings["worker_killed"]:
                raise WorkerKilled(f"{WORKER_KILLED} No chain had finished tuning.")
            if not lengths.any():
                raise KeyboardInterrupt("Sampling was interrupted during tuning, before any draw was made.")
            if checkpoint is not None:
                checkpoint()

    def thin(self) -> None:
        """Keep every other draw, and make twice the sweeps for each from now on."""
        self.trace.thin()
        self.set_sweeps(2 * self.settings["sweeps"])

    def _sample(self, chains: list[int], draws: int) -> None:
        """From where these chains stand."""
        options, settings, began = dict(self._options), self.settings, time.perf_counter()
        seed = [settings["seed"], settings["segments"]]
        settings["segments"] += 1
        if self._may_choose_cores and not self._worth_workers((settings["tune"] + draws) * len(chains)):
            options["cores"] = 1
        if self.trace.lengths[chains[0]]:
            options["initvals"] = [self.trace.last_point(chain) for chain in chains]
        Segment(self.trace, chains, settings["tune"], draws).sample(
            self.model,
            step=self._step,
            random_seed=np.random.default_rng(seed),
            compute_convergence_checks=False,
            quiet=not self.progressbar,
            progressbar=self.progressbar,
            **options,
        )
        self._seconds += time.perf_counter() - began

    def _worth_workers(self, steps: int) -> bool:
        forks = multiprocessing.get_start_method() == "fork"
        if not self.compiled_only or (forks and self.trace.bytes_per_draw > _SMALL_DRAW * self.chains):
            return True
        self._step.setup_chain(np.random.default_rng(0), 0, _TIMED_STEPS)
        point, began = self._step.step(self.model.initial_point(0))[0], time.perf_counter()
        for _ in range(_TIMED_STEPS):
            point = self._step.step(point)[0]
        seconds = (time.perf_counter() - began) / _TIMED_STEPS
        return seconds > _SECONDS_TO_PASS_A_DRAW and (forks or seconds * steps > _SECONDS_WORTH_WORKERS)
