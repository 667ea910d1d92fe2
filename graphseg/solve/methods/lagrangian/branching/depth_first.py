"""The loop over the branches, and the choice of how to split one."""

import math
from typing import NamedTuple

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step
from graphseg.solve.methods.lagrangian.branching.bounding import (
    IN_LOWER,
    IN_UPPER,
    MIXTURE,
    POINT_Z,
    Bracket,
    bound_branch,
    propagate_ranges,
    secant_error,
)
from graphseg.solve.methods.lagrangian.branching.log import (
    CANDIDATE,
    CLOSED,
    NARROWED,
    SEVERED,
    SPLIT_Z,
    BranchLog,
)
from graphseg.solve.methods.lagrangian.branching.reach import (
    SOME_INSIDE,
    Paths,
    room_left,
    rule_out_by_mass,
    rule_out_by_tolls,
)
from graphseg.solve.methods.lagrangian.branching.scaling import SharedTerms
from graphseg.solve.methods.lagrangian.branching.separators import Separators, find_separators
from graphseg.solve.methods.lagrangian.branching.stack import (
    Z_HIGH,
    Z_LOW,
    BranchStack,
    Fixing,
    OpenBranch,
    branch_at,
    has_room_above,
    make_child,
)
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FIXED_OUT, FREE, Connectivity

# In place of the number of open branches.
NOT_BEGUN = -1  # the root's nodes are still to be fixed
OUT_OF_ROOM = -2  # a branch had no room for its children

# A call of the kernel ends once it has only so many rows left for candidates.
SPARE_CANDIDATES = 32
# A pass over a branch counts as its nodes and arcs, and so many arcs more.
PASS_OVERHEAD = 20
# A split of the range of z leaves each child at least one part in so many.
Z_SPLIT_PARTS = 50

# A node's score for branching is scaled by these if both of the bracket's sets hold it, if neither
# does, and if its reduced cost has just fixed it.
IN_BOTH_SCORE = 1e-3
IN_NEITHER_SCORE = 1e-6
JUST_FIXED_SCORE = 1e-9
# Among connected sets, it grows by this multiple of the share of the room that the node would take.
MASS_SCORE = 3


class TreeMemory(NamedTuple):
    """All that the kernel writes."""

    stack: BranchStack
    fixing: Fixing
    bracket: Bracket
    paths: Paths
    separators: Separators
    candidates: Mask
    log: BranchLog


@kernel
def explore(
    shared: SharedTerms,
    connectivity: Connectivity | None,
    memory: TreeMemory,
    n_open: int,
    max_arcs: int,
) -> tuple[int, int, int, int]:
    """Process branches from the top of the stack, until there is enough to report.

    Return how many are then open, and the numbers of candidates, of branches and of arcs visited.
    Where `connectivity` is None, Numba does not compile what is behind a direct test of it.
    """
    stack, fixing, bracket, paths, separators, candidates, log = memory
    is_connected = connectivity is not None
    # The set of a minimum cut is seldom connected, so then only single sets are candidates.
    for_cuts = candidates[: 0 if is_connected else len(candidates)]
    n_candidates = signed(0)
    n_branches = signed(0)
    n_arcs = signed(0)

    # Each round begins by making the last branch's children, so that `make_child` is inlined once.
    # The root, with its nodes fixed, is the only child of the whole graph.
    level = signed(0)
    action = signed(CLOSED)
    z_split = 0.0
    n_children = 0
    if n_open == NOT_BEGUN:
        n_open = 0
        n_children = 1
    while True:
        # Child 1 goes above its parent, and child 0 then takes the parent's place.
        for child in range(n_children - 1, -1, -1):
            if action >= 0:
                fixing.states[action] = FIXED_IN if child else FIXED_OUT
            make_child(shared, stack, fixing, level, level + child)
            if action == SPLIT_Z:
                stack.z_ranges[level + child, Z_LOW if child else Z_HIGH] = z_split
        n_open += n_children

        is_log_full = 0 < len(log.actions) == n_branches
        has_enough = n_candidates + SPARE_CANDIDATES >= len(candidates)
        if n_open == 0 or n_arcs > max_arcs or has_enough or is_log_full:
            return n_open, n_candidates, n_branches, n_arcs
        n_open -= 1
        level = n_open
        if not has_room_above(stack, level):
            return OUT_OF_ROOM, n_candidates, n_branches, n_arcs
        branch = branch_at(stack, level)
        n_free = len(branch.nodes)

        bound = math.inf
        n_cuts = 0
        n_ruled_out = 0
        is_rooted = branch.n_inside > 0
        if propagate_ranges(shared, branch):
            if connectivity is not None and is_rooted and action != NARROWED:
                n_ruled_out = rule_out_by_mass(connectivity, branch, paths, fixing.states)
                n_arcs += len(branch.states)
            if not n_ruled_out:
                bound, value, n_candidates, n_cuts = bound_branch(
                    shared, branch, bracket, for_cuts, n_candidates
                )

        is_open = bound < 0
        if is_open:
            _fix_by_reduced_costs(branch.network.excess, bound, fixing.states)
            if connectivity is not None and is_rooted:
                n_too_dear = rule_out_by_tolls(connectivity, branch, bound, paths, fixing.states)
                is_open = n_too_dear != SOME_INSIDE
                n_arcs += 2 * len(branch.states)

        action = CLOSED
        n_children = 0
        if n_ruled_out == SOME_INSIDE:
            action = SEVERED
        elif n_ruled_out:
            action = NARROWED
            n_children = 1
        elif is_open:
            z = bracket.points[MIXTURE, POINT_Z]
            if secant_error(branch.z_range, z) > -value / 2:  # the secant causes most of the gap
                action = SPLIT_Z
                z_split = _away_from_the_ends(branch.z_range, z)
                n_children = 2
            elif n_free:
                action = _branching_node(
                    shared.edge_weights, connectivity, branch, bracket, separators, fixing.states
                )
                n_children = 2
            else:
                # This set must be judged, so it takes the last row if there is no other.
                action = CANDIDATE
                n_candidates = min(n_candidates + 1, len(candidates))
                for node in range(len(branch.states)):
                    candidates[n_candidates - 1, node] = branch.states[node] == FIXED_IN

        if len(log.actions):
            _record(log, n_branches, branch, action, z_split, fixing.states)
        n_branches += 1
        n_arcs += (1 + n_cuts) * (PASS_OVERHEAD + n_free + branch.network.first[n_free])


