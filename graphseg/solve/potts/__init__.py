"""The Potts model and the multiway cut: expansion moves, with a lower bound."""

import math
import time
from fractions import Fraction

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from graphseg._arrays import Array, Floats
from graphseg.flow.cuts import unary_cut
from graphseg.flow.sums import finite_sum
from graphseg.graph.core import Graph
from graphseg.solve.potts.model import rounded_model
from graphseg.solve.potts.search import search
from graphseg.solve.solution import InfeasibleError

# Once the energy has fallen by this factor, the model is rounded again, to finer units.
COARSE = 2.0**16


def potts(
    graph: Graph,
    unary: Floats,
    pins: Array,
    *,
    start: Array | None = None,
    time_limit: float | None = None,
) -> tuple[Array, float]:
    """Minimise the sum of ``unary[i, labels[i]]``, plus the weight of the edges between labels.

    Memory is about 16 bytes for each label and edge, and 32 for each label and node.

    Parameters
    ----------
    graph : undirected Graph
    unary : float array, (nodes, labels)
        Of any sign and scale. +inf bars a label.
    pins : int array
        The label that each node must have, or -1.
    start : int array, optional
        Labels to improve. If they break no pin, bar or infinite edge, the result is no worse.
    time_limit : float, optional
        Seconds to search for, unless the gap closes. By default the amount of work is fixed.

    Returns
    -------
    labels : int array
    lower_bound : float
        No labelling has less energy. With two labels it is the energy of `labels`.

    Examples
    --------
    >>> star = Graph.from_edges(4, [0, 1, 2], [3, 3, 3], [2, 5, 3])
    >>> potts(star, np.zeros((4, 3)), np.array([0, 1, 2, -1]))
    (array([0, 1, 2, 1]), 5.0)
    """
    deadline = None if time_limit is None else time.monotonic() + time_limit
    unary = _with_pins(graph, np.asarray(unary, np.float64), np.asarray(pins))
    least = unary.min(axis=1)
    with np.errstate(over="ignore"):
        surplus = unary - least[:, None]
        labels = _finite_labelling(graph, surplus)
        if not np.abs(least).sum() + np.abs(unary[np.arange(len(labels)), labels]).sum() < 1e290:
            raise ValueError("the unary terms are too large to add up; to bar a label, use inf")
    if start is not None:
        start = _checked_labels(np.asarray(start), unary.shape, "start", 0)
        start = np.where(unary[np.arange(len(start)), start] < np.inf, start, labels)
        labels = min(start, labels, key=lambda labels: energy(graph, surplus, labels))
    if unary.shape[1] == 2:
        with np.errstate(over="ignore"):
            labels = unary_cut(graph, unary[:, 1] - unary[:, 0]).mask.astype(np.int64)
    if unary.shape[1] <= 2:
        return labels, energy(graph, unary, labels)
    whole = all((values == np.floor(values)).all() for values in (unary, graph.weights))
    labels, bound = _minimise(graph, surplus, labels, whole, deadline)
    # Each surplus, and each large integer weight, may have been rounded up to a float.
    bound = bound * (1 - Fraction(1, 2**52)) + _sum_from_below(least)
    return labels, _float_below(Fraction(math.ceil(bound)) if whole else bound)


def energy(graph: Graph, unary: Floats, labels: Array) -> float:
    """Return the Potts energy of a labelling."""
    paid = (
        graph.weights[labels[graph.tails] != labels[graph.heads]],
        unary[np.arange(len(labels)), labels],
    )
    return math.inf if any(np.isinf(part).any() for part in paid) else float(finite_sum(*paid))


def _minimise(
    graph: Graph, unary: Floats, labels: Array, whole: bool, deadline: float | None
) -> tuple[Array, Fraction]:
    """Improve a labelling of finite energy, where each node's least term is 0."""
    known, bound, rounded_for = energy(graph, unary, labels), Fraction(0), math.inf
    while 0 < known < rounded_for / COARSE:
        model, rounded_for = rounded_model(graph, unary, known), known
        unit = Fraction(2) ** -model.shift
        grain = Fraction(999, 1000) if whole else Fraction(known) / 2**46
        found = np.empty_like(labels)
        found[model.nodes], units = search(
            model, labels[model.nodes], math.ceil(grain / unit), deadline
        )
        bound = max(bound, units * unit)
        if (value := energy(graph, unary, found)) < known:
            labels, known = found, value
    return labels, bound


def _with_pins(graph: Graph, unary: Floats, pins: Array) -> Floats:
    """Check the input, and bar every label of a pinned node but its own."""
    if graph.directed:
        raise ValueError("labelling needs an undirected graph")
    if unary.ndim != 2 or len(unary) != graph.n_nodes or not unary.shape[1]:
        raise ValueError(f"unary has shape {unary.shape}, not ({graph.n_nodes} nodes, labels)")
    if not unary.min(initial=0) > -np.inf:
        node = graph.nodes[int((unary > -np.inf).all(axis=1).argmin())]
        raise ValueError(f"unary is NaN or -inf at node {node!r}")
    pins = _checked_labels(pins, unary.shape, "pins", -1)[:, None]
    if (pins >= 0).any():
        unary = np.where((pins < 0) | (pins == np.arange(unary.shape[1])), unary, np.inf)
    if (barred := unary.min(axis=1) == np.inf).any():
        node = graph.nodes[int(barred.argmax())]
        raise ValueError(f"every label that node {node!r} could take has an infinite term")
    return unary


def _checked_labels(labels: Array, shape: tuple[int, ...], what: str, least: int) -> Array:
    n_nodes, n_labels = shape
    if labels.shape != (n_nodes,) or labels.dtype.kind not in "iu":
        raise ValueError(f"{what} must hold an integer for each of {n_nodes} nodes")
    if (wrong := (labels < least) | (labels >= n_labels)).any():
        raise ValueError(f"{what} has the label {labels[wrong][0]}, but there are {n_labels}")
    return labels.astype(np.int64)


def _finite_labelling(graph: Graph, unary: Floats) -> Array:
    """Give each set of nodes that infinite edges join its cheapest label."""
    tied = np.isinf(graph.weights)
    if not tied.any():
        return unary.argmin(axis=1)  # type: ignore[no-any-return]
    links = tied[tied], (graph.tails[tied], graph.heads[tied])
    count, group = connected_components(scipy.sparse.coo_array(links, shape=(graph.n_nodes,) * 2))
    totals = np.column_stack([np.bincount(group, column, count) for column in unary.T])
    if (barred := totals.min(axis=1)[group] == np.inf).any():
        raise InfeasibleError(
            "no set of labels has a finite energy: no one label is open to all the nodes that "
            f"infinite edges join to node {graph.nodes[int(barred.argmax())]!r}",
            is_proved=True,
        )
    return totals.argmin(axis=1)[group]  # type: ignore[no-any-return]


def _sum_from_below(values: Floats) -> Fraction:
    """Return the sum, or less by no more than the square of a float's precision."""
    terms = values.tolist()
    total = math.fsum(terms)
    rest = math.fsum([*terms, -total])
    return Fraction(total) + Fraction(math.nextafter(rest, -math.inf) if rest else 0)


def _float_below(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)
