"""Coarsening: nodes that attract each other are gathered into clusters of about even size.

Each node in turn joins the cluster of the neighbour with the most affinity for their joint size.
Where that merges too few, as on a star, two-hop matching pairs nodes that favour the same cluster.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, unsigned
from graphseg.solve.methods.search.graph import CoarseGraph, contract, renumbered

# A coarser graph keeps at least this share of the nodes.
MIN_KEPT_SHARE = 0.33
# Two-hop matching follows if more than this share of the merges are left.
TWO_HOP_THRESHOLD = 0.75
# Ratings are multiplied by so many random factors in turn. It is a power of 2.
N_NOISE_FACTORS = 1024
# A shuffled order consists of at most about so many runs.
MAX_RUNS = 2000
# A cluster that a node joins grows by this factor too, so that rounding cannot leave it as it was.
SURE_GROWTH = 1 + 1e-15


class Levels(NamedTuple):
    """A stack of ever coarser graphs, and each node's parent in the next."""

    graphs: list[CoarseGraph]
    parents: list[Array]

    @property
    def coarsest(self) -> CoarseGraph:
        """The graph on top of the stack."""
        return self.graphs[-1]

    @property
    def is_at_finest(self) -> bool:
        """Whether that is the only one."""
        return not self.parents

    def push(self, coarse: CoarseGraph, parent: Array) -> None:
        """Add a coarser graph."""
        self.graphs.append(coarse)
        self.parents.append(parent)

    def pop(self, labels: Array) -> Array:
        """Drop the coarsest graph, and return its labels as labels of the next."""
        self.graphs.pop()
        return labels.take(self.parents.pop())

    def projected(self, labels: Array) -> Array:
        """Return labels of the coarsest graph as labels of the finest."""
        for parent in reversed(self.parents):
            labels = labels.take(parent)
        return labels


class _Clustering(NamedTuple):
    """Clusters as they form, by node."""

    leader: Array
    size: Floats  # of the cluster that a node leads
    favourite: Array  # the leader beyond a node's heaviest arc, or -1
    cells: Array  # no cluster spans two
    max_size: float


def shuffled(count: int, rng: np.random.Generator) -> Array:
    """Return shuffled runs of consecutive nodes, which are far kinder to the cache."""
    length = 1 + count // MAX_RUNS
    n_runs = (count + length - 1) // length
    order = (length * rng.permutation(n_runs)[:, None] + np.arange(length)).ravel()
    return np.asarray(order[order < count])


def coarsen(
    graph: CoarseGraph,
    affinity: Floats,
    cells: Array,
    min_nodes: int,
    rng: np.random.Generator,
    max_size: float = np.inf,
    may_match_by_two_hops: bool = True,
) -> tuple[CoarseGraph, Array]:
    """Merge nodes within each cell, into at least `min_nodes` that are at most `max_size`.

    Return the coarser graph, and each node's parent in it.
    """
    n_nodes = graph.n_nodes
    n_merges = n_nodes - max(min_nodes, int(MIN_KEPT_SHARE * n_nodes))
    clustering = _Clustering(
        leader=np.arange(n_nodes, dtype=np.int32),
        size=graph.size.copy(),
        favourite=np.full(n_nodes, -1, np.int32),
        cells=cells.astype(np.int64, copy=False),
        max_size=float(max_size),
    )
    noise = 1 + rng.random(N_NOISE_FACTORS) / 2
    # Nodes of low degree have few partners to choose from, so they go first.
    log_degree = np.frexp(np.diff(graph.first))[1].astype(np.int8)
    order = shuffled(n_nodes, rng)
    order = order[np.argsort(log_degree[order], kind="stable")]

    merges_left = _cluster(graph, affinity, noise, order, clustering, n_merges)
    has_stalled = merges_left > TWO_HOP_THRESHOLD * n_merges
    if has_stalled and may_match_by_two_hops and affinity.min(initial=0) >= 0:
        _match_by_two_hops(graph, clustering, merges_left)
    parent, n_coarse = renumbered(clustering.leader)
    return contract(graph, parent, n_coarse), parent


def _match_by_two_hops(graph: CoarseGraph, clustering: _Clustering, n_merges: int) -> None:
    """Pair the nodes left alone that favour one cluster, or none, as the leaves of a star do."""
    favourite, cells = clustering.favourite, clustering.cells
    is_alone = (clustering.size == graph.size) & (clustering.leader == np.arange(graph.n_nodes))
    alone = np.flatnonzero(is_alone & (2 * graph.size <= clustering.max_size))
    alone = alone[np.lexsort((favourite[alone], cells[alone]))]
    one, other = alone[:-1:2], alone[1::2]
    is_pair = (favourite[one] == favourite[other]) & (cells[one] == cells[other])
    pairs = np.flatnonzero(is_pair)[:n_merges]
    clustering.leader[other[pairs]] = one[pairs]


@kernel
def _cluster(
    graph: CoarseGraph,
    affinity: Floats,
    noise: Floats,
    order: Array,
    clustering: _Clustering,
    merges_left: int,
) -> int:
    """Let each node that is still alone join its best cluster. Return how many merges are left."""
    leader, cells = clustering.leader, clustering.cells
    for u in order:
        if merges_left <= 0 or leader[u] != u or clustering.size[u] > graph.size[u]:
            continue
        choice = -1
        best_rating = 0.0
        most_affinity = 0.0
        for a in range(graph.first[u], graph.first[u + 1]):
            v = unsigned(leader[graph.head[a]])
            joint_size = clustering.size[v] + graph.size[u]
            rating = affinity[a] * noise[a & (N_NOISE_FACTORS - 1)] / joint_size
            may_join = (cells[v] == cells[u]) & (joint_size <= clustering.max_size)
            if (rating > best_rating) & may_join:
                choice = v
                best_rating = rating
            if affinity[a] > most_affinity:
                clustering.favourite[u] = v
                most_affinity = affinity[a]
        if choice >= 0:
            leader[u] = choice
            clustering.size[choice] = (clustering.size[choice] + graph.size[u]) * SURE_GROWTH
            merges_left -= 1
    return merges_left
