"""Sums that keep their rounding error, so that small terms survive when large ones cancel."""

import math

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, step


@step
def add(total: float, error: float, term: float) -> tuple[float, float]:
    """Add a term to total + error, by Knuth's error-free sum."""
    rounded = total + term
    part = rounded - total
    return rounded, error + ((total - (rounded - part)) + (term - part))


def finite_sum(*arrays: Array) -> float:
    """Add the finite values: exactly if all are integers, else in twice a float's precision."""
    whole = 0
    parts: list[float] = []
    for values in arrays:
        if values.dtype.kind == "i":
            high, low = _sum_integers(values)
            whole += (high << 32) + low
        else:
            parts += filter(None, _sum_floats(values))
    return math.fsum([whole - int(float(whole)), whole, *parts]) if parts else whole


@kernel
def _sum_integers(values: Array) -> tuple[int, int]:
    high = low = 0
    for value in values:
        high += value >> 32
        low += value & 0xFFFFFFFF
    return high, low


@kernel
def _sum_floats(values: Array) -> tuple[float, float]:
    total = error = 0.0
    for value in values:
        if abs(value) < np.inf:
            total, error = add(total, error, value)
    return total, error