@step
def _fix_by_reduced_costs(excess: Array, bound: float, states: Array) -> None:
    """Fix each node whose change of side would forgo enough excess to close the branch."""
    for u in range(len(excess)):
        if bound + excess[u] > 0:
            states[u] = FIXED_IN
        elif bound - excess[u] > 0:
            states[u] = FIXED_OUT
        else:
            states[u] = FREE


@step
def _away_from_the_ends(z_range: Floats, z: float) -> float:
    low, high = z_range[Z_LOW], z_range[Z_HIGH]
    margin = (high - low) / Z_SPLIT_PARTS
    return min(max(z, low + margin), high - margin)


@step
def _branching_node(
    edge_weights: Floats,
    connectivity: Connectivity | None,
    branch: OpenBranch,
    bracket: Bracket,
    separators: Separators,
    states: Array,
) -> int:
    """Choose a fractional node that has heavy edges, and is far from the fixed nodes.

    Its edges count if they lead to nodes that are in the same sets, and half if to fixed nodes.
    Among connected sets the node need not be fractional, and counts for more if it is heavy, lowers
    the bound much, or lies in a small separator.
    """
    room = 0.0
    if connectivity is not None:
        room = room_left(connectivity, branch.states)
        find_separators(connectivity, branch, bracket.members, separators)
    first, head, members = branch.network.first, branch.network.head, bracket.members
    hops = branch.network.height  # which the flow no longer needs
    _count_hops(first, head, branch.to_fixed, hops, bracket.scratch.queue)
    best_score = -1.0
    choice = signed(0)
    for u in range(len(branch.nodes)):
        score = (branch.to_fixed[u, FIXED_OUT] + branch.to_fixed[u, FIXED_IN]) / 2
        for a in range(first[u], first[u + 1]):  # a product needs no branch
            score += edge_weights[branch.arcs[a]] * (members[head[a]] == members[u])
        factor = math.sqrt(hops[u])
        if connectivity is not None:
            node = branch.nodes[u]
            score += max(branch.network.excess[u], 0)
            factor *= separators.urgency[node] * (room + MASS_SCORE * connectivity.mass[node])
        elif members[u] == IN_UPPER | IN_LOWER:
            factor *= IN_BOTH_SCORE
        elif not members[u]:
            factor *= IN_NEITHER_SCORE
        score *= factor
        if states[u] != FREE:
            score *= JUST_FIXED_SCORE
        if score > best_score:
            best_score = score
            choice = u
    return choice


@step
def _count_hops(first: Array, head: Array, to_fixed: Floats, hops: Array, queue: Array) -> None:
    """Find each free node's distance from the fixed ones, breadth first."""
    n_free = len(to_fixed)
    unreached = n_free + 1
    n_queued = 0
    for u in range(n_free):  # list the neighbours of fixed nodes, without a branch
        is_neighbour = to_fixed[u, FIXED_OUT] + to_fixed[u, FIXED_IN] > 0
        hops[u] = 1 if is_neighbour else unreached
        queue[n_queued] = u
        n_queued += is_neighbour
    n_done = 0
    while n_done < n_queued < n_free:
        u = queue[n_done]
        n_done += 1
        for a in range(first[u], first[u + 1]):
            v = head[a]
            if hops[v] == unreached:
                hops[v] = hops[u] + 1
                queue[n_queued] = v
                n_queued += 1


@step
def _record(
    log: BranchLog, row: int, branch: OpenBranch, action: int, z_split: float, states: Array
) -> None:
    """Write a branch into the log, with the graph's numbers for its nodes and arcs."""
    n_free = len(branch.nodes)
    log.actions[row] = branch.nodes[action] if action >= 0 else action
    log.z_splits[row] = z_split
    for k in range(len(branch.multipliers)):
        log.multipliers[row, k] = branch.multipliers[k]
    for node in range(len(branch.states)):
        log.states[row, node] = branch.states[node]
    if action != CLOSED and action != SEVERED:
        for u in range(n_free):
            log.states[row, branch.nodes[u]] = states[u]
    for a in range(branch.network.first[n_free]):
        log.residuals[row, branch.arcs[a]] = branch.network.residual[a]
