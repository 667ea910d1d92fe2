"""Division of a graph into k clusters."""

import functools
import operator
from collections.abc import Hashable

import attrs
import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Array, Seed, frozen
from graphseg.costs import ncut, ratio_cut
from graphseg.costs.algebra import Cost
from graphseg.costs.normal import normalise
from graphseg.costs.structure import cluster_share, is_symmetric
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph
from graphseg.solve.driver import solve
from graphseg.solve.methods import FINDERS
from graphseg.solve.problem import Problem
from graphseg.solve.search.black_box import climb, undirected
from graphseg.solve.search.levels import finest_level
from graphseg.solve.search.multilevel import SPECTRAL_NODES, Search
from graphseg.solve.search.objective import compile_objective
from graphseg.solve.settings import Settings
from graphseg.spectral.laplacian import cluster_rows

NCUT = ncut()


@attrs.frozen(eq=False, repr=False)
class Partition:
    """Clusters of a graph's nodes.

    Attributes
    ----------
    labels : int array
        From 0 to k - 1, in node order, numbered as they first appear.
    value : float
        The sum of what the clusters pay.
    graph : Graph
    """

    labels: Array = attrs.field(converter=frozen)
    value: float
    graph: Graph

    @functools.cached_property
    def clusters(self) -> list[frozenset[Hashable]]:
        """The nodes of each cluster by name, as networkx's community functions take them."""
        return [self.graph.names(self.labels == label) for label in range(self.labels.max() + 1)]

    def __repr__(self) -> str:
        return f"Partition(value={self.value:.4g}, {self.labels.max() + 1} clusters)"


def partition(
    graph: GraphLike,
    n_clusters: int,
    *,
    cost: Cost = NCUT,
    weight: str | None = "weight",
    rng: Seed = 0,
) -> Partition:
    """Divide the nodes into non-empty clusters with a low total cost.

    If the cost has the form g + ~g, each cluster pays g, so two clusters pay the cost itself:
    `ncut` becomes the sum of cut/volume, and `cut` the weight between clusters. Otherwise each
    cluster pays the whole cost. The result comes from a search, and nothing is proved about it.

    Parameters
    ----------
    graph : undirected graph
    n_clusters : int
    cost : Cost
    weight : str or None
        The edge attribute that holds the weights.
    rng : int or Generator
        The seed of the search.

    Examples
    --------
    >>> import networkx as nx
    >>> partition(nx.ring_of_cliques(3, 4), 3).labels
    array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2])
    """
    graph, n_clusters = as_graph(graph, weight), operator.index(n_clusters)
    if not 1 <= n_clusters <= graph.n_nodes:
        raise ValueError(
            f"n_clusters must be from 1 to the {graph.n_nodes} nodes of the graph, not {n_clusters}"
        )
    if graph.directed:
        raise ValueError("partition needs an undirected graph, but this one is directed")
    nobody = np.zeros(graph.n_nodes, bool)
    whole = Problem(normalise(cost, graph), nobody, nobody)
    share = attrs.evolve(whole, normal=cluster_share(whole.normal))

    def total(labels: Array) -> float:
        is_full = np.bincount(labels, minlength=n_clusters).all()
        return (
            sum(share.value(labels == label) for label in range(n_clusters)) if is_full else np.inf
        )

    generator = np.random.default_rng(rng)
    if n_clusters in (1, graph.n_nodes):
        labels = np.arange(graph.n_nodes) % n_clusters
    elif n_clusters == 2:
        both = (
            whole
            if is_symmetric(whole.normal.formula)
            else attrs.evolve(whole, normal=normalise(cost + ~cost, graph))
        )
        labels = solve(both, Settings(rng=generator), FINDERS).mask
    elif share.normal.is_opaque:
        starts = [
            partition(undirected(graph), n_clusters, cost=proxy, rng=generator).labels
            for proxy in (NCUT, ratio_cut())
        ]
        labels = climb(total, graph, min(starts, key=total), n_clusters, generator)
    else:
        labels = _search(share, n_clusters, generator)
    _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
    labels = np.argsort(np.argsort(firsts))[labels]
    return Partition(labels, total(labels), graph)


def _search(problem: Problem, n_clusters: int, rng: np.random.Generator) -> Array:
    level = finest_level(problem)
    objective = compile_objective(problem, level, scored=np.ones(n_clusters, bool))
    search = Search(level, objective, np.full(problem.graph.n_nodes, -1), rng)
    # Whole components cut nothing. The heaviest get a cluster each, and the rest are dealt out.
    component = csgraph.connected_components(level.affinities() > 0)[1]
    starts = [np.argsort(np.argsort(-np.bincount(component, level.size)))[component] % n_clusters]
    if (
        4 * n_clusters <= SPECTRAL_NODES
        and (vectors := search.eigenvectors(n_clusters)) is not None
    ):
        starts.append(cluster_rows(vectors * np.sqrt(level.size)[:, None]))
    return search.run([labels for labels in starts if len(np.unique(labels)) == n_clusters])
