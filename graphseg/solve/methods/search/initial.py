"""Initial partitions: grown from seeds, bisected, cut from a spanning tree, or packed by weight."""

import heapq
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel, signed
from graphseg.solve.methods.search.connectivity import nearest_of, pieces
from graphseg.solve.methods.search.graph import CoarseGraph, on_coarse_nodes
from graphseg.solve.methods.search.shares import Shares

# This share of the starts in two blocks leave one of them just its seeds.
LOPSIDED_SHARE = 0.3
# A set that has this share of its target stops growing at the first node that does not fit.
NEARLY_FULL = 0.95
# SciPy's depth-first search takes a time that is quadratic in a node's degree.
MAX_DEPTH_FIRST_DEGREE = 1000
# A subtree has its share of the size if it falls short by no more than rounding.
SHARE_TOLERANCE = 1e-9
# The place in the heap of a node that has not entered it.
UNSEEN = -1


def grow_from_seeds(
    graph: CoarseGraph, n_blocks: int, are_connected: bool, rng: np.random.Generator
) -> Array:
    """Give each block a seed, and the other nodes either to the nearest or all to one."""
    labels = graph.fixed.copy()
    # Heavy nodes are likelier seeds, since a block with no mass often has no cost.
    free = np.flatnonzero(labels < 0)
    free = free[np.argsort(rng.exponential(size=len(free)) / graph.size[free])]
    if are_connected:  # then each component of the graph needs a seed
        component = pieces(graph, np.zeros_like(labels))
        _, first_in_component = np.unique(component[free], return_index=True)
        goes_first = np.zeros(len(free), bool)
        goes_first[first_in_component] = True
        goes_first &= ~np.isin(component[free], component[labels >= 0])
        free = free[np.argsort(~goes_first, kind="stable")]
    missing = rng.permutation(np.setdiff1d(np.arange(n_blocks), labels))[: len(free)]
    labels[free[: len(missing)]] = missing

    default = int(rng.integers(n_blocks))
    if n_blocks == 2 and rng.random() < LOPSIDED_SHARE:
        return np.where(labels >= 0, labels, default)
    nearest = nearest_of(graph, labels >= 0)
    return np.where(nearest >= 0, labels[np.maximum(nearest, 0)], default)


def lpt_packing(
    graph: CoarseGraph, clusters: Array, n_blocks: int, shares: Shares | None = None
) -> Array:
    """Pack clusters into blocks by the LPT rule: the largest first, into the least loaded.

    A cluster with a seed goes to that seed's block.
    """
    block_of = np.full(clusters.max() + 1, -1)
    np.maximum.at(block_of, clusters, graph.fixed)
    sizes = np.bincount(clusters, graph.size)
    seeded_loads = np.bincount(block_of + 1, sizes, n_blocks + 1)[1:]
    if shares is not None:  # then the least loaded is the one that lacks most
        seeded_loads -= shares.sizes * graph.size.sum()
    heap = sorted(zip(seeded_loads.tolist(), range(n_blocks), strict=True))
    free = np.flatnonzero(block_of < 0)
    for cluster in free[np.argsort(-sizes[free], kind="stable")].tolist():
        load, block = heap[0]
        block_of[cluster] = block
        heapq.heapreplace(heap, (load + sizes[cluster], block))
    return np.asarray(block_of[clusters])


def split_spanning_tree(graph: CoarseGraph, n_pieces: int, rng: np.random.Generator) -> Array:
    """Cut a spanning forest into connected pieces of about even size, from the leaves up."""
    order, parents = _long_spanning_tree(graph, rng)
    root = graph.n_nodes
    subtree_size = graph.size.tolist()
    size_left = float(graph.size.sum())
    is_top = [False] * graph.n_nodes
    for u in reversed(order):
        is_full = n_pieces > 1 and subtree_size[u] >= size_left / n_pieces * (1 - SHARE_TOLERANCE)
        if is_full or parents[u] == root:
            is_top[u] = True
            size_left -= subtree_size[u]
            n_pieces -= 1
        else:
            subtree_size[parents[u]] += subtree_size[u]

    top = list(range(graph.n_nodes))
    for u in order:
        if not is_top[u]:
            top[u] = top[parents[u]]
    return np.unique(top, return_inverse=True)[1]


def _long_spanning_tree(
    graph: CoarseGraph, rng: np.random.Generator
) -> tuple[list[int], list[int]]:
    """Return the nodes from the top down, and their parents. The root is one more node."""
    n_nodes = graph.n_nodes
    links = graph.matrix(np.ones(graph.n_arcs))
    component = pieces(graph, np.zeros(n_nodes, int))
    one_of_each = on_coarse_nodes(np.arange(n_nodes), component)
    hops = csgraph.dijkstra(links, indices=one_of_each, min_only=True)
    by_depth = np.argsort(hops + rng.random(n_nodes))
    far_ends = on_coarse_nodes(by_depth, component[by_depth])

    # The root leads to a far end of each component, so that one search takes them all.
    links.resize((n_nodes + 1, n_nodes + 1))
    from_root = np.full(len(far_ends), n_nodes), far_ends
    links = links + scipy.sparse.csr_array((np.ones(len(far_ends)), from_root), links.shape)
    if np.diff(links.indptr).max() <= MAX_DEPTH_FIRST_DEGREE:
        order, parents = csgraph.depth_first_order(links, n_nodes)
    else:
        order, parents = csgraph.breadth_first_order(links, n_nodes)
    return order[1:].tolist(), parents.tolist()


