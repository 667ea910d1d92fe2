"""A label for each node, of the caller's own type, from any form that a partition comes in."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array
from graphseg.graph import foreign, results
from graphseg.graph.coerce import by_name
from graphseg.graph.core import Graph

# Anything that `evaluate_partition` takes as a partition.
Parts: TypeAlias = Any
Seeds: TypeAlias = Mapping[Any, Any] | ArrayLike


class Labelling(NamedTuple):
    """The caller's labels in rising order, and each node's position among them; -1 for none."""

    names: Array
    labels: Array

    @classmethod
    def of(cls, values: Array) -> "Labelling":
        """Number the distinct values of an array. Numbers come before strings."""
        if values.dtype.kind != "O":
            return cls(*np.unique(values, return_inverse=True))
        names = sorted(set(values.tolist()), key=lambda name: (isinstance(name, str), name))
        position = {name: k for k, name in enumerate(names)}
        return cls(np.array(names, object), np.array([position[x] for x in values.tolist()], int))

    def among(self, names: Array, what: str) -> Array:
        """Return each node's position among other labels, which must hold these."""
        position = {name: k for k, name in enumerate(names.tolist())}
        for name in self.names.tolist():
            if name not in position:
                raise ValueError(f"{what} has the label {name!r}, but the labels are {names}")
        return np.array([*map(position.get, self.names.tolist()), -1])[self.labels]


def as_labels(given: Sequence[Any] | Array, what: str) -> Array:
    """Return labels as an array, which holds objects if that keeps their types."""
    values = np.asarray(given) if isinstance(given, np.ndarray) else np.array(given, object)
    if values.dtype.kind == "O":
        kinds = set(map(type, values.flat))
        if all(issubclass(kind, str | Real | np.bool_) for kind in kinds):
            if len({np.dtype(kind).kind for kind in kinds}) <= 1:
                values = np.array(values.tolist())
            if not (values != values).any():
                return values
    elif values.dtype.kind in "biufU" and not (values != values).any():
        return values
    raise ValueError(f"each label in {what} must be a number or a string, and none is NaN")


def as_partition(graph: Graph, parts: Parts, what: str) -> Labelling:
    """Read a label for every node, in any of the forms that `evaluate_partition` lists."""
    given: Any
    if results.is_result(parts):
        given = results.node_values(parts, graph, "labels", "mask")
    elif foreign.is_from(parts, "igraph", "Clustering"):
        given = parts.membership
    elif isinstance(parts, str) and parts in graph.node_text:
        given = np.ma.masked_equal(graph.node_text[parts], "")
    else:
        given = graph.values(parts) if isinstance(parts, str) else by_name(parts)
    if not isinstance(given, Mapping | np.ndarray):
        given = list(given)
        if all(isinstance(part, Collection) and not isinstance(part, str) for part in given):
            given = _cluster_of_each_node(given, what)
    labelling = _as_labelling(graph, given, what)
    if (missing := labelling.labels < 0).any():
        raise ValueError(f"{what} puts node {graph.nodes[int(missing.argmax())]!r} in no cluster")
    return labelling


def as_seeds(graph: Graph, seeds: Seeds) -> Labelling:
    """Read a mapping from nodes to labels, or an array or series that has -1 for no seed."""
    if results.is_result(seeds):
        return as_partition(graph, seeds, "seeds")
    given: Any = seeds
    if foreign.is_series(given) or foreign.is_frame(given):
        labelled = by_name(given.dropna())
        if -1 in labelled.values() and len(given) < graph.n_nodes:
            raise ValueError(
                "in a series of some nodes, -1 may be a label or mean no seed; "
                "leave those nodes out, or pass a dict, in which it is a label"
            )
        return _as_labelling(graph, {k: x for k, x in labelled.items() if x != -1}, "seeds")
    if isinstance(given := by_name(given), Mapping):
        return _as_labelling(graph, given, "seeds")
    given = np.ma.asarray(given)
    if given.dtype.kind not in "iu" or given.compressed().min(initial=0) < -1:
        raise ValueError("seeds must map nodes to labels, or be integers with -1 for no seed")
    return _as_labelling(graph, np.ma.masked_where(given.data == -1, given), "seeds")


def _cluster_of_each_node(clusters: list[Iterable[Hashable]], what: str) -> dict[Hashable, int]:
    labels: dict[Hashable, int] = {}
    for label, cluster in enumerate(clusters):
        for node in cluster:
            if labels.setdefault(node, label) != label:
                raise ValueError(f"{what} puts node {node!r} in two clusters")
    return labels


def _as_labelling(graph: Graph, given: Any, what: str) -> Labelling:
    """Read a mapping, or an array over nodes or pixels whose masked entries have no label."""
    labels = np.full(graph.n_nodes, -1)
    if isinstance(given, Mapping):
        values = as_labels(np.fromiter(given.values(), object, len(given)), what)
        names, labels[[graph.index(node) for node in given]] = Labelling.of(values)
        return Labelling(names, labels)
    values = given if isinstance(given, np.ndarray) else as_labels(given, what)
    if values.shape == labels.shape and not np.ma.isMaskedArray(values):
        return Labelling.of(as_labels(values, what))
    values = np.ma.asarray(values)
    names, positions = Labelling.of(as_labels(values.compressed(), what))
    numbers = np.full(values.shape, -1)
    numbers[~np.ma.getmaskarray(values)] = positions
    if values.shape == labels.shape:
        return Labelling(names, numbers)
    if values.ndim < 2:
        raise ValueError(f"{what} has {values.size} labels for {graph.n_nodes} nodes")
    for label in range(len(names)):
        touched = graph.mask(numbers == label)
        if (twice := touched & (labels >= 0)).any():
            node = graph.nodes[int(twice.argmax())]
            raise ValueError(f"{what} gives the pixels of node {node!r} two labels")
        labels[touched] = label
    # A label may lie only on pixels that have no node.
    used, labels = _as_labelling(graph, np.ma.masked_less(labels, 0), what)
    return Labelling(names[used], labels)
