"""Boykov-Kolmogorov: augment along two forests of search trees, which are kept from path to path.

This finds a flow sooner than push-relabel where little of it has far to go: on grids with a strong
term at most nodes, and after a few terms have changed. The trees are those that `read_cut` leaves
too. Whenever no orphan waits, the invariants are:

1. Each node with an excess is a root of the source side, and each with a deficit of the sink side.
2. Every other node of a side has a `parent` on that side, and a residual *link* with it: from the
   parent on the source side, and to the parent on the sink side. Undecided nodes are in no tree.
3. If a residual arc leaves the source side or enters the sink side, an end of it that is in a tree
   is active.

So the flow is a maximum one when no node is active. Until then, three stages repeat:

- An active node *grows* its tree, until a residual arc, the bridge, joins the two sides.
- Flow is *augmented* from root to root. A node that loses its link is an orphan.
- An orphan is *adopted* by a neighbour that still has a root, or else leaves its side.

As Kohli and Torr showed, the trees outlive a change of terms: a node whose excess no longer fits
its side becomes a root of the other one, or an orphan. Paths can be long and many, so the work is
bounded. Push-relabel goes on from any flow that is left.

Boykov and Kolmogorov (2004). An experimental comparison of min-cut/max-flow algorithms for energy
minimization in vision. IEEE TPAMI 26(9).

Kohli and Torr (2007). Dynamic graph cuts for efficient inference in Markov random fields. IEEE
TPAMI 29(12).
"""

from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._jit import kernel, step
from graphseg.flow.network import NO_ARC, SINK_SIDE, SOURCE_SIDE, UNDECIDED, Network
from graphseg.flow.over_relaxation import Layout, strips
from graphseg.flow.push_relabel import push_to_neighbours
from graphseg.flow.warm_start import has_decisive_terms, has_strong_terms, warm_start
from graphseg.flow.workers import default_threads, run_tasks

# The work allowed for each arc, to grow trees from nothing. An arc looked at counts 1.
GROWING_WORK_PER_ARC = 10
# The same, to repair trees. A small network gets `BASE_REPAIR_WORK` more.
REPAIR_WORK_PER_ARC = 4
BASE_REPAIR_WORK = 100
# A repair is begun if at most this share of the nodes have changed, and `FEW_CHANGED` more.
MAX_CHANGED_SHARE = 0.1
FEW_CHANGED = 10

# Trees pay if no node has more neighbours than a voxel.
MAX_GRID_DEGREE = 26

# A strip has at least this many nodes, and this many times the longest span of an arc.
MIN_STRIP_NODES = 60_000
MIN_STRIP_SPANS = 16
# Seams cost time, so strips widen up to this many nodes, while enough are left for the threads.
WIDE_STRIP_NODES = 180_000
ENOUGH_STRIPS = 8

# The depth of a node whose tree has lost its root.
ROOTLESS = 2**31
# Timestamps have 32 bits.
MAX_TIME = 2**32

# A queue is one array: the positions of its front and its back, and then a ring of nodes.
FRONT = 0
BACK = 1
RING = 2

_NO_NODES = np.empty(0, np.uint32)


class _Search(NamedTuple):
    """The working memory of the trees. Threads share only the arrays that go by node."""

    active: Array  # a queue
    orphans: Array  # a queue
    path: Array  # the links of one augmentation
    is_active: Mask  # by node
    depth: Array  # by node: the links to its root, if its `timestamp` is the current time
    timestamp: Array  # by node. Time advances with each augmentation.
    margin: int  # amounts up to this count as nothing


class _Seams(NamedTuple):
    """The arcs between strips, which have no residual until their strips are joined."""

    arcs: Array
    tails: Array
    heads: Array
    residual: Array  # what each had before it was closed
    is_closed: Mask


def suits_trees(network: Network) -> bool:
    """Tell whether a network looks like a large grid, with a strong term at most nodes."""
    return has_strong_terms(network) and bool(np.diff(network.first).max() <= MAX_GRID_DEGREE)


