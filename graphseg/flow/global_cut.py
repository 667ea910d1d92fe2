"""Minimum cuts among the sets that are not empty, or not full: the global minimum cut and its kin.

If the best set is empty, a maximum flow leaves no excess, and a set's cost is the residual capacity
that leaves it plus the deficits in it. As in Hao and Orlin's method, the nodes then take turns to
be the source, and each becomes a sink for those after it. The most that a node can send in its turn
is the least cost of a set that holds it and no earlier node. Every non-empty set has a first node,
so the least of these costs is the answer.

The flow is kept throughout, and a turn ends once it has sent as much as the best cut so far. Most
turns therefore look no further than a few arcs.

Hao and Orlin (1994). A faster algorithm for finding the minimum cut in a directed graph. J.
Algorithms 17(3).
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.flow.cuts import unary_cut
from graphseg.flow.infinities import without_infinite_arcs
from graphseg.flow.network import Network, new_network
from graphseg.flow.push_relabel import maximise_flow
from graphseg.flow.sums import cut_cost
from graphseg.flow.workers import run_task
from graphseg.graph.arcs import Arcs
from graphseg.graph.core import Graph

# A search sends flow each time that its tree has grown by this factor. Sending then costs about
# what searching does.
GROWTH_BETWEEN_DELIVERIES = 1.5


class BreadthFirstTree(NamedTuple):
    """The tree of one search, by position. A sink is a leaf once for each arc into it."""

    node: Array
    parent: Array
    arc: Array  # from the parent
    amount: Floats  # what flows, or could flow, into the subtree
    seen: Mask  # by node


def nontrivial_cut(
    graph: Graph, unary: Floats, proper: bool = True, n_own: int | None = None
) -> Mask:
    """Minimise cut(S) + unary(S) over non-empty sets that, if `proper`, are not the whole graph.

    The fixed nodes must leave such a set. With no unary terms this is the global minimum cut. Only
    the first `n_own` nodes count, if that is given; the others must have no terms.

    Examples
    --------
    >>> nontrivial_cut(Graph.from_edges(3, [0, 1], [1, 2], [5, 2]), np.zeros(3))
    array([False, False,  True])
    """
    mask = unary_cut(graph, unary).mask
    capacities, fixed, _ = without_infinite_arcs(graph, unary)
    if not mask[:n_own].any():
        mask = _least_nonempty(graph.arcs, capacities, fixed, unary, n_own)
    if not (proper and mask[:n_own].all()):
        return mask
    if (unary == -np.inf).any():
        # The set cannot be empty, so find its complement in the reversed graph.
        reversed_capacities = capacities[graph.arcs.reverse]
        return ~_least_nonempty(graph.arcs, reversed_capacities, -fixed, -unary, n_own)
    # Both trivial sets are in the way. Whichever side the first node is on, only one of them is.
    without_first = nontrivial_cut(graph, np.r_[np.inf, unary[1:]], True, n_own)
    with_first = nontrivial_cut(graph, np.r_[-np.inf, unary[1:]], True, n_own)

    def rank(mask: Mask) -> tuple[bool, float, int]:
        is_infinite = bool(np.isinf(graph.weights[graph.leaving(mask)]).any())
        size = int(mask[:n_own].sum())
        return is_infinite, cut_cost(graph, unary, mask), size

    return min(without_first, with_first, key=rank)


def _least_nonempty(
    arcs: Arcs, capacities: Array, fixed: Floats, unary: Floats, n_own: int | None
) -> Mask:
    """Return the best non-empty set, given that the empty one is at least as good.

    `fixed` is `unary`, with infinite terms for the nodes that infinite arcs fix.
    """
    free = np.flatnonzero(fixed[:n_own] < np.inf)
    mask = np.zeros(len(unary), bool)
    if len(free) == 0:  # infinite arcs tie every node to a fixed one: no choice is finite
        mask[np.argmax(unary < np.inf)] = True
        return mask
    network = new_network(arcs, capacities.astype(np.float64), -fixed)
    maximise_flow(network)
    # The cheapest set of one node is the first to beat.
    tails = arcs.head[arcs.reverse]
    single_costs = np.bincount(tails, capacities, len(mask)) + fixed
    single = free[single_costs[free].argmin()]
    sources = order_sources(arcs, free)
    tree = new_tree(arcs)

    def search(stop: Array) -> None:
        best = np.empty(len(mask), np.uint32)
        size = _take_turns(network, tree, sources, single_costs[single], best, stop)
        mask[best[:size] if size else single] = True

    run_task(search, len(arcs.head))
    return mask


def order_sources(arcs: Arcs, nodes: Array) -> Array:
    """Order nodes at random, so that sinks soon lie near all. Hubs, slow to search, go first."""
    order = np.random.default_rng(0).permutation(nodes).astype(np.uint32)
    degrees = np.diff(arcs.first)[order]
    _, log_degrees = np.frexp(degrees)
    return order[np.argsort(-log_degrees, kind="stable")]


def new_tree(arcs: Arcs) -> BreadthFirstTree:
    """Return enough memory for any search."""
    n_nodes = len(arcs.first) - 1
    max_size = n_nodes + len(arcs.head)
    node, parent, arc = np.empty((3, max_size), np.uint32)
    return BreadthFirstTree(
        node, parent, arc, amount=np.empty(max_size), seen=np.zeros(n_nodes, bool)
    )


@kernel
def _take_turns(
    network: Network, tree: BreadthFirstTree, sources: Array, least: float, best: Array, stop: Array
) -> int:
    """List the cheapest set in `best` and return its size, or 0 if none costs less than `least`."""
    best_size = 0
    for source in sources:
        sent = 0.0
        met_deficit = True
        while met_deficit and sent < least and not stop[0]:
            sent, n_reached, met_deficit = send(network, tree, source, sent, least)
            if not met_deficit:  # the nodes reached are a set that costs `sent`
                least = sent
                best_size = n_reached
                for i in range(n_reached):
                    best[i] = tree.node[i]
        network.excess[source] = -np.inf
    return best_size


@step
def send(
    network: Network, tree: BreadthFirstTree, source: int, sent: float, limit: float
) -> tuple[float, int, bool]:
    """Search breadth first, and send flow to the deficits met, until `sent` reaches the limit.

    Return `sent`, the size of the tree, and whether any deficit was met.
    """
    tree.node[0] = source
    tree.seen[source] = True
    size = 1
    n_expanded = 0
    n_served = 0
    met_deficit = False
    while n_expanded < size and sent < limit:
        while n_expanded < size <= GROWTH_BETWEEN_DELIVERIES * max(n_served, 1):
            size = _expand(network, tree, n_expanded, size)
            n_expanded += 1
        if _note_deficits(network, tree, n_served, size):
            sent_before = sent
            sent = _deliver(network, tree, size, sent, limit)
            met_deficit = True
            if sent == sent_before:  # the tree grows only behind full arcs, so a new one is needed
                break
        n_served = size
    for u in tree.node[:size]:
        tree.seen[u] = False
    return sent, size, met_deficit


@step
def _expand(network: Network, tree: BreadthFirstTree, i: int, size: int) -> int:
    """Add the nodes that the one at position i reaches by residual arcs. Return the tree's size."""
    u = tree.node[i]
    if network.excess[u] > -np.inf:  # a sink is a leaf
        for a in range(network.first[u], network.first[u + 1]):
            v = network.head[a]
            if network.residual[a] > 0 and not tree.seen[v]:
                tree.node[size] = v
                tree.parent[size] = i
                tree.arc[size] = a
                tree.seen[v] = network.excess[v] > -np.inf
                size += 1
    return size


