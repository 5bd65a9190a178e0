"""The Cox likelihood on a time grid, as an observed variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pytensor.graph import Apply, Op

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.block import Block, symbolic_variable
from pymc_coxmrf.sampling.parameters import INTERPRETED, Tensor
from pymc_coxmrf.sampling.structure import is_flat, role_of
from pymc_coxmrf.study.study import Study


class GroupedCoxRV(Block, SymbolicRandomVariable):
    """Inputs: the linear predictor and h. Its value is each patient's time and event."""

    name, role, parameters = "grouped_cox", "likelihood", ("predictor", "h")
    extended_signature = "[rng],(),(k)->[rng],(2)"
    _print_name = ("GroupedCox", "\\operatorname{GroupedCox}")
    # Kept on the operation, which is what survives pm.do and pm.observe.
    study: Study
    # Whether it is Cox's own likelihood, in which an interval ends at one of its events.
    partial: bool


class _Locate(Op):
    """`TimeGrid.locate` for symbolic outcomes. For constant ones it is folded away."""

    def __init__(self, study: Study) -> None:
        self.grid, self.stratum = study.grid, study.stratum

    def make_node(self, outcome: Tensor) -> Apply:
        shape = self.stratum.shape
        return Apply(self, [outcome], [pt.tensor(dtype=dtype, shape=shape) for dtype in ("int64", "float64")])

    def perform(self, node: Apply, inputs: list[Floats], outputs: list[list[Any]]) -> None:
        time, event = inputs[0].T
        outputs[0][0], outputs[1][0] = self.grid.locate(time, self.stratum, event > 0)


def entry_exposure(study: Study) -> tuple[Ints, Floats]:
    """The interval and the share of it that precede each patient's entry."""
    entry = np.zeros_like(study.time) if study.entry is None else study.entry
    return study.grid.locate(entry, study.stratum)


def for_rows(term: Tensor, study: Study) -> Tensor:
    """A term with a value for each patient, repeated for their rows. Any other term is left as it is."""
    if not (study.has_rows and term.ndim == 1):
        return term
    length = term.type.shape[0] or int(term.shape[0].eval(mode=INTERPRETED))
    return term[study.subject] if length == len(study.patients) else term


def _running_hazard(study: Study, h: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of h before each interval, across strata, and its value at each patient's entry."""
    running = pt.concatenate([pt.zeros(1, dtype="float64"), pt.cumsum(h)])
    first, missed = map(pt.as_tensor, entry_exposure(study))
    return running, running[first] + missed * h[first]


def _ending(x: Tensor, event: Tensor, last: Tensor, h: Tensor) -> Tensor:
    """Each event's share of log Σ x / (exp(x) − 1), over the events of its interval."""
    total, count = (pt.zeros_like(h)[last].inc(event * terms)[last] for terms in (x / pt.expm1(x), 1.0))
    return pt.log(pt.switch(event, total, 1.0)) / pt.maximum(count, 1)


@_logprob.register(GroupedCoxRV)
def _logp(op: Any, values: Sequence[Tensor], rng: Tensor, predictor: Tensor, h: Tensor, **_: Any) -> Tensor:
    grid, event, weight = op.study.grid, values[0][:, 1] > 0, pt.exp(predictor)
    last, fraction = _Locate(op.study)(values[0])
    running, at_entry = _running_hazard(op.study, h)
    earlier, final = weight * (running[last] - at_entry), weight * fraction * h[last]
    # The inner switches keep the gradient of the branch that is not taken finite.
    if grid.grouped:
        fatal = pt.switch(event, final, 1.0)
        terms = pt.log1mexp(-fatal) + (_ending(fatal, event, last, h) if op.partial else 0)
        return pt.switch(event, terms, -final) - earlier
    level = pt.switch(event, h[last], 1.0) / pt.as_tensor(grid.cuts - grid.lower)[last]
    return event * (predictor + pt.log(level)) - final - earlier


def GroupedCox(name: str, predictor: Tensor, h: Tensor, study: Study) -> Tensor:
    """The study's outcomes, given each patient's log relative hazard and the baseline's increments.

    With w = exp(predictor), H the running sum of h, and k the last cut at or before their time, a
    censored patient adds −w·H[k] to the log-likelihood, and an event adds −w·H[k−1] + log(1 − exp(−w·h[k])).
    With the default `GammaProcess`, each interval also adds log Σ x / (exp(x) − 1) over its events'
    x = w·h[k], for ending at one of them. Integrating out h then leaves Cox's partial likelihood.

    Parameters
    ----------
    name
        The observed variable's name.
    predictor
        The log relative hazard of each of the study's patients or, if they have several rows, of each row:
        `(study.features @ beta)[study.subject] + study.covariates @ mandatory`.
    h
        The baseline's increments, usually a `GammaProcess`.
    study
        From `cm.prepare`.

    Returns
    -------
    TensorVariable
        Its draws are (time, event) pairs, censored at the end of follow-up, or where the next row begins.
    """
    grid, rows = study.grid, len(study.time)
    predictor, h = for_rows(pt.as_tensor(predictor).astype("float64"), study), pt.as_tensor(h)
    if predictor.type.shape not in [(rows,), (None,)]:
        raise InputError(
            f"The predictor has shape {predictor.type.shape}, but {rows} {study.row_dimension}s are in the "
            "study. Build extra terms from study.table, which leaves out dropped patients."
        )

    if role_of(predictor) == "W":
        # A step is chosen by looking at the variable alone, and this baseline goes with the latent risks.
        h.tag.step_name = "gprior_step"

    def draw(rng: Tensor, predictor: Tensor, h: Tensor) -> Tensor:
        rng, luck = rng.exponential(1.0, size=(rows,))
        running, at_entry = _running_hazard(study, h)
        fatal, ends = (
            at_entry + luck * pt.exp(-predictor),
            pt.as_tensor(grid.stratum_starts[study.stratum + 1]),
        )
        event = fatal <= running[ends]
        k = pt.clip(pt.searchsorted(running, fatal) - 1, grid.stratum_starts[study.stratum], ends - 1)
        time = pt.as_tensor(grid.cuts)[k]
        if not grid.grouped:
            time -= pt.as_tensor(grid.cuts - grid.lower)[k] * (running[k + 1] - fatal) / h[k]
        end = np.maximum(grid.follow_up, grid.cuts[grid.stratum_starts[1:] - 1])[study.stratum]
        if study.has_rows:
            end = np.where(study.outcome.is_last, end, study.time)
            event &= time <= end
        return rng, pt.stack([pt.switch(event, time, end), event], axis=1)

    variable = symbolic_variable(GroupedCoxRV, draw, predictor, h)
    variable.owner.op.study, variable.owner.op.partial = study, is_flat(h)
    observed = np.column_stack([study.time, study.event])
    dims = (study.row_dimension, "outcome_part")
    return pm.modelcontext(None).register_rv(variable, name, observed=observed, dims=dims)
