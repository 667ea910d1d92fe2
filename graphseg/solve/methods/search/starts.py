"""The starts of the search: each finds labels from nothing, and refines them."""

import math
from collections.abc import Callable

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.methods.search.agglomeration import agglomerate
from graphseg.solve.methods.search.bisection import deep_bisection, recursive_bisection
from graphseg.solve.methods.search.connectivity import pieces
from graphseg.solve.methods.search.graph import MIN_SIZE, CoarseGraph, contract, renumbered
from graphseg.solve.methods.search.initial import grow_from_seeds, lpt_packing, split_spanning_tree
from graphseg.solve.methods.search.leiden import plain_leiden, until_settled
from graphseg.solve.methods.search.multicut import graded_contraction
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.options import Start
from graphseg.solve.methods.search.potts import anneal_potts
from graphseg.solve.methods.search.spectral import SPECTRAL_NODES, eigenvectors
from graphseg.solve.methods.search.spins import anneal_spins
from graphseg.spectral.laplacian import cluster_rows

# On more arcs than this, agglomeration begins on a coarse graph, and restarts do not pay.
LARGE_GRAPH = 1_000_000
AGGLOMERATION_OPERATIONS_PER_ARC = 60
# A gradual agglomeration begins with at most this many clusters for each node.
FIRST_CLUSTERS_PER_NODE = 1 / 3
# It pauses at these multiples of the number of parts, for so many rounds of annealing.
STAGES = (3, 1.5)
STAGE_ROUNDS = 4
# Its last V-cycle is so many times shorter than the usual one.
LAST_STAGE_SPEEDUP = 6
# Eigenvectors come from a coarse graph of so many nodes, and so many more for each vector.
SPECTRAL_BASE_NODES = 150
NODES_PER_VECTOR = 6
# Component packing leaves room for a drawn multiple of the large components' size. It is at least
# this many times what the limits need, and at most so much.
MIN_HEADROOM = 1.01
MAX_HEADROOM = 1.06


def growing(multilevel: Multilevel) -> Found:
    """Grow the blocks from random seeds on a coarse graph."""
    connected = multilevel.objective.connected

    def grown(coarse: CoarseGraph) -> Array:
        links = coarse.along(connected.first_column)
        return grow_from_seeds(links, multilevel.n_blocks, connected.of_all_blocks, multilevel.rng)

    return multilevel.start_from(grown)


def cheapest_labels(multilevel: Multilevel) -> Found:
    """Give each node the label of its least unary term."""
    return multilevel.improve(multilevel.graph.unary.argmin(axis=1))


def one_label(multilevel: Multilevel) -> Found:
    """Give all nodes the label whose unary terms add up to the least."""
    unary = multilevel.graph.unary
    return multilevel.improve(np.full(len(unary), unary.sum(axis=0).argmin()))


def flat_annealing(multilevel: Multilevel) -> Found:
    """Anneal a linear cost on the graph itself. Where edges are frustrated, coarsening misleads."""
    if multilevel.objective.is_set:
        return anneal_spins(multilevel)
    if multilevel.parts is None:
        return anneal_potts(multilevel, plain_leiden(multilevel))
    return anneal_potts(multilevel, growing(multilevel.but(rounds=0)))


# Agglomeration.


def agglomeration(multilevel: Multilevel) -> Found:
    """Merge the clusters that gain most, from single nodes or on a large graph from coarse ones."""
    min_nodes = multilevel.graph.n_nodes
    if multilevel.parts is not None:
        min_nodes = int(min(1, LARGE_GRAPH / (1 + multilevel.graph.n_arcs)) * min_nodes)
    return coarsen_and_agglomerate(multilevel, None, min_nodes)


def coarsen_and_agglomerate(multilevel: Multilevel, cells: Array | None, min_nodes: int) -> Found:
    """Coarsen within some cells, merge the coarse nodes with random noise, and refine."""
    levels = multilevel.coarsened(cells, min_nodes)
    labels = levels.projected(_merge(multilevel, levels.coarsest, noise=multilevel.rng.random()))
    if multilevel.parts is None:
        return plain_leiden(multilevel, labels)
    return multilevel.improve(labels)


def unlifted_agglomeration(multilevel: Multilevel) -> Found:
    """Cluster as if every edge connected, split the clusters into their pieces, and refine.

    Lifted edges then count from the first merge, when few nodes are yet joined by a base edge.
    """
    unlifted = multilevel.unlifted()
    clusters = until_settled(unlifted, agglomeration(unlifted).labels).labels
    return until_settled(multilevel, multilevel.admitted(multilevel.graph, clusters))


def gradual_agglomeration(multilevel: Multilevel) -> Found:
    """Merge the nodes of a coarse graph in stages."""
    graph = multilevel.graph
    share = min(FIRST_CLUSTERS_PER_NODE, LARGE_GRAPH / (1 + graph.n_arcs))
    n_clusters = max(int(share * graph.n_nodes), 2 * STAGES[0] * multilevel.n_blocks)
    levels = multilevel.coarsened(None, n_clusters)
    return _merge_in_stages(multilevel, levels.projected(np.arange(levels.coarsest.n_nodes)))


