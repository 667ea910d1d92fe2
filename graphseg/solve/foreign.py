"""What a user's own method offers and returns, read into an `Attempt` that can be trusted."""

import functools
import math
from typing import Any

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.labels import as_partition
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Method


def checked(method: Method) -> Method:
    """Return a user's method as one whose bound is believed only once it is checked."""
    return method._replace(run=functools.partial(_run_checked, method))


class _CheckedIncumbent(Incumbent):
    """A copy for a user's method, whose offers are read as its answer is."""

    def __init__(self, best: Incumbent, name: str) -> None:
        super().__init__(best.problem)
        self.merge(best)
        self.lower_bound = best.lower_bound
        self._name = name

    def offer(self, *candidates: Array | None) -> None:
        for given in candidates:
            is_a_mask = self.problem.is_set and isinstance(given, np.ndarray)
            labels = np.asarray(given, bool) if is_a_mask else given
            super().offer(_as_labels(self.problem, labels, self._name))


def _run_checked(method: Method, problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    own = _CheckedIncumbent(best, method.name)
    n_known = len(own.infeasible_starts)
    try:
        returned = method.run(problem, own, budget)
    finally:  # after Ctrl-C too
        best.offer(own.labels, *own.infeasible_starts[n_known:])

    attempt = returned if isinstance(returned, Attempt) else Attempt(returned)
    labels = _as_labels(problem, attempt.labels, method.name)
    if math.isnan(attempt.lower_bound):
        raise ValueError(f"the bound of {method.name} is NaN")
    if attempt.lower_bound == -math.inf:
        return Attempt(labels)
    if attempt.certificate is None:
        return Attempt(labels, attempt.lower_bound, method.name)
    check_bound(problem, attempt.lower_bound, attempt.certificate)
    return attempt._replace(labels=labels, proof=attempt.proof or method.name)


def _as_labels(problem: Problem, given: Any, name: str) -> Array | None:
    if given is None:
        return None
    labels = _as_numbers(problem, given, name)
    return labels if problem.free.all() else np.where(problem.free, labels, problem.fixed)


def _as_numbers(problem: Problem, given: Any, name: str) -> Array:
    if problem.is_as_written:
        return problem.graph.mask(given)
    if isinstance(given, np.ndarray) and given.dtype == bool:
        given = given.astype(int)
    names, labels = as_partition(problem.graph, given, f"the answer of {name}")
    if problem.n_parts and len(names) > problem.n_parts:
        raise ValueError(f"the answer of {name} has {len(names)} clusters, not {problem.n_parts}")
    # Where labels differ by their seeds or their terms, each must keep its number.
    are_numbers = names.dtype.kind in "iu" and 0 <= names[0] <= names[-1] < (problem.n_parts or 0)
    return np.asarray(names[labels] if are_numbers else labels)
