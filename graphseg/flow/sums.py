"""Sums that keep their rounding error, so that small terms survive when large ones cancel."""

import math

import numpy as np

from graphseg._arrays import Array, Mask, sealed
from graphseg._jit import lean_kernel, step


@step
def add(total: float, error: float, term: float) -> tuple[float, float]:
    """Add a term to total + error, by Knuth's error-free sum."""
    rounded = total + term
    part = rounded - total
    return rounded, error + ((total - (rounded - part)) + (term - part))


def finite_sum(*arrays: Array) -> float:
    """Add the finite values: exactly if all are integers, else in twice a float's precision."""
    return masked_sum(*((values, np.ones(len(values), bool)) for values in arrays))


def masked_sum(*pairs: tuple[Array, Mask]) -> float:
    """Return the `finite_sum` of the values that each mask picks from its array."""
    whole = 0
    parts: list[float] = []
    for values, mask in pairs:
        # Only one kind of array gets to the kernels, so each compiles once.
        arrays = sealed(np.ascontiguousarray(values).view()), sealed(mask.view())
        if values.dtype.kind == "i":
            high, low = _sum_integers(*arrays)
            whole += (high << 32) + low
        else:
            parts += filter(None, _sum_floats(*arrays))
    return math.fsum([whole - int(float(whole)), whole, *parts]) if parts else whole


@lean_kernel
def _sum_integers(values: Array, mask: Mask) -> tuple[int, int]:
    high = low = 0
    for i in range(len(values)):
        high += (values[i] >> 32) * mask[i]
        low += (values[i] & 0xFFFFFFFF) * mask[i]
    return high, low


@lean_kernel
def _sum_floats(values: Array, mask: Mask) -> tuple[float, float]:
    total = error = 0.0
    for i in range(len(values)):
        if mask[i] and abs(values[i]) < np.inf:
            total, error = add(total, error, values[i])
    return total, error
