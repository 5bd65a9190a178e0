"""What makes a PyTensor operation one of our blocks."""

from collections.abc import Callable
from typing import Any, ClassVar

import pytensor.tensor as pt

from pymc_coxmrf.sampling.parameters import Tensor


class Block:
    """Mixed into an operation, so that it can be found in a model's graph and its inputs read by name."""

    role: ClassVar[str]
    # The names of its last inputs. One that is named after a role may be that block's variable.
    parameters: ClassVar[tuple[str, ...]]


def symbolic_variable(kind: type[Any], draw: Callable[..., Tensor], *parameters: Tensor) -> Tensor:
    """A variable of a `SymbolicRandomVariable` class. `draw(rng, *parameters)` returns `(rng, value)`."""
    inputs = [pt.random.shared_rng(seed=None), *map(pt.as_tensor, parameters)]
    inner = [variable.type() for variable in inputs]
    return kind(inputs=inner, outputs=list(draw(*inner)))(*inputs)


def dispersed_start(op: Any, variable: Tensor, *inputs: Tensor) -> Tensor:
    """A draw as the support point. PyMC jitters no custom step, and initval="prior" would disable pm.do."""
    return variable