@step
def _note_deficits(network: Network, tree: BreadthFirstTree, start: int, size: int) -> bool:
    """Set `amount` to the deficit from this position on, and say whether there is any."""
    is_any = False
    for i in range(start, size):
        tree.amount[i] = max(-network.excess[tree.node[i]], 0.0)
        is_any |= tree.amount[i] > 0
    return is_any


@step
def _deliver(
    network: Network, tree: BreadthFirstTree, size: int, sent: float, limit: float
) -> float:
    """Send all that the tree can carry of each `amount`, up to the limit. Return `sent`."""
    amount, residual, excess = tree.amount, network.residual, network.excess
    # From the leaves up, find what each subtree can take.
    for i in range(size - 1, 0, -1):
        if amount[i] > 0:
            amount[i] = min(amount[i], residual[tree.arc[i]])
            amount[tree.parent[i]] += amount[i]
    total = min(amount[0], limit - sent)
    amount[0] = total
    # From the root down, each node takes its share from its parent, and fills its own deficit.
    for i in range(size):
        if amount[i] > 0:
            if i > 0:
                amount[i] = min(amount[i], amount[tree.parent[i]])
                amount[tree.parent[i]] -= amount[i]
                residual[tree.arc[i]] -= amount[i]
                residual[network.reverse[tree.arc[i]]] += amount[i]
            kept = min(amount[i], max(-excess[tree.node[i]], 0.0))
            excess[tree.node[i]] += kept
            amount[i] -= kept
    for i in range(size):
        amount[i] = 0.0
    # The sum could be rounded to just below a limit that has been reached.
    return limit if total == limit - sent else sent + total
