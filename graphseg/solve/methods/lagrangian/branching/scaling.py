"""A subproblem in the integer units of a flow, and the convex terms as the kernel reads them.

All terms are multiplied by a power of 4 and z by its square root, so scaling rounds nothing. The
capacities, the unary terms and the constant are then rounded down to integers.
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import step
from graphseg.solve.methods.lagrangian.subproblem import ConvexTerm, Subproblem

# All terms add up to about 2**TOTAL_BITS units, and the multipliers to at most 2**MULTIPLIER_BITS.
TOTAL_BITS = 50
MULTIPLIER_BITS = 60
# A mass of zeros counts as this large, so that it can be divided by.
MIN_MASS_SIZE = 1e-100


class SharedTerms(NamedTuple):
    """What is the same in all branches. The corners of all the H stand in a row."""

    masses: Floats  # by node: each x, and then z
    mass_sizes: Floats  # the sum of the absolute values in each of those columns
    starts: Array  # where the corners of each H begin, and where the last end
    xs: Floats
    ys: Floats
    slopes: Floats  # after each corner; infinite after the last of an H
    edge_weights: Floats  # by arc: its capacity and its reverse's, which guide the branching
    max_multiplied: float  # the most that a multiplier may add to all unary terms together


class ScaledSubproblem(NamedTuple):
    """The shared terms, and those of the root branch."""

    shared: SharedTerms
    capacities: Array
    unary: Array
    constant: int
    z_offset: float
    z_range: Floats
    unit: float  # what 1 stands for


def scale_to_integers(subproblem: Subproblem) -> ScaledSubproblem:
    """Scale a subproblem. If it has no convex term it gets one of zeros, which the kernel needs."""
    zero_term = ConvexTerm(np.zeros(len(subproblem.unary)), np.zeros(1), np.zeros(1))
    convex = subproblem.convex or (zero_term,)
    capacities = subproblem.capacities
    big_m = subproblem.big_m
    _, exponent = math.frexp(big_m + capacities.sum())
    scale = 4.0 ** ((TOTAL_BITS - exponent) // 2)
    z_scale = scale**0.5

    # An edge that cannot be cut guides the branching only as much as the heaviest other does.
    edge_weights = capacities + capacities[subproblem.network.arcs.reverse]
    heaviest = edge_weights.max(initial=0, where=edge_weights < big_m) or 1.0
    masses = np.column_stack([*(term.mass for term in convex), subproblem.z * z_scale])
    shared = SharedTerms(
        masses=masses,
        mass_sizes=np.maximum(abs(masses).sum(axis=0), MIN_MASS_SIZE),
        starts=np.cumsum([0, *(len(term.xs) for term in convex)]),
        xs=np.concatenate([term.xs for term in convex], dtype=float),
        ys=np.concatenate([term.ys * scale for term in convex]),
        slopes=np.concatenate([_slopes(term.xs, term.ys * scale) for term in convex]),
        edge_weights=np.minimum(edge_weights, heaviest) * scale,
        max_multiplied=2.0**MULTIPLIER_BITS / len(convex),
    )
    return ScaledSubproblem(
        shared=shared,
        capacities=np.floor(capacities * scale).astype(np.int64),
        unary=np.floor(subproblem.unary * scale).astype(np.int64),
        constant=math.floor(subproblem.constant * scale),
        z_offset=subproblem.z_offset * z_scale,
        z_range=np.array(subproblem.z_range) * z_scale,
        unit=1 / scale,
    )


def _slopes(xs: Floats, ys: Floats) -> Floats:
    """Return the slope after each corner. They never fall, whatever the rounding."""
    return np.append(np.maximum.accumulate(np.diff(ys) / np.diff(xs)), np.inf)


@step
def touching_corner(shared: SharedTerms, k: int, slope: float) -> int:
    """Return the corner at which a tangent of this slope touches the kth H."""
    return _first_above(shared.slopes, shared.starts[k], shared.starts[k + 1] - 1, slope)


@step
def intercept(shared: SharedTerms, k: int, slope: float) -> float:
    """Return the value at 0 of the tangent of the kth H that has this slope."""
    corner = touching_corner(shared, k, slope)
    return shared.ys[corner] - slope * shared.xs[corner]  # type: ignore[no-any-return]


@step
def height_and_slopes(shared: SharedTerms, k: int, x: float) -> tuple[float, float, float]:
    """Return the kth H at x, and its slopes before and after. Out of range, all are infinite."""
    start = shared.starts[k]
    corner = _first_above(shared.xs, start, shared.starts[k + 1], x) - 1
    if corner < start:
        return np.inf, -np.inf, -np.inf
    after = shared.slopes[corner]
    if x > shared.xs[corner]:
        return shared.ys[corner] + after * (x - shared.xs[corner]), after, after
    before = shared.slopes[corner - 1] if corner > start else -np.inf
    return shared.ys[corner], before, after


@step
def _first_above(values: Floats, start: int, stop: int, limit: float) -> int:
    """Return where some rising values first exceed a limit, or `stop` if they never do."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] > limit:
            stop = middle
        else:
            start = middle + 1
    return start
