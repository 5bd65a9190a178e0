"""Working on a little of a large matrix at a time, so that temporary arrays stay small."""

from collections.abc import Iterator

_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 100_000, 16


def blocks(count: int, length: int) -> Iterator[slice]:
    """Slices that cover `count` vectors of this length."""
    size = max(_CELLS_AT_ONCE // max(length, 1), _FEWEST_AT_ONCE)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
