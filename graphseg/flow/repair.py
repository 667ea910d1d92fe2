"""Mend a maximum flow after a few excesses have changed, at a cost set by the change.

`read_cut` leaves a forest: each node with an excess or a deficit is a root, and every other node of
a side has a `parent` through which the excess reaches it, or it the deficit. These are the search
trees of Boykov and Kolmogorov's method, and as Kohli and Torr showed, they outlive a change:

1. A node whose excess no longer fits its side becomes a root of the other one, or an orphan.
2. An active node *grows* its tree, until an arc with room joins the two sides.
3. Flow is *augmented* from root to root. A node that loses its link is an orphan.
4. An orphan is *adopted* by a neighbour that still has a root, or else leaves its side.

Paths can be long and many, so the work is bounded; push-relabel goes on from any flow left.
"""

from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import lean_kernel, step
from graphseg.flow.network import NO_ARC, SINK_SIDE, SOURCE_SIDE, UNDECIDED, Network

# A repair may take this many steps for each arc, and is not begun if this share of nodes changed.
STEPS_PER_ARC, MOST_CHANGED = 4, 0.1
ROOTLESS = 2**31


class _State(NamedTuple):
    active: Array  # a queue, as are `orphans`
    orphans: Array
    is_active: Array
    depth: Array  # by node: the links to its root, if its `stamp` is the current clock
    stamp: Array
    margin: int


def repair(network: Network, margin: int) -> bool:
    """Mend the flow and its forest, where amounts up to `margin` count as nothing, or give up."""
    n_nodes = len(network.excess)
    state = _State(
        active=np.zeros(n_nodes + 3, np.uint32),
        orphans=np.zeros(n_nodes + 3, np.uint32),
        is_active=np.zeros(n_nodes, bool),
        depth=np.empty(n_nodes, np.uint32),
        stamp=np.zeros(n_nodes, np.uint32),
        margin=margin,
    )
    budget = min(STEPS_PER_ARC * len(network.head) + 100, 2**31)
    changed = np.empty(n_nodes + 1, np.uint32)
    return _repair(network, state, changed, budget)


@lean_kernel
def _repair(network: Network, state: _State, changed: Array, budget: int) -> bool:
    n_changed = _list_changed(network, state, changed)
    if n_changed > MOST_CHANGED * len(changed) + 10:
        return False
    for u in changed[:n_changed]:
        if abs(network.excess[u]) <= state.margin:
            _put(state.orphans, u)
        else:
            _release(network, state, u)
            network.side[u] = SOURCE_SIDE if network.excess[u] > 0 else SINK_SIDE
            _activate(state, u)
    clock = 1
    while budget > 0:
        if not _is_empty(state.orphans):
            budget -= _adopt(network, state, _take(state.orphans), clock)
        elif _is_empty(state.active):
            return True
        else:
            u = state.active[2 + state.active[0]]  # it stays first until it has no bridge left
            bridge = _grow(network, state, u)
            budget -= network.first[u + 1] - network.first[u]
            if bridge == NO_ARC:
                state.is_active[_take(state.active)] = False
            else:
                budget -= _augment(network, state, bridge)
                clock += 1
    return False


@step
def _list_changed(network: Network, state: _State, changed: Array) -> int:
    """Make a root of each node with an excess or a deficit. List those that are out of place."""
    parent, margin, count = network.parent, state.margin, 0
    for u in range(len(parent)):
        parent[u] |= NO_ARC * (abs(network.excess[u]) > margin)
    for u in range(len(parent)):
        excess, side = network.excess[u], network.side[u]
        if margin and parent[u] != NO_ARC and not _has_room(network, state, side, parent[u]):
            parent[u] = NO_ARC
        fitting = SOURCE_SIDE * (excess >= -margin) + SINK_SIDE * (excess <= margin)  # or UNDECIDED
        if (parent[u] == NO_ARC) & (side != fitting):
            changed[count] = u
            count += 1
    return count


@step
def _grow(network: Network, state: _State, u: int) -> int:
    """Take undecided neighbours into a node's tree. Return an arc that joins the sides, if any."""
    side = network.side
    if side[u] != UNDECIDED:
        for a in range(network.first[u], network.first[u + 1]):
            v, back = network.head[a], network.reverse[a]
            if (side[v] != side[u]) & _has_room(network, state, side[u], back):
                if side[v] != UNDECIDED:
                    return int(_link(network, side[u], back))
                side[v], network.parent[v] = side[u], back
                _activate(state, v)
    return NO_ARC


