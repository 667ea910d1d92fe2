"""Check what users pass to `partition`, and turn it into arrays and constraints on the cost."""

import math
import operator
import re
from collections.abc import Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats
from graphseg._errors import InfeasibleError, NeedsArgumentError
from graphseg.costs import Inequality, cut, mass, ncut, size
from graphseg.costs.algebra import Cost, as_cost
from graphseg.graph import foreign
from graphseg.graph.coerce import by_name
from graphseg.graph.core import Graph, NodeValues
from graphseg.graph.labels import Labelling, Parts, Seeds, as_labels, as_partition, as_seeds
from graphseg.solve.api.tables import read_table, with_table
from graphseg.solve.core.problem import ENUMERATE_UP_TO, MAX_TERM
from graphseg.solve.posing import PartitionArguments

NCUT = ncut()
# The names that `read_graph` gives to the node weights of a METIS file.
METIS_WEIGHT = re.compile(r"weight(_\d+)?")
# A limit is raised by this share before it is rounded down, so that 1.15 · 20 is 23 and not 22.
PRODUCT_ROUNDING = 1e-15


def read_partition_arguments(
    graph: Graph,
    n_clusters: int | None,
    cost: Cost | None,
    *,
    imbalance: float | None = None,
    node_weights: NodeValues | tuple[NodeValues, ...] | None = None,
    shares: ArrayLike | None = None,
    seeds: Seeds | None = None,
    unary: ArrayLike | None = None,
    pairwise: ArrayLike | None = None,
    start: Parts | None = None,
    enumerate_up_to: int = ENUMERATE_UP_TO,
) -> PartitionArguments:
    """Check the arguments of `partition`, each by itself and against the others."""
    started = None if start is None else as_partition(graph, start, "start")

    if n_clusters is not None:
        n_clusters = operator.index(n_clusters)
    proportions = None if shares is None else _as_shares(shares, n_clusters, imbalance)
    if proportions is not None:
        n_clusters = len(proportions)
    if not graph.n_nodes:
        raise ValueError("a graph of 0 nodes has no partition")
    has_terms = unary is not None or pairwise is not None
    if not has_terms and n_clusters is not None and not 1 <= n_clusters <= graph.n_nodes:
        raise ValueError(
            f"n_clusters must be from 1 to the {graph.n_nodes} nodes of the graph, not {n_clusters}"
        )

    if cost is None:
        cost = NCUT if imbalance is None and not has_terms else cut()
    cost = as_cost(cost)

    choices = read_label_choices(graph, n_clusters, seeds, unary, pairwise)
    cost, edges = with_table(cost, graph, choices.table)
    if len(choices.names):
        n_clusters = len(choices.names)
    elif proportions is not None:
        choices = choices._replace(names=np.arange(len(proportions)))

    label_limits: tuple[tuple[Inequality, ...], ...] = ()
    if imbalance is not None:
        n_clusters = _count_to_balance(n_clusters, started)
        proportions = proportions or [Fraction(1, n_clusters)] * n_clusters
        limits = _balance_limits(graph, node_weights, proportions, imbalance)
        cost = cost.subject_to(*limits[max(limits)])  # which every part meets
        if len(limits) > 1:
            label_limits = tuple(limits[share] for share in proportions)
    elif node_weights is not None:
        raise ValueError("node_weights says what imbalance= weighs, but there is no imbalance")

    return PartitionArguments(
        graph=graph,
        cost=cost,
        n_clusters=n_clusters,
        names=choices.names,
        fixed=choices.fixed,
        unary=choices.unary,
        start=None if started is None else _start_labels(started, choices, n_clusters),
        enumerate_up_to=enumerate_up_to,
        label_limits=label_limits,
        pairwise=edges,
    )


# ---- Labels: seeds, unary terms and the start


class LabelChoices(NamedTuple):
    """The labels that `seeds`, `unary` and `pairwise` name, and what they ask of each node."""

    names: Array  # the caller's name for each label from 0; empty if there are none
    fixed: Array  # each node's label, or -1 if it is no seed
    unary: Floats  # by node, then by label; with no columns if there are no terms
    table: Floats | None = None

    def numbered(self, given: Labelling, what: str) -> Array:
        """Return a caller's partition in labels from 0."""
        return given.among(self.names, what) if len(self.names) else given.labels


