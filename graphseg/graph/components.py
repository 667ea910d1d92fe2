"""Connected components of a list of edges, by union-find, which needs no sparse matrix."""

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._jit import kernel, step
from graphseg.graph.core import Graph


def components(count: int, tails: Array, heads: Array) -> Array:
    """Return the connected component of each of `count` nodes, from 0 in order of appearance.

    Examples
    --------
    >>> components(4, np.array([3]), np.array([1])).tolist()
    [0, 1, 2, 1]
    """
    component = np.empty(count, np.int64)
    _number_components(tails.astype(np.int32), heads.astype(np.int32), np.arange(count), component)
    return component


def components_inside(graph: Graph, mask: Mask) -> Array:
    """Label the connected parts of a set; each node outside it is a part of its own."""
    inside = graph.inside(mask)
    return components(graph.n_nodes, graph.tails[inside], graph.heads[inside])


def pieces(graph: Graph, labels: Array) -> Array:
    """Label the connected components of all the parts of a partition."""
    inside = labels.take(graph.tails) == labels.take(graph.heads)
    return components(graph.n_nodes, graph.tails[inside], graph.heads[inside])


def count_pieces_outside(tails: Array, heads: Array, labels: Array) -> Array:
    """Count, for each label, the connected components of the nodes that have any other.

    Examples
    --------
    >>> count_pieces_outside(np.array([0, 1]), np.array([1, 2]), np.arange(3)).tolist()
    [1, 2, 1]
    """
    # Each connected piece of a part becomes one node, so that no label needs a pass over the graph.
    is_inner = labels.take(tails) == labels.take(heads)
    piece = components(len(labels), tails[is_inner], heads[is_inner])
    owners = np.empty(piece.max() + 1, np.int64)
    owners[piece] = labels
    links = np.unique(piece[tails[~is_inner]] * len(owners) + piece[heads[~is_inner]])
    tails, heads = np.divmod(links, len(owners))
    counts = np.zeros(labels.max() + 1, np.int64)
    for label in np.unique(owners).tolist():
        is_own = owners == label
        is_kept = ~(is_own[tails] | is_own[heads])
        n_found = components(len(owners), tails[is_kept], heads[is_kept]).max() + 1
        counts[label] = n_found - np.count_nonzero(is_own)
    return counts


def two_colouring(count: int, tails: Array, heads: Array, is_odd: Mask, doubts: Array) -> Mask:
    """Colour the nodes so that the odd edges join unlike colours, and the others like ones.

    If no colouring suits all the edges, this suits a spanning forest of the least doubtful. No edge
    may be listed twice.

    Examples
    --------
    >>> ends, is_odd = np.array([[0, 1, 0], [1, 2, 2]]), np.ones(3, bool)
    >>> two_colouring(3, *ends, is_odd, doubts=np.array([1, 9, 2])).tolist()
    [True, False, False]
    """
    order = np.argsort(doubts, kind="stable")
    # Each node gets a copy for each colour, and an odd edge joins copies of unlike colours.
    parent = np.arange(2 * count, dtype=np.int32)
    colours = np.empty(count, bool)
    ends = 2 * tails.astype(np.int32), 2 * heads.astype(np.int32) + is_odd
    _colour_a_forest(ends[0][order], ends[1][order], parent, colours)
    return colours


@kernel
def _colour_a_forest(tails: Array, heads: Array, parent: Array, colours: Mask) -> None:
    """Join the copies at each edge, and their twins, by Kruskal's rule. Twins differ in bit 0."""
    for edge in range(len(tails)):
        one, other = find_root(parent, tails[edge]), find_root(parent, heads[edge])
        if one >> 1 != other >> 1:
            parent[max(one, other)] = min(one, other)
            parent[max(one, other) ^ 1] = min(one, other) ^ 1
    for node in range(len(colours)):
        colours[node] = find_root(parent, 2 * node) % 2 == 0


@kernel
def _number_components(tails: Array, heads: Array, parent: Array, component: Array) -> None:
    for edge in range(len(tails)):
        one, other = find_root(parent, tails[edge]), find_root(parent, heads[edge])
        parent[max(one, other)] = min(one, other)
    # Every parent comes before its children, so it has its number by the time that they need it.
    n_found = 0
    for node in range(len(parent)):
        is_root = parent[node] == node
        component[node] = n_found if is_root else component[parent[node]]
        n_found += is_root


@step
def find_root(parent: Array, node: int) -> int:
    """Return the root of a union-find tree."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
