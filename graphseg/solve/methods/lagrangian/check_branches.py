"""Follow the log of a Lagrangian tree, and work out each branch's bound from its flow alone.

The search is run again, and trusted with nothing. The checker keeps its own stack of branches, each
with a state for every node and a range [a, b] of z. For any set S of a branch:

    H(x) ≥ λ·x + min(H(t) - λ·t)     for any multiplier λ,
    -z² ≥ a·b - (a + b)·z            since a ≤ z ≤ b,
    cut(S) ≥ the net flow out of S   for any flow within the capacities.

The right sides are modular. So the subproblem's sum is at least a constant plus a *reduced cost*
for each node of S, which is least if S takes just the free nodes whose reduced cost is negative.
That is the branch's bound, and it holds whatever multipliers and flow the log gives. It is worked
out in floats, and raised by `FORGIVEN_ROUNDING` times the sizes of its terms.

A branch may end only if it is empty, if its bound is not negative, or if it holds a single set,
which the caller then judges. Any other may fix the nodes whose reduced costs rule out their other
side, and must then give way to two children that cover the rest.

If only connected sets count, a set also pays the positive reduced costs on a path between any two
of its nodes, and has that path's mass. A branch may end if no path within the bound and the limit
joins two nodes that are fixed in, and may fix out the free nodes to which none leads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.solve.certificate.claims import require
from graphseg.solve.methods.lagrangian.branching.log import (
    CANDIDATE,
    CLOSED,
    NARROWED,
    SEVERED,
    SPLIT_Z,
)
from graphseg.solve.methods.lagrangian.branching.search import ENOUGH_CANDIDATES, Batch, search_tree
from graphseg.solve.methods.lagrangian.check_reach import (
    Reach,
    fits_the_limit,
    may_be_connected,
    new_reach,
)
from graphseg.solve.methods.lagrangian.subproblem import (
    FIXED_IN,
    FIXED_OUT,
    FREE,
    Connectivity,
    ConvexTerm,
    Subproblem,
)

# A bound is forgiven this share of the sizes of its terms, for the checker's own rounding.
FORGIVEN_ROUNDING = 1e-14
# In place of the number of open branches: a step of the log is not justified.
FAULT = -1
# The columns of a range.
_LOW = 0
_HIGH = 1


class _Inequality(NamedTuple):
    """The subproblem, as the kernel reads it."""

    tails: Array
    heads: Array
    capacities: Floats
    unary: Floats
    masses: Floats  # by node: each x, and then z
    x_ranges: Floats  # where each H is finite, with room for rounding
    z_offset: float
    connectivity: Connectivity


class _Claims(NamedTuple):
    """A row for each branch: a `BranchLog`, in the units of the subproblem."""

    actions: Array
    z_splits: Floats
    multipliers: Floats
    constants: Floats  # the subproblem's, plus the intercepts of the tangents
    states: Array
    residuals: Array  # still in the flow's units
    unit: float


class _OpenBranches(NamedTuple):
    """A stack, with a row for each branch."""

    states: Array
    z_ranges: Floats


def unproved_sets(subproblem: Subproblem, n_wanted: int = ENOUGH_CANDIDATES) -> Iterator[Mask]:
    """Yield batches of sets, among which is every one that fails the subproblem's inequality."""
    inequality = _inequality_of(subproblem)
    reduced_costs = np.zeros(len(subproblem.unary))
    reach = new_reach(len(subproblem.unary))
    stack = _OpenBranches(np.array([subproblem.fixed], np.int8), np.array([subproblem.z_range]))
    n_open = 1
    for batch in search_tree(subproblem, keeps_log=True, n_wanted=n_wanted):
        claims = _claims_of(subproblem, batch)
        stack = _with_room(stack, n_open, n_more=len(claims.actions) + 1)
        n_open = _follow(inequality, claims, stack, n_open, reduced_costs, reach)
        require(n_open != FAULT, "a branch's flow does not prove what the search took from it")
        yield claims.states[claims.actions == CANDIDATE] == FIXED_IN
        if not len(subproblem.connectivity.first):
            yield batch.candidates  # which only serve to refuse a false claim early
    require(n_open == 0, "the search left branches open")


def _inequality_of(subproblem: Subproblem) -> _Inequality:
    arcs = subproblem.network.arcs
    x_ranges = np.empty((len(subproblem.convex), 2))
    for k, term in enumerate(subproblem.convex):
        noise = EPSILON * len(term.mass) * abs(term.mass).sum()
        x_ranges[k] = term.xs[0] - noise, term.xs[-1] + noise
    return _Inequality(
        tails=arcs.head[arcs.reverse],
        heads=arcs.head,
        capacities=subproblem.capacities,
        unary=subproblem.unary.copy(),  # always writable, so that the kernel is compiled once
        masses=np.column_stack([*(term.mass for term in subproblem.convex), subproblem.z]),
        x_ranges=x_ranges,
        z_offset=subproblem.z_offset,
        connectivity=subproblem.connectivity,
    )


