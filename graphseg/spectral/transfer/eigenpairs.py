"""The eigenpairs of a whole bipartite graph, from those of its smaller side Y.

With M = D_X^-½ B D_Y^-½, the paper's small problem L_Y v = λ D_Y v is the eigenproblem of
I - MᵀM. So a singular value σ of M gives λ = 1 - σ², and γ = 1 - σ solves γ(2 - γ) = λ.
"""

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphseg._arrays import Array, Floats, frozen
from graphseg._counts import check_count
from graphseg.graph.biadjacency import BipartiteLike, as_bipartite
from graphseg.spectral.transfer.singular import leading_vectors
from graphseg.spectral.transfer.twins import merge_twins

# Singular values come from their squares, so smaller ones cannot be told from zero.
NEGLIGIBLE = 1e-6


@attrs.frozen(eq=False, repr=False)
class Eigenpairs:
    """The bottom solutions of L f = γ D f on a whole bipartite graph, with fᵀD f = 1.

    Attributes
    ----------
    values : array of shape (k,)
        Each γ, rising from 0 and below 1.
    points : array of shape (points, k)
        The eigenvectors as columns, with one row for each group of identical nodes. It is zero
        for nodes without edges.
    row_points, column_points : arrays of int
        Where in `points` each row and each column of the graph is.
    """

    values: Floats = attrs.field(converter=frozen)
    points: Floats = attrs.field(converter=frozen)
    row_points: Array = attrs.field(converter=frozen)
    column_points: Array = attrs.field(converter=frozen)

    @property
    def row_vectors(self) -> Floats:
        """The eigenvectors on the rows, of shape (rows, k)."""
        return np.asarray(self.points[self.row_points])

    @property
    def column_vectors(self) -> Floats:
        """The eigenvectors on the columns, of shape (columns, k)."""
        return np.asarray(self.points[self.column_points])

    def __repr__(self) -> str:
        n_nodes = len(self.row_points) + len(self.column_points)
        return f"Eigenpairs({len(self.values)} pairs on {n_nodes} nodes)"


def transfer_eigenpairs(
    bipartite: BipartiteLike, n_pairs: int, *, weight: str | None = "weight"
) -> Eigenpairs:
    """Solve a bipartite graph's normalised cut eigenproblem on its smaller side.

    The problem is L f = γ D f, where L is the Laplacian of the whole graph and D holds its degrees.

    Parameters
    ----------
    bipartite : BipartiteGraph, rectangular matrix, DataFrame or bipartite graph
        The weights between the rows and the columns, which are finite and not negative.
    n_pairs : int
        How many to find, those with γ = 0 included. Only γ < 1 transfers between the sides, so
        a matrix of lower rank gives fewer: as many as its rank.
    weight : str or None
        The edge attribute that holds a graph's weights. With None, every edge weighs 1.

    Returns
    -------
    Eigenpairs
        The least values of γ, and their eigenvectors on the rows and on the columns.

    Raises
    ------
    ValueError
        If a weight is negative or not finite, or the graph is directed, is not bipartite or has no
        edges.

    References
    ----------
    Li, Wu and Chang (2012). Segmentation using superpixels: a bipartite graph partitioning
    approach. CVPR.

    Examples
    --------
    >>> transfer_eigenpairs([[3, 1], [1, 3]], 2).values.round(6).tolist()
    [0.0, 0.5]
    """
    check_count(n_pairs, "n_pairs")
    matrix = as_bipartite(bipartite, weight).matrix
    if matrix.nnz == 0:
        raise ValueError("the bipartite graph has no edges")
    is_tall = matrix.shape[0] >= matrix.shape[1]
    merged, x_points = merge_twins(matrix if is_tall else matrix.T.tocsr())
    values, points = _transfer(merged, int(n_pairs))
    y_points = merged.shape[0] + np.arange(merged.shape[1])
    sides = (x_points, y_points) if is_tall else (y_points, x_points)
    return Eigenpairs(values, points, *sides)


def _transfer(matrix: sparse.csr_array, n_pairs: int) -> tuple[Floats, Floats]:
    """Return γ, and the vectors u on the rows stacked on the vectors v on the columns."""
    x_degrees, y_degrees = matrix.sum(axis=1), matrix.sum(axis=0)
    x_used, y_used = x_degrees > 0, y_degrees > 0
    # Taken relative to a degree, the roots are the same bits whatever power of two scales B.
    unit = y_degrees.max()
    x_roots, y_roots = np.sqrt(x_degrees[x_used] / unit), np.sqrt(y_degrees[y_used] / unit)
    if min(x_roots.min(), y_roots.min()) < 1e-150:
        raise ValueError("the degrees differ by more than a factor of 1e300")
    normalised = matrix[x_used][:, y_used]
    normalised.data /= unit
    normalised.data /= np.repeat(x_roots, np.diff(normalised.indptr)) * y_roots[normalised.indices]

    right = _flat_vectors(normalised, y_roots, n_pairs)
    n_flat = right.shape[1]
    if missing := min(n_pairs, *normalised.shape) - n_flat:
        right = np.hstack([right, leading_vectors(normalised, right, missing)])
    left = normalised @ right
    sigma = np.linalg.norm(left, axis=0).clip(max=1)
    sigma[:n_flat] = 1
    kept = np.argsort(-sigma, kind="stable")[: np.count_nonzero(sigma > NEGLIGIBLE)]

    u, v = left[:, kept] / sigma[kept] / x_roots[:, None], right[:, kept] / y_roots[:, None]
    points = np.zeros((sum(matrix.shape), len(kept)))
    points[np.r_[x_used, y_used]] = np.vstack([u, v]) / np.sqrt(2 * unit)
    return 1 - sigma[kept], points


def _flat_vectors(matrix: sparse.csr_array, roots: Floats, most: int) -> Floats:
    """Return the singular vectors with σ = 1 as columns: one for each connected component.

    If there are more than `most`, components are dealt into that many groups, largest first.
    """
    n_rows, n_columns = matrix.shape
    links = sparse.vstack([sparse.csr_array((n_columns, n_columns)), matrix], format="csr")
    links.resize(n_rows + n_columns, n_rows + n_columns)
    n_components, components = connected_components(links, directed=False)
    volumes = np.bincount(components[:n_columns], roots**2)
    rank = np.argsort(np.argsort(-volumes, kind="stable"))
    group = rank[components[:n_columns]] % most
    vectors = np.zeros((n_columns, min(n_components, most)))
    vectors[np.arange(n_columns), group] = roots / np.sqrt(np.bincount(group, roots**2))[group]
    return vectors
