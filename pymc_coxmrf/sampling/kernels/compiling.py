"""The ways in which kernels are compiled."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import is_jitted

from pymc_coxmrf.sampling.kernels.caching import enable_caching

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning: a proposal that
# overflows must be rejected.
_FLOATING_POINT = {"reassoc", "contract", "nsz", "arcp"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that may allocate arrays."""
    return _compile(function, _nrt=True)


def inner_loop[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates nothing, and so need not count references to its arrays."""
    return _compile(function, _nrt=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into its callers, which lets an inner loop's helper return a view."""
    return _compile(function, inline="always")


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    # numba's cache notices changes to a function's own file only. A name that digests the kernels it can
    # call keeps stale machine code from being served.
    callees = sorted(value.__qualname__ for value in function.__globals__.values() if is_jitted(value))
    source = Path(inspect.getfile(function)).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(source + ' '.join(callees).encode()):08x}"
    compiler = numba.njit(fastmath=_FLOATING_POINT, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = compiler(function)
    enable_caching(dispatcher)
    return cast(F, dispatcher)
