"""Sweep cuts: order the nodes, and take the best set that consists of the first few."""

import itertools
from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel, signed
from graphseg.costs.numerics.rounding import TINY
from graphseg.graph.components import components, two_colouring
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.locality import outward_sweep
from graphseg.solve.methods.search.objective import Objective
from graphseg.solve.methods.search.spectral import eigenvectors

# A sweep of a longer program costs more than the whole search.
MAX_SWEPT_ROWS = 666
# So many eigenvectors are swept, after the constant one.
N_SWEPT_VECTORS = 3
# A float of at most 1 has 16 bits above these that may be set.
DROPPED_BITS = 14


def sweep_cuts(
    problem: Problem, graph: CoarseGraph, objective: Objective, budget: Budget
) -> Iterator[Mask]:
    """Yield what signs suggest, and sweeps of PageRank, peeling, components and eigenvectors."""
    affinity = objective.affinity(graph)
    if affinity.min(initial=0) < 0:
        colours = _colour_by_signs(graph, affinity)
        for side in colours, ~colours:
            yield (side | problem.include) & ~problem.exclude
        if objective.is_a_glass and budget.is_too_late_for(work.search_setup(problem.n_links)):
            return  # the other orders seldom beat the signs
    if len(objective.program.code) > MAX_SWEPT_ROWS or budget.time_left <= 0:
        return
    if problem.include.any():
        yield outward_sweep(problem).best()

    if problem.canonical.slacks:  # a limit on its size may ask for a dense set
        yield Sweep.along(problem, -peeling_ranks(graph, affinity)).best()

    ranks = component_ranks(graph, affinity)
    orders = [ranks] if ranks.any() else []
    if not budget.is_too_late_for(work.coarse_eigenvectors(graph.n_arcs)):
        vectors = eigenvectors(graph, objective, 1 + N_SWEPT_VECTORS, budget.rng)
        orders += [] if vectors is None else list(vectors.T[1:])
    for scores, sign in itertools.product(orders, (1, -1)):
        if budget.time_left > 0:
            yield Sweep.along(problem, sign * scores).best()


def component_ranks(graph: CoarseGraph, affinity: Floats) -> Array:
    """Number the sets of nodes that attract each other, the largest first."""
    attracts = affinity > 0
    component = components(graph.n_nodes, graph.tail[attracts], graph.head[attracts])
    by_size = np.argsort(-np.bincount(component, graph.size))
    return np.asarray(np.argsort(by_size)[component])


def peeling_ranks(graph: CoarseGraph, affinity: Floats) -> Floats:
    """Number the nodes as they go, if the one least attracted to the rest always goes next.

    In this greedy peeling, each core of the graph is a set of last nodes.
    """
    attraction = np.bincount(graph.tail, affinity, graph.n_nodes).astype(float)
    heap = np.argsort(attraction, kind="stable")
    ranks = np.full(graph.n_nodes, -1.0)
    _peel(graph.first, graph.head, affinity, attraction, heap, np.argsort(heap), ranks)
    return ranks


@kernel
def _peel(
    first: Array,
    head: Array,
    affinity: Floats,
    attraction: Floats,
    heap: Array,
    place: Array,
    ranks: Floats,
) -> None:
    for rank in range(len(ranks)):
        u = heap[0]
        ranks[u] = rank
        n_left = len(ranks) - rank - 1
        sift_down(heap, place, attraction, heap[n_left], signed(0), n_left)
        for a in range(first[u], first[u + 1]):
            v = signed(head[a])
            if ranks[v] < 0:
                attraction[v] -= affinity[a]
                sift_up(heap, place, attraction, v, place[v])
                if affinity[a] < 0:
                    sift_down(heap, place, attraction, v, place[v], n_left)


def _colour_by_signs(graph: CoarseGraph, affinity: Floats) -> Mask:
    """Return a set that satisfies each edge of a maximum spanning forest: cut if it repels."""
    tail = graph.tail
    edges = (tail < graph.head) & (affinity != 0)
    repels = affinity[edges] < 0
    # The leading bits of a positive float rise with it, and 16 of them sort in linear time.
    strengths = abs(affinity[edges])
    shares = (strengths / strengths.max(initial=TINY)).astype(np.float32)
    doubts = ~(shares.view(np.uint32) >> DROPPED_BITS).astype(np.uint16)
    return two_colouring(graph.n_nodes, tail[edges], graph.head[edges], repels, doubts)
