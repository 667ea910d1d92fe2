"""The immutable bipartite graph, and conversion to it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
from scipy import sparse

from graphseg._arrays import Mask, sealed
from graphseg.graph.components import components
from graphseg.graph.convert import as_graph, is_graph_object
from graphseg.graph.core import MAX_NODES, Graph
from graphseg.graph.frames import biadjacency, is_frame
from graphseg.graph.weights import as_numbers, check_weights

# A `BipartiteGraph`, a rectangular matrix, or a networkx graph or `Graph` with no odd cycle.
BipartiteLike: TypeAlias = Any


@attrs.frozen(eq=False, repr=False, init=False)
class BipartiteGraph:
    """A weighted graph whose every edge joins a row to a column.

    Parameters
    ----------
    matrix : SciPy sparse array or array_like
        The weights, finite and not negative. Repeated entries add.
    rows, columns : iterable, optional
        The names on each side; 0..n-1 by default.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array of float64
        Read-only, with sorted indices and no stored zeros.
    rows, columns : sequence

    Examples
    --------
    >>> BipartiteGraph([[2, 0, 1], [0, 3, 0]], rows=["ann", "bo"])
    BipartiteGraph(2 rows, 3 columns, 3 edges)
    """

    matrix: sparse.csr_array
    rows: Sequence[Hashable]
    columns: Sequence[Hashable]

    def __init__(
        self,
        matrix: Any,
        rows: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
    ) -> None:
        if not sparse.issparse(matrix):
            matrix = as_numbers(matrix)
        if matrix.ndim != 2:
            raise ValueError(f"a bipartite graph needs a 2-D matrix, not shape {matrix.shape}")
        if sum(matrix.shape) > MAX_NODES:
            raise ValueError(f"a graph may have at most {MAX_NODES:,} nodes, not {matrix.shape}")
        rows = _names(rows, matrix.shape[0], "rows")
        columns = _names(columns, matrix.shape[1], "columns")
        self.__attrs_init__(_tidy(matrix, rows, columns), rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    @property
    def n_edges(self) -> int:
        """The number of positive weights."""
        return int(self.matrix.nnz)

    def to_scipy(self) -> sparse.csr_array:
        """Return a copy of the rows-by-columns matrix that the caller may change.

        Examples
        --------
        >>> BipartiteGraph([[2, 0, 1]]).to_scipy().toarray()
        array([[2., 0., 1.]])
        """
        return self.matrix.copy()

    def __repr__(self) -> str:
        n_rows, n_columns = self.shape
        return f"BipartiteGraph({n_rows} rows, {n_columns} columns, {self.n_edges} edges)"

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding keeps the arrays read-only.
        return BipartiteGraph, (self.matrix, self.rows, self.columns)


def as_bipartite(graph: BipartiteLike, weight: str | None = "weight") -> BipartiteGraph:
    """Convert a matrix, a pandas table or a graph with no odd cycle, keeping names.

    Parameters
    ----------
    graph : BipartiteGraph, rectangular matrix, DataFrame, or graph of any library
        In a graph, the node attribute "bipartite" is 0 for rows and 1 for columns, as networkx
        has it. Without it, the first node of each connected component is a row. In a DataFrame
        with the columns "source" and "target", or the like, these hold the rows and the columns.
    weight : str or None
        The edge attribute that holds a graph's weights; with None, every edge weighs 1.

    Examples
    --------
    >>> import networkx as nx
    >>> as_bipartite(nx.davis_southern_women_graph())
    BipartiteGraph(18 rows, 14 columns, 89 edges)
    """
    if is_graph_object(graph):
        return _from_graph(as_graph(graph, weight))
    if is_frame(graph) and (parts := biadjacency(graph, weight)):
        return BipartiteGraph(*parts)
    if weight not in ("weight", None):
        raise ValueError(f"a matrix has no edge attribute {weight!r}")
    result: BipartiteGraph = graph
    if not isinstance(graph, BipartiteGraph):
        is_table = hasattr(graph, "index") and hasattr(graph, "columns")
        result = BipartiteGraph(graph, *((graph.index, graph.columns) if is_table else ()))
    return result if weight else BipartiteGraph(result.matrix > 0, result.rows, result.columns)


def _names(names: Iterable[Hashable] | None, count: int, side: str) -> Sequence[Hashable]:
    if names is None or (isinstance(names, range) and names == range(count)):
        return range(count)
    given = tuple(names.tolist() if isinstance(names, np.ndarray) else names)
    if len(given) != count:
        raise ValueError(f"the matrix has {count} {side}, but there are {len(given)} names")
    if len(set(given)) < count:
        raise ValueError(f"two {side} are named {Counter(given).most_common(1)[0][0]!r}")
    return given


def _tidy(matrix: Any, rows: Sequence[Hashable], columns: Sequence[Hashable]) -> sparse.csr_array:
    entries = sparse.coo_array(matrix)
    # Widen before repeated entries are added, or small integer types would wrap.
    weights = as_numbers(entries.data).astype(np.float64, copy=False)

    def name(edge: int) -> str:
        return repr((rows[entries.row[edge]], columns[entries.col[edge]]))

    check_weights(weights, name)
    if np.isinf(weights).any():
        raise ValueError(f"the weight of edge {name(int(weights.argmax()))} is infinite")
    ends = tuple(end.astype(np.int32, copy=False) for end in entries.coords)
    tidy = sparse.csr_array((weights, ends), shape=entries.shape)
    tidy.eliminate_zeros()
    tidy.sum_duplicates()
    for array in (tidy.data, tidy.indices, tidy.indptr):
        sealed(array)
    return tidy


def _from_graph(graph: Graph) -> BipartiteGraph:
    if graph.directed:
        raise ValueError("a bipartite graph must be undirected, but this one is directed")
    is_column = _sides(graph)
    inside = np.flatnonzero(is_column[graph.tails] == is_column[graph.heads])
    if len(inside):
        raise ValueError(
            f"the graph is not bipartite: edge {graph.edge_name(inside[0])} lies within one side"
        )
    rows, columns = np.flatnonzero(~is_column), np.flatnonzero(is_column)
    names = ([graph.nodes[node] for node in side.tolist()] for side in (rows, columns))
    return BipartiteGraph(graph.to_scipy()[rows][:, columns], *names)


def _sides(graph: Graph) -> Mask:
    """Mark the columns: as the graph says, or else the nodes at an odd depth."""
    if "bipartite" in graph.node_attributes:
        sides = graph.values("bipartite")
        if not np.isin(sides, (0, 1)).all():
            raise ValueError("the node attribute 'bipartite' must be 0 or 1")
        return np.asarray(sides == 1)
    links = graph.with_weights(np.ones(graph.n_edges)).to_scipy()
    roots = np.unique(components(graph.n_nodes, graph.tails, graph.heads), return_index=True)[1]
    depths = sparse.csgraph.dijkstra(links, indices=roots, min_only=True)
    return np.asarray(depths % 2 == 1)
