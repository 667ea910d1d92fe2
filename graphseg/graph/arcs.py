"""The adjacency structure that every kernel walks: each pair of neighbours as two opposite arcs."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, read_only, sealed
from graphseg._jit import kernel


class Arcs(NamedTuple):
    """Compressed rows: arcs ``first[u]`` to ``first[u + 1] - 1`` leave node u.

    Arc a ends at ``head[a]`` and ``reverse[a]`` runs the other way. There are no loops. Indices are
    unsigned, which spares compiled code the test for a negative index.
    """

    first: Array
    head: Array
    reverse: Array


def link(n_nodes: int, tails: Array, heads: Array) -> tuple[Arcs, Array]:
    """Return the arcs that join each tail to its head, and the index of each tail-to-head arc."""
    first, forward = np.zeros(n_nodes + 1, np.uint32), np.empty(len(tails), np.uint32)
    head, reverse = np.empty(2 * len(tails), np.uint32), np.empty(2 * len(tails), np.uint32)
    _fill_rows(tails, heads, first, head, reverse, forward, np.empty(n_nodes, np.uint32))
    return Arcs(sealed(first), sealed(head), sealed(reverse)), forward


def induced(arcs: Arcs, nodes: Array, usable: Array) -> tuple[Arcs, Array]:
    """Return the arcs among these nodes, numbered in the order given, and each one's old index.

    A pair of arcs is kept if `usable` is positive for either. No such pair may leave the nodes.
    """
    position = np.zeros(len(arcs.first) - 1, np.uint32)
    position[nodes] = np.arange(len(nodes))
    most = int((arcs.first[1:][nodes] - arcs.first[nodes]).sum()) // 2
    tails, heads, upward = edges = np.empty((3, most), np.int32)
    count = _list_edges(arcs, nodes, position, read_only(usable), edges)
    part, forward = link(len(nodes), sealed(tails[:count]), sealed(heads[:count]))
    old = np.empty(2 * count, np.uint32)
    old[forward], old[part.reverse[forward]] = upward[:count], arcs.reverse[upward[:count]]
    return part, old


@kernel
def _list_edges(arcs: Arcs, nodes: Array, position: Array, usable: Array, edges: Array) -> int:
    count = 0
    for i in range(len(nodes)):
        for a in range(arcs.first[nodes[i]], arcs.first[nodes[i] + 1]):
            j = position[arcs.head[a]]
            if j > i and (usable[a] > 0 or usable[arcs.reverse[a]] > 0):
                edges[0, count], edges[1, count], edges[2, count] = i, j, a
                count += 1
    return count


@kernel
def _fill_rows(
    tails: Array,
    heads: Array,
    first: Array,
    head: Array,
    reverse: Array,
    forward: Array,
    free: Array,
) -> None:
    for edge in range(len(tails)):
        first[np.uint32(tails[edge] + 1)] += 1
        first[np.uint32(heads[edge] + 1)] += 1
    for u in range(len(free)):
        free[u] = first[u]
        first[u + 1] += first[u]
    for edge in range(len(tails)):
        start, end = np.uint32(tails[edge]), np.uint32(heads[edge])
        out, back = free[start], free[end]
        free[start], free[end] = out + 1, back + 1
        head[out], head[back] = end, start
        reverse[out], reverse[back] = back, out
        forward[edge] = out