def grow_trees(network: Network, threads: int | None) -> bool:
    """Make the flow a maximum one and return True, or give up.

    Strips of nodes, which fit the cache, are solved apart, each from the flow of a few sweeps of
    over-relaxation. Then they are joined in pairs, and those in pairs again, and each time the
    trees meet at the seam.
    """
    n_nodes, n_arcs = len(network.excess), len(network.head)
    threads = threads or default_threads()
    layout = Layout.of(network)
    needs_warm_start = not has_decisive_terms(network)
    parts = strips(n_nodes, _strip_size(n_nodes, layout))
    seams = _close_seams(network, parts)
    network.parent.fill(NO_ARC)  # before any strip starts, since each looks across its seams
    shared = _new_search(n_nodes, margin=0)
    unfinished: list[range] = []

    def grow(part: range, frontier: Array, work_per_arc: int) -> None:
        search = _for_part(shared, part)
        budget = work_per_arc * int(network.first[part.stop] - network.first[part.start])
        if unfinished or not _boykov_kolmogorov(network, search, _NO_NODES, frontier, budget):
            unfinished.append(part)

    def solve(strip: range, stop: Array) -> None:
        if needs_warm_start:
            warm_start(network, layout, strip, stop)
        nodes = np.arange(strip.start, strip.stop, dtype=np.uint32)
        n_active = _plant_roots(network, shared, nodes)
        grow(strip, nodes[:n_active], GROWING_WORK_PER_ARC)

    def join(part: range, _: Array) -> None:
        grow(part, _open_seams(network, seams, part), REPAIR_WORK_PER_ARC)

    run_tasks(solve, parts, n_arcs, threads)
    while len(parts) > 1:
        pairs = [parts[i : i + 2] for i in range(0, len(parts), 2)]
        parts = [range(pair[0].start, pair[-1].stop) for pair in pairs]
        run_tasks(join, parts, n_arcs, threads)
    return not unfinished


def repair_trees(network: Network, margin: int) -> bool:
    """Make the flow a maximum one from the trees that it has and return True, or give up.

    Amounts up to `margin` count as nothing.
    """
    n_nodes = len(network.excess)
    search = _new_search(n_nodes, margin)
    is_misplaced = np.empty(n_nodes, bool)
    _find_misplaced(network, search, is_misplaced)
    misplaced = np.flatnonzero(is_misplaced).astype(np.uint32)
    if len(misplaced) > MAX_CHANGED_SHARE * n_nodes + FEW_CHANGED:
        return False
    budget = REPAIR_WORK_PER_ARC * len(network.head) + BASE_REPAIR_WORK
    return _boykov_kolmogorov(network, search, misplaced, _NO_NODES, budget)


def _new_search(n_nodes: int, margin: int) -> _Search:
    return _Search(
        active=_new_queue(n_nodes),
        orphans=_new_queue(n_nodes),
        path=np.empty(n_nodes, np.uint32),
        is_active=np.zeros(n_nodes, bool),
        depth=np.empty(n_nodes, np.uint32),
        timestamp=np.zeros(n_nodes, np.uint32),
        margin=margin,
    )


def _for_part(shared: _Search, part: range) -> _Search:
    """Return the memory with which one thread searches a part. Its time starts again."""
    shared.timestamp[part.start : part.stop] = 0
    size = len(part)
    return shared._replace(
        active=_new_queue(size), orphans=_new_queue(size), path=np.empty(size, np.uint32)
    )


