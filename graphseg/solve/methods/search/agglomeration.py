"""Greedy agglomeration: again and again, the two adjacent clusters that gain most are merged.

For a signed cut this is greedy additive edge contraction (Keuper et al., 2015). The edges wait in a
heap, by what their merges cost. A merge changes that for every edge of its cluster, but only those
of the smaller side are rated anew at once. The others are rated lazily, when they come first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._background import in_background_if_large
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel, signed, step
from graphseg.graph.components import find_root
from graphseg.solve.methods.search.blocks import BlockSums, block_sums, violation
from graphseg.solve.methods.search.graph import CoarseGraph, renumbered
from graphseg.solve.methods.search.program import COST, UNDEFINED, Program, score

# An edge that comes first waits again if its cost has risen by more than this share.
MAX_STALENESS = 0.02
# A violation outweighs any cost by about this factor.
VIOLATION_WEIGHT = 1e6
# In place of an edge, of a half, or of the end of an edge that is gone.
NONE = -1


class _Edges(NamedTuple):
    """The edges between clusters. Edge e has the halves 2e and 2e + 1."""

    ends: Array  # by half
    weight: Floats
    # Each cluster has a linked list of its halves.
    first_half: Array
    next_half: Array
    n_halves: Array
    # A hash table with chaining finds an edge by its ends.
    buckets: Array
    next_edge: Array


class _EdgeHeap(NamedTuple):
    heap: Array
    place: Array
    key: Floats
    noise: Floats  # by edge: a factor of its key


class _MergeRules(NamedTuple):
    fixed: Array  # by cluster
    n_merges: int
    max_cost: float
    violation_weight: float
    tolerances: Floats
    connecting: Array


def agglomerate(
    graph: CoarseGraph,
    program: Program,
    count: int | None,
    noise: float,
    rng: np.random.Generator,
    connecting: Sequence[int],
) -> Array:
    """Merge until so many clusters are left or, with no count, until no merge gains.

    Each gain is disturbed by up to the share `noise`. Nodes with different fixed labels stay apart,
    and so do clusters with no weight between them in one of the `connecting` columns.
    """
    n_nodes = graph.n_nodes
    tail = graph.tail
    upward = np.flatnonzero(tail < graph.head)
    n_edges = len(upward)
    edges = _Edges(
        ends=np.column_stack([tail[upward], graph.head[upward].astype(np.int32)]).ravel(),
        weight=graph.weight[upward],
        first_half=np.full(n_nodes, NONE, np.int32),
        next_half=np.empty(2 * n_edges, np.int32),
        n_halves=np.zeros(n_nodes, np.int32),
        buckets=np.full(2 << n_edges.bit_length(), NONE, np.int32),
        next_edge=np.empty(n_edges, np.int32),
    )
    queue = _EdgeHeap(
        heap=np.empty(n_edges, np.int32),
        place=np.empty(n_edges, np.int32),
        key=np.empty(n_edges),
        noise=1 + noise * rng.random(n_edges),
    )
    blocks, _ = block_sums(graph, program, np.arange(n_nodes), np.ones(n_nodes))
    costs = abs(blocks.values[:, COST])
    largest_cost = costs.max(initial=0, where=costs < UNDEFINED) or 1.0
    rules = _MergeRules(
        fixed=graph.fixed.copy(),
        n_merges=n_nodes - (count or 1),
        max_cost=np.inf if count else 0.0,
        violation_weight=float(VIOLATION_WEIGHT * largest_cost),
        tolerances=np.zeros(program.n_slacks),
        connecting=np.array(connecting, np.int64),
    )
    in_background_if_large(
        graph.n_arcs, lambda: _contract_edges(program, blocks, edges, queue, rules)
    )
    return renumbered(blocks.labels)[0]


@kernel
def _contract_edges(
    program: Program, blocks: BlockSums, edges: _Edges, queue: _EdgeHeap, rules: _MergeRules
) -> None:
    """Leave in the blocks' labels the root of each node's cluster."""
    ends = edges.ends
    heap, place, key, noise = queue.heap, queue.place, queue.key, queue.noise
    parent = blocks.labels
    n_edges = len(edges.weight)
    for e in range(n_edges):
        _link(edges, 2 * e, ends[2 * e])
        _link(edges, 2 * e + 1, ends[2 * e + 1])
        _add_to_table(edges, e)
        key[e] = noise[e] * _try_merge(program, blocks, edges, e, rules)
        sift_up(heap, place, key, e, e)

    merges_left = rules.n_merges
    while n_edges and merges_left and key[heap[0]] < rules.max_cost:
        e = signed(heap[0])
        stale = key[e]
        key[e] = noise[e] * _try_merge(program, blocks, edges, e, rules)
        if key[e] > stale + MAX_STALENESS * abs(stale) or key[e] >= rules.max_cost:
            sift_down(heap, place, key, e, signed(0), n_edges)
            continue

        small, large = ends[2 * e], ends[2 * e + 1]
        if edges.n_halves[small] > edges.n_halves[large]:
            small, large = large, small
        parent[small] = large
        rules.fixed[large] = max(rules.fixed[small], rules.fixed[large])
        merges_left -= 1
        for k in range(blocks.sums.shape[1]):
            blocks.sums[large, k] = blocks.sums[-1, k]
        for k in range(blocks.values.shape[1]):
            blocks.values[large, k] = blocks.values[-1, k]

        # The smaller cluster's edges move to the larger, or are added to one that it has.
        following = edges.first_half[small]
        while following != NONE:
            half = signed(following)
            following = edges.next_half[half]
            if ends[half] == NONE:
                continue
            e = half >> 1
            neighbour = ends[half ^ 1]
            _remove_from_table(edges, e)
            kept = e if neighbour == large else _find(edges, large, neighbour)
            if kept == NONE:
                kept = e
                ends[half] = large
                _link(edges, half, large)
                _add_to_table(edges, e)
            else:
                for k in range(edges.weight.shape[1]):
                    edges.weight[kept, k] += edges.weight[e, k]
                ends[half] = ends[half ^ 1] = NONE
                n_edges -= 1
                _resift(queue, signed(heap[n_edges]), signed(place[e]), n_edges)
            if neighbour != large:
                key[kept] = noise[kept] * _try_merge(program, blocks, edges, kept, rules)
                _resift(queue, kept, signed(place[kept]), n_edges)

    for u in range(len(parent)):
        parent[u] = find_root(parent, u)


@step
def _try_merge(
    program: Program, blocks: BlockSums, edges: _Edges, e: int, rules: _MergeRules
) -> float:
    """Fill the last trial row with the union of an edge's ends, and return what it costs."""
    sums, values, fixed = blocks.sums, blocks.values, rules.fixed
    u, v = signed(edges.ends[2 * e]), signed(edges.ends[2 * e + 1])
    if min(fixed[u], fixed[v]) >= 0 and fixed[u] != fixed[v]:
        return np.inf
    for column in rules.connecting:
        if edges.weight[e, column] == 0:
            return np.inf
    trial = len(sums) - 1
    for k in range(sums.shape[1]):
        sums[trial, k] = sums[u, k] + sums[v, k]
    for k in range(edges.weight.shape[1]):
        sums[trial, k] -= 2 * edges.weight[e, k]
    score(program, sums, values, trial, blocks.parts[u])
    change = 0.0
    for row, sign in ((trial, 1), (u, -1), (v, -1)):
        cost = values[row, COST] if values[row, COST] < UNDEFINED else 0.0
        change += sign * (cost + rules.violation_weight * violation(values, row, rules.tolerances))
    return change


