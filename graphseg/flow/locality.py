"""Numbering the nodes breadth first, so that neighbours lie close together in memory.

This is Cuthill and McKee's order, without their sorting by degree. The search copies each node's
arcs as it reads them, so the new network takes one pass. A node's arcs keep their order, and so all
move by one *shift*, which gives the new place of a reverse arc before that has been copied.

Cuthill and McKee (1969). Reducing the bandwidth of sparse symmetric matrices. ACM National
Conference.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, sealed
from graphseg._jit import kernel, prefetch, signed, step
from graphseg.flow.over_relaxation import sample
from graphseg.graph.arcs import Arcs

# A network is renumbered if it has so many nodes, and so many arcs for each,
MIN_NODES = 30_000
MIN_MEAN_DEGREE = 2
# and the ends of a typical arc are this share of the nodes apart.
SCATTERED_SPAN = 0.1
# Once this share of the nodes wait in the queue, as in an expander, the new order is no better.
MAX_FRONTIER = 0.2
# How many places ahead in its queue the search prefetches.
LOOKAHEAD = 8

# The columns of `_Copy.moves`, which are read together.
NUMBER = 0
SHIFT = 1
UNNUMBERED = -1


class _Copy(NamedTuple):
    """The renumbered network, as far as the search has come."""

    nodes: Array  # the old numbers in the new order, which is also the search's queue
    moves: Array  # by old number: the new one, and the shift of the node's arcs
    first: Array
    head: Array
    reverse: Array
    capacities: Array


def localised(arcs: Arcs, capacities: Array) -> tuple[Arcs, Array, Array | slice]:
    """Renumber the nodes if that speeds up a flow. Return arcs, capacities and the old numbers."""
    if _is_scattered(arcs):
        n_nodes = len(arcs.first) - 1
        copy = _Copy(
            nodes=np.empty(n_nodes, np.uint32),
            moves=np.full((n_nodes, 2), UNNUMBERED, np.int32),
            first=np.zeros_like(arcs.first),
            head=np.empty_like(arcs.head),
            reverse=np.empty_like(arcs.reverse),
            capacities=np.empty_like(capacities),
        )
        if _copy_breadth_first(arcs, capacities, int(MAX_FRONTIER * n_nodes), copy):
            new_arcs = Arcs(sealed(copy.first), sealed(copy.head), sealed(copy.reverse))
            return new_arcs, sealed(copy.capacities), copy.nodes
    return arcs, capacities, slice(None)


def _is_scattered(arcs: Arcs) -> bool:
    """Tell whether neighbours are so far apart in memory that renumbering them repays its cost."""
    n_nodes, n_arcs = len(arcs.first) - 1, len(arcs.head)
    if n_nodes < MIN_NODES or n_arcs < MIN_MEAN_DEGREE * n_nodes:
        return False
    sampled = sample(n_arcs)
    spans = abs(arcs.head[sampled].astype(int) - arcs.head[arcs.reverse[sampled]])
    return bool(np.median(spans) > SCATTERED_SPAN * n_nodes)


@kernel
def _copy_breadth_first(arcs: Arcs, capacities: Array, max_frontier: int, copy: _Copy) -> bool:
    """Copy one component after another and return True, or give up."""
    nodes, moves = copy.nodes, copy.moves
    root = size = signed(0)
    for i in range(len(nodes)):
        if size - i > max_frontier:
            return False
        if i == size:
            while moves[root, NUMBER] != UNNUMBERED:
                root += 1
            _number(arcs, copy, root, size)
            size += 1
        if i + LOOKAHEAD < size:
            later = arcs.first[nodes[i + LOOKAHEAD]]
            prefetch(arcs.head, later)
            prefetch(arcs.reverse, later)
            prefetch(capacities, later)
        u = nodes[i]
        new = np.uint64(copy.first[i])
        for a in range(arcs.first[u], arcs.first[u + 1]):
            v = arcs.head[a]
            if moves[v, NUMBER] == UNNUMBERED:
                _number(arcs, copy, signed(v), size)
                size += 1
            copy.head[new] = moves[v, NUMBER]
            copy.reverse[new] = arcs.reverse[a] + moves[v, SHIFT]
            copy.capacities[new] = capacities[a]
            new += np.uint64(1)
    return True


@step
def _number(arcs: Arcs, copy: _Copy, u: int, number: int) -> None:
    """Give a node the next number, and its arcs the next places."""
    shift = signed(copy.first[number]) - signed(arcs.first[u])
    copy.nodes[number] = u
    copy.moves[u, NUMBER] = number
    copy.moves[u, SHIFT] = shift
    copy.first[number + 1] = arcs.first[u + 1] + shift
