"""Triangle inequalities: any three signs a, b, c have ab + bc + ca ≥ -1, which vectors may not.

A *literal* is a sign or its negative, and is written 2·sign + (whether it is negated).

The multipliers follow a primal-dual method, like that of Chambolle and Pock (2011): each moves with
its violation, and the sweep sees it moved further, which damps the oscillation. A triangle's step
is smaller if its vectors are easily moved, or are shared by many other triangles.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, signed, single, step, summing_step, unsigned

CORNERS = 3
NO_SIGN = -1
# A triangle is added only if it is violated by this much.
LEAST_VIOLATION = single(0.12)
# It is dropped once its multiplier is below this many steps.
LEAST_STEPS = 0.3
# The sweep sees a multiplier so many further moves ahead.
EXTRAPOLATION = single(4)
# A step is this over Σ (BASE_LOAD + triangles at the corner) / |y|, for the three corners.
STEP_SIZE = 2.8
BASE_LOAD = 4


class Triangles(NamedTuple):
    """A pool of inequalities, of which the first ``n_used[0]`` are in use.

    Attributes
    ----------
    literals
        Three for each, of different signs.
    multipliers, extrapolated
        The multiplier that each keeps, and the one with which it is in the Lagrangian.
    steps
        What a unit of violation adds to its multiplier.
    """

    n_used: Array
    literals: Array
    multipliers: Array
    extrapolated: Array
    steps: Array

    @classmethod
    def empty(cls, capacity: int) -> "Triangles":
        """Return a pool with room for so many."""
        literals = np.empty((capacity, CORNERS), np.uint16)
        return cls(np.zeros(1, np.int64), literals, *np.empty((3, capacity), np.float32))


@step
def subtract_triangles(triangles: Triangles, matrix: Array) -> float:
    """Take multiplier·(ab + bc + ca) of each from a form. Return the sum of the multipliers."""
    literals = triangles.literals
    total = 0.0
    for t in range(triangles.n_used[0]):
        total += triangles.extrapolated[t]
        half = single(0.5) * triangles.extrapolated[t]
        a, b, c = literals[t, 0], literals[t, 1], literals[t, 2]
        _subtract(matrix, a, b, half)
        _subtract(matrix, b, c, half)
        _subtract(matrix, c, a, half)
    return total


@step
def update_triangles(triangles: Triangles, gram: Array) -> None:
    """Move each multiplier with its violation."""
    literals = triangles.literals
    for t in range(triangles.n_used[0]):
        a, b, c = literals[t, 0], literals[t, 1], literals[t, 2]
        total = _entry(gram, a, b) + _entry(gram, b, c) + _entry(gram, c, a)
        move = triangles.steps[t] * (single(-1) - total)
        multiplier = max(triangles.multipliers[t] + move, single(0))
        triangles.multipliers[t] = multiplier
        triangles.extrapolated[t] = max(multiplier + EXTRAPOLATION * move, single(0))


@step
def inherit_triangles(parent: Triangles, child: Triangles, fixed: int, is_negated: bool) -> None:
    """Fill a pool with a parent's triangles, after one sign is merged into the anchor."""
    for t in range(parent.n_used[0]):
        a = _after_merging(parent.literals[t, 0], fixed, is_negated)
        b = _after_merging(parent.literals[t, 1], fixed, is_negated)
        c = _after_merging(parent.literals[t, 2], fixed, is_negated)
        are_distinct = a >> 1 != b >> 1 and b >> 1 != c >> 1 and c >> 1 != a >> 1
        if are_distinct and parent.multipliers[t] > LEAST_STEPS * parent.steps[t]:
            _append(child, a, b, c, parent.multipliers[t])
            child.steps[child.n_used[0] - 1] = parent.steps[t]