def read_label_choices(
    graph: Graph,
    n_clusters: int | None = None,
    seeds: Seeds | None = None,
    unary: ArrayLike | None = None,
    pairwise: ArrayLike | None = None,
) -> LabelChoices:
    """Read the seeds and the terms, and check that they agree about the labels."""
    if seeds is None:
        seeded = Labelling(names=np.zeros(0, int), labels=np.full(graph.n_nodes, -1))
    else:
        _check_free_pixels(seeds)
        seeded = as_seeds(graph, seeds)

    if unary is None and pairwise is None:
        names = _with_unseeded_labels(seeded.names, n_clusters)
        return LabelChoices(names, seeded.among(names, "seeds"), np.zeros((graph.n_nodes, 0)))

    table: Floats | None
    if unary is None:
        names, table = read_table(pairwise)
        terms = np.zeros((graph.n_nodes, len(names)))
    else:
        names, terms = _as_unary(graph, unary)
        table = None if pairwise is None else read_table(pairwise, names)[1]
    if n_clusters not in (None, len(names)):
        source = "pairwise" if unary is None else "unary"
        raise ValueError(f"{source} has {len(names)} labels, but n_clusters is {n_clusters}")
    fixed = seeded.among(names, "seeds")
    _check_open_labels(graph, terms, fixed)
    return LabelChoices(names, fixed, terms, table)


def _check_free_pixels(seeds: Any) -> None:
    """Refuse an image in which every pixel is a seed, as one made for `segment` would be."""
    if not isinstance(seeds, np.ndarray | list):
        return
    image = np.ma.asarray(seeds)
    if image.ndim < 2 or image.dtype.kind not in "iu" or np.ma.is_masked(image):
        return
    if (image.data >= 0).all():
        raise ValueError(
            "the image of seeds leaves no pixel free: here 0 is a label and -1 means no seed, "
            "whereas in segment(markers=) 0 means unmarked; for such markers, pass "
            "markers.astype(int) - 1"
        )


def _with_unseeded_labels(seeded: Array, n_clusters: int | None) -> Array:
    """Return the seeds' labels and, if more are wanted, the least numbers that are not taken."""
    if not len(seeded) or n_clusters is None or n_clusters == len(seeded):
        return seeded
    if n_clusters < len(seeded):
        raise ValueError(f"the seeds have {len(seeded)} labels, but n_clusters is {n_clusters}")
    if seeded.dtype.kind not in "iu":
        raise ValueError("with more clusters than the seeds have labels, those must be integers")
    not_taken = np.setdiff1d(np.arange(n_clusters), seeded)
    return np.union1d(seeded, not_taken[: n_clusters - len(seeded)])


def _as_unary(graph: Graph, unary: ArrayLike) -> tuple[Array, Floats]:
    """Read a row of terms for each node or pixel. Return the columns' labels, and the terms."""
    header, rows = _in_node_order(graph, unary)
    terms = np.ma.array(rows, np.float64, copy=True).filled(np.nan)
    if terms.ndim > 2:  # an image for each label
        images = np.moveaxis(terms, -1, 0)
        what = f"each label's image along the last axis of unary {terms.shape}"
        terms = np.column_stack([graph.values(image, what) for image in images])
    if terms.ndim != 2 or len(terms) != graph.n_nodes or not terms.shape[1]:
        raise ValueError(f"unary has shape {terms.shape}, not ({graph.n_nodes} nodes, labels)")
    if not terms.min(initial=0) > -np.inf:
        node = graph.nodes[int((terms > -np.inf).all(axis=1).argmin())]
        raise ValueError(f"unary is NaN or -inf at node {node!r}")
    names = np.arange(terms.shape[1]) if header is None else as_labels(header, "unary")
    return names, terms


def _in_node_order(graph: Graph, unary: Any) -> tuple[list[Any] | None, Any]:
    """Return the names of a table's columns, if it has any, and its rows. A missing row is 0."""
    header = None
    if foreign.is_frame(unary):
        foreign.check_distinct(unary.index, "the index of unary")
        foreign.check_distinct(unary.columns, "the header of unary")
        header = unary.columns.tolist()
        unary = dict(zip(unary.index, unary.to_numpy(), strict=True))
    unary = by_name(unary)
    if not isinstance(unary, Mapping):
        return header, unary

    given = [by_name(row) for row in unary.values()]
    if given and all(isinstance(row, Mapping) for row in given):
        header = list(given[0])
        if any(row.keys() != given[0].keys() for row in given):
            raise ValueError("the rows of unary must all have the same labels")
        given = [[row[label] for label in header] for row in given]
    nodes = [graph.index(node) for node in unary]
    rows = np.zeros((graph.n_nodes, *np.shape(given)[1:]))
    rows[nodes] = given
    return header, rows


def _check_open_labels(graph: Graph, unary: Floats, fixed: Array) -> None:
    """Refuse terms that leave some node no label, or none that can be added up."""
    is_seed = fixed >= 0
    least = unary.min(axis=1)
    least[is_seed] = unary[is_seed, fixed[is_seed]]
    has_no_label = least == np.inf
    if has_no_label.any():
        raise InfeasibleError(
            "no set meets the need for a finite value in any partition: every label that node "
            f"{graph.nodes[int(has_no_label.argmax())]!r} could take has an infinite term",
            is_proved=True,
        )
    if not max(-unary.min(), least.max()) < MAX_TERM / len(least):
        raise ValueError("the unary terms are too large to add up; to bar a label, use inf")


