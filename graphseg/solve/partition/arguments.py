"""What users pass to `partition`, as arrays over the nodes and constraints on a cost."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats
from graphseg.costs import Inequality, mass, size
from graphseg.graph.coerce import by_name
from graphseg.graph.core import Graph, NodeValues
from graphseg.solve.partition.result import Partition
from graphseg.solve.solution import InfeasibleError

Parts: TypeAlias = Partition | str | Mapping[Any, Any] | Iterable[Iterable[Hashable]] | ArrayLike
Seeds: TypeAlias = Mapping[Any, Any] | ArrayLike


class Labelling(NamedTuple):
    """The caller's labels in rising order, and each node's position among them; -1 for none."""

    names: Array
    labels: Array

    def among(self, names: Array, what: str) -> Array:
        """Return each node's position among other labels, which must hold these."""
        position = {name: k for k, name in enumerate(names.tolist())}
        for name in self.names.tolist():
            if name not in position:
                raise ValueError(f"{what} has the label {name!r}, but the labels are {names}")
        return np.array([*map(position.get, self.names.tolist()), -1])[self.labels]


def as_partition(graph: Graph, parts: Parts, what: str) -> Labelling:
    """Read a label for every node, in any of the forms that `evaluate_partition` lists."""
    given = by_name(parts.labels if isinstance(parts, Partition) else parts)
    if isinstance(given, str):
        given = graph.node_text[given] if given in graph.node_text else graph.values(given)
    if not isinstance(given, Mapping | np.ndarray):
        given = list(given)
        if all(isinstance(part, Collection) and not isinstance(part, str) for part in given):
            given = _cluster_of_each_node(given, what)
    labelling = _as_labelling(graph, given, what)
    if (missing := labelling.labels < 0).any():
        raise ValueError(f"{what} puts node {graph.nodes[int(missing.argmax())]!r} in no cluster")
    return labelling


def as_seeds(graph: Graph, seeds: Seeds) -> Labelling:
    """Read a mapping from nodes to labels, or an array that has -1 where there is no seed."""
    given = by_name(seeds)
    if isinstance(given, Mapping):
        return _as_labelling(graph, given, "seeds")
    if (given := np.asarray(given)).dtype.kind not in "iu" or given.min(initial=0) < -1:
        raise ValueError("seeds must map nodes to labels, or be integers with -1 for no seed")
    return _as_labelling(graph, given, "seeds", blank=-1)


def label_names(seeded: Array, n_clusters: int | None) -> Array:
    """Return the seeds' labels and, if more are wanted, the least numbers that are not taken."""
    spare = (n_clusters or len(seeded)) - len(seeded)
    if spare < 0:
        raise ValueError(f"the seeds have {len(seeded)} labels, but n_clusters is {n_clusters}")
    if spare == 0:
        return seeded
    if seeded.dtype.kind not in "iu":
        raise ValueError("with more clusters than the seeds have labels, those must be integers")
    return np.union1d(seeded, np.setdiff1d(np.arange(len(seeded) + spare), seeded)[:spare])


def as_unary(graph: Graph, unary: ArrayLike) -> Floats:
    """Read a row of terms for each node, or for each pixel of a graph made from an image."""
    rows: Any = unary
    if hasattr(rows, "columns"):  # a data frame, whose index names the nodes
        rows = dict(zip(rows.index, rows.to_numpy(), strict=True))
    if isinstance(rows, Mapping):
        nodes, given = [graph.index(node) for node in rows], np.array([*rows.values()], float)
        rows = np.zeros((graph.n_nodes, *given.shape[1:]))
        rows[nodes] = given
    terms = np.asarray(rows, np.float64)
    if terms.ndim > 2:
        terms = np.column_stack([graph.values(each, "unary") for each in np.moveaxis(terms, -1, 0)])
    if terms.ndim != 2 or len(terms) != graph.n_nodes or not terms.shape[1]:
        raise ValueError(f"unary has shape {terms.shape}, not ({graph.n_nodes} nodes, labels)")
    if not terms.min(initial=0) > -np.inf:
        node = graph.nodes[int((terms > -np.inf).all(axis=1).argmin())]
        raise ValueError(f"unary is NaN or -inf at node {node!r}")
    return terms


