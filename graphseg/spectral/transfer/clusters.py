"""From a bipartite graph's eigenvectors to clusters of its rows and columns."""

from collections.abc import Hashable

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Seed, by_first_appearance, frozen
from graphseg._counts import check_count
from graphseg._progress import shows_progress
from graphseg.graph.biadjacency import BipartiteLike, as_bipartite
from graphseg.graph.bipartite import BipartiteGraph
from graphseg.spectral.transfer.eigenpairs import NEGLIGIBLE, Eigenpairs, transfer_eigenpairs

K_MEANS_STARTS = 3
MAX_LLOYD_ITERATIONS = 10_000  # only a guard against cycles from rounding
# With many points, more starts compete on a sample: so many points, and so many more for each
# cluster. The best then runs on all of them, to a looser tolerance.
MANY_POINTS, SAMPLE_STARTS, SAMPLE, SAMPLE_PER_CLUSTER, TOLERANCE = 20_000, 8, 1500, 100, 1e-3


@attrs.frozen(eq=False, repr=False)
class Coclustering:
    """Clusters of a bipartite graph's rows and columns together.

    Attributes
    ----------
    row_labels, column_labels : array of int
        The cluster of each row and of each column, or -1 if it has no edges. Clusters are numbered
        from 0 in order of first appearance, rows first.
    eigenpairs : Eigenpairs
        The eigenvalues and eigenvectors that the clusters came from.
    graph : BipartiteGraph
        Its `rows` and `columns` name the nodes in the order of the labels.
    """

    row_labels: Array = attrs.field(converter=frozen)
    column_labels: Array = attrs.field(converter=frozen)
    eigenpairs: Eigenpairs
    graph: BipartiteGraph

    @property
    def labels(self) -> Array:
        """The labels of the rows and then of the columns, in the order of ``graph.nodes``."""
        return np.concatenate([self.row_labels, self.column_labels])

    @property
    def clusters(self) -> list[tuple[frozenset[Hashable], frozenset[Hashable]]]:
        """The names of each cluster's rows, and of its columns."""
        sides = (self.graph.rows, self.row_labels), (self.graph.columns, self.column_labels)
        rows, columns = (
            [
                frozenset(map(names.__getitem__, np.flatnonzero(labels == label).tolist()))
                for label in range(len(self.eigenpairs.values))
            ]
            for names, labels in sides
        )
        return list(zip(rows, columns, strict=True))

    def __repr__(self) -> str:
        return f"Coclustering({len(self.eigenpairs.values)} clusters of {self.graph!r})"


@shows_progress
def transfer_cut(
    bipartite: BipartiteLike, n_clusters: int, *, weight: str | None = "weight", rng: Seed = 0
) -> Coclustering:
    """Cluster the rows and columns of a bipartite graph together, by Transfer Cuts.

    This is a spectral heuristic for the normalised cut. If there are at least `n_clusters`
    connected components, none is split, and the cut is 0.

    Parameters
    ----------
    bipartite : BipartiteGraph, rectangular matrix, DataFrame or bipartite graph
        The weights between the rows and the columns, which are finite and not negative.
    n_clusters : int
        The number of clusters. Each needs an eigenvector, so it is at most the matrix's rank.
    weight : str or None
        The edge attribute that holds a graph's weights. With None, every edge weighs 1.
    rng : int or numpy.random.Generator
        The seed of k-means.

    Returns
    -------
    Coclustering
        The labels of the rows and of the columns, and the eigenpairs that they came from.

    Raises
    ------
    ValueError
        If `n_clusters` exceeds the smaller side or the rank, a weight is negative or not finite,
        or the graph is directed, is not bipartite or has no edges.

    References
    ----------
    Li, Wu and Chang (2012). Segmentation using superpixels: a bipartite graph partitioning
    approach. CVPR.

    Examples
    --------
    >>> result = transfer_cut([[3, 2, 0], [2, 3, 1], [0, 0, 0], [0, 0, 4]], 2)
    >>> result.row_labels.tolist(), result.column_labels.tolist()
    ([0, 0, -1, 1], [0, 0, 1])
    """
    check_count(n_clusters, "n_clusters")
    graph = as_bipartite(bipartite, weight)
    if n_clusters > min(graph.shape):
        raise ValueError(
            f"n_clusters={n_clusters} is too large: the smaller side has {min(graph.shape)} nodes"
        )
    pairs = transfer_eigenpairs(graph, n_clusters)
    if len(pairs.values) < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} is too large: the matrix has rank {len(pairs.values)}, "
            "so it cannot tell more clusters apart"
        )
    return Coclustering(*_cluster_labels(pairs, rng), pairs, graph)


