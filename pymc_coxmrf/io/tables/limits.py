"""The largest input that is accepted, set well above real use."""

from pymc_coxmrf.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 500_000
MAX_FEATURES = 500_000
MAX_CELLS = 500_000_000

# A compressed file may always unpack to the first size, and past it to this multiple of its own size.
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_COMPRESSION = 200


def check_unpacked(size: int, packed_size: int, source: str) -> None:
    if size > (limit := min(MAX_BYTES, max(UNPACKED_ALLOWANCE, MAX_COMPRESSION * packed_size))):
        raise InputError(
            f"{source} unpacks to more than {limit:,} bytes, too much for its compressed size. "
            f"If that is right, unpack it first; plain text may have up to {MAX_BYTES:,} bytes."
        )


def check_limit(count: int, limit: int, unit: str, source: str) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {unit}; the limit is {limit:,}.")


def check_shape(rows: int, columns: int, source: str) -> None:
    check_limit(columns, MAX_COLUMNS, "columns", source)
    check_limit(rows * columns, MAX_CELLS, "cells", source)
