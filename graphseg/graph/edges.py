"""Lists of edges as plain arrays: checking, tidying and linking them."""

from collections.abc import Iterable

import numpy as np

from graphseg._arrays import Array, Mask, sealed
from graphseg._jit import kernel
from graphseg.graph.arcs import Arcs, link


def check_lengths(n_edges: int, columns: Iterable[Array]) -> None:
    """Refuse a column that does not have one value for each edge."""
    for column in columns:
        if column.shape != (n_edges,):
            raise ValueError(f"expected a value for each of {n_edges} edges, not {column.shape}")


def check_ends(n_nodes: int, tails: Array, heads: Array) -> None:
    """Refuse ends that are not the positions of nodes."""
    for ends in (tails, heads) if len(tails) else ():
        if ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= n_nodes:
            raise ValueError(f"the ends of edges must be integer positions from 0 to {n_nodes - 1}")


def is_tidy(tails: Array, heads: Array, directed: bool) -> bool:
    """Tell whether edges are sorted and distinct and, if undirected, have the lower end first."""
    rising = (tails[1:] > tails[:-1]) | ((tails[1:] == tails[:-1]) & (heads[1:] > heads[:-1]))
    return bool(rising.all() and (directed or (tails <= heads).all()))


def tidied(tails: Array, heads: Array, directed: bool, columns: list[Array]) -> list[Array]:
    """Return the tails, the heads and each column, sorted and with parallel edges added."""
    if is_tidy(tails, heads, directed):
        return [tails, heads, *columns]
    tails, heads = tails.astype(np.int32, copy=False), heads.astype(np.int32, copy=False)
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    order = _stable_order(heads)
    order = order[_stable_order(tails[order])]
    tails, heads = tails[order], heads[order]
    is_first = np.r_[True, (tails[1:] != tails[:-1]) | (heads[1:] != heads[:-1])]
    repeats = np.flatnonzero(~is_first)
    order, rows, into = order[is_first], order[repeats], repeats - np.arange(1, len(repeats) + 1)
    # The weights are often an attribute too, and stay one array.
    distinct = {id(column): column for column in columns}
    sums = {key: sealed(_added(x[order], into, x[rows])) for key, x in distinct.items()}
    return [sealed(tails[is_first]), sealed(heads[is_first]), *(sums[id(x)] for x in columns)]


def link_edges(n_nodes: int, tails: Array, heads: Array, directed: bool) -> tuple[Arcs, Array]:
    """Return the arcs of tidy edges that are not loops, and the arc of each edge."""
    u, v = tails.view(np.uint32), heads.view(np.uint32)
    if not directed:
        return link(n_nodes, sealed(u), sealed(v))
    # Opposite edges share one pair of arcs.
    pairs, pair_of = np.unique(
        _keys(n_nodes, np.minimum(u, v), np.maximum(u, v)), return_inverse=True
    )
    low, high = (sealed(end.astype(np.uint32)) for end in np.divmod(pairs, n_nodes))
    arcs, upward = link(n_nodes, low, high)
    return arcs, np.where(u < v, upward[pair_of], arcs.reverse[upward[pair_of]])


@kernel
def mark_leaving(tails: Array, heads: Array, directed: bool, mask: Mask, leaving: Mask) -> None:
    """Mark the edges that leave a set."""
    for edge in range(len(tails)):
        tail_in, head_in = mask[np.uint32(tails[edge])], mask[np.uint32(heads[edge])]
        leaving[edge] = (tail_in != head_in) & (tail_in | (not directed))


@kernel
def spread(values: Array, arcs: Array, reverse: Array, directed: bool, on_arcs: Array) -> None:
    """Put each edge's value on its arc and, unless it is directed, on the reverse too."""
    for edge in range(len(values)):
        on_arcs[arcs[edge]] = values[edge]
        if not directed:
            on_arcs[reverse[arcs[edge]]] = values[edge]


def _keys(n_nodes: int, tails: Array, heads: Array) -> Array:
    return tails.astype(np.int64) * n_nodes + heads.astype(np.int64, copy=False)


def _stable_order(ends: Array) -> Array:
    """Return a stable argsort. NumPy sorts numbers with their indices packed in far sooner."""
    packed = np.arange(len(ends), dtype="<i8")
    packed.view("<i4")[1::2] = ends
    packed.sort()
    packed &= 2**32 - 1
    return packed


def _added(sums: Array, into: Array, values: Array) -> Array:
    """Add values into sums, in floats if integers would wrap."""
    if sums.dtype.kind == "i" and len(values):
        rough = np.abs(sums[into].astype(float)).max() + np.abs(values.astype(float)).sum()
        sums = sums.astype(float) if rough >= 2**63 else sums
    np.add.at(sums, into, values)
    return sums
