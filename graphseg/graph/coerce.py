"""Conversion of what users pass for nodes: their names, a set of them, or a number for each."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask
from graphseg.graph import foreign, results
from graphseg.graph.weights import as_numbers

NodeSet: TypeAlias = Iterable[Hashable] | Mask
NodeValues: TypeAlias = str | Mapping[Any, float] | ArrayLike

# Fewer names than this are looked up sooner one at a time.
MIN_VECTORISED = 50


class Nodes(Protocol):
    """The part of a `Graph` that is needed here."""

    @property
    def nodes(self) -> Sequence[Hashable]:
        """The names."""

    @property
    def node_attributes(self) -> Mapping[str, Array]:
        """The numbers that nodes carry."""

    @property
    def node_text(self) -> Mapping[str, Array]:
        """The text that nodes carry."""

    def index(self, node: Hashable) -> int:
        """Return the position of a node."""


def as_names(nodes: int | Iterable[Hashable]) -> Sequence[Hashable]:
    """Return the names of nodes, given these or their number."""
    if isinstance(nodes, int | np.integer):
        return range(nodes)
    if isinstance(nodes, range):
        return nodes
    return tuple(nodes.tolist() if isinstance(nodes, np.ndarray) else nodes)


def as_mask(graph: Nodes, nodes: NodeSet) -> Mask:
    """Return a set of nodes as a new mask."""
    if results.is_result(nodes):
        return results.node_values(nodes, graph, "mask").copy()
    given: Any = [nodes] if isinstance(nodes, str) or np.isscalar(nodes) else _one_column(nodes)
    if foreign.is_property_map(given):
        return as_values(graph, given, "the mask").astype(bool)
    if np.ma.is_masked(given):
        raise ValueError("a set of nodes has masked entries; fill them in")
    members = given if isinstance(given, np.ndarray) else list(given)
    flags = list(given.values()) if isinstance(given, Mapping) else members
    if len(flags) and isinstance(flags[0], bool | np.bool_):
        return as_values(graph, given if hasattr(given, "items") else flags, "the mask").astype(
            bool
        )
    if len(members) == len(graph.nodes) > 2 and set(members) <= {0, 1}:
        raise ValueError("zeros and ones could be names or a mask; for a mask, use dtype bool")
    if len(members) == len(graph.nodes) > 2 and set(members) == {-1, 1}:
        raise ValueError("these are signs, and not names of nodes; for a mask, pass signs > 0")
    mask = np.zeros(len(graph.nodes), bool)
    mask[positions(graph, members)] = True
    return mask


def positions(graph: Nodes, names: Sequence[Hashable] | Array) -> Array:
    """Return the position of each of some nodes. Integers are found in a range all at once."""
    nodes = graph.nodes
    if isinstance(nodes, range) and nodes.step == 1 and len(names) >= MIN_VECTORISED:
        is_array = isinstance(names, np.ndarray) and names.ndim == 1 and names.dtype.kind == "i"
        if is_array or all(issubclass(kind, int | np.integer) for kind in set(map(type, names))):
            numbers = np.asarray(names)
            is_known = nodes.start <= numbers.min() and numbers.max() < nodes.stop
            if numbers.dtype.kind == "i" and is_known:
                return np.asarray(numbers.astype(np.int64) - nodes.start)
    return np.fromiter(map(graph.index, names), np.int64, len(names))


def as_values(graph: Nodes, values: NodeValues, what: str) -> Array:
    """Return a number for each node."""
    values, n_nodes = by_name(values), len(graph.nodes)
    if isinstance(values, str):
        if values not in graph.node_attributes:
            if values in graph.node_text:
                raise ValueError(
                    f"node attribute {values!r} holds text, not numbers; "
                    "pass a dict that gives each node a number"
                )
            known = sorted(graph.node_attributes)
            raise ValueError(f"no numeric node attribute {values!r}; the numeric ones are {known}")
        what, array = f"attribute {values!r}", graph.node_attributes[values]
    elif isinstance(values, Mapping):
        given = as_numbers(list(values.values()), what)
        array = np.zeros(n_nodes, given.dtype)
        array[[graph.index(node) for node in values]] = given
    else:
        array = as_numbers(values, what)
        if array.ndim == 0:
            array = np.full(n_nodes, array)
    if array.shape != (n_nodes,):
        raise ValueError(f"{what} has shape {array.shape}, but there are {n_nodes} nodes")
    if np.count_nonzero(np.isnan(array)):
        node = graph.nodes[int(np.isnan(array).argmax())]
        raise ValueError(f"{what} is NaN or missing at node {node!r}")
    return array


def by_name(values: Any) -> Any:
    """Turn a mapping, a graph-tool property map or a pandas column into a dict; leave all else."""
    if foreign.is_property_map(values):
        graph = values.get_graph()
        is_text = values.value_type() == "string"
        column = [values[v] for v in graph.vertices()] if is_text else values.fa.tolist()
        return dict(zip(foreign.graph_tool_names(graph), column, strict=True))
    if foreign.is_series(values := _one_column(values)):
        foreign.check_distinct(values.index, "the series")
    return dict(values.items()) if hasattr(values, "items") else values


def in_node_order(nodes: Any, column: Any, name: str) -> Any:
    """Put a pandas series in the order of some nodes, unless its index only counts their rows."""
    if not foreign.is_series(column) or (
        foreign.is_series(nodes) and column.index.equals(nodes.index)
    ):
        return column
    values, names = by_name(column), as_names(nodes)
    if values.keys() == set(names):
        return [values[node] for node in names]
    if list(values) != list(range(len(values))):
        raise ValueError(f"the index of attribute {name!r} does not hold the names of the nodes")
    return column


def in_edge_order(graph: Any, values: Any) -> Any:
    """Put numbers that are labelled by pairs of nodes in the order of a graph's edges."""
    given = by_name(values)
    if not isinstance(given, dict):
        return values
    if list(given) == list(range(len(given))):  # a series whose index only counts the edges
        return list(given.values())
    if not graph.directed:
        given = {pair[::-1]: x for pair, x in given.items() if isinstance(pair, tuple)} | given
    ends = (map(graph.nodes.__getitem__, end.tolist()) for end in (graph.tails, graph.heads))
    try:
        return [given[pair] for pair in zip(*ends, strict=True)]
    except KeyError as error:
        raise ValueError(f"no value is labelled with the two ends of edge {error}") from None


def _one_column(given: Any) -> Any:
    if not foreign.is_frame(given):
        return given
    if given.shape[1] != 1:
        raise ValueError(f"expected one value for each node, not the columns {list(given.columns)}")
    return given.iloc[:, 0]