# Greedy graph growing.


class _Bisections(NamedTuple):
    """The blocks that are to be bisected."""

    labels: Array
    members: Array  # the nodes, by block
    first_member: Array
    targets: Floats  # the size of the set to grow in each; 0 for none
    seeds: Floats  # by block and try: the place of the first node among the members, from 0 to 1


class _GrowingMemory(NamedTuple):
    is_in_best: Mask
    is_grown: Mask
    heap: Array
    place: Array
    key: Floats  # what a node would add to the cut
    degree: Floats  # within its block


def halved(parts: Floats) -> Floats:
    """Return how many parts each block is to become, once the blocks are bisected."""
    return np.concatenate([parts - parts // 2, parts[parts > 1] // 2])


def greedy_graph_growing(
    graph: CoarseGraph,
    affinity: Floats,
    labels: Array,
    wholes: Floats,
    halves: Floats,
    n_tries: int,
    rng: np.random.Generator,
) -> Array:
    """Take from each block the share halves / wholes, as Karypis and Kumar do.

    A set grows from a random node, by whichever node adds least to its cut. The best try is kept.
    """
    n_nodes = graph.n_nodes
    n_blocks = len(wholes)
    sort_keys = labels.astype(np.uint16) if n_blocks < 2**16 else labels  # for a radix sort
    bisections = _Bisections(
        labels=labels.astype(np.int32),
        members=np.argsort(sort_keys, kind="stable"),
        first_member=np.r_[0, np.bincount(labels, minlength=n_blocks).cumsum()],
        targets=np.bincount(labels, graph.size, n_blocks) * halves / wholes,
        seeds=rng.random((n_blocks, n_tries)),
    )
    memory = _GrowingMemory(
        is_in_best=np.zeros(n_nodes, bool),
        is_grown=np.zeros(n_nodes, bool),
        heap=np.empty(n_nodes, np.int32),
        place=np.empty(n_nodes, np.int32),
        key=np.empty(n_nodes),
        degree=np.zeros(n_nodes),
    )
    _grow(graph, affinity, bisections, memory)

    split = np.flatnonzero(halves)
    new_label = np.zeros(n_blocks, np.int32)
    new_label[split] = n_blocks + np.arange(len(split))
    return np.where(memory.is_in_best, new_label[labels], labels)


@kernel
def _grow(
    graph: CoarseGraph, affinity: Floats, bisections: _Bisections, memory: _GrowingMemory
) -> None:
    first, head, size = graph.first, graph.head, graph.size
    heap, place, key = memory.heap, memory.place, memory.key
    labels, first_member = bisections.labels, bisections.first_member
    for u in range(len(labels)):
        for a in range(first[u], first[u + 1]):
            memory.degree[u] += affinity[a] * (labels[head[a]] == labels[u])  # with no branch

    for block in range(len(bisections.targets)):
        target = bisections.targets[block]
        if target == 0:
            continue
        nodes = bisections.members[first_member[block] : first_member[block + 1]]
        best_rating = np.inf
        for attempt in range(bisections.seeds.shape[1]):
            for u in nodes:
                key[u] = memory.degree[u]
                place[u] = UNSEEN
                memory.is_grown[u] = False
            cursor = int(bisections.seeds[block, attempt] * len(nodes))
            n_waiting = signed(0)
            cut = 0.0
            grown_size = 0.0
            for _ in range(len(nodes) - 1):
                if n_waiting:
                    u = signed(heap[0])
                    n_waiting -= 1
                    sift_down(heap, place, key, signed(heap[n_waiting]), signed(0), n_waiting)
                else:  # begin in another component
                    while place[nodes[cursor]] != UNSEEN:
                        cursor = (cursor + 1) % len(nodes)
                    u = signed(nodes[cursor])
                place[u] = 0  # it has been seen, and `heap[place[u]]` is no longer u
                if grown_size and grown_size + size[u] / 2 > target:
                    if grown_size > NEARLY_FULL * target:
                        break
                    continue

                memory.is_grown[u] = True
                cut += key[u]
                grown_size += size[u]
                for a in range(first[u], first[u + 1]):
                    v = signed(head[a])
                    if labels[v] != block:
                        continue
                    key[v] -= 2 * affinity[a]
                    if place[v] == UNSEEN:
                        place[v] = n_waiting
                        n_waiting += 1
                    elif place[v] >= n_waiting or heap[place[v]] != v:
                        continue  # it has left the heap
                    sift_up(heap, place, key, v, signed(place[v]))

            rating = cut + abs(cut) * abs(grown_size / target - 1)
            if rating < best_rating:
                best_rating = rating
                for u in nodes:
                    memory.is_in_best[u] = memory.is_grown[u]
