"""The Leiden method (Traag, Waltman and van Eck), for any cost that chooses its number of parts.

Each level has three phases. Nodes move greedily between clusters. Each cluster is refined into
well-connected pieces. The pieces become the nodes of the next level, and keep their clusters.
"""

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.core import work
from graphseg.solve.methods.search.coarsening import Levels, shuffled
from graphseg.solve.methods.search.graph import CoarseGraph, contract, on_coarse_nodes, renumbered
from graphseg.solve.methods.search.greedy import merge_within, move_greedily
from graphseg.solve.methods.search.multilevel import Found, Multilevel, better
from graphseg.solve.methods.search.quadratic import NO_SWEEPS, merge_nodes, move_nodes

# The local moving of a level stops after so many operations, and so many more for each arc.
MAX_MOVING_OPERATIONS = 1e5
MAX_MOVING_OPERATIONS_PER_ARC = 400
AGGREGATION_OPERATIONS_PER_ARC = 10
# If refinement makes less than this share of the clusters' merges, whole clusters are aggregated.
MIN_MERGED_SHARE = 0.1
MAX_ITERATIONS = 12


def leiden(multilevel: Multilevel, labels: Array | None = None) -> Found:
    """Make an iteration, from some labels or single nodes. With any rounds, anneal each level."""
    if labels is None:
        labels = np.arange(multilevel.graph.n_nodes)
    elif labels.max() >= len(labels):
        _, labels = np.unique(labels, return_inverse=True)

    levels = Levels([multilevel.graph], [])
    while True:
        graph = levels.coarsest
        order = shuffled(graph.n_nodes, multilevel.rng)
        labels, n_clusters = renumbered(_moved(multilevel, graph, labels, order))
        if n_clusters == graph.n_nodes:
            break

        # With no time to refine, this is the Louvain method.
        is_late = _is_late(multilevel, graph)
        pieces = labels if is_late else _refined(multilevel, graph, labels, order)
        parent, n_coarse = renumbered(pieces)
        if graph.n_nodes - n_coarse < MIN_MERGED_SHARE * (graph.n_nodes - n_clusters):
            parent = labels
            n_coarse = n_clusters

        multilevel.charge(AGGREGATION_OPERATIONS_PER_ARC * graph.n_arcs)
        levels.push(contract(graph, parent, n_coarse), parent)
        labels = on_coarse_nodes(labels, parent)

    if multilevel.rounds:
        return multilevel.uncoarsen(levels, labels, looseness=0.0)
    return multilevel.rate(levels.projected(labels))


def plain_leiden(multilevel: Multilevel, labels: Array | None = None) -> Found:
    """Make an iteration with no annealing, from some labels or single nodes."""
    return leiden(multilevel.but(rounds=0), labels)


def _is_late(multilevel: Multilevel, graph: CoarseGraph) -> bool:
    """Tell whether a large graph's levels could not all be done in full before the deadline."""
    return multilevel.budget.is_too_late_for(work.leiden_iteration(graph.n_arcs))


def _moved(multilevel: Multilevel, graph: CoarseGraph, labels: Array, order: Array) -> Array:
    """Move nodes between clusters, while that gains."""
    objective = multilevel.objective
    most = MAX_MOVING_OPERATIONS + MAX_MOVING_OPERATIONS_PER_ARC * graph.n_arcs
    if _is_late(multilevel, graph):
        most = 0  # each node is still visited once
    if objective.quadratic is None:
        blocks, _ = multilevel.sums(graph, labels)
        operations = move_greedily(graph, objective, blocks, order, most)
        labels = blocks.labels
    else:
        labels, operations = move_nodes(
            graph, objective.quadratic, labels, order, most, NO_SWEEPS, multilevel.rng
        )
    multilevel.charge(operations)
    return labels


def _refined(multilevel: Multilevel, graph: CoarseGraph, labels: Array, order: Array) -> Array:
    """Split each cluster into well-connected pieces."""
    objective = multilevel.objective
    if objective.quadratic is None:
        pieces, operations = merge_within(graph, objective, labels, order)
    else:
        pieces, operations = merge_nodes(graph, objective.quadratic, labels, order)
    multilevel.charge(operations)
    return pieces


def until_settled(multilevel: Multilevel, labels: Array) -> Found:
    """Make iterations with no annealing, while they gain and there is time."""
    best = multilevel.rate(labels)
    for _ in range(MAX_ITERATIONS):
        before = best.rank.cost
        best = better(best, plain_leiden(multilevel, best.labels))
        has_gained = best.rank.cost < before - multilevel.options.clustering_min_gain * abs(before)
        if not has_gained or multilevel.budget.time_left <= 0:
            break
    return best
