"""Vector arithmetic that compiles to SIMD instructions.

BLAS is avoided because its results depend on the number of threads, and libm's exp and log because loops
that call them are not vectorised.
"""

import math

import numpy as np

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.sampling.kernels.compiling import inner_loop

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
# Leaves room to sum and square the results.
LARGEST_EXPONENT = 300.0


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


@inner_loop
def dot_log(weights: Floats, positive: Floats) -> float:
    """Σ weights · log(positive)."""
    total = 0.0
    for i in range(len(weights)):
        bits = np.float64(positive[i]).view(np.int64)
        twos = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
        mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
        ratio = (mantissa - 1) / (mantissa + 1)
        series = 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (ratio * ratio) + coefficient
        total += weights[i] * (ratio * series + np.int32(twos) * _LOG_2)
    return total


@inner_loop
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner_loop
def add_scaled(out: Floats, scale: float, values: Floats) -> None:
    for i in range(len(values)):
        out[i] += scale * values[i]


@inner_loop
def copy_into(out: Floats, values: Floats) -> None:
    for i in range(len(values)):
        out[i] = values[i]


@inner_loop
def clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@inner_loop
def dot_rows(out: Floats, rows: Floats, vector: Floats) -> None:
    """out = rows @ vector, four rows at a time so that each load of the vector serves four."""
    count, length = rows.shape
    for block in range(count // 4):
        j = 4 * block
        first = second = third = fourth = 0.0
        for i in range(length):
            first += rows[j, i] * vector[i]
            second += rows[j + 1, i] * vector[i]
            third += rows[j + 2, i] * vector[i]
            fourth += rows[j + 3, i] * vector[i]
        out[j], out[j + 1], out[j + 2], out[j + 3] = first, second, third, fourth
    for j in range(count - count % 4, count):
        out[j] = dot(rows[j], vector)


@inner_loop
def add_rows(out: Floats, scales: Floats, rows: Floats) -> None:
    """out += scales @ rows, four rows at a time so that each store serves four."""
    count, length = rows.shape
    for block in range(count // 4):
        j = 4 * block
        a, b, c, d = scales[j], scales[j + 1], scales[j + 2], scales[j + 3]
        for i in range(length):
            out[i] += a * rows[j, i] + b * rows[j + 1, i] + c * rows[j + 2, i] + d * rows[j + 3, i]
    for j in range(count - count % 4, count):
        add_scaled(out, scales[j], rows[j])
