"""One call of `pm.sample`, whose draws go into a `Trace` however it ends."""

import sys
from typing import Any

import pymc as pm
import pytensor
from pymc.backends.ndarray import NDArray
from pymc.sampling.parallel import ParallelSamplingError

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.terminal import tolerant_output
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.parameters import INTERPRETED
from pymc_coxmrf.sampling.trace import Trace

# ArviZ's names for the statistics of NUTS, and those that it has no use for.
_RENAMED = {
    "model_logp": "lp",
    "mean_tree_accept": "acceptance_rate",
    "depth": "tree_depth",
    "tree_size": "n_steps",
}
_DROPPED = {"tune", "in_warmup", "warning"}


class WorkerKilled(RuntimeError):
    """A process that was running a chain ended without a word."""


class _Over(Exception):
    """Leaves `pm.sample`, which would go on to copy the draws, or answer Ctrl-C with the next chain."""


class Segment:
    """Adds `draws` to each of these chains of the trace, or fewer if it is interrupted."""

    def __init__(self, trace: Trace, chains: list[int], tune: int, draws: int) -> None:
        self.trace, self.chains, self.tune, self.draws = trace, chains, tune, draws
        self.recorders: list[_Recorder] = []
        self.over, self.callers_exception = False, sys.exception()

    def sample(self, model: pm.Model, **options: Any) -> None:
        try:
            # The steps are compiled already; what PyMC still compiles is run only a few times.
            with pytensor.config.change_flags(mode=INTERPRETED), tolerant_output():
                recorder = _Recorder(self, model, with_values="callback" in options)
                pm.sample(
                    self.draws,
                    tune=self.tune,
                    chains=len(self.chains),
                    model=model,
                    trace=recorder,
                    **options,
                )
        except KeyboardInterrupt:
            pass
        except Exception as error:
            if isinstance(error, ParallelSamplingError) and isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            if isinstance(error, EOFError | ConnectionError) and min(options["cores"], len(self.chains)) > 1:
                raise WorkerKilled from error
            if not self.over:
                raise
        finally:
            for recorder in self.recorders:
                recorder.commit()
            self.recorders.clear()


class _Recorder(NDArray):
    """PyMC copies this for each chain. It holds the steps' statistics, and values only for a callback."""

    def __init__(self, segment: Segment, model: pm.Model, *, with_values: bool) -> None:
        blank: dict[str, Any] = {"vars": [], "fn": lambda *_: (), "var_shapes": {}, "var_dtypes": {}}
        super().__init__(model=model, **{} if with_values else blank)
        self._segment = segment

    def setup(self, draws: int, chain: int, sampler_vars: Any = None) -> None:
        self.samples: Point = {}
        super().setup(draws, chain, sampler_vars)
        self._row = self._segment.chains[chain]
        self._first = int(self._segment.trace.lengths[self._row]) - self._segment.tune
        self._segment.recorders.append(self)

    def record(self, point: Point, sampler_stats: Any = None, *, in_warmup: bool) -> None:
        if self._segment.over:
            raise _Over
        if self.draw_idx >= self._segment.tune:
            self._segment.trace.write(self._row, self._first + self.draw_idx, point)
        super().record(point, sampler_stats, in_warmup=in_warmup)

    def close(self) -> None:
        """PyMC swallows Ctrl-C. What shows it is a chain that is closed early without an error."""
        segment, raised = self._segment, sys.exception()
        if (
            not isinstance(raised, KeyboardInterrupt | GeneratorExit)
            and raised is not segment.callers_exception
        ):
            return
        if self.draw_idx < self.draws or all(other.draw_idx == self.draws for other in segment.recorders):
            segment.over = True
            # A generator that is being discarded cannot raise; the next chain's first draw will.
            if not isinstance(raised, GeneratorExit):
                raise _Over

    def commit(self) -> None:
        kept = slice(self._segment.tune, self.draw_idx)
        if kept.stop > kept.start:
            names = sorted(self.stat_names - _DROPPED)
            stats = {_RENAMED.get(name, name): self.get_sampler_stats(name)[kept] for name in names}
            self._segment.trace.commit(self._row, kept.stop - kept.start, stats)