def _claims_of(subproblem: Subproblem, batch: Batch) -> _Claims:
    log = batch.log
    multipliers = np.ascontiguousarray(log.multipliers[:, : len(subproblem.convex)] * batch.unit)
    intercepts = np.zeros(len(log.actions))
    for term, slopes in zip(subproblem.convex, multipliers.T, strict=True):
        intercepts += _intercepts(term, slopes)
    return _Claims(
        actions=log.actions,
        z_splits=log.z_splits * batch.unit**0.5,
        multipliers=multipliers,
        constants=subproblem.constant + intercepts,
        states=log.states,
        residuals=log.residuals,
        unit=batch.unit,
    )


def _intercepts(term: ConvexTerm, slopes: Floats) -> Floats:
    """Return, for each slope, a lower bound on H(x) - slope·x.

    If H is convex, the least is at the first corner after which H is as steep. Rounding may leave
    H not quite convex. It can then dip below that tangent, but only until all its later slopes are
    as steep, and by no more than it falls behind the running maximum of its slopes.
    """
    widths = np.diff(term.xs)
    own_slopes = np.diff(term.ys) / widths
    steepest_so_far = np.maximum.accumulate(own_slopes)
    flattest_to_come = np.minimum.accumulate(own_slopes[::-1])[::-1]
    corner = np.searchsorted(steepest_so_far, slopes)
    last_corner = np.searchsorted(flattest_to_come, slopes).clip(min=corner)
    fallen_behind = np.r_[0, ((steepest_so_far - own_slopes) * widths).cumsum()]
    dip = fallen_behind[last_corner] - fallen_behind[corner]
    return np.asarray(term.ys[corner] - slopes * term.xs[corner] - dip)


def _with_room(stack: _OpenBranches, n_open: int, n_more: int) -> _OpenBranches:
    """Return a copy of the open branches, with rows for some more."""
    new_rows = (0, n_more), (0, 0)
    return _OpenBranches(*(np.pad(column[:n_open], new_rows) for column in stack))


@kernel
def _follow(
    inequality: _Inequality,
    claims: _Claims,
    stack: _OpenBranches,
    n_open: int,
    reduced_costs: Floats,
    reach: Reach,
) -> int:
    """Take each row as that of the top branch. Return how many are then open, or FAULT."""
    connectivity = inequality.connectivity
    for row in range(len(claims.actions)):
        if n_open == 0:
            return FAULT
        n_open -= 1
        state = stack.states[n_open]
        z_range = stack.z_ranges[n_open]
        action = claims.actions[row]

        if action in (SEVERED, NARROWED):
            is_joined = fits_the_limit(connectivity, state, reach)
            if action == SEVERED and not is_joined:
                continue
            _fix_out_of_reach(state, claims.states[row], reach)
            if action == SEVERED or not _is_as_claimed(state, claims.states[row]):
                return FAULT
            n_open += 1
            continue

        bound = np.inf
        if _may_hold_a_set(inequality, state):
            _narrow_z_range(inequality, state, z_range)
            bound = _bound(inequality, claims, row, state, z_range, reduced_costs)
        if action == CLOSED and bound >= 0:
            continue
        if action == CANDIDATE and _is_only_set(state, claims.states[row]):
            continue
        if len(connectivity.first) and bound < 0:
            is_joined = may_be_connected(connectivity, state, reduced_costs, -bound, reach)
            if action == CLOSED and not is_joined:
                continue
            _fix_out_of_reach(state, claims.states[row], reach)
        if not _fix_nodes(state, claims.states[row], bound, reduced_costs):
            return FAULT

        # The branch stays as one child, and a copy above it is the other.
        upper_state = stack.states[n_open + 1]
        upper_z_range = stack.z_ranges[n_open + 1]
        for u in range(len(state)):
            upper_state[u] = state[u]
        upper_z_range[_LOW] = z_range[_LOW]
        upper_z_range[_HIGH] = z_range[_HIGH]
        if action == SPLIT_Z:
            split = min(max(claims.z_splits[row], z_range[_LOW]), z_range[_HIGH])
            z_range[_HIGH] = split
            upper_z_range[_LOW] = split
        elif 0 <= action < len(state):
            state[action] = FIXED_OUT
            upper_state[action] = FIXED_IN
        else:
            return FAULT
        n_open += 2
    return n_open


