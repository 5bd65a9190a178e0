"""The metrics written out from their definitions, patient by patient, without scikit-survival."""

import numpy as np


def survival(time, event, at):
    deaths = np.unique(time[event & (time <= at)])
    return np.prod([1 - (event & (time == t)).sum() / (time >= t).sum() for t in deaths])


def uncensored(time, event, at, before=False):
    """Kaplan–Meier for censoring. At a tie the events come first."""
    losses = np.unique(time[~event & (time < at if before else time <= at)])
    lost = [(~event & (time == t)).sum() for t in losses]
    return np.prod([1 - count / (count + (time > t).sum()) for t, count in zip(losses, lost, strict=True)])


def brier(time, event, predicted, at):
    total = 0.0
    for own, died, chance in zip(time, event, predicted, strict=True):
        if own > at:
            total += (1 - chance) ** 2 / uncensored(time, event, at)
        elif died:
            total += chance**2 / uncensored(time, event, own, before=True)
    return total / len(time)


def _ordered_share(risk, pairs):
    credit = [weight * (1 + np.sign(risk[i] - risk[j])) / 2 for i, j, weight in pairs]
    return sum(credit) / sum(weight for *_, weight in pairs)


def concordance(time, event, risk, horizon=None):
    """Harrell's, or with a horizon Uno's."""
    pairs = [
        (i, j, 1 if horizon is None else uncensored(time, event, time[i], before=True) ** -2)
        for i in np.flatnonzero(event & (time <= (horizon or np.inf)))
        for j in np.flatnonzero((time > time[i]) | ((time == time[i]) & ~event))
    ]
    return _ordered_share(risk, pairs)


def auc(time, event, risk, at):
    pairs = [
        (i, j, 1 / uncensored(time, event, time[i], before=True))
        for i in np.flatnonzero(event & (time <= at))
        for j in np.flatnonzero(time > at)
    ]
    return _ordered_share(risk, pairs)
