"""The search for a partition."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Array
from graphseg.costs import ncut, ratio_cut
from graphseg.solve.division import Division
from graphseg.solve.search.black_box import climb, undirected
from graphseg.solve.search.levels import finest_level
from graphseg.solve.search.multilevel import SPECTRAL_NODES, Search
from graphseg.solve.search.objective import compile_objective
from graphseg.solve.settings import Settings
from graphseg.spectral.laplacian import cluster_rows


def search_partition(
    division: Division, settings: Settings, starts: Sequence[Array], bound: float
) -> Array:
    """Return labels that cost no more than any of the starts."""
    problem, n_clusters, pins = division.share, division.n_clusters, division.pins
    if n_clusters is None or division.unary.size:
        raise ValueError("the search needs n_clusters, and takes no unary terms")
    if problem.normal.is_opaque:
        graph = undirected(problem.graph)
        proxies = (
            Division.pose(c, graph, n_clusters, pins, division.unary) for c in (ncut(), ratio_cut())
        )
        found = [*starts, *(search_partition(proxy, settings, [], bound) for proxy in proxies)]
        return climb(
            lambda x: float(division.value(x)),
            graph,
            min(found, key=division.value),
            n_clusters,
            settings.rng,
        )
    level = finest_level(attrs.evolve(problem, include=pins >= 0))
    objective = compile_objective(problem, level, scored=np.ones(n_clusters, bool))
    search = Search(level, objective, pins, settings.rng)
    component = csgraph.connected_components(level.affinities() > 0)[1]
    guesses = [np.argsort(np.argsort(-np.bincount(component, level.size)))[component] % n_clusters]
    if (
        4 * n_clusters <= SPECTRAL_NODES
        and (vectors := search.eigenvectors(n_clusters)) is not None
    ):
        guesses.append(cluster_rows(vectors * np.sqrt(level.size)[:, None]))
    guesses = [*starts, *(np.where(pins < 0, labels, pins) for labels in guesses)]
    return search.run([labels for labels in guesses if len(np.unique(labels)) == n_clusters])
