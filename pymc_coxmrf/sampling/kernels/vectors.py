"""Vector arithmetic that compiles to SIMD instructions.

BLAS is avoided because its results depend on the number of threads, and libm's exp and log because loops
that call them are not vectorised.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pymc_coxmrf._typing import Floats, Singles
from pymc_coxmrf.sampling.kernels.compiling import inlined, inner_loop

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
# Leaves room to sum and square the results.
LARGEST_EXPONENT = 300.0

type Numbers = Floats | Singles


@inner_loop
def exp_into(out: Floats, values: Floats) -> None:
    for i in range(len(values)):
        value = min(max(values[i], -LARGEST_EXPONENT), LARGEST_EXPONENT)
        twos = np.rint(value / _LOG_2)
        rest = value - twos * _LOG_2
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        exponent = np.int64(np.int32(twos)) + _EXPONENT_BIAS
        out[i] = series * np.int64(exponent << _MANTISSA_BITS).view(np.float64)


@inlined
def _log(positive: float) -> float:
    bits = np.float64(positive).view(np.int64)
    twos = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(ratio * series + np.int32(twos) * _LOG_2)


@inner_loop
def dot_log(weights: Floats, positive: Floats) -> float:
    """Σ weights · log(positive)."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * _log(positive[i])
    return total


@inner_loop
def sum_log(positive: Floats) -> float:
    total = 0.0
    for i in range(len(positive)):
        total += _log(positive[i])
    return total


@inner_loop
def search(increasing: Floats, target: float) -> int:
    """The first position whose value is above the target, or else the length."""
    low, high = 0, len(increasing)
    while low < high:
        middle = (low + high) // 2
        if increasing[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@inner_loop
def dot(left: Numbers, right: Numbers) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner_loop
def add_scaled(out: Numbers, scale: float, values: Numbers) -> None:
    for i in range(len(values)):
        out[i] += scale * values[i]


@inner_loop
def copy_into(out: NDArray[Any], values: NDArray[Any]) -> None:
    for i in range(len(values)):
        out[i] = values[i]


@inner_loop
def clear(out: Numbers) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@inner_loop
def dot_rows(out: Numbers, rows: Numbers, vector: Numbers) -> None:
    """out = rows @ vector, four rows at a time so that each load of the vector serves four."""
    count, length = rows.shape
    for block in range(count // 4):
        j = 4 * block
        first = second = third = fourth = rows.dtype.type(0)
        for i in range(length):
            first += rows[j, i] * vector[i]
            second += rows[j + 1, i] * vector[i]
            third += rows[j + 2, i] * vector[i]
            fourth += rows[j + 3, i] * vector[i]
        out[j], out[j + 1], out[j + 2], out[j + 3] = first, second, third, fourth
    for j in range(count - count % 4, count):
        out[j] = dot(rows[j], vector)


@inner_loop
def add_rows(out: Numbers, scales: Numbers, rows: Numbers) -> None:
    """out += scales @ rows, four rows at a time so that each store serves four."""
    count, length = rows.shape
    for block in range(count // 4):
        j = 4 * block
        a, b, c, d = scales[j], scales[j + 1], scales[j + 2], scales[j + 3]
        for i in range(length):
            out[i] += a * rows[j, i] + b * rows[j + 1, i] + c * rows[j + 2, i] + d * rows[j + 3, i]
    for j in range(count - count % 4, count):
        add_scaled(out, scales[j], rows[j])
