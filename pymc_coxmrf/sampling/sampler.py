"""What a model family supplies so that the compiled step can sample it."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.inputs import Inputs, Point
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.structure import Structure

type Generators = list[np.random.Generator]

# Past this many rows of follow-up the posterior is nearly normal, and each sweep is nearly independent.
MANY_ROWS = 5000


class Batch(NamedTuple):
    """Successive draws: the variables by role, on PyMC's transformed scales, and the moves' `STATS`."""

    values: dict[str, Any]
    stats: Floats | None


class Sampler[Chain](ABC):
    """The link between a PyMC model and the kernels, for the `owned` roles.

    A chain is a named tuple of arrays. `pinned` is that chain as kernels take it.
    """

    def __init__(self, structure: Structure, owned: Collection[str]) -> None:
        self.names = {role: structure.model.rvs_to_values[structure.blocks[role]].name for role in owned}
        self.inputs = Inputs(structure.model, self.given(structure, owned))
        if "outcome" in self.inputs.varying_names:
            raise InputError("The observed outcomes must not depend on the model's free variables.")

    @staticmethod
    @abstractmethod
    def reasons_against(structure: Structure, owned: Collection[str]) -> dict[str, str]:
        """Why the kernels cannot update some of these roles in one step. No part of a model is ignored."""

    @staticmethod
    @abstractmethod
    def given(structure: Structure, owned: Collection[str]) -> dict[str, Tensor]:
        """The expressions that the kernels take as given."""

    @property
    @abstractmethod
    def default_sweeps(self) -> int: ...

    @abstractmethod
    def new_chain(self) -> Chain: ...

    @abstractmethod
    def load(self, chain: Chain, point: Point) -> None:
        """Copy the point, which may be shared with other processes, into the chain."""

    @abstractmethod
    def retuned(self, chain: Chain) -> Chain:
        """With proposals fitted to the sweeps since the last call; at first, to a model without effects."""

    @abstractmethod
    def compile(self, chain: Chain, pinned: Chain, generators: Generators) -> None:
        """Compile the kernels, once rather than in every worker. The chain is spoilt."""

    @abstractmethod
    def advance(
        self, chain: Chain, pinned: Chain, count: int, sweeps: int, tuning: bool, generators: Generators
    ) -> Batch:
        """Make at least one draw and at most `count`, from the point last loaded or drawn."""
