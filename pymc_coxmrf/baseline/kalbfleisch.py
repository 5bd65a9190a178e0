"""Kalbfleisch's likelihood: proportional hazards with a gamma-process baseline integrated out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.abstract import _logprob
from pymc.pytensorf import constant_fold
from pytensor.tensor.random.op import RandomVariable
from scipy.special import logsumexp

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.baseline.timeline import Process, lay_out
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.sampling.block import Block
from pymc_coxmrf.sampling.parameters import Tensor, as_parameter, is_number
from pymc_coxmrf.study.study import Study
from pymc_coxmrf.study.weibull import weibull_shape

LEES_WEIGHT = 10.0
_NODES = np.linspace(0, 1, 160)


class KalbfleischRV(Block, RandomVariable):
    """Inputs: the log-risks, the `Process`, and the end of follow-up. Its value is (time, event) rows."""

    name, role, parameters = "kalbfleisch", "likelihood", ("predictor", "process", "end")
    signature = "(n),(s),()->(n,2)"
    dtype = "float64"
    _print_name = ("Kalbfleisch", "\\operatorname{Kalbfleisch}")
    # Kept on the operation, which is what survives pm.do and pm.observe.
    study: Study

    # PyTensor would otherwise take the operations of two studies for one.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def _supp_shape_from_params(self, dist_params: Sequence[Tensor], param_shapes: Any = None) -> Any:
        return (len(self.study.time), 2)

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *parameters_and_size: Any) -> Floats:
        risk, settings, end, size = parameters_and_size
        if size:
            raise NotImplementedError("Outcomes are drawn one cohort at a time.")
        return draw_outcomes(rng, np.exp(risk), Process(*settings), float(end))


def draw_outcomes(rng: np.random.Generator, weight: Floats, process: Process, end: float) -> Floats:
    """Go from one fatal jump of the process to the next, until the end of follow-up."""
    outcome, alive, level = np.tile([end, 0.0], (len(weight), 1)), np.arange(len(weight)), 0.0
    while len(alive):
        total = weight[alive].sum()
        reach = np.log1p(total / process.a0)
        level += rng.exponential(1 / (process.a0 * reach))
        if (time := process.time_of(np.array(level))) > end:
            break
        # Part of a fatal jump kills its first victim, and the others are exposed to the remainder.
        first = rng.choice(alive, p=weight[alive] / total)
        jump = rng.exponential(1 / (process.a0 * np.exp(reach * rng.random())))
        remainder = jump + np.log1p(rng.random() * np.expm1(-total * jump)) / total
        dying = (alive == first) | (rng.exponential(size=len(alive)) < weight[alive] * remainder)
        outcome[alive[dying]], alive = (time, 1.0), alive[~dying]
    return outcome


@_logprob.register(KalbfleischRV)
def _logp(op: Any, values: Sequence[Tensor], rng: Tensor, size: Tensor, *inputs: Tensor, **_: Any) -> Tensor:
    outcome, settings = constant_fold([values[0], inputs[1]])
    process, weight = Process(*settings), pt.exp(inputs[0])
    line = lay_out(outcome, process)
    died, intervals = line.event > 0, len(line.shapes)
    # Those who die in an instant survive the stretch before it.
    leaving = pt.zeros(intervals, dtype="float64")[line.last - died].inc(weight)
    survivors = pt.cumsum(leaving[::-1])[::-1]
    total = line.log_intensity.sum() - pt.sum(line.shapes * pt.log1p(survivors / process.a0))
    tied = np.bincount(line.last, died)[line.last] > 1
    if len(alone := np.flatnonzero(died & ~tied)):
        total += pt.sum(pt.log(pt.log1p(weight[alone] / (process.a0 + survivors[line.last[alone]]))))
    if len(together := np.flatnonzero(died & tied)):
        instants, group = np.unique(line.last[together], return_inverse=True)
        total += _tied_deaths(weight[together], group, process.a0 + survivors[instants])
    return total


def _tied_deaths(weight: Tensor, group: Ints, rate: Tensor) -> Tensor:
    """Σ over groups of log ∫ exp(−rate·s)·Π(1 − exp(−weight·s)) ds/s, by the trapezoid rule in log s."""
    deaths = np.bincount(group).astype(float)
    members = pt.as_tensor((group == np.arange(len(deaths))[:, None]).astype(float))
    low = pt.log(deaths / (rate + members @ weight)) - 25 / deaths - 7 / np.sqrt(deaths)
    width = pt.log((deaths + 7 * np.sqrt(deaths) + 25) / rate) - low
    jumps = pt.exp(low[:, None] + width[:, None] * _NODES)
    heights = members @ pt.log1mexp(-weight[:, None] * jumps[group]) - rate[:, None] * jumps
    return pt.sum(pm.math.logsumexp(heights, axis=1) + pt.log(width * _NODES[1]))


def Kalbfleisch(
    name: str, risk: Tensor, study: Study, a0: float = LEES_WEIGHT, *, eta: Any = None, kappa: Any = None
) -> Tensor:
    """The study's outcomes given each patient's log-risk, under a gamma process of weight `a0`.

    Parameters
    ----------
    name
        The variable's name.
    risk
        Each patient's log hazard, as from `LatentRisk`.
    study
        From `prepare`, without strata or delayed entry.
    a0, eta, kappa
        The process's weight, and its mean eta·t^kappa, by default at the maximum likelihood. Plain
        numbers.

    Returns
    -------
    TensorVariable
        Observed. Its draws are (time, event) pairs, censored at the end of follow-up.
    """
    if study.recipe.strata_column is not None or study.entry is not None:
        raise InputError(
            "Lee's baseline has no strata, subgroups or delayed entry. Leave out a0, eta and kappa."
        )
    if not np.array_equal(study.grid.cuts, np.unique(study.time[study.event])):
        raise InputError("Lee's baseline works in continuous time, so it takes no intervals.")
    for label, value in [
        ("a0", a0),
        ("eta", 1 if eta is None else eta),
        ("kappa", 1 if kappa is None else kappa),
    ]:
        if not is_number(value):
            raise InputError(f"In the g-prior model {label} must be a plain number.")
        as_parameter(label, value, above=0)
    risk = pt.as_tensor(risk).astype("float64")
    if risk.type.shape not in [study.time.shape, (None,)]:
        raise InputError(f"The log-risks have shape {risk.type.shape}, for {len(study.time)} patients.")
    op = KalbfleischRV()
    op.study = study
    settings, rng = np.array(fitted_process(study, a0, eta, kappa), float), pt.random.shared_rng(seed=None)
    _, variable = op(risk, settings, study.time.max(), rng=rng, return_next_rng=True)
    observed = np.column_stack([study.time, study.event])
    return pm.modelcontext(None).register_rv(
        variable, name, observed=observed, dims=("patient", "outcome_part")
    )


def fitted_process(study: Study, a0: float = LEES_WEIGHT, eta: Any = None, kappa: Any = None) -> Process:
    """Whichever of eta and kappa is left out takes its maximum-likelihood value."""
    kappa = weibull_shape(study.time, study.event, np.zeros(0)) if kappa is None else kappa
    log_eta = (
        np.log(study.event.sum()) - logsumexp(kappa * np.log(study.time)) if eta is None else np.log(eta)
    )
    return Process(float(a0), float(log_eta), float(kappa))
