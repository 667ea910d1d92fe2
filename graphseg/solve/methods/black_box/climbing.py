"""Hill climbing: the first move of a node, or swap of two, that gives a better rank is kept."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.costs.canonical import Canonical
from graphseg.costs.constraints import is_connected
from graphseg.costs.numerics.rounding import nearest
from graphseg.graph.core import Graph
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.blocks import Rank

MAX_CALLS = 20_000


def affordable_calls(graph: Graph) -> int:
    """Return how often the function may be called from one start."""
    work_of_a_call = work.black_box_call(graph.n_nodes, graph.n_edges)
    return int(min(MAX_CALLS, work.BLACK_BOX_CLIMB / work_of_a_call))


def rank(problem: Problem, labels: Array) -> Rank:
    """Rank some labels by calling the function. Those that are not admitted come last."""
    if not problem.admits(labels):
        return Rank(faults=len(labels), violation=0, cost=0)
    paying = [1] if problem.is_set else np.unique(labels)
    of_parts = [_rank_of_a_part(problem.canonical_of(label), labels == label) for label in paying]
    faults, violation, cost = np.sum([each[:3] for each in of_parts], axis=0)
    faults += problem.canonical.count_broken_pairs(labels)
    if problem.coupling:
        cost = problem.relaxed.value(labels)
    elif problem.unary.size:
        cost += problem.unary[np.arange(len(labels)), labels].sum()
    return Rank(int(faults), violation, cost)


def _rank_of_a_part(canonical: Canonical, mask: Mask) -> Rank:
    cost = nearest(canonical.value_of(canonical.objective, mask))
    slacks = [nearest(canonical.value_of(slack, mask)) for slack in canonical.slacks]
    n_disconnected = sum(not is_connected(canonical.graph, mask, x) for x in canonical.connected)
    n_undefined = [cost, *slacks].count(math.inf)
    return Rank(
        faults=n_disconnected + n_undefined,
        violation=-sum(min(slack, 0) for slack in slacks),
        cost=cost if cost < math.inf else 0,
    )


class _Move(NamedTuple):
    nodes: list[int]
    targets: list[int]


class HillClimb:
    """Some labels that only get better."""

    def __init__(self, problem: Problem, labels: Array, budget: Budget) -> None:
        """Start from a copy of some labels."""
        self._problem = problem
        self._budget = budget
        self._labels = labels.copy()
        self._rank = rank(problem, labels)
        self._n_labels = problem.n_parts or labels.max() + 2
        self._pass_has_gained = True

    def run(self) -> Array:
        """Return the labels once no move gains, or the calls or the time are used up."""
        labels = self._labels
        max_moves = affordable_calls(self._problem.graph) // self._n_labels
        for nodes, targets in itertools.islice(self._moves(), max_moves):
            if self._budget.time_left <= 0:
                break
            homes = labels[nodes]
            labels[nodes] = targets
            trial = rank(self._problem, labels)
            if trial < self._rank:
                self._rank = trial
                self._pass_has_gained = True
            else:
                labels[nodes] = homes
        return labels

    def _moves(self) -> Iterator[_Move]:
        """Yield passes over the free nodes, in random order, with those on a boundary first."""
        while self._pass_has_gained:
            self._pass_has_gained = False
            on_boundary = self._boundary()
            order = np.argsort(self._budget.rng.random(len(on_boundary)) - on_boundary)
            order = order[self._problem.free[order]]
            yield from self._single_moves(order, on_boundary)
            if self._problem.canonical.is_constrained and not self._pass_has_gained:
                yield from self._swaps(order[on_boundary[order]])

    def _single_moves(self, order: Array, on_boundary: Mask) -> Iterator[_Move]:
        for node, shift in itertools.product(order.tolist(), range(1, self._n_labels)):
            is_repairing = self._pass_has_gained and not self._rank.is_feasible
            if is_repairing and not on_boundary[node]:
                return  # a repair spreads from the new boundary
            yield _Move([node], [(self._labels[node] + shift) % self._n_labels])

    def _swaps(self, nodes: Array) -> Iterator[_Move]:
        labels = self._labels
        for u, v in itertools.combinations(nodes.tolist(), 2):
            if labels[u] != labels[v]:
                yield _Move([u, v], [labels[v], labels[u]])

    def _boundary(self) -> Mask:
        graph = self._problem.graph
        is_cut = self._labels[graph.tails] != self._labels[graph.heads]
        on_boundary = np.zeros(graph.n_nodes, bool)
        on_boundary[graph.tails[is_cut]] = True
        on_boundary[graph.heads[is_cut]] = True
        return on_boundary
