"""What a run's steps need in order to be sent to other processes, or to be used for chain after chain."""

import multiprocessing
import os
import threading
from typing import Any

from pymc.step_methods.compound import CompoundStep

from pymc_coxmrf.sampling.step import CompiledStep


class AllSteps(CompoundStep):
    """A run's steps, in order. In a worker they see to it that the worker ends with its parent."""

    def __init__(self, methods: list[Any]) -> None:
        super().__init__(methods)
        self._home = os.getpid()

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        if os.getpid() != self._home and (parent := multiprocessing.parent_process()):
            threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        super().setup_chain(rng, tune, draws)

    # PyMC copies this state for each chain. A compiled step's holds the features, and is made anew anyway.
    @property
    def sampling_state(self) -> Any:
        return [step.sampling_state for step in self._general]

    @sampling_state.setter
    def sampling_state(self, states: Any) -> None:
        for step, state in zip(self._general, states, strict=True):
            step.sampling_state = state

    @property
    def _general(self) -> list[Any]:
        return [step for step in self.methods if not isinstance(step, CompiledStep)]


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)
