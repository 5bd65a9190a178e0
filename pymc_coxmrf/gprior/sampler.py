"""The link between a g-prior model and the kernels, and its step method."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pymc_coxmrf.baseline import layout
from pymc_coxmrf.baseline.integrated import on_timeline
from pymc_coxmrf.baseline.kernels.integrated import Deaths
from pymc_coxmrf.baseline.timeline import Process, lay_out
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.kernels.span import new_span
from pymc_coxmrf.gprior.kernels.state import SCALARS, Chain, Position, Proposals, Totals, Work
from pymc_coxmrf.gprior.kernels.sweep import run_sweeps
from pymc_coxmrf.mrf.kernels import new_cluster, new_field, new_rungs
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.metropolis import STATS, new_record, new_tallies, report
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.sampler import Batch, Generators, Sampler
from pymc_coxmrf.sampling.step import WholeStep
from pymc_coxmrf.sampling.structure import Structure
from pymc_coxmrf.sampling.swaps import Swaps

# With many features a draw is costly to store, and with few patients a sweep is cheap.
_FEATURES_PER_SWEEP, _FEWEST_SWEEPS, _MOST_SWEEPS = 200, 4, 40
# Every feature keeps some chance, whatever tuning saw: this share of the proposals is uniform.
_EXPLORING_SHARE = 0.2
_PROPOSALS_PER_INCLUDED, _FEWEST_PROPOSALS, _MOST_PROPOSALS = 6, 8, 200


class GPriorSampler(Sampler[Chain]):
    def __init__(self, structure: Structure, owned: Collection[str]) -> None:
        super().__init__(structure, owned)
        self._study, self._partial = structure.study, structure.partial
        self._features = structure.study.features.shape[1]

    @staticmethod
    def reasons_against(structure: Structure, owned: Collection[str]) -> dict[str, str]:
        blocks, obstacles = structure.blocks, structure.obstacles()
        if "W" not in blocks or structure.inputs("likelihood").get("predictor") is not blocks["W"]:
            return dict.fromkeys(owned, "the likelihood's log-risks are not a cm.LatentRisk alone")
        reasons = {
            role: f"{obstacles[blocks[role]]!r} depends on it" for role in owned if blocks[role] in obstacles
        }
        if "W" in reasons or "W" not in owned:
            return dict.fromkeys(owned, "the compiled step moves it only with the log-risks") | reasons
        if "gamma" in owned and structure.inputs("W")["gamma"] is not blocks["gamma"]:
            reasons.setdefault("gamma", "it does not select the latent risks' features")
        if "h" in owned and structure.inputs("likelihood").get("h") is not blocks["h"]:
            reasons.setdefault("h", "it is not the likelihood's baseline")
        return reasons

    @staticmethod
    def given(structure: Structure, owned: Collection[str]) -> dict[str, Tensor]:
        given = {name: part for role in owned for name, part in structure.inputs(role).items()}
        given |= structure.inputs("likelihood") | {"outcome": structure.outcome}
        return {name: part for name, part in given.items() if name not in (*owned, "predictor")}

    @property
    def default_sweeps(self) -> int:
        sweeps = self._features // min(len(self._study.time), _FEATURES_PER_SWEEP)
        return min(max(sweeps, _FEWEST_SWEEPS), _MOST_SWEEPS)

    def new_chain(self) -> Chain:
        self.inputs.refresh()
        fixed, features = self.inputs.fixed, self._features
        rows = np.require(fixed["rows"], float, ["C", "W"])
        patients, self._swaps = rows.shape[1], Swaps(rows[:features])
        if "process" in fixed:
            process, log_hazard = Process(*fixed["process"]), np.zeros(0)
            likelihood, deaths, *_ = on_timeline(lay_out(fixed["outcome"], process), process.a0)
        else:
            risk = layout.risk_sets(self._study, self._partial, fixed["outcome"])
            likelihood = layout.new_likelihood(risk, collapsed="h" in self.names)
            deaths, log_hazard = Deaths(*np.zeros((2, 0), np.int64)), np.zeros(len(likelihood.hazard))
        chain = Chain(
            "gamma" in self.names,
            "sigma2" in self.names,
            rows,
            np.zeros(features, np.int8),
            new_span(len(rows), patients),
            new_field(features, fixed.get("starts"), fixed.get("neighbours")),
            new_rungs(fixed),
            new_cluster(max(features, 2)),
            likelihood,
            deaths,
            log_hazard,
            Position(*np.zeros((2, patients))),
            Position(*np.zeros((2, patients))),
            Work(*np.zeros((len(Work._fields), patients))),
            Proposals(np.zeros(0), np.zeros(0), 0, np.zeros((0, 2), np.int64), np.zeros(patients)),
            Totals(np.zeros(features), np.zeros(patients)),
            new_tallies(),
            new_record(SCALARS),
        )
        chain.scalars.leapfrog_step, chain.scalars.residual_step, chain.scalars.overall_step = 0.5, 0.2, 0.2
        return chain

    def load(self, chain: Chain, point: Point) -> None:
        values = {role: point[name] for role, name in self.names.items()}
        if "sigma2" in values:
            values["sigma2"] = np.exp(values["sigma2"])
        given = self.inputs.fixed | self.inputs.varying(point) | values
        _fill(chain, given)
        layout.load_baseline(chain.likelihood, chain.log_hazard, given, logged="h" in self.names)
        if not np.isfinite(chain.position.risk.sum() + chain.scalars["sigma2"]):
            raise InputError("W and sigma2 must start from finite values.")

    def retuned(self, chain: Chain) -> Chain:
        totals, scans, features = chain.totals, chain.scalars.tuned_scans, self._features
        inclusion = (
            np.maximum(totals.inclusion / scans, 1e-12)
            if scans
            else np.full(features, min(0.5, 5 / features))
        )
        chance = (1 - _EXPLORING_SHARE) * inclusion / inclusion.sum() + _EXPLORING_SHARE / features
        count = int(np.clip(_PROPOSALS_PER_INCLUDED * inclusion.sum(), _FEWEST_PROPOSALS, _MOST_PROPOSALS))
        pairs = self._swaps.among(inclusion * bool(scans))[0]
        proposals = Proposals(chance, chance.cumsum(), count, pairs, totals.risk.copy())
        totals.inclusion[:] = totals.risk[:] = chain.scalars.tuned_scans = 0
        return chain._replace(proposals=proposals)

    def compile(self, chain: Chain, pinned: Chain, generators: Generators) -> None:
        run_sweeps(pinned, 0, False, generators)
        report(np.zeros(len(STATS)), chain.tallies)

    def advance(
        self, chain: Chain, pinned: Chain, count: int, sweeps: int, tuning: bool, generators: Generators
    ) -> Batch:
        draws, stats = [], np.zeros((count, len(STATS)))
        for row in stats:
            if not run_sweeps(pinned, sweeps, tuning, generators):
                raise InputError(
                    "The features that gamma includes are linearly dependent, so have no g-prior."
                )
            report(row, chain.tallies)
            parts = chain.gamma, chain.position.risk, np.log(chain.scalars["sigma2"]), chain.log_hazard
            draws.append([np.array(part) for part in parts])
        return Batch(dict(zip(GPriorStep.roles, zip(*draws, strict=True), strict=True)), stats)


def _fill(chain: Chain, given: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {"W": chain.position.risk, "a": chain.field.a, "coupling": chain.field.coupling}
    for name, value in given.items():
        if name == "gamma":
            chain.gamma[:] = value != 0
        elif name in arrays:
            arrays[name][:] = value
        elif name in (SCALARS.names or ()):
            chain.scalars[name] = value


class GPriorStep(WholeStep):
    """Updates γ, W, σ² and the baseline together, with β integrated out. `pm.sample` chooses it.

    A variable on which some other term depends is handed to one of PyMC's general steps.

    Parameters
    ----------
    vars
        The variables to update; by default all that this step can.
    sweeps
        Updates for each recorded draw.
    rng, model
        As for PyMC's own steps.
    """

    name, sampler_class = "gprior_step", GPriorSampler
    roles = default_roles = ("gamma", "W", "sigma2", "h")
