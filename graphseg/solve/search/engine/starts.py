"""Labels to start from, and orders to sweep along."""

import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg.graph.components import components
from graphseg.solve.search.engine.connectivity import nearest_of, pieces
from graphseg.solve.search.engine.levels import Level, coarsen
from graphseg.spectral.laplacian import lowest_eigenpairs

# Eigenvectors are computed on a copy with at most this many nodes.
SPECTRAL_NODES = 600


def random_start(
    level: Level, n_clusters: int, are_connected: bool, rng: np.random.Generator
) -> Array:
    """Give each cluster a seed, and the other nodes either to the nearest or all to one."""
    labels = level.pins.copy()
    # Heavy nodes are likelier seeds, since a cluster with no mass often has no cost.
    free = np.flatnonzero(labels < 0)
    free = free[np.argsort(rng.exponential(size=len(free)) / level.size[free])]
    if are_connected:
        # Then each component of the graph needs a seed.
        component = pieces(level, np.zeros_like(labels))
        is_first = np.zeros(len(free), bool)
        is_first[np.unique(component[free], return_index=True)[1]] = True
        is_first &= ~np.isin(component[free], component[labels >= 0])
        free = free[np.argsort(~is_first, kind="stable")]
    missing = rng.permutation(np.setdiff1d(np.arange(n_clusters), labels))[: len(free)]
    labels[free[: len(missing)]] = missing
    rest = int(rng.integers(n_clusters))
    if n_clusters == 2 and rng.random() < 0.3:
        return np.where(labels >= 0, labels, rest)
    nearest = nearest_of(level, labels >= 0)
    return np.where(nearest >= 0, labels[np.maximum(nearest, 0)], rest)


def component_ranks(level: Level) -> Array:
    """Number the sets of nodes that attract each other, the largest first."""
    component = csgraph.connected_components(level.attraction(), connection="strong")[1]
    return np.asarray(np.argsort(np.argsort(-np.bincount(component, level.size)))[component])


def two_colouring(level: Level) -> Mask:
    """Follow the signs of a heaviest spanning forest. If any set suits all signs, this does."""
    affinity, n_nodes = level.affinity, len(level.size)
    forest = csgraph.minimum_spanning_tree(level.matrix(-abs(affinity))).tocoo()
    if not forest.nnz:
        return np.zeros(n_nodes, bool)
    # Each node gets a copy for each colour, and a repulsive edge joins copies of unlike colours.
    flips = n_nodes * (level.matrix(affinity)[forest.row, forest.col] < 0)
    ends = (
        np.r_[forest.row, forest.row + n_nodes],
        np.r_[forest.col + flips, forest.col + n_nodes - flips],
    )
    sheet = components(2 * n_nodes, *ends)
    return np.asarray(sheet[:n_nodes] < sheet[n_nodes:])


def eigenvectors(level: Level, count: int, rng: np.random.Generator) -> Floats | None:
    """Return the smoothest vectors of a coarse copy, smoothed further at each finer level."""
    finer = []
    while len(level.size) > max(SPECTRAL_NODES, 2 * count):
        coarse, parent = coarsen(level, np.zeros(len(level.size), np.int64), SPECTRAL_NODES, rng)
        if len(coarse.size) > max(0.99 * len(level.size), SPECTRAL_NODES):
            return None  # only isolated pieces are left, and the random starts find those
        finer.append((level, parent))
        level = coarse
    _, vectors = lowest_eigenpairs(level.attraction().toarray(), level.size, count)
    for level, parent in reversed(finer):
        weights, vectors = level.attraction(), vectors[parent]
        degrees = weights.sum(axis=1)[:, None]
        for _ in range(4):
            means = np.divide(weights @ vectors, degrees, out=vectors.copy(), where=degrees > 0)
            vectors = (vectors + 2 * means) / 3
    return vectors
