"""Lists of edges as plain arrays: checking, tidying and linking them."""

from collections.abc import Iterable

import numpy as np

from graphseg._arrays import Array, Mask, sealed
from graphseg._jit import lean_kernel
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


def is_tidy(n_nodes: int, tails: Array, heads: Array, directed: bool) -> bool:
    """Tell whether edges are sorted and distinct and, if undirected, have the lower end first."""
    keys = _keys(n_nodes, tails, heads)
    return bool((keys[1:] > keys[:-1]).all() and (directed or (tails <= heads).all()))


def tidied(
    n_nodes: int, tails: Array, heads: Array, directed: bool, columns: list[Array]
) -> list[Array]:
    """Return the tails, the heads and each column, sorted and with parallel edges added."""
    if is_tidy(n_nodes, tails, heads, directed):
        return [tails, heads, *columns]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    order = _stable_order(heads)
    order = order[_stable_order(tails[order])]
    keys = _keys(n_nodes, tails, heads)[order]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    is_distinct = len(starts) == len(order)
    # The weights are often an attribute too, and stay one array.
    merged = {
        key: sealed(column[order] if is_distinct else _sums(column[order], starts))
        for key, column in {id(column): column for column in columns}.items()
    }
    ends = (sealed(end.astype(np.int32)) for end in np.divmod(keys[starts], n_nodes))
    return [*ends, *(merged[id(column)] for column in columns)]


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


@lean_kernel
def mark_leaving(tails: Array, heads: Array, directed: bool, mask: Mask, leaving: Mask) -> None:
    """Mark the edges that leave a set."""
    for edge in range(len(tails)):
        tail_in, head_in = mask[np.uint32(tails[edge])], mask[np.uint32(heads[edge])]
        leaving[edge] = (tail_in != head_in) & (tail_in | (not directed))


def _keys(n_nodes: int, tails: Array, heads: Array) -> Array:
    return tails.astype(np.int64) * n_nodes + heads.astype(np.int64, copy=False)


def _stable_order(ends: Array) -> Array:
    """Return a stable argsort. NumPy sorts numbers with their indices packed in far sooner."""
    packed = ends.astype(np.int64) << 32 | np.arange(len(ends))
    packed.sort()
    return packed.astype(np.uint32)


def _sums(column: Array, starts: Array) -> Array:
    """Add runs of values, in floats if integers would wrap."""
    if column.dtype.kind == "i" and max(int(column.max()), -int(column.min())) * len(column) >> 63:
        rough = np.add.reduceat(column, starts, dtype=np.float64)
        if np.abs(rough).max() >= 2**63:
            return rough
    return np.add.reduceat(column, starts)