def _start_labels(started: Labelling, choices: LabelChoices, n_clusters: int | None) -> Array:
    """Return the labels of a start, with each seed moved to its own."""
    n_started = len(started.names)
    if not len(choices.names) and n_clusters not in (None, n_started):
        raise ValueError(f"start has {n_started} clusters, not {n_clusters}")
    return np.where(choices.fixed < 0, choices.numbered(started, "start"), choices.fixed)


# ---- Balance


def balanced_weights(
    graph: Graph, node_weights: NodeValues | tuple[NodeValues, ...] | None
) -> list[NodeValues]:
    """Return the node weights that `imbalance` holds even: by default, those of a METIS file."""
    if node_weights is None:
        return [name for name in graph.node_attributes if METIS_WEIGHT.fullmatch(name)] or [1]
    given: Any = node_weights
    are_several = isinstance(given, tuple | list) and not all(isinstance(x, Real) for x in given)
    return list(given) if are_several else [given]


def _as_shares(shares: Any, n_clusters: int | None, imbalance: float | None) -> list[Fraction]:
    """Return the share of each label, so that they add up to 1."""
    if imbalance is None:
        raise ValueError("shares needs imbalance=, which says how far a cluster may exceed its own")
    is_a_list = np.ndim(shares) == 1 and len(shares) > 0
    if not (is_a_list and all(isinstance(x, Real) and 0 < float(x) < math.inf for x in shares)):
        raise ValueError(f"shares must list a positive number for each cluster, not {shares!r}")
    if n_clusters not in (None, len(shares)):
        raise ValueError(f"there are {len(shares)} shares, but n_clusters is {n_clusters}")
    numbers = [_as_meant(float(share)) for share in shares]
    total = sum(numbers)
    return [number / total for number in numbers]


def _as_meant(number: float) -> Fraction:
    """Read 0.1 as a tenth, so that this share of 30 nodes is not rounded up to 4."""
    simple = Fraction(number).limit_denominator()
    return simple if float(simple) == number else Fraction(number)


def _count_to_balance(n_clusters: int | None, started: Labelling | None) -> int:
    """Return the number of clusters that an imbalance refers to, which a start may give."""
    if n_clusters is not None:
        return n_clusters
    if started is None:
        raise NeedsArgumentError(
            "an imbalance is relative to a number k of clusters", ("n_clusters", ...)
        )
    return len(started.names)


def _balance_limits(
    graph: Graph,
    node_weights: NodeValues | tuple[NodeValues, ...] | None,
    shares: list[Fraction],
    imbalance: float,
) -> dict[Fraction, tuple[Inequality, ...]]:
    """Return, for each share, the constraints that a part weighs at most 1 + imbalance times it."""
    n_clusters = len(shares)
    if not (isinstance(imbalance, Real) and 0 <= imbalance < math.inf):
        raise ValueError(f"imbalance must be a share such as 0.03, not {imbalance!r}")
    if imbalance >= max(n_clusters - 1, 1):
        raise ValueError(
            f"an imbalance of {imbalance:g} lets one of {n_clusters} clusters hold everything; it "
            "is a share, so 3%, which is 3 to KaHIP and 30 to METIS, is 0.03"
        )
    limits: dict[Fraction, tuple[Inequality, ...]] = dict.fromkeys(shares, ())
    for given in balanced_weights(graph, node_weights):
        weights = _as_node_weights(graph, given)
        total = Fraction(math.fsum(weights.tolist()))
        are_whole = bool((weights % 1 == 0).all())
        counts_nodes = isinstance(given, Integral) and given == 1
        weight = size() if counts_nodes else mass(given)
        for share in limits:
            limits[share] += (weight <= _most_weight(share * total, are_whole, imbalance),)
    return limits


def _as_node_weights(graph: Graph, given: NodeValues) -> Floats:
    weights = graph.values(given, "a node weight")
    is_bad = (weights < 0) | (weights == np.inf)
    if is_bad.any():
        node = graph.nodes[int(is_bad.argmax())]
        raise ValueError(f"the weight of node {node!r} is negative or infinite")
    return weights


def _most_weight(share: Fraction, is_whole: bool, imbalance: float) -> float:
    """Return the most that a cluster may weigh. With whole weights, its share is rounded up."""
    if is_whole:
        return math.floor((1 + imbalance) * math.ceil(share) * (1 + PRODUCT_ROUNDING))
    return (1 + imbalance) * float(share)
