"""Minimum cuts among the sets that are not empty, or not full: the global minimum cut and its kin.

If the best set is empty, a maximum flow leaves no excess, and a set's cost is the residual capacity
that leaves it plus the deficits in it. As in Hao and Orlin's method, the nodes then take turns to
be the source, and each becomes a sink for those after it. The flow is kept throughout, and a turn
ends once it has sent as much as the best cut so far. Most turns look no further than a few arcs.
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


class Tree(NamedTuple):
    """A breadth-first search tree, by position. A sink is a leaf once for each arc into it."""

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
        return ~_least_nonempty(graph.arcs, capacities[graph.arcs.reverse], -fixed, -unary, n_own)
    # Both trivial sets are in the way. Whichever side the first node is on, only one of them is.
    sets = [
        nontrivial_cut(graph, np.r_[term, unary[1:]], True, n_own) for term in (np.inf, -np.inf)
    ]

    def rank(mask: Mask) -> tuple[bool, float, int]:
        paid = graph.weights[graph.leaving(mask)]
        return bool(np.isinf(paid).any()), cut_cost(graph, unary, mask), int(mask[:n_own].sum())

    return min(sets, key=rank)


def _least_nonempty(
    arcs: Arcs, capacities: Array, fixed: Floats, unary: Floats, n_own: int | None
) -> Mask:
    """Return the best non-empty set, given that the empty one is at least as good."""
    free = np.flatnonzero(fixed[:n_own] < np.inf)
    mask = np.zeros(len(unary), bool)
    if len(free) == 0:  # infinite arcs tie every node to a fixed one: no choice is finite
        mask[np.argmax(unary < np.inf)] = True
        return mask
    network = new_network(arcs, capacities.astype(np.float64), -fixed)
    maximise_flow(network)
    singles = np.bincount(arcs.head[arcs.reverse], capacities, len(mask)) + fixed
    best = np.zeros(len(mask), np.uint32)
    best[0] = free[singles[free].argmin()]
    order, tree, size = in_turn(arcs, free), new_tree(arcs), np.ones(1, np.int64)
    run_task(
        lambda stop: _take_turns(network, tree, order, singles[best[0]], best, size, stop),
        len(arcs.head),
    )
    mask[best[: size[0]]] = True
    return mask


def in_turn(arcs: Arcs, nodes: Array) -> Array:
    """Order nodes at random, so that sinks soon lie near all. Hubs, slow to search, go first."""
    order = np.random.default_rng(0).permutation(nodes).astype(np.uint32)
    return order[np.argsort(-np.frexp(np.diff(arcs.first)[order])[1], kind="stable")]


def new_tree(arcs: Arcs) -> Tree:
    """Return enough memory for any search."""
    n_nodes = len(arcs.first) - 1
    node, parent, arc = np.empty((3, n_nodes + len(arcs.head)), np.uint32)
    return Tree(node, parent, arc, np.empty(len(node)), np.zeros(n_nodes, bool))


@kernel
def _take_turns(
    network: Network, tree: Tree, order: Array, least: float, best: Array, size: Array, stop: Array
) -> None:
    """Leave in `best[:size[0]]` the cheapest set, if any costs less than `least`."""
    for source in order:
        sent, is_open = 0.0, True
        while is_open and sent < least and not stop[0]:
            sent, n_reached, is_open = send(network, tree, source, sent, least)
            if not is_open:
                least, size[0] = sent, n_reached
                for i in range(n_reached):
                    best[i] = tree.node[i]
        network.excess[source] = -np.inf


@step
def send(
    network: Network, tree: Tree, source: int, sent: float, limit: float
) -> tuple[float, int, bool]:
    """Search breadth first, and send flow to the deficits met, until `sent` reaches the limit.

    Flow goes out each time that the tree has grown by half, so it costs about what the search does.
    Return `sent`, the size of the tree, and whether any deficit was met.
    """
    tree.node[0], tree.seen[source], i, size = source, True, 0, 1
    served, is_open = 0, False
    while i < size and sent < limit:
        while i < size <= 1.5 * max(served, 1):
            size = _branch(network, tree, i, size)
            i += 1
        if _note_deficits(network, tree, served, size):
            sent, is_open = _deliver(network, tree, size, sent, limit), True
        served = size
    for u in tree.node[:size]:
        tree.seen[u] = False
    return sent, size, is_open


@step
def _branch(network: Network, tree: Tree, i: int, size: int) -> int:
    """Add the nodes that the one at position i reaches by residual arcs. Return the tree's size."""
    u = tree.node[i]
    if network.excess[u] > -np.inf:
        for a in range(network.first[u], network.first[u + 1]):
            v = network.head[a]
            if network.residual[a] > 0 and not tree.seen[v]:
                tree.node[size], tree.parent[size], tree.arc[size] = v, i, a
                tree.seen[v] = network.excess[v] > -np.inf
                size += 1
    return size


@step
def _note_deficits(network: Network, tree: Tree, start: int, size: int) -> bool:
    """Set `amount` to the deficit from this position on, and say whether there is any."""
    is_any = False
    for i in range(start, size):
        tree.amount[i] = max(-network.excess[tree.node[i]], 0.0)
        is_any |= tree.amount[i] > 0
    return is_any


@step
def _deliver(network: Network, tree: Tree, size: int, sent: float, limit: float) -> float:
    """Send all that the tree can carry of each `amount`, up to the limit. Return `sent`."""
    amount, residual, excess = tree.amount, network.residual, network.excess
    for i in range(size - 1, 0, -1):
        if amount[i] > 0:
            amount[i] = min(amount[i], residual[tree.arc[i]])
            amount[tree.parent[i]] += amount[i]
    total = amount[0] = min(amount[0], limit - sent)
    for i in range(size):
        if amount[i] > 0:
            if i:
                amount[i] = min(amount[i], amount[tree.parent[i]])
                amount[tree.parent[i]] -= amount[i]
                residual[tree.arc[i]] -= amount[i]
                residual[network.reverse[tree.arc[i]]] += amount[i]
            kept = min(amount[i], max(-excess[tree.node[i]], 0.0))
            excess[tree.node[i]] += kept
            amount[i] -= kept
    for i in range(size):
        amount[i] = 0.0
    return limit if total == limit - sent else sent + total