@step
def _augment(network: Network, state: _State, bridge: int) -> int:
    """Send all that fits from root to root over a bridge. Return the steps taken."""
    residual, reverse, parent = network.residual, network.reverse, network.parent
    ends = network.head[reverse[bridge]], network.head[bridge]
    amount, steps = residual[bridge], 0
    for u in ends:
        while parent[u] != NO_ARC:
            amount = min(amount, residual[_link(network, network.side[u], parent[u])])
            u, steps = network.head[parent[u]], steps + 2
        amount = min(amount, abs(network.excess[u]))
    residual[bridge] -= amount
    residual[reverse[bridge]] += amount
    for u in ends:
        while parent[u] != NO_ARC:
            link, above = _link(network, network.side[u], parent[u]), network.head[parent[u]]
            residual[link] -= amount
            residual[reverse[link]] += amount
            if residual[link] <= state.margin:
                _orphan(network, state, u)
            u = above
        network.excess[u] -= amount if network.excess[u] > 0 else -amount
        if abs(network.excess[u]) <= state.margin:
            _orphan(network, state, u)
    return steps


@step
def _adopt(network: Network, state: _State, u: int, clock: int) -> int:
    """Give an orphan the parent nearest to a root, or release it. Return the steps taken."""
    side, best, least, steps = network.side[u], NO_ARC, ROOTLESS, 0
    for a in range(network.first[u], network.first[u + 1]):
        v, steps = network.head[a], steps + 1
        if (network.side[v] == side) & _has_room(network, state, side, a):
            depth, walked = _depth(network, state, v, clock)
            steps += walked
            if depth < least:
                best, least = int(np.uint32(a)), depth
    network.parent[u] = best
    if best == NO_ARC:
        _release(network, state, u)
    return steps


@step
def _depth(network: Network, state: _State, start: int, clock: int) -> tuple[int, int]:
    """Return the links from a node to its root, and how many were not known since the last flow."""
    u, walked = start, 0
    while state.stamp[u] != clock and network.parent[u] != NO_ARC:
        u, walked = network.head[network.parent[u]], walked + 1
    if state.stamp[u] != clock and abs(network.excess[u]) <= state.margin:
        return ROOTLESS, walked
    depth, u = walked + state.depth[u] * (state.stamp[u] == clock), start
    for k in range(walked):
        state.stamp[u], state.depth[u] = clock, depth - k
        u = network.head[network.parent[u]]
    return depth, walked


@step
def _release(network: Network, state: _State, u: int) -> None:
    """Take a node off its side: orphan its children, and wake each neighbour that could take it."""
    network.side[u] = UNDECIDED
    for a in range(network.first[u], network.first[u + 1]):
        v = network.head[a]
        if _has_room(network, state, network.side[v], a):
            _activate(state, v)
        if network.parent[v] == network.reverse[a]:
            _orphan(network, state, v)


@step
def _link(network: Network, side: int, upward: int) -> Any:
    """Return the arc that must have room if a node of this side has this arc to its parent."""
    return network.reverse[upward] if side == SOURCE_SIDE else np.uint32(upward)


@step
def _has_room(network: Network, state: _State, side: int, upward: int) -> Any:
    return network.residual[_link(network, side, upward)] > state.margin


@step
def _orphan(network: Network, state: _State, u: int) -> None:
    network.parent[u] = NO_ARC
    _put(state.orphans, u)


@step
def _activate(state: _State, u: int) -> None:
    if not state.is_active[u]:
        state.is_active[u] = True
        _put(state.active, u)


# A queue is a ring, after two elements that hold the positions of its front and its back.


@step
def _is_empty(queue: Array) -> bool:
    return queue[0] == queue[1]  # type: ignore[no-any-return]


@step
def _put(queue: Array, u: int) -> None:
    queue[2 + queue[1]] = u
    queue[1] = queue[1] + 1 if queue[1] + 3 < len(queue) else 0


@step
def _take(queue: Array) -> int:
    u = queue[2 + queue[0]]
    queue[0] = queue[0] + 1 if queue[0] + 3 < len(queue) else 0
    return u  # type: ignore[no-any-return]