def farthest_first_labels(pairs: Eigenpairs, rows: Array, first: int) -> Array:
    """Label some rows, which have edges, by k-means on their directions from one fixed start.

    The first centre is the row `first`, and each next is the row farthest from the centres so far.
    Lloyd's iteration then runs until no label changes. Labels count from 0 in order of appearance.
    """
    from sklearn.cluster import KMeans  # slow to import

    points, of_rows, weights = np.unique(
        pairs.row_points[rows], return_inverse=True, return_counts=True
    )
    directions = _directions(pairs.points[points])
    centres = [_directions(pairs.points[pairs.row_points[[first]]])[0]]
    distances = np.full(len(points), np.inf)
    while len(centres) < len(pairs.values):
        distances = np.minimum(distances, np.linalg.norm(directions - centres[-1], axis=1))
        if distances.max() < NEGLIGIBLE:
            break
        centres.append(directions[distances.argmax()])
    k_means = KMeans(len(centres), init=np.array(centres), tol=0, max_iter=MAX_LLOYD_ITERATIONS)
    clusters = k_means.fit_predict(directions, sample_weight=weights)[of_rows]
    return by_first_appearance(clusters)


def _directions(points: Floats) -> Floats:
    """Scale rows that are not zero to unit length."""
    scaled = points / np.abs(points).max(axis=1, keepdims=True)  # so that squares stay finite
    return np.asarray(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))


def _cluster_labels(pairs: Eigenpairs, rng: Seed) -> tuple[Array, Array]:
    """Label rows and columns by k-means on their directions, with a cluster for each pair."""
    nodes = np.concatenate([pairs.row_points, pairs.column_points])
    used = np.abs(pairs.points).max(axis=1) > 0
    directions = _directions(pairs.points[used])
    clusters = np.full(len(used), -1)
    clusters[used] = _k_means(directions, np.bincount(nodes)[used], np.random.default_rng(rng))

    first_node = np.full(len(pairs.values) + 1, len(nodes))
    np.minimum.at(first_node, clusters[nodes], np.arange(len(nodes)))
    labels = np.append(np.argsort(np.argsort(first_node[:-1])), -1)[clusters]
    return labels[pairs.row_points], labels[pairs.column_points]


def _k_means(points: Floats, weights: Array, rng: np.random.Generator) -> Array:
    """Find as many clusters as the points have coordinates."""
    from sklearn.cluster import KMeans  # slow to import

    count = points.shape[1]
    k_means = KMeans(count, n_init=K_MEANS_STARTS, random_state=rng.integers(2**32))
    if len(points) > max(MANY_POINTS, 5 * (size := SAMPLE + SAMPLE_PER_CLUSTER * count)):
        shares = weights / weights.sum()
        draws = rng.multinomial(size, shares).astype(float)
        # A small component lies along an axis of its own, and must not be left out.
        extremes = abs(points).argmax(axis=0)
        draws[extremes] = size * shares[extremes]
        k_means.set_params(n_init=SAMPLE_STARTS)
        k_means.fit(points[draws > 0], sample_weight=draws[draws > 0])
        k_means = KMeans(count, init=k_means.cluster_centers_, tol=TOLERANCE)
    return np.asarray(k_means.fit_predict(points, sample_weight=weights))