@step
def _resift(queue: _EdgeHeap, e: int, at: int, size: int) -> None:
    """Put an edge at a position in the heap, or above or below it."""
    if at < size:
        sift_up(queue.heap, queue.place, queue.key, e, at)
        sift_down(queue.heap, queue.place, queue.key, e, signed(queue.place[e]), size)


@step
def _link(edges: _Edges, half: int, cluster: int) -> None:
    edges.next_half[half] = edges.first_half[cluster]
    edges.first_half[cluster] = half
    edges.n_halves[cluster] += 1


# The hash table.


@step
def _bucket(buckets: Array, u: int, v: int) -> int:
    # Knuth's multiplicative hash: the factors are 2³² and 2¹⁶ over the golden ratio.
    mixed = signed(min(u, v)) * 2654435761 + signed(max(u, v)) * 40503
    return (mixed >> 4) & (len(buckets) - 1)


@step
def _add_to_table(edges: _Edges, e: int) -> None:
    bucket = _bucket(edges.buckets, edges.ends[2 * e], edges.ends[2 * e + 1])
    edges.next_edge[e] = edges.buckets[bucket]
    edges.buckets[bucket] = e


@step
def _remove_from_table(edges: _Edges, e: int) -> None:
    bucket = _bucket(edges.buckets, edges.ends[2 * e], edges.ends[2 * e + 1])
    before = edges.buckets[bucket]
    if before == e:
        edges.buckets[bucket] = edges.next_edge[e]
        return
    while edges.next_edge[before] != e:
        before = edges.next_edge[before]
    edges.next_edge[before] = edges.next_edge[e]


@step
def _find(edges: _Edges, u: int, v: int) -> int:
    """Return the edge between two clusters, or `NONE`."""
    e = signed(edges.buckets[_bucket(edges.buckets, u, v)])
    while e != NONE:
        one, other = edges.ends[2 * e], edges.ends[2 * e + 1]
        if min(one, other) == min(u, v) and max(one, other) == max(u, v):
            break
        e = signed(edges.next_edge[e])
    return e
