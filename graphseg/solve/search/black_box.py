"""The search for a cost that holds a user's function, which can only be called."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.costs import ncut, ratio_cut
from graphseg.graph.core import Graph
from graphseg.solve.enumeration import subset
from graphseg.solve.problem import Problem
from graphseg.solve.search.two_way import search_set
from graphseg.solve.settings import Settings

# About this many calls of the function are made, or fewer on a large graph.
MOST_CALLS, MOST_WORK = 20_000, 500_000_000


def search_opaque(problem: Problem, settings: Settings, starts: Sequence[Mask]) -> Mask:
    """Start from good ordinary cuts, or on a tiny graph from every set, and then move nodes."""
    graph, n_free = problem.graph, int(problem.free.sum())
    if 2**n_free <= _budget(graph):
        return problem.best(*(subset(problem, bits) for bits in range(2**n_free)))
    starts, rng, effort = list(starts), settings.rng, settings.effort
    for proxy in (ncut(), ratio_cut()) if effort else ():
        ordinary = Problem.pose(
            proxy, undirected(graph), problem.include, problem.exclude, problem.proper
        )
        found = search_set(ordinary, attrs.evolve(settings, effort=effort / 4), [])
        starts += found, ~found
    starts += problem.extremes() if effort else ()

    def cost(labels: Array) -> float:
        return problem.value(labels == 1) if problem.admits(labels == 1) else np.inf

    admitted = sorted(filter(problem.admits, starts), key=problem.value)[:3]
    return problem.best(*(climb(cost, graph, mask.astype(int), 2, rng) == 1 for mask in admitted))


def climb(
    cost: Callable[[Array], float],
    graph: Graph,
    labels: Array,
    n_clusters: int,
    rng: np.random.Generator,
) -> Array:
    """Relabel single nodes, those on a boundary first, for as long as that lowers the cost."""
    labels, least = labels.copy(), cost(labels)
    has_improved = True

    def moves() -> Iterator[tuple[int, int]]:
        nonlocal has_improved
        while has_improved:
            has_improved = False
            crossing = labels[graph.tails] != labels[graph.heads]
            priority = rng.random(len(labels))
            priority[np.r_[graph.tails[crossing], graph.heads[crossing]]] -= 1
            yield from itertools.product(np.argsort(priority).tolist(), range(1, n_clusters))

    for node, step in itertools.islice(moves(), _budget(graph) // n_clusters):
        home = labels[node]
        labels[node] = (home + step) % n_clusters
        if (trial := cost(labels)) < least:
            least, has_improved = trial, True
        else:
            labels[node] = home
    return labels


def undirected(graph: Graph) -> Graph:
    """Return the graph with no directions and only finite weights, for an ordinary cost to cut."""
    heavy = graph.weights.sum(where=np.isfinite(graph.weights)) or 1
    return Graph.from_edges(
        graph.n_nodes, graph.tails, graph.heads, np.minimum(graph.weights, heavy)
    )


def _budget(graph: Graph) -> int:
    return min(MOST_CALLS, MOST_WORK // (graph.n_nodes + graph.n_edges))
