"""How much risk is under observation at each time, which limits the hazard that can have gone unseen."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.study.outcome import Outcome

# The totals are rounded down to powers of this, which keeps the table short and no one's own risk in it.
_STEP = 1.1


class AtRisk(NamedTuple):
    """By stratum, the total weight at risk from the previous time up to each. Gaps take the next total."""

    stratum: Ints
    time: Floats
    weight: Floats

    @classmethod
    def of(cls, outcome: Outcome, weights: Floats) -> "AtRisk":
        late = outcome.start > 0
        changes = pd.DataFrame(
            {
                "stratum": np.append(outcome.stratum, outcome.stratum[late]),
                "time": np.append(outcome.stop, outcome.start[late]),
                "weight": np.append(weights, -weights[late]),
                "rows": np.append(np.ones(len(weights)), -np.ones(late.sum())),
            }
        )
        totals = changes.groupby(["stratum", "time"]).sum()[::-1].groupby("stratum").cumsum()[::-1]
        totals = totals[totals.pop("rows") > 0].reset_index()
        totals["weight"] = _STEP ** np.floor(
            np.log(totals["weight"].clip(lower=weights.min())) / np.log(_STEP)
        )
        levels = totals[["stratum", "weight"]]
        ends = totals[(levels != levels.shift(-1)).any(axis=1)]
        return cls(*(ends[name].to_numpy() for name in cls._fields))

    @classmethod
    def within(cls, arrays: dict[str, Any]) -> "AtRisk":
        return cls(*(arrays[name] for name in cls._fields))

    def at(self, times: Floats, stratum: int) -> Floats:
        first, stop = np.searchsorted(self.stratum, [stratum, stratum + 1])
        return np.asarray(self.weight[first + np.searchsorted(self.time[first : stop - 1], times)])