def check_open_labels(graph: Graph, unary: Floats, pins: Array) -> None:
    """Refuse terms that leave some node no label."""
    if unary.max(initial=0) < np.inf:
        return
    least = np.where(pins < 0, unary.min(axis=1), unary[np.arange(len(pins)), pins])
    if (barred := least == np.inf).any():
        raise InfeasibleError(
            "no set meets the need for a finite value in any partition: every label that node "
            f"{graph.nodes[int(barred.argmax())]!r} could take has an infinite term",
            is_proved=True,
        )


def balanced_weights(
    graph: Graph, node_weights: NodeValues | tuple[NodeValues, ...] | None = None
) -> list[NodeValues]:
    """Return the node weights that `imbalance` holds even: by default, those of a METIS file."""
    if node_weights is None:
        names = [name for name in graph.node_attributes if re.fullmatch(r"weight(_\d+)?", name)]
        return [*names] or [1]
    given: Any = node_weights
    are_several = isinstance(given, tuple | list) and not all(isinstance(x, Real) for x in given)
    return list(given) if are_several else [given]


def balance(
    graph: Graph, weights: list[NodeValues], n_clusters: int, imbalance: float
) -> list[Inequality]:
    """Return the constraints that no part weighs more than 1 + imbalance times its even share."""
    if not (isinstance(imbalance, Real) and 0 <= imbalance < math.inf):
        raise ValueError(f"imbalance must be a share such as 0.03, not {imbalance!r}")
    limits = []
    for given in weights:
        values = graph.values(given, "a node weight")
        if (bad := (values < 0) | (values == np.inf)).any():
            node = graph.nodes[int(bad.argmax())]
            raise ValueError(f"the weight of node {node!r} is negative or infinite")
        share = math.fsum(values.tolist()) / n_clusters
        most = (1 + imbalance) * share
        if (values % 1 == 0).all():
            # The factor keeps 1.15 · 20 from rounding down to 22.
            most = math.floor((1 + imbalance) * math.ceil(share) * (1 + 1e-15))
        limits.append(
            (size() if isinstance(given, Integral) and given == 1 else mass(given)) <= most
        )
    return limits


def _cluster_of_each_node(clusters: list[Any], what: str) -> dict[Hashable, int]:
    labels: dict[Hashable, int] = {}
    for label, cluster in enumerate(clusters):
        for node in cluster:
            if labels.setdefault(node, label) != label:
                raise ValueError(f"{what} puts node {node!r} in two clusters")
    return labels


def _as_labelling(graph: Graph, given: Any, what: str, blank: int | None = None) -> Labelling:
    labels, is_mapping = np.full(graph.n_nodes, -1), isinstance(given, Mapping)
    values = np.asarray(list(given.values()) if is_mapping else given)
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    if (
        values.dtype.kind not in "biufU"
        or (values != values).any()
        or (is_mapping and values.ndim > 1)
    ):
        raise ValueError(f"each label in {what} must be a number or a string, and none is NaN")
    is_given = values != blank
    names, positions = np.unique(values[is_given], return_inverse=True)
    if is_mapping:
        labels[[graph.index(node) for node in given]] = positions
    elif values.shape == labels.shape:
        labels[is_given] = positions
    elif values.ndim < 2:
        raise ValueError(f"{what} has {values.size} labels for {graph.n_nodes} nodes")
    else:
        for label, name in enumerate(names):
            touched = graph.mask(values == name)
            if (twice := touched & (labels >= 0)).any():
                node = graph.nodes[int(twice.argmax())]
                raise ValueError(f"{what} gives the pixels of node {node!r} two labels")
            labels[touched] = label
        # A label may lie only on pixels that have no node.
        used, labels = _as_labelling(graph, labels, what, blank=-1)
        names = names[used]
    return Labelling(names, labels)
