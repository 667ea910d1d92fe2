"""A tree of clusters, by cutting each cluster in two."""

import heapq
from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array, Floats, Seed
from graphseg.costs.algebra import Cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph
from graphseg.solve.driver import solve
from graphseg.solve.methods import FINDERS
from graphseg.solve.partition import NCUT
from graphseg.solve.problem import Problem
from graphseg.solve.settings import ENUMERATE_UP_TO, Settings


def hierarchy(
    graph: GraphLike, *, cost: Cost = NCUT, weight: str | None = "weight", rng: Seed = 0
) -> Floats:
    """Cut the graph in two, and each part in two, down to single nodes.

    A part is cut as the subgraph that it induces. Of all parts, the one with the cheapest cut is
    cut next.

    Parameters
    ----------
    graph : graph
    cost : Cost
    weight : str or None
        The edge attribute that holds the weights.
    rng : int or Generator
        The seed of the search.

    Returns
    -------
    array
        A SciPy linkage matrix over the nodes in order. Heights count the merges, 1 to n - 1, so
        ``fcluster(tree, k, "maxclust")`` gives the k clusters that the first k - 1 cuts leave.

    Examples
    --------
    >>> import networkx as nx
    >>> from scipy.cluster.hierarchy import fcluster
    >>> fcluster(hierarchy(nx.barbell_graph(3, 0)), 2, "maxclust")
    array([2, 2, 2, 1, 1, 1], dtype=int32)
    """
    problem = Problem.pose(cost, as_graph(graph, weight))
    n_nodes = problem.graph.n_nodes
    linkage = np.zeros((n_nodes - 1, 4))
    # The first cut is the last merge. A part's number is known only once it is cut in turn.
    slot: dict[tuple[int, int], tuple[int, int]] = {}
    for turn, parts in enumerate(_cuts(problem, np.random.default_rng(rng))):
        row, size = n_nodes - 2 - turn, sum(map(len, parts))
        linkage[row] = parts[0][0], parts[1][0], row + 1, size
        if turn:
            linkage[slot.pop((min(part[0] for part in parts), size))] = n_nodes + row
        slot |= {(part[0], len(part)): (row, column) for column, part in enumerate(parts)}
    linkage[:, :2].sort()
    return linkage


def _cuts(problem: Problem, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Yield the two sides of each cut, as ascending positions, the cheapest cut first."""
    whole = problem.graph.n_nodes
    waiting: list[tuple[float, int, Array, Problem, Array]] = []

    def plan(nodes: Array, part: Problem) -> None:
        # The first cut gets the full search. The many small ones could not afford it.
        limit = ENUMERATE_UP_TO if len(nodes) == whole else 14
        settings = Settings(rng=rng, enumerate_up_to=limit, effort=len(nodes) / whole)
        solution = solve(part, settings, FINDERS)
        heapq.heappush(waiting, (solution.value, nodes[0], nodes, part, solution.mask))

    plan(np.arange(whole), problem)
    while waiting:
        _, _, nodes, part, mask = heapq.heappop(waiting)
        yield nodes[mask], nodes[~mask]
        for side in (mask, ~mask):
            if side.sum() > 1:
                plan(nodes[side], _induced(part, side))


def _induced(problem: Problem, nodes: Array) -> Problem:
    graph = problem.graph
    edges, position = nodes[graph.tails] & nodes[graph.heads], np.cumsum(nodes) - 1
    part = Graph(
        [graph.nodes[i] for i in np.flatnonzero(nodes).tolist()],
        position[graph.tails[edges]],
        position[graph.heads[edges]],
        graph.weights[edges],
        graph.directed,
        {name: column[nodes] for name, column in graph.node_attributes.items()},
        {name: column[edges] for name, column in graph.edge_attributes.items()},
    )
    normal = problem.normal.restricted(part, nodes, edges)
    return Problem(normal, problem.include[nodes], problem.exclude[nodes])
