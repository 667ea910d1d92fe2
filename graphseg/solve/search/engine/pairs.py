"""Flows between adjacent clusters.

A band around the boundary of two clusters is set free. One parametric cut then gives the lightest
boundary for every balance between them, and does so for all pairs at once.
"""

import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel
from graphseg.flow.parametric import parametric_cut
from graphseg.graph.core import Graph
from graphseg.solve.search.engine.levels import Level
from graphseg.solve.search.engine.moves import Tally, is_barred, make_move, new_tally, try_move
from graphseg.solve.search.engine.objective import Objective

MOST_BAND_ARCS = 400_000


def refine_pairs(
    level: Level, objective: Objective, labels: Array, n_clusters: int, share: float
) -> Array:
    """Return labels that cost no more, by freeing about this share of each cluster.

    Connectivity is not kept.
    """
    tail, head, affinity = level.tail, level.head, level.affinity
    share = min(share, MOST_BAND_ARCS / max(len(head), 1))
    nodes, others = _bands(level, labels, affinity > 0, share)
    if len(nodes) == 0:
        return labels
    low, high = np.minimum(labels[nodes], others), np.maximum(labels[nodes], others)
    pair, position = np.full((2, len(labels)), -1)
    pair[nodes], position[nodes] = low * np.int64(n_clusters) + high, np.arange(len(nodes))
    arcs = np.flatnonzero((pair[tail] >= 0) & (affinity > 0))
    u, v, weights = position[tail[arcs]], head[arcs], affinity[arcs] / affinity.max()
    # The source side goes to the lower label. Nodes outside a pair's band stay where they are.
    is_inner = pair[v] == pair[nodes[u]]
    pulls = weights * ~is_inner * ((labels[v] == high[u]) * 1.0 - (labels[v] == low[u]))
    edges = is_inner & (u < position[v])
    band = Graph.from_edges(len(nodes), u[edges], position[v[edges]], weights[edges])
    offsets = np.bincount(u, pulls, len(nodes))
    levels = parametric_cut(band, offsets, level.size[nodes], threads=1).levels
    order = np.lexsort((labels[nodes], levels, pair[nodes]))
    ends = np.r_[np.flatnonzero(np.diff(pair[nodes][order])) + 1, len(nodes)]
    tally, allowances = (
        new_tally(level, objective, labels, n_clusters)[0],
        np.zeros(len(objective.outputs) - 2),
    )
    sides = np.array([high[order], low[order], labels[nodes][order]], np.int64)
    _follow_chains(level, objective, tally, nodes[order], sides, ends, allowances)
    return tally.labels


def _bands(level: Level, labels: Array, attracts: Array, share: float) -> tuple[Array, Array]:
    """Return the free nodes that are nearest to a boundary, and the cluster beyond it."""
    tail, head = level.tail, level.head
    crosses = labels[tail] != labels[head]
    beyond = np.full(len(labels), -1)
    beyond[tail[crosses & attracts]] = labels[head[crosses & attracts]]
    depth, _, nearest = csgraph.dijkstra(
        level.matrix(attracts & ~crosses),
        indices=np.flatnonzero(beyond >= 0),
        min_only=True,
        return_predecessors=True,
    )
    order, counts = np.lexsort((depth, labels)), np.bincount(labels)
    place = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    nodes = order[place < np.repeat(np.minimum(share * counts, counts - 1), counts)]
    nodes = np.sort(nodes[(nearest[nodes] >= 0) & (level.pins[nodes] < 0)])
    return nodes, beyond[nearest[nodes]]


@kernel
def _follow_chains(
    level: Level,
    objective: Objective,
    tally: Tally,
    nodes: Array,
    sides: Array,
    ends: Array,
    allowances: Floats,
) -> None:
    """Take the best set of each pair's chain. `sides` has each node's high, low and own label."""
    values, start = tally.values, 0
    for end in ends:
        high, low = sides[0, start], sides[1, start]
        least, best, terms = values[high, 0] + values[low, 0], -1, 0.0
        if is_barred(values, high, allowances) or is_barred(values, low, allowances):
            least = np.inf
        # Three passes: all go to the high side, then one by one to the low, then each to its best.
        for turn in range(3):
            for i in range(start, end):
                target = sides[turn if turn < 2 or best < 0 else np.int64(i <= best), i]
                if tally.labels[nodes[i]] != target:
                    terms += try_move(level, objective, tally, nodes[i], target)
                    make_move(tally, nodes[i], target)
                cost = values[high, 0] + values[low, 0] + terms
                is_open = not (
                    is_barred(values, high, allowances) or is_barred(values, low, allowances)
                )
                if turn == 1 and is_open and cost <= least:
                    least, best = cost, i
        start = end
