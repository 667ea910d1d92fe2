"""Sums that keep their rounding error, so that small terms survive when large ones cancel."""

import math

import numpy as np

from graphseg._arrays import Array, Mask, read_only
from graphseg._jit import kernel, step
from graphseg.graph.core import Graph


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


def cut_cost(graph: Graph, unary: Array, mask: Mask) -> float:
    """Return the `finite_sum` of a set's cut and terms, as a float if the weights are."""
    if graph.weights.dtype.kind == unary.dtype.kind == "f":
        edges = graph.tails, graph.heads, graph.weights, graph.directed
        return _float_cost(*edges, read_only(unary), read_only(mask))
    value = finite_sum(graph.weights.compress(graph.leaving(mask)), unary.compress(mask))
    return float(value) if graph.weights.dtype.kind == "f" else value


@kernel
def _float_cost(
    tails: Array, heads: Array, weights: Array, directed: bool, unary: Array, mask: Mask
) -> float:
    total = error = 0.0
    for edge in range(len(tails)):
        tail_in, head_in = mask[np.uint32(tails[edge])], mask[np.uint32(heads[edge])]
        if tail_in != head_in and (tail_in or not directed) and weights[edge] < np.inf:
            total, error = add(total, error, weights[edge])
    for u in range(len(mask)):
        total, error = add(total, error, unary[u] if mask[u] & (abs(unary[u]) < np.inf) else 0.0)
    return total + error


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
