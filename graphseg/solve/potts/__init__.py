"""The Potts model and the multiway cut: expansion moves, with a lower bound."""

import math
import time
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.rounding import exact_sum, round_down
from graphseg.flow.cuts import unary_cut
from graphseg.flow.sums import finite_sum
from graphseg.graph.components import components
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
        Of any sign and scale. +inf bars a label, but each node has one that is open to it.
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
    if (pins >= 0).any():
        is_open = (pins[:, None] < 0) | (pins[:, None] == np.arange(unary.shape[1]))
        unary = np.where(is_open, unary, np.inf)
    least = unary.min(axis=1)
    with np.errstate(over="ignore"):
        surplus = unary - least[:, None]
        labels = _finite_labelling(graph, surplus)
        if not np.abs(least).sum() + np.abs(unary[np.arange(len(labels)), labels]).sum() < 1e290:
            raise ValueError("the unary terms are too large to add up; to bar a label, use inf")
    if start is not None:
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
    bound = bound * (1 - Fraction(1, 2**52)) + exact_sum(least)
    return labels, round_down(Fraction(math.ceil(bound)) if whole else bound)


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


def _finite_labelling(graph: Graph, unary: Floats) -> Array:
    """Give each set of nodes that infinite edges join its cheapest label."""
    tied = np.isinf(graph.weights)
    if not tied.any():
        return unary.argmin(axis=1)  # type: ignore[no-any-return]
    group = components(graph.n_nodes, graph.tails[tied], graph.heads[tied])
    totals = np.column_stack([np.bincount(group, column) for column in unary.T])
    if (barred := totals.min(axis=1)[group] == np.inf).any():
        raise InfeasibleError(
            "no set of labels has a finite energy: no one label is open to all the nodes that "
            f"infinite edges join to node {graph.nodes[int(barred.argmax())]!r}",
            is_proved=True,
        )
    return totals.argmin(axis=1)[group]  # type: ignore[no-any-return]
