"""The clusters that a coarser netlist merges, and the communities that they keep within.

A node's *rating* of a cluster is the sum of weight / (pins - 1), over its nets' pins in there.
Unlike a rating of single edges, it sees that many weak ties to one cluster add up.

`cluster` lets each node that is still alone join the cluster that it rates best for their joint
size. That is greedy, and soon merges across a good cut. `communities` (Heuer and Schlag, 2017) bar
most such merges. They come from the Louvain method, in which a node may think again: it moves to
the cluster with the most

    rating - resolution · its own volume · the cluster's volume / the total volume.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.coarsening import N_NOISE_FACTORS, shuffled
from graphseg.solve.methods.search.graph import renumbered
from graphseg.solve.methods.search.nets.netlist import IF_CUT, PER_BLOCK, Netlist

# Of a larger net, a node rates only so many consecutive pins.
MAX_RATED_PINS = 16
# A net of more pins says next to nothing. Only a node that has no other neighbour rates it.
HUGE_NET = 500
# Ratings are raised by random shares of up to this.
NOISE = 0.1
LOUVAIN_ROUNDS = 3
NOBODY = -1


class Merging(NamedTuple):
    """The rules of one level's clustering."""

    n_merges: int
    max_size: float
    mean_size: float


class Clustering(NamedTuple):
    """Each node's cluster, the number of those, and the number of pins that were read."""

    parent: Array
    n_clusters: int
    n_reads: int


class _Clusters(NamedTuple):
    """Clusters as they form. Each has the number of one of its first nodes."""

    of_node: Array
    size: Floats
    rating: Floats
    rated: Array  # a list of those that have a rating

    @classmethod
    def of_single_nodes(cls, size: Floats) -> "_Clusters":
        n_nodes = len(size)
        numbers = np.arange(n_nodes, dtype=np.uint32)
        return cls(numbers, size.copy(), np.zeros(n_nodes), np.empty(n_nodes + 1, np.uint32))


def cluster(
    netlist: Netlist, size: Floats, cells: Array, merging: Merging, rng: np.random.Generator
) -> Clustering:
    """Gather nodes of one cell into small clusters."""
    clusters = _Clusters.of_single_nodes(size)
    cells = cells.astype(np.int64, copy=False)
    is_alone = np.ones(netlist.n_nodes, bool)
    order = shuffled(netlist.n_nodes, rng)
    noise = 1 + NOISE * rng.random(N_NOISE_FACTORS)
    n_reads = in_background_if_large(
        netlist.n_pins, lambda: _cluster(netlist, clusters, cells, is_alone, order, noise, merging)
    )
    return Clustering(*renumbered(clusters.of_node), n_reads)


def louvain_level(
    netlist: Netlist, volume: Floats, resolution: float, rng: np.random.Generator
) -> Clustering:
    """Gather nodes of these volumes into clusters, by the moves of one level of that method."""
    clusters = _Clusters.of_single_nodes(volume)
    order = shuffled(netlist.n_nodes, rng)
    price = resolution / float(volume.sum())
    n_reads = in_background_if_large(
        netlist.n_pins, lambda: _move_locally(netlist, clusters, volume, order, price)
    )
    return Clustering(*renumbered(clusters.of_node), n_reads)


@kernel
def _cluster(
    netlist: Netlist,
    clusters: _Clusters,
    cells: Array,
    is_alone: Array,
    order: Array,
    noise: Floats,
    merging: Merging,
) -> int:
    size = clusters.size
    merges_left = merging.n_merges
    n_reads = 0
    stray = NOBODY  # the latest cluster of nodes that have no net
    for u in order:
        if merges_left <= 0 or not is_alone[u]:
            continue
        choice = NOBODY
        best_rating = 0.0
        has_neighbour = False
        for max_pins in HUGE_NET, len(netlist.pins):
            n_rated, reads = _rate(netlist, clusters, u, max_pins)
            n_reads += reads
            for i in range(n_rated):
                v = clusters.rated[i]
                joint_size = size[u] + size[v]
                rating = clusters.rating[v] * noise[(n_reads + i) & (N_NOISE_FACTORS - 1)]
                rating /= merging.mean_size + joint_size
                clusters.rating[v] = 0.0
                is_neighbour = cells[v] == cells[u]
                has_neighbour |= is_neighbour
                if is_neighbour & (joint_size <= merging.max_size) & (rating > best_rating):
                    choice = signed(v)
                    best_rating = rating
            if has_neighbour:
                break

        if netlist.first_net[u] == netlist.first_net[u + 1]:
            fits = stray != NOBODY and size[u] + size[stray] <= merging.max_size
            if fits and cells[stray] == cells[u]:
                choice = stray
            else:
                stray = u
        if choice != NOBODY:
            clusters.of_node[u] = choice
            is_alone[u] = is_alone[choice] = False
            size[choice] += size[u]
            merges_left -= 1
    return n_reads


@kernel
def _move_locally(
    netlist: Netlist, clusters: _Clusters, volume: Floats, order: Array, price: float
) -> int:
    n_reads = 0
    for _ in range(LOUVAIN_ROUNDS):
        for u in order:
            n_rated, reads = _rate(netlist, clusters, u, signed(HUGE_NET))
            n_reads += reads
            choice = clusters.of_node[u]
            clusters.size[choice] -= volume[u]
            best_gain = clusters.rating[choice] - price * volume[u] * clusters.size[choice]
            for v in clusters.rated[:n_rated]:
                gain = clusters.rating[v] - price * volume[u] * clusters.size[v]
                clusters.rating[v] = 0.0
                if gain > best_gain:
                    choice = v
                    best_gain = gain
            clusters.of_node[u] = choice
            clusters.size[choice] += volume[u]
    return n_reads


@step
def _rate(netlist: Netlist, clusters: _Clusters, u: int, max_pins: int) -> tuple[int, int]:
    """Rate the clusters on a node's nets. Return their number, and that of the pins read."""
    n_rated = n_reads = 0
    for i in range(netlist.first_net[u], netlist.first_net[u + 1]):
        net = netlist.nets[i]
        start = signed(netlist.first_pin[net])
        n_pins = signed(netlist.first_pin[net + 1]) - start
        weight = (netlist.weights[net, PER_BLOCK] + netlist.weights[net, IF_CUT]) / (n_pins - 1)
        if n_pins > max_pins or weight == 0:
            continue
        if n_pins > MAX_RATED_PINS:
            start += signed(i) % (n_pins - MAX_RATED_PINS + 1)
            n_pins = MAX_RATED_PINS
        for pin in range(start, start + n_pins):
            v = netlist.pins[unsigned(pin)]
            theirs = clusters.of_node[v]
            clusters.rated[unsigned(n_rated)] = theirs
            n_rated += (clusters.rating[theirs] == 0) & (v != u)  # no branch could predict this
            clusters.rating[theirs] += weight * (v != u)
        n_reads += n_pins
    return n_rated, n_reads