def _strip_size(n_nodes: int, layout: Layout) -> int:
    widened = min(n_nodes // ENOUGH_STRIPS, WIDE_STRIP_NODES)
    return max(MIN_STRIP_NODES, MIN_STRIP_SPANS * layout.longest_span, widened)


def _close_seams(network: Network, parts: list[range]) -> _Seams:
    arcs = np.concatenate([_arcs_leaving(network, part) for part in parts])
    seams = _Seams(
        arcs=arcs,
        tails=network.head[network.reverse[arcs]],
        heads=network.head[arcs],
        residual=network.residual[arcs],
        is_closed=np.ones(len(arcs), bool),
    )
    network.residual[arcs] = 0
    return seams


def _arcs_leaving(network: Network, part: range) -> Array:
    start, stop = network.first[part.start], network.first[part.stop]
    heads = network.head[start:stop]
    return np.flatnonzero((heads < part.start) | (heads >= part.stop)) + int(start)


def _open_seams(network: Network, seams: _Seams, part: range) -> Array:
    """Give the closed arcs within a part their residuals back, and return their ends."""
    lower_ends = np.minimum(seams.tails, seams.heads)
    upper_ends = np.maximum(seams.tails, seams.heads)
    opened = np.flatnonzero((lower_ends >= part.start) & (upper_ends < part.stop) & seams.is_closed)
    network.residual[seams.arcs[opened]] = seams.residual[opened]
    seams.is_closed[opened] = False
    return seams.heads[opened]


@kernel
def _plant_roots(network: Network, search: _Search, nodes: Array) -> int:
    """Make roots of these nodes. Move those that could grow to the front, and return how many."""
    push_to_neighbours(network, nodes)
    side = network.side
    for u in nodes:
        side[u] = _side_of_root(network.excess[u], 0)
    n_active = 0
    for u in nodes:
        can_grow = False
        for a in range(network.first[u], network.first[u + 1]):
            if side[network.head[a]] != side[u]:
                can_grow |= _can_link(network, search, side[u], network.reverse[a])
        # Always writing, and counting only some, spares a branch.
        nodes[n_active] = u
        n_active += can_grow & (side[u] != UNDECIDED)
    return n_active


@kernel
def _find_misplaced(network: Network, search: _Search, is_misplaced: Mask) -> None:
    """Make a root of each node with an excess or a deficit. Mark those that fit no tree."""
    parent, side, margin = network.parent, network.side, search.margin
    if margin:  # the trees may have been grown with none
        for u in range(len(parent)):
            if parent[u] != NO_ARC and not _can_link(network, search, side[u], parent[u]):
                parent[u] = NO_ARC
    for u in range(len(parent)):
        fitting = _side_of_root(network.excess[u], margin)
        # NO_ARC has every bit set, so this drops a root's parent with no branch, and vectorises.
        parent[u] |= NO_ARC * (fitting != UNDECIDED)
        is_misplaced[u] = (parent[u] == NO_ARC) & (side[u] != fitting)


@step
def _side_of_root(excess: int, margin: int) -> int:
    if excess > margin:
        return SOURCE_SIDE
    return SINK_SIDE if excess < -margin else UNDECIDED


@kernel
def _boykov_kolmogorov(
    network: Network, search: _Search, misplaced: Array, frontier: Array, budget: int
) -> bool:
    """Grow, augment and adopt until the flow is a maximum one. Say if the budget sufficed.

    The `frontier` is active at first. `misplaced` nodes have no parent, and do not fit their side.
    """
    for u in frontier:
        _activate(search, u)
    for u in misplaced:
        if abs(network.excess[u]) <= search.margin:
            _put(search.orphans, u)
        else:
            _release(network, search, u)
            network.side[u] = _side_of_root(network.excess[u], 0)
            _activate(search, u)
    time = 1
    while budget > 0 and time < MAX_TIME:
        if not _is_empty(search.orphans):
            budget -= _adopt(network, search, _take(search.orphans), time)
        elif _is_empty(search.active):
            return True
        else:
            # A node stays at the front until it has no bridge left.
            u = search.active[RING + search.active[FRONT]]
            bridge = _grow(network, search, u)
            budget -= network.first[u + 1] - network.first[u]
            if bridge == NO_ARC:
                search.is_active[_take(search.active)] = False
            else:
                budget -= _augment(network, search, bridge)
                time += 1
    return False


@step
def _grow(network: Network, search: _Search, u: int) -> int:
    """Take undecided neighbours into a node's tree. Return a bridge, or else NO_ARC."""
    side = network.side
    if side[u] != UNDECIDED:
        for a in range(network.first[u], network.first[u + 1]):
            v = network.head[a]
            back = network.reverse[a]
            if (side[v] != side[u]) & _can_link(network, search, side[u], back):
                if side[v] != UNDECIDED:
                    return int(_link(network, side[u], back))
                side[v] = side[u]
                network.parent[v] = back
                _activate(search, v)
    return NO_ARC


@step
def _augment(network: Network, search: _Search, bridge: int) -> int:
    """Send all that fits from root to root over a bridge. Return the work done."""
    head, reverse = network.head, network.reverse
    residual, excess = network.residual, network.excess
    source, amount, n_source_links = _trace_to_root(
        network, search, head[reverse[bridge]], SOURCE_SIDE, residual[bridge], 0
    )
    sink, amount, n_links = _trace_to_root(
        network, search, head[bridge], SINK_SIDE, amount, n_source_links
    )
    residual[bridge] -= amount
    residual[reverse[bridge]] += amount
    for i in range(n_links):
        link = search.path[i]
        back = reverse[link]
        residual[link] -= amount
        residual[back] += amount
        if residual[link] <= search.margin:
            to_child = link if i < n_source_links else back
            _orphan(network, search, head[to_child])
    excess[source] -= amount
    excess[sink] += amount
    for root in (source, sink):
        if abs(excess[root]) <= search.margin:
            _orphan(network, search, root)
    return 2 * n_links  # each was traced, and then pushed along


@step
def _trace_to_root(
    network: Network, search: _Search, u: int, side: int, bottleneck: int, n_links: int
) -> tuple[int, int, int]:
    """Add a node's links to `path`. Return its root, the bottleneck, and the path's length."""
    while network.parent[u] != NO_ARC:
        link = _link(network, side, network.parent[u])
        search.path[n_links] = link
        n_links += 1
        bottleneck = min(bottleneck, network.residual[link])
        u = network.head[network.parent[u]]
    return u, min(bottleneck, abs(network.excess[u])), n_links


@step
def _adopt(network: Network, search: _Search, u: int, time: int) -> int:
    """Give an orphan the parent nearest to a root, or release it. Return the work done."""
    side = network.side[u]
    best_arc = NO_ARC
    least_depth = ROOTLESS
    work = 0
    for a in range(network.first[u], network.first[u + 1]):
        v = network.head[a]
        work += 1
        if (network.side[v] == side) & _can_link(network, search, side, a):
            depth, n_walked = _depth(network, search, v, time)
            work += n_walked
            if depth < least_depth:
                best_arc = int(np.uint32(a))
                least_depth = depth
                if depth == 0:
                    break
    network.parent[u] = best_arc
    if best_arc == NO_ARC:
        _release(network, search, u)
    return work


@step
def _depth(network: Network, search: _Search, start: int, time: int) -> tuple[int, int]:
    """Return the number of links from a node to its root, and how many had to be walked.

    A walk ends at any depth found since the last augmentation, and notes the depths on its way.
    """
    u = start
    n_walked = 0
    while search.timestamp[u] != time and network.parent[u] != NO_ARC:
        u = network.head[network.parent[u]]
        n_walked += 1
    is_known = search.timestamp[u] == time
    if not is_known and abs(network.excess[u]) <= search.margin:  # the walk ended at an orphan
        return ROOTLESS, n_walked
    depth = n_walked + search.depth[u] * is_known  # or else u is a root; a product needs no branch
    u = start
    for k in range(n_walked):
        search.timestamp[u] = time
        search.depth[u] = depth - k
        u = network.head[network.parent[u]]
    return depth, n_walked


@step
def _release(network: Network, search: _Search, u: int) -> None:
    """Free a node: orphan its children, and activate each neighbour that could adopt it."""
    network.side[u] = UNDECIDED
    for a in range(network.first[u], network.first[u + 1]):
        v = network.head[a]
        if _can_link(network, search, network.side[v], a):
            _activate(search, v)
        if network.parent[v] == network.reverse[a]:
            _orphan(network, search, v)


@step
def _link(network: Network, side: int, to_parent: int) -> Any:
    """Return the arc that must be residual if a node of this side has this arc to its parent."""
    return network.reverse[to_parent] if side == SOURCE_SIDE else np.uint32(to_parent)


@step
def _can_link(network: Network, search: _Search, side: int, to_parent: int) -> Any:
    return network.residual[_link(network, side, to_parent)] > search.margin


@step
def _orphan(network: Network, search: _Search, u: int) -> None:
    network.parent[u] = NO_ARC
    _put(search.orphans, u)


@step
def _activate(search: _Search, u: int) -> None:
    if not search.is_active[u]:
        search.is_active[u] = True
        _put(search.active, u)


def _new_queue(size: int) -> Array:
    """Return an empty queue. Its ring has one place to spare, so that it never looks empty."""
    queue = np.empty(RING + size + 1, np.uint32)
    queue[FRONT] = queue[BACK] = 0
    return queue


@step
def _is_empty(queue: Array) -> bool:
    return queue[FRONT] == queue[BACK]  # type: ignore[no-any-return]


@step
def _put(queue: Array, u: int) -> None:
    queue[RING + queue[BACK]] = u
    following = queue[BACK] + 1
    queue[BACK] = following if RING + following < len(queue) else 0


@step
def _take(queue: Array) -> int:
    u = queue[RING + queue[FRONT]]
    following = queue[FRONT] + 1
    queue[FRONT] = following if RING + following < len(queue) else 0
    return u  # type: ignore[no-any-return]