@kernel
def renew_triangles(
    triangles: Triangles, gram: Array, duals: Array, width: int, thirds: Array, loads: Array
) -> None:
    """Drop the idle triangles, add violated ones, and choose all their steps.

    `thirds` is working memory: for two signs, the third of some triangle. So is `loads`.
    """
    n = len(duals)
    for i in range(n):
        loads[i] = BASE_LOAD
        for j in range(n):
            thirds[i, j] = NO_SIGN
    _drop_idle(triangles, thirds)
    for i in range(n):
        _separate(triangles, gram, i, n, width, thirds)

    literals = triangles.literals
    for t in range(triangles.n_used[0]):
        for corner in range(CORNERS):
            loads[literals[t, corner] >> 1] += 1
    for i in range(n):
        loads[i] /= abs(duals[i])
    for t in range(triangles.n_used[0]):
        load = loads[literals[t, 0] >> 1] + loads[literals[t, 1] >> 1] + loads[literals[t, 2] >> 1]
        triangles.steps[t] = STEP_SIZE / load


@step
def _drop_idle(triangles: Triangles, thirds: Array) -> None:
    literals = triangles.literals
    before = triangles.n_used[0]
    triangles.n_used[0] = 0
    for t in range(before):
        multiplier = triangles.multipliers[t]
        if multiplier > LEAST_STEPS * triangles.steps[t] and triangles.extrapolated[t] > 0:
            a, b, c = signed(literals[t, 0]), signed(literals[t, 1]), signed(literals[t, 2])
            _append(triangles, a, b, c, multiplier)
            _mark(thirds, a >> 1, b >> 1, c >> 1)


@step
def _separate(triangles: Triangles, gram: Array, i: int, n: int, width: int, thirds: Array) -> None:
    """Add triangles at one sign, each of them more violated than those that came before it.

    It tries the next half of the signs, in a cycle, so that each pair is tried from one end.
    """
    record = single(-1) - LEAST_VIOLATION
    own = gram[i]
    for ahead in range(i + 1, i + 1 + n // 2):
        j = ahead if ahead < n else ahead - n
        other = gram[j]
        if not _count_below(own[j], own, other, width, record):
            continue
        k, least = 0, single(0)
        for third in range(n):
            total = _total(own[j], own[third], other[third])
            if total < least:
                k, least = third, total
        if thirds[i, j] != k and triangles.n_used[0] < len(triangles.literals):
            record = least
            _append(triangles, 2 * i, 2 * j + (own[j] > 0), 2 * k + (own[k] > 0), single(0))
            _mark(thirds, i, j, k)


@summing_step
def _count_below(between: float, own: Array, other: Array, width: int, record: float) -> float:
    """Count the third signs with which two others have a total below a record."""
    count = single(0)
    for k in range(width):
        count += single(1) if _total(between, own[k], other[k]) < record else single(0)
    return count


@step
def _total(ij: float, ik: float, jk: float) -> float:
    """Return ab + bc + ca for the literals that make ab and ca negative. No others can fail."""
    turned = jk if (ij > 0) == (ik > 0) else -jk
    return turned - abs(ij) - abs(ik)


@step
def _append(triangles: Triangles, a: int, b: int, c: int, multiplier: float) -> None:
    t = triangles.n_used[0]
    triangles.literals[t, 0], triangles.literals[t, 1], triangles.literals[t, 2] = a, b, c
    triangles.multipliers[t] = triangles.extrapolated[t] = multiplier
    triangles.n_used[0] = t + 1


@step
def _after_merging(literal: int, fixed: int, is_negated: bool) -> int:
    if literal >> 1 == fixed:
        return signed((literal & 1) ^ is_negated)
    return signed(literal) - 2 * (literal >> 1 > fixed)


@step
def _mark(thirds: Array, i: int, j: int, k: int) -> None:
    thirds[i, j] = thirds[j, i] = k
    thirds[j, k] = thirds[k, j] = i
    thirds[k, i] = thirds[i, k] = j


@step
def _entry(gram: Array, a: int, b: int) -> float:
    """Return the product of two literals."""
    product: float = _polarity(a, b) * gram[unsigned(a >> 1), unsigned(b >> 1)]
    return product


@step
def _subtract(matrix: Array, a: int, b: int, amount: float) -> None:
    i, j = unsigned(a >> 1), unsigned(b >> 1)
    matrix[i, j] = matrix[j, i] = matrix[i, j] - _polarity(a, b) * amount


@step
def _polarity(a: int, b: int) -> float:
    return single(1 - 2 * ((a ^ b) & 1))
