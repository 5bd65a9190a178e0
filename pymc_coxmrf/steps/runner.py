"""Running chains through `pm.sample`, from the start or from where earlier draws ended."""

import multiprocessing
import timeit
from typing import Any

import joblib
import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods.compound import CompoundStep, flatten_steps

from pymc_coxmrf.errors import check_counts
from pymc_coxmrf.model.parameters import INTERPRETED
from pymc_coxmrf.steps.compiled import CompiledStep
from pymc_coxmrf.steps.exchange import ExchangeStep, constant_normalisers_hidden
from pymc_coxmrf.steps.gprior.method import GPriorStep
from pymc_coxmrf.steps.methods import CoxMRFStep
from pymc_coxmrf.steps.rescaling import rescaling_steps

# The compiled steps tune on every sweep, so they need few draws for it; PyMC's steps need their usual number.
_TUNE, _TUNE_WITH_GENERAL_STEPS = 150, 1000
# A worker that is not forked spends seconds on imports, which a shorter job than this does not repay.
_SECONDS_WORTH_WORKERS, _TIMED_STEPS = 40, 3


def _choose_steps(model: pm.Model, given: Any, target_accept: float | None) -> list[Any]:
    steps = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    # Naming our own variables spares PyMC the gradient that it would take to choose for them.
    for kind in (GPriorStep, CoxMRFStep, ExchangeStep):
        taken = {model.values_to_rvs[value] for step in steps for value in step.vars}
        if ours := [rv for rv in model.free_RVs if rv not in taken and kind.competence(rv)]:
            steps.append(kind(ours, model=model))
    steps, others = assign_step_methods(model, steps)
    nuts = {} if target_accept is None else {"nuts": {"target_accept": target_accept}}
    rest = [model.values_to_rvs[value] for values in others.values() for value in values]
    with constant_normalisers_hidden(model, rest):
        chosen = instantiate_steppers(model, steps, others, step_kwargs=nuts)
    chosen = chosen if isinstance(chosen, list) else [chosen]
    return [*chosen, *(rescaling_steps(model) if given is None else [])]


class Runner:
    """A model's steps, built once and run as often as needed."""

    def __init__(
        self,
        model: pm.Model,
        *,
        chains: int,
        cores: int | None,
        sweeps: int | None,
        step: Any = None,
        **options: Any,
    ) -> None:
        check_counts(chains=chains, cores=cores, sweeps=sweeps)
        self.model, self.chains = model, chains
        self._options: dict[str, Any] = options | {"cores": cores or min(chains, joblib.cpu_count())}
        self._may_choose_cores = cores is None and "mp_ctx" not in options
        chosen = _choose_steps(model, step, self._options.pop("target_accept", None))
        self._step = CompoundStep(chosen) if len(chosen) > 1 else chosen[0]
        self.steps = flatten_steps(self._step)
        self.compiled_only = len(self.steps) == 1 and isinstance(self.steps[0], CompiledStep)
        self.default_tune = _TUNE if self.compiled_only else _TUNE_WITH_GENERAL_STEPS
        self.progressbar, self.interrupted = options["progressbar"], False
        if sweeps is not None:
            self.sweeps = sweeps

    @property
    def sweeps(self) -> int:
        return max((step.sweeps for step in self.steps if isinstance(step, CompiledStep)), default=1)

    @sweeps.setter
    def sweeps(self, count: int) -> None:
        for step in self.steps:
            if isinstance(step, CompiledStep):
                step.sweeps = count

    def describe(self) -> list[str]:
        """Which step samples what, if there is more than the one compiled step."""
        if self.compiled_only:
            return []
        names = ([self.model.values_to_rvs[value].name for value in step.vars] for step in self.steps)
        parts = [
            f"{type(step).__name__} for {', '.join(own)}" for step, own in zip(self.steps, names, strict=True)
        ]
        return [f"Steps: {'; '.join(parts)}."]

    def run(
        self, draws: int, tune: int, seed: np.random.SeedSequence, after: xr.DataTree | None
    ) -> xr.DataTree | None:
        """Sample, continuing the chains of `after` if given. After Ctrl-C: what there is, perhaps nothing."""
        options = dict(self._options)
        if self._may_choose_cores and not self._worth_workers(tune + draws):
            options["cores"] = 1
        if after is not None:
            options["initvals"] = self._last_points(after)
        recorded, user_callback = [0] * self.chains, options.get("callback")

        def count(trace: Any, draw: Any) -> None:
            # On one core PyMC would answer Ctrl-C by starting the next chain.
            if options["cores"] == 1 and draw.chain and recorded[draw.chain - 1] < tune + draws:
                raise KeyboardInterrupt
            recorded[draw.chain] += 1
            if user_callback is not None:
                user_callback(trace=trace, draw=draw)

        try:
            # The steps are compiled already; what PyMC still compiles only copies values into the trace.
            with pytensor.config.change_flags(mode=INTERPRETED):
                idata: xr.DataTree = pm.sample(
                    draws,
                    tune=tune,
                    chains=self.chains,
                    step=self._step,
                    model=self.model,
                    random_seed=np.random.default_rng(seed),
                    compute_convergence_checks=False,
                    quiet=not self.progressbar,
                    **options | {"callback": count},
                )
        except ValueError as error:
            if "Not enough samples" not in str(error):
                raise
            self.interrupted = True
            return None
        self.interrupted = min(recorded) < tune + draws
        return idata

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


def joined(earlier: xr.DataTree, later: xr.DataTree) -> xr.DataTree:
    """The draws of both, as one run."""
    result = later.copy(deep=False)
    for group in {"posterior", "sample_stats"} & set(earlier.children) & set(later.children):
        new = later[group].to_dataset()
        if not new.data_vars:
            continue
        draws = xr.concat(
            [earlier[group].to_dataset()[list(new.data_vars)], new], "draw", data_vars="minimal"
        )
        result[group] = draws.assign_coords(draw=np.arange(draws.sizes["draw"]))
    return result