@step
def _is_only_set(state: Array, claimed: Array) -> bool:
    """Tell whether a branch has no free node, and its set is the one in the log."""
    is_only = True
    for u in range(len(state)):
        is_only &= (state[u] != FREE) & (state[u] == claimed[u])
    return is_only


@step
def _fix_nodes(state: Array, claimed: Array, bound: float, reduced_costs: Floats) -> bool:
    """Take the states in the log, and tell whether each change is justified.

    A free node may be fixed on one side if, with it on the other, the bound would not be negative.
    """
    for u in range(len(state)):
        if claimed[u] == state[u]:
            continue
        if state[u] != FREE or not (claimed[u] == FIXED_OUT or claimed[u] == FIXED_IN):
            return False
        rise = reduced_costs[u] if claimed[u] == FIXED_OUT else -reduced_costs[u]
        if not bound + max(rise, 0.0) >= 0:
            return False
        state[u] = claimed[u]
    return True


@step
def _fix_out_of_reach(state: Array, claimed: Array, reach: Reach) -> None:
    """Fix out the free nodes that the log does, if they are beyond reach."""
    for u in range(len(state)):
        if state[u] == FREE and claimed[u] == FIXED_OUT and not reach.is_within[u]:
            state[u] = FIXED_OUT


@step
def _is_as_claimed(state: Array, claimed: Array) -> bool:
    is_same = True
    for u in range(len(state)):
        is_same &= state[u] == claimed[u]
    return is_same


@step
def _mass_range(masses: Floats, k: int, offset: float, state: Array) -> tuple[float, float]:
    """Return the least and the greatest of one mass among a branch's sets."""
    inside = offset
    least = 0.0
    most = 0.0
    for u in range(len(state)):  # states follow no pattern, so products are faster than branches
        inside += masses[u, k] * (state[u] == FIXED_IN)
        least += min(masses[u, k], 0.0) * (state[u] == FREE)
        most += max(masses[u, k], 0.0) * (state[u] == FREE)
    return inside + least, inside + most


@step
def _may_hold_a_set(inequality: _Inequality, state: Array) -> bool:
    """Tell whether some node may be inside, and each x may lie where its H is finite."""
    x_ranges = inequality.x_ranges
    for k in range(len(x_ranges)):
        least, most = _mass_range(inequality.masses, k, np.float64(0), state)
        if least > x_ranges[k, _HIGH] or most < x_ranges[k, _LOW]:
            return False
    n_fixed_out = 0
    for u in range(len(state)):
        n_fixed_out += state[u] == FIXED_OUT
    return n_fixed_out < len(state)


@step
def _narrow_z_range(inequality: _Inequality, state: Array, z_range: Floats) -> None:
    """Narrow the range of z to what the nodes' states allow."""
    z_column = len(inequality.x_ranges)
    least, most = _mass_range(inequality.masses, z_column, inequality.z_offset, state)
    low, high = z_range[_LOW], z_range[_HIGH]
    z_range[_LOW] = min(max(least, low), high)
    z_range[_HIGH] = min(max(most, low), high)


@step
def _bound(
    inequality: _Inequality,
    claims: _Claims,
    row: int,
    state: Array,
    z_range: Floats,
    reduced_costs: Floats,
) -> float:
    """Return a branch's bound, and fill in the reduced costs."""
    masses = inequality.masses
    z_column = len(inequality.x_ranges)
    secant = z_range[_LOW] + z_range[_HIGH]
    bound = claims.constants[row] + z_range[_LOW] * z_range[_HIGH] - secant * inequality.z_offset
    size = abs(claims.constants[row]) + secant * secant

    for u in range(len(state)):
        reduced_costs[u] = inequality.unary[u] - secant * masses[u, z_column]
        for k in range(z_column):
            reduced_costs[u] += claims.multipliers[row, k] * masses[u, k]
        size += abs(reduced_costs[u])

    # An arc that cannot leave the set carries nothing, and one with a fixed end is saturated.
    for a in range(len(inequality.tails)):
        u, v = inequality.tails[a], inequality.heads[a]
        if (state[u] != FIXED_OUT) & (state[v] != FIXED_IN):
            capacity = inequality.capacities[a]
            flow = capacity
            if (state[u] == FREE) & (state[v] == FREE):
                units = np.floor(capacity / claims.unit) - claims.residuals[row, a]
                flow = min(max(units * claims.unit, 0.0), capacity)
            reduced_costs[u] += flow
            reduced_costs[v] -= flow
            size += flow

    for u in range(len(state)):
        if state[u] == FIXED_IN:
            bound += reduced_costs[u]
        elif state[u] == FREE:
            bound += min(reduced_costs[u], 0.0)
    return bound + FORGIVEN_ROUNDING * size  # type: ignore[no-any-return]
