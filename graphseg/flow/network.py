"""The residual network that the kernels share, and the search that reads a cut from it.

There is no source or sink node. Each node has a signed excess instead: positive where the source
could still feed it, negative (a deficit) where it could still drain into the sink. To minimise
cut(S) + unary(S), each residual starts as the arc's capacity, and each excess as -unary. Then

    the cost of S = (the residual capacity that leaves S) - (the excess in S),

and pushing flow keeps this true for every S. The flow is a maximum one when no residual path leads
from an excess to a deficit. The nodes that an excess can reach are then the smallest minimiser.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, step
from graphseg.graph.arcs import Arcs

# The values of `Network.side`.
UNSEEN = 0  # not yet looked at
SOURCE_SIDE = 1  # an excess can reach the node
SINK_SIDE = 2  # the node can reach a deficit
UNDECIDED = 3  # neither

NO_ARC = 2**32 - 1
# A partial augmentation has at most so many arcs.
PATH_LENGTH = 3


class Network(NamedTuple):
    """`Arcs`, the capacity left on each, and the state of each node."""

    first: Array
    head: Array
    reverse: Array
    residual: Array
    excess: Array
    height: Array
    current: Array  # the first arc that may still be admissible
    side: Array
    parent: Array  # the arc to the neighbour that put the node on its side, or NO_ARC

    @property
    def arcs(self) -> Arcs:
        """The structure alone. Kernels cannot use this."""
        return Arcs(self.first, self.head, self.reverse)


class Scratch(NamedTuple):
    """The working memory of one thread, and the flag that asks it to stop."""

    found: Array  # the nodes that global relabelling reached, and the deficits filled since
    queue: Array  # the nodes that wait for their turn, in any search
    demand: Array  # by position in `found`: the excess that its branch still looks for
    population: Array  # by height: how many nodes have it
    path: Array  # the arcs of a partial augmentation
    stop: Array


def new_network(arcs: Arcs, residual: Array, excess: Array) -> Network:
    """Wrap residuals and excesses, both int64 or both float64, which the kernels will change."""
    n_nodes = len(excess)
    height = np.zeros(n_nodes, np.uint32)
    current = np.empty(n_nodes, np.uint32)
    side = np.zeros(n_nodes, np.uint8)
    parent = np.empty(n_nodes, np.uint32)
    return Network(
        arcs.first, arcs.head, arcs.reverse, residual, excess, height, current, side, parent
    )


def new_scratch(n_nodes: int, stop: Array) -> Scratch:
    """Return enough memory to solve a block of this many nodes."""
    found = np.empty(n_nodes + 1, np.uint32)
    queue = np.empty(n_nodes + 1, np.uint32)
    demand = np.empty(n_nodes)
    population = np.empty(n_nodes + 2, np.uint32)
    path = np.empty(PATH_LENGTH, np.uint32)
    return Scratch(found, queue, demand, population, path, stop)


def read_sides(network: Network) -> None:
    """Put every node on the side that `read_cut` finds for it."""
    nodes = np.arange(len(network.excess), dtype=np.uint32)
    _read_sides(network, nodes, np.empty_like(nodes))


@kernel
def _read_sides(network: Network, nodes: Array, queue: Array) -> None:
    read_cut(network, nodes, 0.0, True, queue)


@step
def read_cut(network: Network, nodes: Array, margin: float, both: bool, queue: Array) -> int:
    """Set the `side` and `parent` of these nodes, and return how many are on the source side.

    That side is all that an excess can reach. If `both`, the sink side is all that can reach a
    deficit. Amounts up to `margin` count as nothing.
    """
    first, head, reverse = network.first, network.head, network.reverse
    residual, side = network.residual, network.side
    n_source = 0
    for u in nodes:
        excess = network.excess[u]
        # The signs follow no pattern, so arithmetic is faster than a branch. Neither is UNSEEN.
        side[u] = SOURCE_SIDE * (excess > margin) + SINK_SIDE * (excess < -margin)
        network.parent[u] = NO_ARC
        n_source += excess > margin
    # Only the other nodes look for a neighbour with a side, so these cost no search at all.
    for start in nodes:
        if side[start] != UNSEEN:
            continue
        label = UNDECIDED
        for a in range(first[start], first[start + 1]):
            other = side[head[a]]
            is_fed = (other == SOURCE_SIDE) & (residual[reverse[a]] > margin)
            is_drained = both & (other == SINK_SIDE) & (residual[a] > margin)
            if is_fed | is_drained:
                label = other
                network.parent[start] = a
                break
        side[start] = label
        # Pass the side on, breadth first, to earlier nodes. Later ones will look for themselves.
        queue[0] = start
        size = 1
        i = 0
        while i < size and label != UNDECIDED:
            u = queue[i]
            i += 1
            for a in range(first[u], first[u + 1]):
                v = head[a]
                if side[v] == UNDECIDED:
                    link = a if label == SOURCE_SIDE else reverse[a]
                    if residual[link] > margin:
                        network.parent[v] = reverse[a]
                        side[v] = label
                        queue[size] = v
                        size += 1
        n_source += size * (label == SOURCE_SIDE)  # a product needs no branch
    return n_source
