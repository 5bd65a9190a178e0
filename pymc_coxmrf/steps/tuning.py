"""Fitting a chain's proposals to its posterior, in windows of doubling length, until tuning ends."""

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.kernels.approximation import apply_precision, precision_along
from pymc_coxmrf.kernels.likelihood import evaluate
from pymc_coxmrf.kernels.pinning import pin
from pymc_coxmrf.kernels.state import Chain, Rates
from pymc_coxmrf.kernels.vectors import add_rows, dot_rows

# The rest of tuning is left to the step sizes.
_LAST_WINDOW_END = 0.85
# A flip is proposed this many times as often as it is expected to succeed.
_EAGERNESS = 3.0
# Below 1, or a feature with even odds would flip like clockwork.
_HIGHEST_RATE = 0.7
# Every feature keeps some chance, whatever tuning saw: these are proposals per sweep, and a least rate.
_EXPLORING_PROPOSALS, _LOWEST_RATE = 3.0, 0.002
_LOWEST_DROP_RATE = 0.03
_MOST_PROPOSALS = 200
# Features this likely to be included may swap with their closest correlates.
_SWAPPING_PIP, _SWAPPING_CORRELATION, _PARTNERS, _MOST_SWAPPERS = 0.1, 0.6, 5, 50
# Growing a cluster can walk the whole graph, which must not cost more than this many passes over patients.
_CLUSTER_BUDGET = 50


class Tuner:
    def __init__(self, chain: Chain, tune: int) -> None:
        last = max(round(_LAST_WINDOW_END * tune), 1)
        self._window_ends = {2**power for power in range(last.bit_length() - 1)} | {last}
        self._steps = 0
        self._partners: dict[int, dict[tuple[int, int], float]] = {}
        self._lengths: Floats | None = None
        self.information = np.zeros(len(chain.design.features))

    def start(self, chain: Chain) -> Chain:
        """Proposals that suit a model without effects. They do not depend on where the chain starts."""
        chain.scalars.hamiltonian_step = 0.5
        chain.scalars.tau_step = 0.2 * min(chain.scalars.tau_scale, chain.scalars.tau_limit)
        self._approximate(chain, chain.design.offset.copy(), np.zeros(len(chain.design.basis)), None)
        features = len(chain.values.gamma)
        return chain._replace(rates=self._rates(chain, np.full(features, min(0.5, 5 / max(features, 1))), {}))

    def after_step(self, chain: Chain) -> Chain:
        self._steps += 1
        totals, scalars = chain.totals, chain.scalars
        if self._steps not in self._window_ends or not scalars.tuned_sweeps:
            return chain
        means = (
            total / scalars.tuned_sweeps for total in (totals.predictor, totals.background, totals.residual)
        )
        self._approximate(chain, *means)
        if scalars.tuned_scans:
            inclusion = totals.inclusion / scalars.tuned_scans
            chain = chain._replace(rates=self._rates(chain, inclusion, self._swaps(chain, inclusion)))
        for total in totals:
            total[:] = 0
        scalars.tuned_sweeps = scalars.tuned_scans = 0
        return chain

    def _approximate(
        self, chain: Chain, predictor: Floats, background: Floats, residual: Floats | None
    ) -> None:
        """Take the curvature at the mean predictor, and the slope from the mean residual."""
        design, approximation, pinned = chain.design, chain.approximation, pin(chain.approximation)
        hazard, rate, scratch = np.zeros((3, len(approximation.feedback)))
        likelihood = chain.likelihood._replace(
            risk=approximation.risk, collapsed=True, hazard=hazard, weight=approximation.weight, rate=rate
        )
        at_mean = np.zeros_like(predictor)
        evaluate(pin(likelihood._replace(scratch=scratch)), predictor, at_mean)
        residual = at_mean if residual is None else residual
        approximation.expected[:] = approximation.risk.event - at_mean
        approximation.feedback[:] = hazard / rate if chain.likelihood.collapsed else 0

        effects = predictor - design.offset
        add_rows(effects, -background, design.basis)
        apply_precision(approximation.pull, pinned, effects, np.zeros((2, len(rate))))
        approximation.pull[:] += residual
        approximation.background_precision[:] = precision_along(pinned, design.basis)
        dot_rows(approximation.background_pull, design.basis, residual)
        approximation.background_pull[:] += approximation.background_precision * background
        if chain.updates.jumps:
            self.information = precision_along(pinned, design.features)

    def _swaps(self, chain: Chain, inclusion: Floats) -> dict[tuple[int, int], float]:
        """Pairs of features that may stand in for each other, with their squared correlation."""
        features = chain.design.features
        if self._lengths is None:
            self._lengths = np.maximum(
                np.einsum("ji,ji->j", features, features), np.finfo(float).tiny ** 0.25
            )
        swaps: dict[tuple[int, int], float] = {}
        for j in np.argsort(-inclusion, kind="stable")[:_MOST_SWAPPERS]:
            if inclusion[j] < _SWAPPING_PIP:
                break
            if j not in self._partners:
                products = np.zeros(len(features))
                dot_rows(products, features, features[j])
                shared = products**2 / (self._lengths * self._lengths[j])
                shared[j] = 0
                close = np.flatnonzero(shared > _SWAPPING_CORRELATION**2)
                closest = close[np.argsort(-shared[close], kind="stable")[:_PARTNERS]]
                self._partners[j] = {(min(j, k), max(j, k)): shared[k] for k in closest}
            swaps |= self._partners[j]
        return swaps

    @staticmethod
    def _rates(chain: Chain, inclusion: Floats, swaps: dict[tuple[int, int], float]) -> Rates:
        inclusion = np.clip(inclusion, 1e-9, 1 - 1e-9)
        odds = inclusion / (1 - inclusion)
        add = np.minimum(_EAGERNESS * odds, _HIGHEST_RATE)
        add *= _MOST_PROPOSALS / max(add.sum(), _MOST_PROPOSALS)
        floor = np.clip(_EXPLORING_PROPOSALS / max(len(odds), 1), _LOWEST_RATE, _HIGHEST_RATE)
        edges = max(len(chain.field.neighbours), 1)
        return Rates(
            add=np.maximum(add, floor),
            drop=np.clip(_EAGERNESS / odds, _LOWEST_DROP_RATE, _HIGHEST_RATE),
            pairs=np.array(list(swaps), np.int64).reshape(-1, 2),
            swap=0.5 * np.array(list(swaps.values()), float) ** 2,
            cluster=min(0.5, _CLUSTER_BUDGET * len(chain.design.offset) / edges),
        )
