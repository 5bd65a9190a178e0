"""The one exception that bad input raises, and the checks of plain arguments."""

from numbers import Integral
from secrets import randbits


class InputError(ValueError):
    """The data, graph, settings or model cannot be used as given; the message says what to change."""


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        least = 0 if name in ("tune", "random_seed") else 1
        if count is not None and (not isinstance(count, Integral) or count < least):
            raise InputError(f"{name} must be a whole number of at least {least}, not {count!r}.")


def checked_seed(seed: int | None) -> int:
    """The seed, or a new one that can be recorded."""
    check_counts(random_seed=seed)
    return randbits(32) if seed is None else int(seed)
