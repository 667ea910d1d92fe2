"""The immutable graph that every method works on."""

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats, Mask, frozen, read_only, sealed
from graphseg.graph import coerce, edges, export, foreign
from graphseg.graph.arcs import Arcs
from graphseg.graph.coerce import NodeSet as NodeSet
from graphseg.graph.coerce import NodeValues as NodeValues
from graphseg.graph.weights import as_numbers, check_weights

if TYPE_CHECKING:
    import graph_tool
    import networkx
    import scipy.sparse

MAX_NODES = 100_000_000
MAX_EDGES = 200_000_000

_AnyGraph = TypeVar("_AnyGraph", bound="Graph")
_NO_COLUMNS: Mapping[str, Array] = MappingProxyType({})


def _numbers(values: ArrayLike) -> Array:
    return frozen(as_numbers(values))


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


def _columns(columns: Mapping[str, ArrayLike] | None) -> Mapping[str, Array]:
    if not columns:
        return _NO_COLUMNS
    return MappingProxyType({name: _numbers(column) for name, column in columns.items()})


def _text(columns: Mapping[str, ArrayLike] | None) -> Mapping[str, Array]:
    if not columns:
        return _NO_COLUMNS
    return MappingProxyType({name: frozen(each, object) for name, each in columns.items()})


