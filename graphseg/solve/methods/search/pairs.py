"""Nodes that must be together or apart.

Each kind of pair is a column of arcs, so both constraints are slacks like any other: no block cuts
an arc of the first, and each cuts all its nodes' arcs of the second. But a single move may be
unable to mend a pair, so new labels are first repaired, by colouring.
"""

import heapq
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.components import components
from graphseg.solve.core.pairs import neighbours_of, seeds_of
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.graph import (
    NO_COLUMN,
    CoarseGraph,
    extra_columns,
    on_coarse_nodes,
)
from graphseg.solve.methods.search.program import Linear


class Pairs(NamedTuple):
    """The columns of the two kinds of pair."""

    together: int = NO_COLUMN
    apart: int = NO_COLUMN

    @property
    def are_asked(self) -> bool:
        """Whether there are any."""
        return self != Pairs()


def pair_slacks(problem: Problem, graph: CoarseGraph) -> list[Linear]:
    """Return the slacks that are negative where a block breaks a pair."""
    columns = extra_columns(problem)
    slacks = []
    if columns.together != NO_COLUMN:
        slacks.append(Linear(0.0, {columns.together: -1.0}))
    if columns.apart != NO_COLUMN and problem.is_set:
        slacks.append(Linear(-float(len(problem.canonical.apart)), {columns.apart: 1.0}))
    elif columns.apart != NO_COLUMN:
        slacks.append(Linear(0.0, {columns.apart: 1.0, graph.n_cuts + columns.apart_degree: -1.0}))
    return slacks


def unmergeable(graph: CoarseGraph, pairs: Pairs) -> Array:
    """Give one node of each pair that is apart a number of its own, and all other nodes 0."""
    numbers = np.zeros(graph.n_nodes, np.int64)
    nodes = np.unique(_ends(graph, pairs.apart)[:, 1])
    numbers[nodes] = 1 + np.arange(len(nodes))
    return numbers


def with_pairs_kept(
    graph: CoarseGraph, labels: Array, pairs: Pairs, n_blocks: int | None, rng: np.random.Generator
) -> Array:
    """Return `graph.fixed`, and for each node of a pair a label that keeps it, if one is found.

    The classes are coloured by DSATUR (Brélaz, 1979): next is the one that has the fewest labels
    left. It keeps its own if it may. For two blocks, that finds a colouring whenever there is one.
    """
    together, apart = _ends(graph, pairs.together), _ends(graph, pairs.apart)
    classes = components(graph.n_nodes, *together.T)
    seeds = seeds_of(classes, graph.fixed)
    shuffled = rng.permutation(graph.n_nodes)
    colours = np.where(seeds >= 0, seeds, on_coarse_nodes(labels[shuffled], classes[shuffled]))

    neighbours = neighbours_of(classes[apart])
    taken: dict[int, set[int]] = {each: set() for each in neighbours}
    n_labels = n_blocks or int(labels.max()) + 1
    waiting = [(bool(seeds[each] < 0), 0, rng.random(), each) for each in neighbours]
    heapq.heapify(waiting)
    while waiting:
        is_free, _, _, each = heapq.heappop(waiting)
        if each not in taken:
            continue
        barred = taken.pop(each)
        if is_free and colours[each] in barred:
            n_labels += n_blocks is None and len(barred) == n_labels
            colours[each] = _other_label(graph, labels, classes == each, barred, n_labels, rng)
        for other in neighbours[each] & taken.keys():
            taken[other].add(int(colours[each]))
            if seeds[other] < 0:
                heapq.heappush(waiting, (True, -len(taken[other]), rng.random(), other))

    fixed = graph.fixed.copy()
    paired = np.r_[together.ravel(), apart.ravel()]
    fixed[paired] = colours[classes[paired]]
    return fixed


def _other_label(
    graph: CoarseGraph,
    labels: Array,
    members: Array,
    barred: set[int],
    n_labels: int,
    rng: np.random.Generator,
) -> int:
    """Return the label that is not barred, of which a class's first node has most neighbours."""
    node = int(members.argmax())
    around = labels[graph.head[graph.first[node] : graph.first[node + 1]]]
    ratings = np.bincount(around, minlength=n_labels) + rng.random(n_labels)
    ratings[list(barred)] -= graph.n_nodes + 1
    return int(ratings.argmax())


def _ends(graph: CoarseGraph, column: int) -> Array:
    """Return a row for each edge that has a weight in a column, with the lower end first."""
    if column == NO_COLUMN:
        return np.zeros((0, 2), np.int64)
    arcs = np.flatnonzero(graph.weight[:, column])
    tails = np.searchsorted(graph.first, arcs, side="right") - 1
    ends = np.column_stack([tails, graph.head[arcs]]).astype(np.int64)
    return np.asarray(ends[ends[:, 0] < ends[:, 1]])
