"""Working on a little of a large matrix at a time, so that temporary arrays stay small."""

from collections.abc import Iterator

# The largest matrix to invert. Beyond it, the features with the smallest effects count as noise by patient.
MOST_DIMENSIONS = 2500
_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 100_000, 16
_WIDER, _SHORTEST = 10, 200


def blocks(count: int, length: int) -> Iterator[slice]:
    """Slices that cover `count` vectors of this length."""
    size = max(_CELLS_AT_ONCE // max(length, 1), _FEWEST_AT_ONCE)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def wide_blocks(count: int, length: int) -> Iterator[slice]:
    """For products of matrices, which are several times faster in larger blocks."""
    return blocks(count, max(length // _WIDER, _SHORTEST))
