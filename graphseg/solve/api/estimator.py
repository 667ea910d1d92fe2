"""`partition` as a scikit-learn clusterer."""

import numbers
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.neighbors import kneighbors_graph
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_non_negative, validate_data

from graphseg._background import in_background_if_large
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost
from graphseg.graph.foreign import is_frame
from graphseg.graph.frames import adjacency
from graphseg.solve.api.partition import partition

AFFINITIES = "nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"


class CutClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster samples by partitioning their nearest-neighbour graph, or a graph that is given.

    This is `partition` as a scikit-learn clusterer. By default it minimises the normalised cut,
    which `sklearn.cluster.SpectralClustering` approximates by a relaxation.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters. None leaves it to a cost such as `costs.modularity()`.
    cost : Cost, optional
        What to minimise. By default `costs.ncut()`, or `costs.cut()` if `imbalance` is given.
    imbalance : float, optional
        No cluster has more than (1 + imbalance) · ⌈n_samples / n_clusters⌉ samples.
    shares : sequence of float, optional
        With `imbalance`, cluster i gets this share of the samples in place of an even one. There
        must be `n_clusters` of them, unless that is None.
    affinity : {"nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"}
        What X holds. With "nearest_neighbors" it has a row of features for each sample. With
        "precomputed" it is a matrix of weights, such as `kneighbors_graph` gives by default. With
        "precomputed_nearest_neighbors" it holds distances, as with ``mode="distance"``. The
        weights from one sample to another and back are averaged.
    n_neighbors : int
        Each sample is joined to so many nearest others, unless `affinity` is "precomputed".
    random_state : int, RandomState or None
        The seed of the search.

    Attributes
    ----------
    labels_ : array of int
        The cluster of each sample, numbered from 0 in order of first appearance, or as `shares`.
    value_ : float
        The cost of the partition. Call `partition` itself for a lower bound and a guarantee.

    Examples
    --------
    >>> CutClustering(2, n_neighbors=1).fit_predict([[0], [1], [10], [11]])
    array([0, 0, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        cost: Cost | None = None,
        imbalance: float | None = None,
        shares: ArrayLike | None = None,
        affinity: str = "nearest_neighbors",
        n_neighbors: int = 10,
        random_state: Any = 0,
    ) -> None:
        """Store the parameters, as scikit-learn asks."""
        self.n_clusters = n_clusters
        self.cost = cost
        self.imbalance = imbalance
        self.shares = shares
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    @shows_progress
    def fit(self, X: Any, y: None = None) -> Self:
        """Partition the samples.

        Parameters
        ----------
        X : array_like or sparse matrix
            A row of features for each sample or, with a precomputed affinity, a square matrix.
        y : None
            Ignored, and present because scikit-learn passes it.

        Returns
        -------
        CutClustering
            This estimator, with `labels_` and `value_` set.

        Raises
        ------
        ValueError
            If `affinity` is unknown, `n_neighbors` is below 1, or a precomputed matrix is not
            square or has negative entries.
        InfeasibleError
            If no partition with a finite cost meets the constraints, or none was found.
        """
        if self.affinity not in AFFINITIES:
            raise ValueError(f"affinity must be one of {AFFINITIES}, not {self.affinity!r}")
        X = self._checked(X)
        weights = X if self.affinity == "precomputed" else self._nearest(X)
        result = partition(
            (weights + weights.T) / 2,
            self.n_clusters,
            cost=self.cost,
            imbalance=self.imbalance,
            shares=self.shares,
            rng=check_random_state(self.random_state).randint(np.iinfo(np.int32).max),
        )
        self.labels_ = result.labels.copy()
        self.value_ = result.value
        return self

    @property
    def _is_pairwise(self) -> bool:
        """Whether X has a column for each sample, and not for each feature."""
        return self.affinity != "nearest_neighbors"

    def _checked(self, X: Any) -> Any:
        """Return X as an array or a CSR matrix of floats, if it is what the affinity needs."""
        if self._is_pairwise and is_frame(X):
            labelled = adjacency(X)
            if labelled:
                X, _ = labelled
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2)
        if self._is_pairwise:
            check_non_negative(X, type(self).__name__)
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"a precomputed matrix must be square, not of shape {X.shape}")
        return X

    def _nearest(self, X: Any) -> Any:
        """Join each sample to its nearest others."""
        check_scalar(self.n_neighbors, "n_neighbors", numbers.Integral, min_val=1)
        count = min(self.n_neighbors, X.shape[0] - 1)
        if self._is_pairwise:
            return _nearest_by_distance(X, count)
        return in_background_if_large(X.shape[0] ** 2, lambda: kneighbors_graph(X, count))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_pairwise
        tags.input_tags.positive_only = self._is_pairwise
        return tags


def _nearest_by_distance(distances: Any, count: int) -> Any:
    """Join each sample to so many nearest others, of which a sparse matrix may list just enough."""
    if not scipy.sparse.issparse(distances):
        distances = distances + np.finfo(float).tiny  # so that a distance of 0 stays listed
    listed = scipy.sparse.coo_array(distances)
    is_between_two = listed.row != listed.col
    rows = listed.row[is_between_two]
    columns = listed.col[is_between_two]

    order = np.lexsort((listed.data[is_between_two], rows))
    row_starts = np.searchsorted(rows[order], rows[order])
    rank_in_row = np.arange(len(order)) - row_starts
    kept = order[rank_in_row < count]
    return scipy.sparse.csr_array((np.ones(len(kept)), (rows[kept], columns[kept])), listed.shape)
