"""Groups of markers that rise and fall together."""

import numpy as np

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.findings.clinical import unit_length

# With the programme's score, which is the mean of its members with their signs aligned.
LEAST_CORRELATION = 0.4
_FEWEST_MEMBERS, _MOST_TRIES, _ROUNDS = 3, 40, 5


def programme_leads(markers: Floats) -> Ints:
    """For centred columns in order of evidence, the position of the first marker of each one's programme.

    A programme grows from the best marker that has none yet. A marker that fits in none leads itself.
    """
    rows = np.ascontiguousarray(unit_length(markers).T, np.float32)
    free, untried, scores = np.ones(len(rows), bool), np.ones(len(rows), bool), []
    for _ in range(_MOST_TRIES):
        if not (free & untried).any():
            break
        seed, candidates = np.argmax(free & untried), rows[free]
        score, untried[seed] = rows[seed], False
        for _ in range(_ROUNDS):
            correlations = candidates @ score
            members = np.abs(correlations) >= LEAST_CORRELATION
            score = unit_length(np.sign(correlations[members]) @ candidates[members])
        if members.sum() >= _FEWEST_MEMBERS:
            scores.append(score)
            free[np.flatnonzero(free)[members]] = False
    groups = -1 - np.arange(len(rows))
    if scores:
        # Earlier programmes had first pick, so each marker now moves to the one that it follows best.
        groups = np.where(free, groups, np.abs(rows @ np.transpose(scores)).argmax(axis=1))
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first[codes])
