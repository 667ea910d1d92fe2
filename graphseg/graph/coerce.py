"""Conversion of what users pass for nodes: their names, a set of them, or a number for each."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask
from graphseg.graph.weights import as_numbers

NodeSet: TypeAlias = Iterable[Hashable] | Mask
NodeValues: TypeAlias = str | Mapping[Any, float] | ArrayLike


class Nodes(Protocol):
    """The part of a `Graph` that is needed here."""

    @property
    def nodes(self) -> Sequence[Hashable]:
        """The names."""

    @property
    def node_attributes(self) -> Mapping[str, Array]:
        """The numbers that nodes carry."""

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
    given: Any = [nodes] if isinstance(nodes, str) or np.isscalar(nodes) else nodes
    is_map = hasattr(given, "value_type")  # of graph-tool
    members = given if is_map or isinstance(given, np.ndarray) else list(given)
    if is_map or (len(members) and isinstance(members[0], bool | np.bool_)):
        flags = given if hasattr(given, "items") else members
        return as_values(graph, flags, "the mask").astype(bool)
    if len(members) == len(graph.nodes) > 2 and set(members) <= {0, 1}:
        raise ValueError("zeros and ones could be names or a mask; for a mask, use dtype bool")
    mask = np.zeros(len(graph.nodes), bool)
    mask[[graph.index(node) for node in members]] = True
    return mask


def as_values(graph: Nodes, values: NodeValues, what: str) -> Array:
    """Return a number for each node."""
    values, n_nodes = by_name(values), len(graph.nodes)
    if isinstance(values, str):
        if values not in graph.node_attributes:
            known = sorted(graph.node_attributes)
            raise ValueError(f"no numeric node attribute {values!r}; the graph has {known}")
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
    """Turn a graph-tool property map or a pandas series into a dict; leave all else."""
    if hasattr(values, "value_type"):
        return dict(
            zip(values.get_graph().get_vertices().tolist(), values.fa.tolist(), strict=True)
        )
    return dict(values.items()) if hasattr(values, "items") else values