def spectral(multilevel: Multilevel) -> Found:
    """Cluster by twice as many eigenvectors as parts, since the least may not mark the best."""
    graph = multilevel.graph
    most_vectors = max(min(graph.n_nodes, SPECTRAL_NODES) // 4, multilevel.n_blocks)
    n_vectors = min(2 * multilevel.n_blocks, most_vectors)
    n_coarse = min(SPECTRAL_BASE_NODES + NODES_PER_VECTOR * n_vectors, SPECTRAL_NODES)
    vectors = eigenvectors(graph, multilevel.objective, n_vectors, multilevel.rng, n_coarse)
    if vectors is None:
        return growing(multilevel)
    return _merge_in_stages(multilevel, cluster_rows(vectors * np.sqrt(graph.size)[:, None]))


def _merge_in_stages(multilevel: Multilevel, labels: Array) -> Found:
    """Merge small clusters into the parts, and refine their boundaries on the way.

    Misplaced nodes inflate a good cluster's cut, which would mislead the next merge.
    """
    for multiple in STAGES:
        n_blocks = math.ceil(multiple * multilevel.n_blocks)
        if n_blocks <= labels.max():
            stage = multilevel.but(parts=np.ones(n_blocks), rounds=STAGE_ROUNDS)
            labels = stage.improve(_merge_clusters(stage, labels)).labels
    last_stage = multilevel.but(rounds=multilevel.rounds / LAST_STAGE_SPEEDUP)
    return last_stage.improve(_merge_clusters(multilevel, labels))


def _merge_clusters(multilevel: Multilevel, labels: Array) -> Array:
    clusters, n_clusters = renumbered(labels)
    quotient = contract(multilevel.graph, clusters, n_clusters)
    return np.asarray(_merge(multilevel, quotient, noise=0.0)[clusters])


def _merge(multilevel: Multilevel, graph: CoarseGraph, noise: float) -> Array:
    """Agglomerate a graph's nodes. If that leaves too many clusters, pack them into the blocks."""
    n_blocks = None if multilevel.parts is None else multilevel.n_blocks
    objective = multilevel.objective
    clusters = agglomerate(
        graph, objective.program, n_blocks, noise, multilevel.rng, objective.connected.columns
    )
    multilevel.charge(AGGLOMERATION_OPERATIONS_PER_ARC * graph.n_arcs)
    return clusters if n_blocks is None else lpt_packing(graph, clusters, n_blocks)


# Packing.


def bin_packing(multilevel: Multilevel) -> Found:
    """Give up on a low cost, for a start that meets the constraints."""
    graph = multilevel.graph
    if multilevel.objective.connected.of_all_blocks:
        links = graph.along(multilevel.objective.connected.first_column)
        clusters = split_spanning_tree(links, multilevel.n_blocks, multilevel.rng)
    else:
        clusters = np.arange(graph.n_nodes)
    return multilevel.improve(lpt_packing(graph, clusters, multilevel.n_blocks, multilevel.shares))


def component_packing(multilevel: Multilevel) -> Found:
    """Cut the large components into as few blocks as hold them, and pack the small ones."""
    graph = multilevel.graph
    component = pieces(graph, graph.cell)
    even_size = graph.size.sum() / multilevel.n_blocks
    is_small = (np.bincount(component, graph.size) < even_size / 2)[component]
    headroom = multilevel.rng.uniform(min(MIN_HEADROOM * multilevel.fill, 1), MAX_HEADROOM)
    n_needed = math.ceil(graph.size[~is_small].sum() * headroom / even_size)
    if multilevel.shares is not None or not 1 < n_needed < multilevel.n_blocks:
        return deep_bisection(multilevel)

    # The small components become one node that weighs nothing.
    parent, n_nodes = renumbered(np.where(is_small, 0, np.arange(graph.n_nodes) + 1))
    large = contract(graph, parent, n_nodes)
    large.mass[0] = 0
    large.size[0] = MIN_SIZE
    of_large = multilevel.but(graph=large, parts=np.ones(n_needed))
    bisected = deep_bisection(of_large)
    labels = of_large.prolonged().improve(bisected.labels).labels[parent]

    clusters, _ = renumbered(np.where(is_small, n_needed + component, labels))
    return multilevel.improve(lpt_packing(graph, clusters, multilevel.n_blocks))


STARTS: dict[Start, Callable[[Multilevel], Found]] = {
    Start.GROWING: growing,
    Start.DEEP_BISECTION: deep_bisection,
    Start.RECURSIVE_BISECTION: recursive_bisection,
    Start.COMPONENT_PACKING: component_packing,
    Start.AGGLOMERATION: agglomeration,
    Start.GRADUAL_AGGLOMERATION: gradual_agglomeration,
    Start.UNLIFTED_AGGLOMERATION: unlifted_agglomeration,
    Start.GRADED_CONTRACTION: graded_contraction,
    Start.SPECTRAL: spectral,
    Start.LEIDEN: plain_leiden,
    Start.BIN_PACKING: bin_packing,
    Start.CHEAPEST_LABELS: cheapest_labels,
    Start.ONE_LABEL: one_label,
    Start.FLAT_ANNEALING: flat_annealing,
}


def make_start(multilevel: Multilevel, start: Start) -> Found:
    """Return the labels of a start, with any broken pairs mended."""
    found = STARTS[start](multilevel)
    if multilevel.objective.pairs.are_asked and not found.rank.is_feasible:
        return multilevel.improve(found.labels)  # which begins by mending the pairs
    return found
