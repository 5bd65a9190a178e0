"""The link between a g-prior model and the kernels, and its step method."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pymc_coxmrf.baseline.integrated import on_timeline
from pymc_coxmrf.baseline.timeline import Process, lay_out
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.gprior.kernels.span import new_span
from pymc_coxmrf.gprior.kernels.state import SCALARS, Chain, Position, Proposals, Totals, Work
from pymc_coxmrf.gprior.kernels.sweep import run_sweeps
from pymc_coxmrf.mrf.kernels import new_cluster, new_field
from pymc_coxmrf.sampling.inputs import Point
from pymc_coxmrf.sampling.kernels.metropolis import new_record, new_tallies
from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.sampler import Sampler
from pymc_coxmrf.sampling.step import WholeStep
from pymc_coxmrf.sampling.structure import Structure
from pymc_coxmrf.sampling.swaps import Swaps

# With many features a draw is costly to store, and each feature is proposed less often.
_FEATURES_PER_SWEEP, _FEWEST_SWEEPS, _MOST_SWEEPS = 200, 4, 40
# Every feature keeps some chance, whatever tuning saw: this share of the proposals is uniform.
_EXPLORING_SHARE = 0.2
_PROPOSALS_PER_INCLUDED, _FEWEST_PROPOSALS, _MOST_PROPOSALS = 6, 8, 200


class GPriorSampler(Sampler[Chain]):
    def __init__(self, structure: Structure, owned: Collection[str]) -> None:
        super().__init__(structure, owned)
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
        return reasons

    @staticmethod
    def given(structure: Structure, owned: Collection[str]) -> dict[str, Tensor]:
        given = {name: part for role in owned for name, part in structure.inputs(role).items()}
        given |= {"outcome": structure.outcome, "process": structure.inputs("likelihood")["process"]}
        return {name: part for name, part in given.items() if name not in owned}

    @property
    def default_sweeps(self) -> int:
        return int(np.clip(self._features // _FEATURES_PER_SWEEP, _FEWEST_SWEEPS, _MOST_SWEEPS))

    def new_chain(self) -> Chain:
        self.inputs.refresh()
        fixed, features = self.inputs.fixed, self._features
        rows, process = np.require(fixed["rows"], float, ["C", "W"]), Process(*fixed["process"])
        patients, self._swaps = rows.shape[1], Swaps(rows[:features])
        likelihood, deaths, _ = on_timeline(lay_out(fixed["outcome"], process), process.a0)
        chain = Chain(
            "gamma" in self.names,
            "sigma2" in self.names,
            rows,
            np.zeros(features, np.int8),
            new_span(len(rows), patients),
            new_field(features, fixed.get("starts"), fixed.get("neighbours")),
            new_cluster(max(features, 2)),
            likelihood,
            deaths,
            Position(*np.zeros((2, patients))),
            Position(*np.zeros((2, patients))),
            Work(*np.zeros((len(Work._fields), patients))),
            Proposals(np.zeros(0), np.zeros(0), 0, np.zeros((0, 2), np.int64), np.zeros(patients)),
            Totals(np.zeros(features), np.zeros(patients)),
            new_tallies(),
            new_record(SCALARS),
        )
        chain.scalars.leapfrog_step, chain.scalars.residual_step, chain.scalars.overall_step = 0.5, 0.2, 0.2
        _fill(chain, fixed)
        return chain

    def load(self, chain: Chain, point: Point) -> None:
        values = {role: point[name] for role, name in self.names.items()}
        if "sigma2" in values:
            values["sigma2"] = np.exp(values["sigma2"])
        _fill(chain, self.inputs.varying(point) | values)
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

    def advance(
        self, chain: Chain, pinned: Chain, sweeps: int, tuning: bool, generators: list[np.random.Generator]
    ) -> None:
        if not run_sweeps(pinned, sweeps, tuning, generators):
            raise InputError("The features that gamma includes are linearly dependent, so have no g-prior.")

    def read(self, chain: Chain, rng: np.random.Generator) -> dict[str, Any]:
        return {"W": chain.position.risk, "gamma": chain.gamma, "sigma2": np.log(chain.scalars["sigma2"])}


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
    """Updates γ, W and σ² together, with β integrated out. This is the step that `pm.sample` chooses.

    A variable on which some other term depends is handed to one of PyMC's general steps. The parameters are
    those of `CompiledStep`.
    """

    name, sampler_class = "gprior_step", GPriorSampler
    roles = default_roles = ("gamma", "W", "sigma2")
