"""Shortest-path forests, and the flow that brings mass along any forest.

A proof keeps hundreds of forests, so each is held as its *exits*, which take about a byte a node.
A node's exit is k if its parent is the k-th of its neighbours in rising order, and 0 if it has no
parent. SciPy's Dijkstra gives neither those nor the roots' cells in one run.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from graphseg._arrays import Array, Floats
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel
from graphseg.graph.arcs import Arcs
from graphseg.solve.certificate.claims import require

Exits: TypeAlias = NDArray[np.unsignedinteger]

# In the arrays here: no root, or no place in the heap.
ABSENT = -1


class Forest(NamedTuple):
    """A tree from each of some roots."""

    root: Array  # by node; `ABSENT` if it was not reached
    exits: Exits


class _DistanceHeap(NamedTuple):
    """The nodes that are reached and not yet settled, each one's place there, and its key."""

    nodes: Array
    place: Array
    distance: Floats


def shortest_forest(arcs: Arcs, lengths: Floats, roots: Array) -> Forest:
    """Join each node to its nearest root, by Dijkstra's method. An arc may be infinitely long."""
    n_nodes = len(arcs.first) - 1
    root = np.full(n_nodes, ABSENT)
    exits = np.zeros(n_nodes, np.int64)
    heap = _DistanceHeap(
        nodes=np.empty(n_nodes, np.int64),
        place=np.full(n_nodes, ABSENT),
        distance=np.full(n_nodes, np.inf),
    )
    _dijkstra(arcs, lengths, roots, root, exits, heap)
    return Forest(root, exits.astype(np.min_scalar_type(exits.max())))


@kernel
def _dijkstra(
    arcs: Arcs, lengths: Floats, roots: Array, root: Array, exits: Array, heap: _DistanceHeap
) -> None:
    """Fill in each node's root and exit."""
    nodes, place, distance = heap
    heap_size = 0
    for u in roots:
        distance[u] = 0.0
        root[u] = u
        nodes[heap_size] = u
        place[u] = heap_size
        heap_size += 1

    top = np.int64(0)
    while heap_size:
        u = nodes[top]
        heap_size -= 1
        sift_down(nodes, place, distance, nodes[heap_size], top, heap_size)
        for a in range(arcs.first[u], arcs.first[u + 1]):
            v = np.int64(arcs.head[a])
            through_u = distance[u] + lengths[a]
            if through_u < distance[v]:
                distance[v] = through_u
                root[v] = root[u]
                exits[v] = 1 + np.int64(arcs.reverse[a]) - np.int64(arcs.first[v])
                if place[v] < 0:  # absent
                    place[v] = heap_size
                    heap_size += 1
                sift_up(nodes, place, distance, v, place[v])


def flow_from_roots(arcs: Arcs, edge_of: Array, exits: Exits, demand: Floats) -> Floats:
    """Return the flow on each edge that brings every node its demand from its root.

    An arc has the edge `edge_of`, or its bitwise complement if it runs from head to tail. Exits
    from a file may form a cycle, which then gets no flow.
    """
    degrees = np.diff(arcs.first)
    is_a_choice = exits.shape == degrees.shape and (exits <= degrees).all()
    require(is_a_choice, "a forest has an edge that the graph lacks")
    up = np.where(exits > 0, arcs.first[:-1] + exits.astype(np.int64) - 1, ABSENT)
    n_children = np.bincount(arcs.head[up[up >= 0]], minlength=len(up))
    flow = np.zeros(len(arcs.head) // 2)
    _add_up_subtrees(arcs.head, edge_of, up, n_children, demand.copy(), flow)
    return flow


@kernel
def _add_up_subtrees(
    head: Array, edge_of: Array, up: Array, n_children: Array, demand: Floats, flow: Floats
) -> None:
    """Take leaves off in turn, and give each one's demand to the arc `up` and to its parent."""
    for start in range(len(up)):
        u = np.int64(start)
        while n_children[u] == 0 and up[u] >= 0:
            a = up[u]
            up[u] = ABSENT
            if edge_of[a] >= 0:
                flow[edge_of[a]] = -demand[u]
            else:
                flow[~edge_of[a]] = demand[u]
            parent = np.int64(head[a])
            demand[parent] += demand[u]
            n_children[parent] -= 1
            u = parent
