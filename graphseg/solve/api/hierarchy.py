"""A tree of clusters, by cutting each cluster in two."""

from collections.abc import Iterable

import numpy as np

from graphseg._arrays import Floats, Seed
from graphseg._progress import report_stage, shows_progress
from graphseg.costs.algebra import Cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.solve.api.arguments import NCUT
from graphseg.solve.core.problem import Problem
from graphseg.solve.hierarchy.splitting import Split, splits
from graphseg.solve.posing import check_worth_solving


@shows_progress
def hierarchy(
    graph: GraphLike, *, cost: Cost = NCUT, weight: str | None = "weight", rng: Seed = 0
) -> Floats:
    """Cut the graph in two, and each part in two, down to single nodes.

    A part is cut as the subgraph that it induces. Of all parts, the one with the cheapest cut is
    cut next. The first cut gets the whole search of `minimize`, and the others a shorter one.

    Every cut meets the cost's constraints. A part in which none was found stays whole: its nodes
    are joined at height 0.

    Parameters
    ----------
    graph : graph
        Anything that `as_graph` takes.
    cost : Cost
        The cost of cutting a part in two, as for `minimize`. By default `costs.ncut()`. A
        constraint applies to one side of each cut; add ``~constraint`` for the other. The first cut
        parts all the nodes that are `apart`, and no cut parts any that are `together`.
    weight : str or None
        The edge attribute that holds the weights. With None, every edge weighs 1.
    rng : int or Generator
        The seed of the search.

    Returns
    -------
    array of float, of shape (nodes - 1, 4)
        A SciPy linkage matrix over the nodes in order. Heights count the merges, 1 to n - 1, so
        ``fcluster(tree, k, "maxclust")`` gives the k clusters that the first k - 1 cuts leave, or
        fewer if the constraints allow no more cuts.

    Raises
    ------
    InfeasibleError
        If the cost has constraints, and no first cut with a finite cost was found that meets them.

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
    check_worth_solving(problem)
    return _linkage(splits(problem, np.random.default_rng(rng)), problem.graph.n_nodes)


def _linkage(top_down: Iterable[Split], n_nodes: int) -> Floats:
    """Write the cuts as merges, so that the first cut is the last row."""
    linkage = np.zeros((n_nodes - 1, 4))
    # A part is entered as its first node, since its number is known only once it is cut in turn.
    entry_of: dict[tuple[int, int], tuple[int, int]] = {}  # by first node and size
    for n_made, ((one, other), is_allowed) in enumerate(top_down):
        report_stage(f"cut {n_made + 1:,} of {n_nodes - 1:,}")
        row = n_nodes - 2 - n_made
        height = row + 1 if is_allowed else 0
        size = len(one) + len(other)
        linkage[row] = one[0], other[0], height, size
        if size < n_nodes:
            linkage[entry_of.pop((min(one[0], other[0]), size))] = n_nodes + row
        entry_of[one[0], len(one)] = row, 0
        entry_of[other[0], len(other)] = row, 1
    linkage[:, :2].sort()
    return linkage