@attrs.frozen(eq=False, repr=False)
class Graph:
    """An immutable weighted graph with named nodes.

    Build one with `as_graph`, `read_graph` or `Graph.from_edges`. The constructor itself needs
    edges that are already sorted and distinct. Each parameter is also a read-only attribute.

    A graph may have 100 million nodes and 200 million edges. Its finite weights may add up to 2⁵⁸
    if they are integers, and to 2⁹⁶⁰ if they are floats.

    Parameters
    ----------
    nodes : sequence
        The names of the nodes. Every array over nodes is in this order.
    tails, heads : int array
        The positions in `nodes` of each edge's ends, sorted, with no pair twice. In an undirected
        graph no tail exceeds its head. Every array over edges is in this order.
    weights : int64 or float64 array
        The weight of each edge, which is not negative. An infinite edge is never cut.
    directed : bool
        Whether each edge is an arc from its tail to its head.
    node_attributes, edge_attributes : mapping from str to array
        Further numbers on the nodes and on the edges, of any sign.
    node_text : mapping from str to array of str
        The node attributes that are text, such as "label". A node without one has "".
    multiplicities : int64 array or None
        How many parallel edges each edge stands for; None if one each.
    has_default_weights : bool
        Whether the weights were found by default and not chosen by name. `min_cut` and `max_flow`
        then prefer an attribute "capacity".
    incomplete_attributes : frozenset of str
        The edge attributes that some edges lacked, and for which those have a default such as 1.

    Raises
    ------
    ValueError
        If the edges are not sorted and distinct, or for any reason that `from_edges` gives.

    Examples
    --------
    >>> Graph.from_edges("abc", [0, 1, 1], [1, 2, 0], [2, 5, 1])
    Graph(3 nodes, 2 edges)
    """

    nodes: Sequence[Hashable] = attrs.field(converter=coerce.as_names)
    tails: Array = attrs.field(converter=edges.as_ends)
    heads: Array = attrs.field(converter=edges.as_ends)
    weights: Array = attrs.field(converter=_numbers)
    directed: bool = False
    node_attributes: Mapping[str, Array] = attrs.field(default=None, converter=_columns)
    edge_attributes: Mapping[str, Array] = attrs.field(default=None, converter=_columns)
    node_text: Mapping[str, Array] = attrs.field(default=None, converter=_text, kw_only=True)
    multiplicities: Array | None = attrs.field(
        default=None, converter=attrs.converters.optional(_numbers), kw_only=True
    )
    has_default_weights: bool = attrs.field(default=False, kw_only=True)
    incomplete_attributes: frozenset[str] = attrs.field(
        default=frozenset(), converter=_names, kw_only=True
    )
    # Derived from the fields above. `edge_arcs` has the arc of each edge that is not a loop.
    arcs: Arcs = attrs.field(init=False)
    edge_arcs: Array = attrs.field(init=False)
    capacities: Array = attrs.field(init=False)
    #: An upper bound on the weight that leaves any one node, or enters it.
    strength: float = attrs.field(init=False)
    _links: Mask | slice = attrs.field(init=False)  # picks the edges that are not loops

    def __attrs_post_init__(self) -> None:
        n_nodes, tails, heads = len(self.nodes), self.tails, self.heads
        columns = [self.weights, *self.edge_attributes.values()]
        if self.multiplicities is not None:
            columns.append(self.multiplicities)
        is_tidy, has_loops = _check_edges(n_nodes, tails, heads, self.directed, columns)
        if not is_tidy:
            raise ValueError("edges must be sorted and distinct; Graph.from_edges takes any order")
        if not isinstance(self.nodes, range) and len(self._position) < n_nodes:
            twice = next(node for i, node in enumerate(self.nodes) if self._position[node] != i)
            raise ValueError(f"two nodes are named {twice!r}")
        for name, column in (*self.node_attributes.items(), *self.node_text.items()):
            if len(column) != n_nodes:
                raise ValueError(f"attribute {name!r} has {len(column)} values for {n_nodes} nodes")
        check_weights(self.weights, self.edge_name)
        links = tails != heads if has_loops else slice(None)
        arcs, edge_arcs = edges.link_edges(n_nodes, tails[links], heads[links], self.directed)
        object.__setattr__(self, "_links", links)
        object.__setattr__(self, "arcs", arcs)
        object.__setattr__(self, "edge_arcs", sealed(edge_arcs))
        capacities, strength = self._spread(self.weights)
        object.__setattr__(self, "capacities", capacities)
        object.__setattr__(self, "strength", strength)

    @classmethod
    def from_edges(
        cls,
        nodes: int | Iterable[Hashable],
        tails: ArrayLike,
        heads: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        directed: bool = False,
        node_attributes: Mapping[str, ArrayLike] | None = None,
        edge_attributes: Mapping[str, ArrayLike] | None = None,
        **fields: Any,
    ) -> Self:
        """Build a graph from arrays of edges in any order.

        This is the fastest way to make a graph. Parallel edges add, in every attribute.

        Parameters
        ----------
        nodes : int or iterable
            The number of nodes, or their names.
        tails, heads : array_like of int
            The positions in `nodes` of each edge's two ends.
        weights : array_like, optional
            The weight of each edge. The default is 1.
        directed : bool
            Whether each edge is an arc from its tail to its head.
        node_attributes, edge_attributes : mapping from str to array_like, optional
            Further numbers on the nodes and on the edges, of any sign.
        **fields
            Any further fields, such as `node_text` or those of a subclass.

        Returns
        -------
        Graph
            The graph, with its edges sorted.

        Raises
        ------
        ValueError
            If an end is not a position, a weight is negative or NaN, two nodes have the same name,
            an array has the wrong length, or the graph exceeds the limits of `Graph`.

        Examples
        --------
        >>> Graph.from_edges(2, [0, 1], [1, 0], [2, 3]).weights
        array([5])
        """
        names, u, v = coerce.as_names(nodes), edges.as_ends(tails), edges.as_ends(heads)
        values = np.ones(len(u), np.int64) if weights is None else weights
        if node_attributes:
            node_attributes = {
                k: coerce.in_node_order(nodes if foreign.is_series(nodes) else names, x, k)
                for k, x in node_attributes.items()
            }
        if _check_edges(len(names), u, v, directed, [])[0]:
            return cls(names, u, v, values, directed, node_attributes, edge_attributes, **fields)
        columns = {name: as_numbers(column) for name, column in (edge_attributes or {}).items()}
        values, given = as_numbers(values), fields.pop("multiplicities", None)
        counts = np.broadcast_to(np.int64(1), len(u)) if given is None else as_numbers(given)
        edges.check_lengths(len(u), [values, counts, *columns.values()])
        check_weights(values, lambda edge: repr((names[u[edge]], names[v[edge]])))
        u, v, values, merged_counts, *merged = edges.tidied(
            u, v, directed, [values, counts, *columns.values()]
        )
        if len(merged_counts) < len(counts) or given is not None:
            fields["multiplicities"] = merged_counts
        columns = dict(zip(columns, merged, strict=True))
        return cls(names, u, v, values, directed, node_attributes, columns, **fields)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.nodes)

    @property
    def n_edges(self) -> int:
        """The number of edges, loops included."""
        return len(self.tails)

    @functools.cached_property
    def degrees(self) -> Floats:
        """Row sums of the weight matrix: a loop counts once, and an arc at its tail."""
        degrees = np.bincount(self.tails, self.weights, self.n_nodes).astype(np.float64)
        if not self.directed:
            links = self._links
            degrees += np.bincount(self.heads[links], self.weights[links], self.n_nodes)
        return sealed(degrees)

    def leaving(self, mask: Mask) -> Mask:
        """Find the edges that leave a set of nodes: the edges of its cut.

        Parameters
        ----------
        mask : bool array
            The set, in node order.

        Returns
        -------
        bool array
            A mask over the edges.
        """
        cases = edges.LEAVING if self.directed else edges.LEAVING | edges.ENTERING
        return self._mark(mask, cases)

    def inside(self, mask: Mask) -> Mask:
        """Find the edges that have both ends in a set of nodes.

        Parameters
        ----------
        mask : bool array
            The set, in node order.

        Returns
        -------
        bool array
            A mask over the edges.
        """
        return self._mark(mask, edges.INSIDE)

    def _mark(self, mask: Mask, cases: int) -> Mask:
        check_on_nodes(self, mask=mask)
        marks = np.empty(len(self.tails), bool)
        edges.mark(self.tails, self.heads, read_only(mask.astype(bool, copy=False)), cases, marks)
        return marks

    def index(self, node: Hashable) -> int:
        """Return the position of a node.

        Parameters
        ----------
        node : hashable
            The node's name.

        Returns
        -------
        int
            Its position in `nodes`.

        Raises
        ------
        ValueError
            If the graph has no such node.

        Examples
        --------
        >>> Graph.from_edges("ab", [0], [1]).index("b")
        1
        """
        name: Any = node
        if hasattr(name, "out_edges"):  # a graph-tool vertex
            name = int(name)
        try:
            if isinstance(self.nodes, range):
                # A range finds a Python int at once, but compares a NumPy one with each member.
                return self.nodes.index(int(name) if isinstance(name, np.integer) else name)
            return self._position[name]
        except (KeyError, TypeError, ValueError):
            twins = (each for each in self.nodes if str(each) == str(name))
            hint = next((f"; did you mean {twin!r}?" for twin in twins), "")
            raise ValueError(f"unknown node {name!r}{hint}") from None

    def mask(self, nodes: NodeSet) -> Mask:
        """Convert a set of nodes to a mask.

        Parameters
        ----------
        nodes : iterable of nodes, bool array or result
            The set, by name, as a mask, or as a result such as a `Solution`. A result, a pandas
            Series and a graph-tool property map are matched to the nodes by name.

        Returns
        -------
        bool array
            A new mask in node order.

        Raises
        ------
        ValueError
            If a node is unknown, a mask has the wrong length, or a result belongs to a graph with
            other nodes.

        Examples
        --------
        >>> Graph.from_edges("abc", [0], [1]).mask({"a", "c"})
        array([ True, False,  True])
        """
        return coerce.as_mask(self, nodes)

    def names(self, mask: Mask) -> frozenset[Hashable]:
        """Convert a mask to the names of its nodes.

        Parameters
        ----------
        mask : bool array
            The set, in node order.

        Returns
        -------
        frozenset
            The nodes at which the mask is true.

        Examples
        --------
        >>> Graph.from_edges("ab", [0], [1]).names(np.array([False, True]))
        frozenset({'b'})
        """
        return frozenset(map(self.nodes.__getitem__, np.flatnonzero(mask).tolist()))

    def values(self, values: NodeValues, what: str = "values") -> Array:
        """Convert values on the nodes to an array.

        Parameters
        ----------
        values : str, mapping, array_like or number
            The name of a node attribute, a mapping from nodes to numbers, an array in node order,
            or one number for all. A node that a mapping leaves out gets 0.
        what : str
            What an error message calls the values.

        Returns
        -------
        int64 or float64 array
            A number for each node, in node order.

        Raises
        ------
        ValueError
            If an attribute or a node is unknown, an array has the wrong length, or a value is NaN.

        Examples
        --------
        >>> Graph.from_edges("abc", [0], [1]).values({"b": 2.5})
        array([0. , 2.5, 0. ])
        """
        return coerce.as_values(self, values, what)

    def with_weights(self, weights: str | ArrayLike) -> Self:
        """Return this graph with other weights.

        Parameters
        ----------
        weights : str, array_like or mapping
            The name of an edge attribute, an array in the order of `tails` and `heads`, or a
            mapping or pandas Series from each edge's two ends to its weight. New values also
            replace the attribute "weight".

        Returns
        -------
        Graph
            A graph that shares everything else with this one.

        Raises
        ------
        ValueError
            If there is no such attribute, or a weight is missing, negative or NaN.

        Examples
        --------
        >>> Graph.from_edges(2, [0], [1]).with_weights([0.5]).degrees
        array([0.5, 0.5])
        """
        if not isinstance(weights, str):
            values = _numbers(coerce.in_edge_order(self, weights))
            replaced = {"weight": values} if "weight" in self.edge_attributes else {}
            attributes = MappingProxyType({**self.edge_attributes, **replaced})
            incomplete = self.incomplete_attributes - {"weight"}
            return self._reweighted(values, attributes, incomplete_attributes=incomplete)
        if weights not in {"weight", *self.edge_attributes}:
            known = sorted(self.edge_attributes)
            raise ValueError(f"no numeric edge attribute {weights!r}; the numeric ones are {known}")
        values = self.edge_attributes.get(weights, self.weights)
        return self._reweighted(values, self.edge_attributes)

    def with_edge_attributes(self, **attributes: ArrayLike) -> Self:
        """Return this graph with further edge attributes.

        Parameters
        ----------
        **attributes : array_like or mapping
            Numbers of any sign, as an array or a mapping like those of `with_weights`.

        Returns
        -------
        Graph
            A graph with the old attributes and the new.

        Raises
        ------
        ValueError
            If an attribute is named "weight", or lacks a value for some edge.

        Examples
        --------
        >>> signed = Graph.from_edges(3, [0, 1], [1, 2]).with_edge_attributes(sign=[2, -1])
        >>> signed.edge_attributes["sign"].tolist()
        [2, -1]
        """
        if "weight" in attributes:
            raise ValueError('the attribute "weight" is set by with_weights')
        added = {name: coerce.in_edge_order(self, values) for name, values in attributes.items()}
        return attrs.evolve(
            self,
            edge_attributes={**self.edge_attributes, **added},
            incomplete_attributes=self.incomplete_attributes - set(added),
        )

    def unweighted(self) -> Self:
        """Return this graph with a weight of 1 for each edge.

        Returns
        -------
        Graph
            A graph with the same attributes. Parallel edges count 1 each.

        Examples
        --------
        >>> Graph.from_edges(2, [0, 0], [1, 1], [5, 7]).unweighted().weights
        array([2])
        """
        counts = self.multiplicities
        ones = sealed(np.ones(self.n_edges, np.int64)) if counts is None else counts
        return self._reweighted(ones, self.edge_attributes)

    def _reweighted(self, weights: Array, attributes: Mapping[str, Array], **changed: Any) -> Self:
        changed |= {"edge_attributes": attributes, "has_default_weights": False}
        if weights is not self.weights:
            edges.check_lengths(self.n_edges, [weights])
            check_weights(weights, self.edge_name)
            capacities, strength = self._spread(weights)
            changed |= {"weights": weights, "capacities": capacities, "strength": strength}
        return _unchecked(type(self), self, changed)

    def on_arcs(self, values: Array) -> Array:
        """Spread values on the edges over `arcs`, which holds each edge in both directions.

        Parameters
        ----------
        values : array
            A number for each edge.

        Returns
        -------
        array
            A number for each arc. The reverse of a directed edge gets 0.
        """
        edges.check_lengths(self.n_edges, [values])
        return self._spread(values)[0]

    def _spread(self, values: Array) -> tuple[Array, float]:
        (first, _, reverse), linked = self.arcs, read_only(values[self._links])
        spread = np.zeros(len(reverse), values.dtype)
        strength = edges.spread(linked, self.edge_arcs, first, reverse, self.directed, spread)
        return sealed(spread), strength

    def edge_name(self, edge: int) -> str:
        """Describe an edge for a message.

        Parameters
        ----------
        edge : int
            The edge's position in `tails` and `heads`.

        Returns
        -------
        str
            The names of its two ends.
        """
        return repr((self.nodes[self.tails[edge]], self.nodes[self.heads[edge]]))

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Convert to a sparse matrix.

        Returns
        -------
        scipy.sparse.csr_array
            The weight matrix, in the order of `nodes`.

        Examples
        --------
        >>> Graph.from_edges(2, [0], [1], [3]).to_scipy().toarray()
        array([[0, 3],
               [3, 0]])
        """
        return export.to_scipy(self)

    def to_networkx(self) -> "networkx.Graph":
        """Convert to networkx, with every attribute.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            A graph whose edge attribute "weight" holds the weights.

        Examples
        --------
        >>> Graph.from_edges("ab", [0], [1], [3]).to_networkx().edges["a", "b"]
        {'weight': 3}
        """
        return export.to_networkx(self)

    def to_graph_tool(self) -> "graph_tool.Graph":
        """Convert to graph-tool, with every attribute.

        Returns
        -------
        graph_tool.Graph
            A graph whose edge property "weight" holds the weights. Names other than 0..n-1 go into
            the vertex property "node_name", which `as_graph` reads.

        Raises
        ------
        ImportError
            If graph-tool is not installed. conda-forge has it as ``graph-tool-base``.
        """
        return export.to_graph_tool(self)

    def __repr__(self) -> str:
        kind = "directed edges" if self.directed else "edges"
        return f"{type(self).__name__}({self.n_nodes} nodes, {self.n_edges} {kind})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding keeps the arrays read-only and the derived ones out of the pickle.
        fields = {f.alias: getattr(self, f.name) for f in attrs.fields(type(self)) if f.init}
        for name in ("node_attributes", "edge_attributes", "node_text"):
            fields[name] = dict(fields[name])
        return functools.partial(type(self), **fields), ()

    @functools.cached_property
    def _position(self) -> dict[Hashable, int]:
        return {node: position for position, node in enumerate(self.nodes)}


def check_on_nodes(graph: Graph, **arrays: Array) -> None:
    """Refuse an array that does not have one value for each node."""
    for name, array in arrays.items():
        if array.shape != (graph.n_nodes,):
            raise ValueError(f"{name} has shape {array.shape}, but there are {graph.n_nodes} nodes")


def arcs_as_edges(graph: Graph) -> Graph:
    """Return a directed graph whose edge i is arc i of a graph, with its capacity as the weight."""
    first, head, _ = graph.arcs
    tails = np.repeat(np.arange(graph.n_nodes, dtype=np.int32), np.diff(first))
    changed = {
        "tails": sealed(tails),
        "heads": head.view(np.int32),
        "weights": graph.capacities,
        "directed": True,
        "edge_attributes": _NO_COLUMNS,
        "multiplicities": None,
        "edge_arcs": sealed(np.arange(len(head), dtype=np.uint32)),
        "_links": slice(None),
    }
    return _unchecked(Graph, graph, changed)


def _unchecked(kind: type[_AnyGraph], graph: Graph, changed: Mapping[str, Any]) -> _AnyGraph:
    """Copy a graph with some fields changed. It is checked and linked, so skip the constructor."""
    copy = object.__new__(kind)
    for field in attrs.fields(kind):
        object.__setattr__(copy, field.name, changed.get(field.name, getattr(graph, field.name)))
    return copy


def _check_edges(
    n_nodes: int, tails: Array, heads: Array, directed: bool, columns: list[Array]
) -> tuple[bool, bool]:
    """Refuse what no graph can hold. Tell whether the edges are tidy, and whether any is a loop."""
    if n_nodes > MAX_NODES or len(tails) > MAX_EDGES:
        raise ValueError(f"a graph may have at most {MAX_NODES:,} nodes and {MAX_EDGES:,} edges")
    edges.check_lengths(len(tails), [tails, heads, *columns])
    are_nodes, is_tidy, has_loops = edges.survey(n_nodes, tails, heads, directed)
    if not are_nodes:
        raise ValueError(f"the ends of edges must be integer positions from 0 to {n_nodes - 1}")
    return is_tidy, has_loops
