"""What counts as a weight, and how numbers become arrays without loss."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, read_only
from graphseg._jit import kernel

# Below these totals no sum inside a solver can overflow.
MAX_INTEGER_TOTAL = 2**58
MAX_FLOAT_TOTAL = 2.0**960


def as_numbers(values: ArrayLike, what: str = "weights") -> Array:
    """Return int64 for integers and float64 for other reals; refuse to round an integer."""
    array = np.asarray(values)
    if array is not values and hasattr(values, "filled") and np.ma.is_masked(values):
        raise ValueError(f"{what} must have no masked entries; fill them in")
    kind = array.dtype.kind
    if kind in "bi" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64, copy=False)
    if kind not in "fuO":
        raise ValueError(f"{what} must be real numbers, not {array.dtype}")
    try:
        floats = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must be real numbers: {error}") from error
    if kind != "f" or array is not values:
        for value in np.asarray(values, dtype=object)[np.abs(floats) >= 2**53]:
            if isinstance(value, Integral) and int(value) != float(value):
                raise ValueError(
                    f"{what}: the integer {value} is too large to keep exact in a float; "
                    "for 'unlimited', use math.inf"
                )
    return floats


def as_exact_floats(values: Array, what: str) -> Array:
    """Return int64 or float64 values as float64; refuse to round an integer."""
    if values.dtype.kind == "i" and (np.abs(values.astype(float)) >= 2**53).any():
        return as_numbers(values.astype(object), what)
    return values.astype(np.float64, copy=False)


def check_weights(weights: Array, edge_name: Callable[[int], str]) -> None:
    """Refuse NaN and negative weights, and totals that could overflow."""
    limit = MAX_FLOAT_TOTAL if weights.dtype.kind == "f" else MAX_INTEGER_TOTAL
    n_bad, n_large = _count_suspects(read_only(weights), limit / (len(weights) or 1))
    if n_bad:
        edge = int(np.argmin(weights >= 0))
        fault = "NaN" if np.isnan(weights[edge]) else f"negative ({weights[edge]})"
        raise ValueError(f"the weight of edge {edge_name(edge)} is {fault}")
    if n_large:
        with np.errstate(over="ignore"):
            total = weights.sum(dtype=np.float64, where=np.isfinite(weights))
        if total > limit:
            raise ValueError(
                f"the weights are too large: they add up to more than {limit:.3g}, the limit for "
                f"exact {weights.dtype} arithmetic; for 'never cut', use math.inf"
            )


@kernel
def are_multiples(values: Array, spacing: float) -> bool:
    """Tell whether floats are all infinite, or whole multiples of a power of two."""
    n_others = 0
    for start in range(0, len(values), 256):  # a run with no exit vectorises
        run = values[start : start + 256]
        for i in range(len(run)):
            n_others += np.rint(run[i] / spacing) * spacing != run[i]
        if n_others:
            break
    return n_others == 0


@kernel
def _count_suspects(weights: Array, large: float) -> tuple[int, int]:
    n_bad = n_large = 0
    for edge in range(len(weights)):
        n_bad += not weights[edge] >= 0
        n_large += weights[edge] > large
    return n_bad, n_large
