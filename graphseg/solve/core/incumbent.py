"""The best labels that any method has found so far."""

import math

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short

MAX_INFEASIBLE_STARTS = 4


class Incumbent:
    """The best solution so far, and the best proved bound.

    Each method has a copy of its own, which the scheduler brings up to date before its turn.

    Attributes
    ----------
    labels : array or None
        A mask for a set, and else labels from 0. None until some are offered that are admitted.
    value : float
        Their cost; +inf if there are none, or if they fail a constraint.
    lower_bound : float
        The greatest bound that has been proved, or -inf.
    """

    def __init__(self, problem: Problem) -> None:
        """Start with nothing."""
        self.problem = problem
        self.labels: Array | None = None
        self.exact_value: Exact = math.inf
        self.value = math.inf
        self.lower_bound = -math.inf
        self.infeasible_starts: list[Array] = []  # offers that the search may repair

    @property
    def is_open(self) -> bool:
        """Whether the bound leaves room for something better."""
        return bool(falls_short(self.lower_bound, self.value))

    @property
    def candidates(self) -> list[Array]:
        """The best labels, if there are any, and then those that await repair."""
        if self.labels is None:
            return list(self.infeasible_starts)
        return [self.labels, *self.infeasible_starts]

    def offer(self, *candidates: Array | None) -> None:
        """Keep what is admitted and costs less. Of equal sets, the smallest is kept."""
        for given in candidates:
            if given is None or (self.labels is not None and np.array_equal(given, self.labels)):
                continue
            labels = given.astype(bool if self.problem.is_set else np.int64, copy=False)
            if not self.problem.admits(labels):
                self._add_infeasible_start(labels)
                continue
            exact_value = self.problem.exact_value(labels)
            if exact_value == math.inf:
                self._add_infeasible_start(labels)
            self._keep_if_better(labels, exact_value)

    def merge(self, other: "Incumbent") -> None:
        """Take the labels of another copy, without working out their costs again."""
        for labels in other.infeasible_starts:
            self._add_infeasible_start(labels)
        if other.labels is not None and other.labels is not self.labels:
            self._keep_if_better(other.labels, other.exact_value)

    def mask(self) -> Array:
        """Return the best set, which is at worst the smallest or the largest that is admitted."""
        if self.value == math.inf:
            self.offer(self.problem.cheapest())
        assert self.labels is not None
        return self.labels

    def _add_infeasible_start(self, labels: Array) -> None:
        is_known = any(labels is known for known in self.infeasible_starts)
        if not is_known and len(self.infeasible_starts) < MAX_INFEASIBLE_STARTS:
            self.infeasible_starts.append(labels)

    def _keep_if_better(self, labels: Array, exact_value: Exact) -> None:
        if self._is_beaten_by(labels, exact_value):
            # In one statement, so that Ctrl-C cannot part the labels from their cost.
            self.labels, self.exact_value, self.value = labels, exact_value, nearest(exact_value)

    def _is_beaten_by(self, labels: Array, exact_value: Exact) -> bool:
        if self.labels is None:
            return True
        if exact_value != self.exact_value:
            return exact_value < self.exact_value
        return self.problem.is_set and bool(labels.sum() < self.labels.sum())
