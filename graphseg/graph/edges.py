"""Lists of edges as plain arrays: checking, tidying and linking them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask, frozen, read_only, sealed
from graphseg._jit import kernel
from graphseg.graph.arcs import Arcs, link

# How an edge can lie to a set: bit number 2·(its tail is in) + (its head is in).
ENTERING, LEAVING, INSIDE = 2, 4, 8


def check_lengths(n_edges: int, columns: Iterable[Array]) -> None:
    """Refuse a column that does not have one value for each edge."""
    for column in columns:
        if column.shape != (n_edges,):
            raise ValueError(f"expected a value for each of {n_edges} edges, not {column.shape}")


def as_ends(ends: ArrayLike) -> Array:
    """Return the ends of edges as frozen int32, with -1 for what can be no node's position."""
    array = np.asarray(ends)
    if array.dtype == np.int32:
        return frozen(array)
    narrow = np.empty(array.shape, np.int32)
    if array.dtype.kind in "iu" and array.ndim == 1:
        _narrow(read_only(array.astype(np.int64, copy=False)), narrow)
    else:
        narrow.fill(-1)
    return sealed(narrow)


@kernel
def _narrow(ends: Array, narrow: Array) -> None:
    for edge in range(len(ends)):
        narrow[edge] = ends[edge] if 0 <= ends[edge] < 2**31 else -1


@kernel
def survey(n_nodes: int, tails: Array, heads: Array, directed: bool) -> tuple[bool, bool, bool]:
    """Tell whether all ends are nodes, whether the edges are tidy, and whether any is a loop.

    Tidy edges are sorted and distinct and, if undirected, have the lower end first.
    """
    n_strays = n_untidy = n_loops = 0
    for edge in range(len(tails)):
        u, v = tails[edge], heads[edge]
        n_strays += (u < 0) | (u >= n_nodes) | (v < 0) | (v >= n_nodes)
        n_untidy += (u > v) & (not directed)
        n_loops += u == v
    for edge in range(len(tails) - 1):
        u, later = tails[edge], tails[edge + 1]
        n_untidy += (later < u) | ((later == u) & (heads[edge + 1] <= heads[edge]))
    return n_strays == 0, n_untidy == 0, n_loops > 0


def tidied(tails: Array, heads: Array, directed: bool, columns: list[Array]) -> list[Array]:
    """Return the tails, the heads and each column, sorted and with parallel edges added."""
    tails, heads = (read_only(ends.astype(np.int32, copy=False)) for ends in (tails, heads))
    if survey(0, tails, heads, directed)[1]:
        return [tails, heads, *columns]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    order = _sorted_by(tails, _sorted_by(heads, np.arange(len(heads))))
    tails, heads = tails.take(order), heads.take(order)
    repeats = 1 + np.flatnonzero((tails[1:] == tails[:-1]) & (heads[1:] == heads[:-1]))
    rows, into = order[repeats], repeats - np.arange(1, len(repeats) + 1)
    if len(repeats):
        tails, heads, order = (np.delete(each, repeats) for each in (tails, heads, order))
    # The weights are often an attribute too, and stay one array.
    distinct = {id(column): column for column in columns}
    sums = {key: sealed(_added(x[order], into, x[rows])) for key, x in distinct.items()}
    return [sealed(tails), sealed(heads), *(sums[id(x)] for x in columns)]


def link_edges(n_nodes: int, tails: Array, heads: Array, directed: bool) -> tuple[Arcs, Array]:
    """Return the arcs of tidy edges that are not loops, and the arc of each edge."""
    u, v = read_only(tails), read_only(heads)
    if not directed:
        return link(n_nodes, u, v)
    # Opposite edges share one pair of arcs.
    pairs, pair_of = np.unique(pair_keys(n_nodes, u, v), return_inverse=True)
    low, high = (sealed(end.astype(np.int32)) for end in np.divmod(pairs, n_nodes))
    arcs, upward = link(n_nodes, low, high)
    return arcs, np.where(u < v, upward[pair_of], arcs.reverse[upward[pair_of]])


@kernel
def mark(tails: Array, heads: Array, mask: Mask, cases: int, marks: Mask) -> None:
    """Mark the edges that lie to a set in one of some ways, such as ``ENTERING | LEAVING``."""
    for edge in range(len(tails)):
        case = 2 * mask[np.uint32(tails[edge])] + mask[np.uint32(heads[edge])]
        marks[edge] = cases >> case & 1


@kernel
def spread(
    values: Array, arcs: Array, first: Array, reverse: Array, directed: bool, on_arcs: Array
) -> float:
    """Put each edge's value on its arc and, unless it is directed, on the reverse too.

    If the values are weights, return an upper bound on what leaves any one node, or enters it.
    """
    heaviest, total, most_arcs = 0.0, 0.0, 1.0
    for edge in range(len(values)):
        value, a = values[edge], arcs[edge]
        on_arcs[a], heaviest, total = value, value if value > heaviest else heaviest, total + value
        if not directed:
            on_arcs[reverse[a]] = value
    for u in range(len(first) - 1):
        n_arcs = float(first[u + 1] - first[u])
        most_arcs = n_arcs if n_arcs > most_arcs else most_arcs
    return heaviest * most_arcs if heaviest * most_arcs < total else total


def pair_keys(n_nodes: int, tails: Array, heads: Array) -> Array:
    """Number unordered pairs of nodes, in the order in which a graph keeps its edges."""
    lower = np.minimum(tails, heads).astype(np.int64)
    return np.asarray(lower * n_nodes + np.maximum(tails, heads))


def _sorted_by(ends: Array, order: Array) -> Array:
    """Sort some edges by one of their ends, keeping the order of equals, by counting."""
    result, free = np.empty_like(order), np.zeros(int(ends.max()) + 2, np.uint32)
    _count_into(read_only(ends), order, free, result)
    return result


@kernel
def _count_into(ends: Array, order: Array, free: Array, result: Array) -> None:
    for edge in range(len(ends)):
        free[np.uint32(ends[edge] + 1)] += 1
    for node in range(len(free) - 1):
        free[node + 1] += free[node]
    for edge in order:
        end = np.uint32(ends[edge])
        result[free[end]] = edge
        free[end] += 1


def _added(sums: Array, into: Array, values: Array) -> Array:
    """Add values into sums, in floats if integers would wrap."""
    if sums.dtype.kind == "i" and len(values):
        rough = np.abs(sums[into].astype(float)).max() + np.abs(values.astype(float)).sum()
        sums = sums.astype(float) if rough >= 2**63 else sums
    np.add.at(sums, into, values)
    return sums
