"""The largest input that is accepted, set well above real use."""

from pymc_coxmrf.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 500_000
MAX_FEATURES = 500_000
MAX_CELLS = 500_000_000

# A compressed file may always unpack to the first size, and past it to this multiple of its own size.
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_COMPRESSION = 200


def unpacked_limit(packed_bytes: int) -> int:
    """The number of bytes to which a compressed file of this size may expand."""
    return min(MAX_BYTES, max(UNPACKED_ALLOWANCE, MAX_COMPRESSION * packed_bytes))


def check_limit(count: int, limit: int, unit: str, source: str) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {unit}; the limit is {limit:,}.")


def check_shape(rows: int, columns: int, source: str) -> None:
    check_limit(columns, MAX_COLUMNS, "columns", source)
    check_limit(rows * columns, MAX_CELLS, "cells", source)
