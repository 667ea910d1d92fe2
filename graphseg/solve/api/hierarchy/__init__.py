"""A tree of clusters, by cutting each cluster in two."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, Seed
from graphseg.costs.algebra import Cost
from graphseg.graph.components import components
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph
from graphseg.solve.api.arguments import NCUT
from graphseg.solve.api.hierarchy.bisection import SMALL, bisect
from graphseg.solve.api.hierarchy.parts import Part, as_part
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import solve
from graphseg.solve.methods import FINDERS

# After so many cuts in a row that each shed a small piece, at about one cost, a part is halved.
MAX_RUN, ALIKE = 3, 0.05


def hierarchy(
    graph: GraphLike, *, cost: Cost = NCUT, weight: str | None = "weight", rng: Seed = 0
) -> Floats:
    """Cut the graph in two, and each part in two, down to single nodes.

    A part is cut as the subgraph that it induces. Of all parts, the one with the cheapest cut is
    cut next. The first cut gets the whole search of `minimize`, and the others a shorter one. A
    part that keeps shedding small pieces at one cost, as a star does, is halved instead.

    Parameters
    ----------
    graph : graph
        Anything that `as_graph` takes.
    cost : Cost
        The cost of cutting a part in two, as for `minimize`. By default `costs.ncut()`.
    weight : str or None
        The edge attribute that holds the weights. With None, every edge weighs 1.
    rng : int or Generator
        The seed of the search.

    Returns
    -------
    array of float, of shape (nodes - 1, 4)
        A SciPy linkage matrix over the nodes in order. Heights count the merges, 1 to n - 1, so
        ``fcluster(tree, k, "maxclust")`` gives the k clusters that the first k - 1 cuts leave.

    References
    ----------
    Shi and Malik (2000). Normalized cuts and image segmentation. IEEE TPAMI 22(8).

    Examples
    --------
    >>> import networkx as nx
    >>> from scipy.cluster.hierarchy import fcluster
    >>> fcluster(hierarchy(nx.barbell_graph(3, 0)), 2, "maxclust")
    array([2, 2, 2, 1, 1, 1], dtype=int32)
    """
    problem = Problem.of_set(cost, as_graph(graph, weight))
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


class _Cut(NamedTuple):
    """A part's cut. The cheapest sorts first, and no two parts have the same first node."""

    cost: float
    first_node: int
    nodes: Array
    mask: Mask
    part: Part | None
    run: int  # how many cuts in a row, before this one, have each shed a small piece


def _cuts(problem: Problem, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Yield the two sides of each cut, as ascending positions, the cheapest cut first."""
    first, nodes = solve(problem, Budget(rng), FINDERS).best, np.arange(problem.graph.n_nodes)
    waiting = [_Cut(first.value, 0, nodes, first.mask(), as_part(problem), 0)]
    while waiting:
        cut = heapq.heappop(waiting)
        sides = cut.nodes[cut.mask], cut.nodes[~cut.mask]
        yield sides
        for nodes, side in zip(sides, (cut.mask, ~cut.mask), strict=True):
            if len(nodes) > 1:
                part = cut.part and cut.part.restricted(side)
                # A star, or a graph of many components, sheds one small piece after another.
                is_peeled = len(cut.nodes) - len(nodes) <= max(len(nodes) // 20, 1)
                run = cut.run + 1 if is_peeled else 0
                mask, cost = bisect(*part.posed(), rng) if part else _solve(problem, nodes, rng)
                is_alike = cost == cut.cost or abs(cost - cut.cost) <= ALIKE * abs(cut.cost)
                run *= is_alike
                if (
                    run >= MAX_RUN
                    and len(nodes) > 3
                    and 20 * min(mask.sum(), (~mask).sum()) <= len(mask) + 20
                ):
                    mask = _halves(problem.graph, nodes, mask)
                heapq.heappush(waiting, _Cut(cost, int(nodes[0]), nodes, mask, part, run))


def _solve(problem: Problem, nodes: Array, rng: np.random.Generator) -> tuple[Mask, float]:
    """Cut a part by the methods of `minimize`, which take any cost but are slow to start."""
    chosen = np.zeros(problem.graph.n_nodes, bool)
    chosen[nodes] = True
    best = solve(
        _induced(problem, chosen), Budget(rng, effort=len(nodes) / len(chosen)), FINDERS
    ).best
    return best.mask(), best.value


def _halves(graph: Graph, nodes: Array, shed: Mask) -> Mask:
    """Return up to half of a part: its smallest components, once its hubs are taken out."""
    chosen = np.zeros(graph.n_nodes, bool)
    chosen[nodes] = True
    edges, position = graph.inside(chosen) & (graph.weights > 0), np.cumsum(chosen) - 1
    tails, heads = position[graph.tails[edges]], position[graph.heads[edges]]
    shed = shed if 2 * shed.sum() <= len(shed) else ~shed
    # The nodes by which the piece hangs on are hubs, if they hold many like it.
    anchors = np.r_[tails[shed[heads] & ~shed[tails]], heads[shed[tails] & ~shed[heads]]]
    is_hub = np.bincount(anchors, minlength=len(nodes)) > 0
    kept = ~(is_hub[tails] | is_hub[heads])
    piece = components(len(nodes), tails[kept], heads[kept])
    sizes = np.bincount(piece, 1 + len(nodes) * is_hub)
    order = np.argsort(sizes, kind="stable")
    mask = np.isin(piece, order[sizes[order].cumsum() <= len(nodes) / 2])
    # Where every node is a hub, as in a clique, any half will do.
    if is_hub.sum() > len(nodes) / 2:
        return np.asarray(np.arange(len(nodes)) < len(nodes) // 2)
    return mask if mask.sum() > shed.sum() else shed


def _induced(problem: Problem, nodes: Array) -> Problem:
    graph = problem.graph
    edges, position = graph.inside(nodes), np.cumsum(nodes) - 1
    part = Graph(
        [graph.nodes[i] for i in np.flatnonzero(nodes).tolist()],
        position[graph.tails[edges]],
        position[graph.heads[edges]],
        graph.weights[edges],
        graph.directed,
        {name: column[nodes] for name, column in graph.node_attributes.items()},
        {name: column[edges] for name, column in graph.edge_attributes.items()},
    )
    canonical = problem.canonical.restricted(part, nodes, edges)
    return Problem(canonical, problem.fixed[nodes], enumerate_up_to=SMALL)
