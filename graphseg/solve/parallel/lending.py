"""A tree lends open branches to the other jobs, which grow a subtree from each for a while.

The tree goes on with its other branches, and the other methods with their turns. Until a subtree
comes back and is grafted on, its root counts as open, so the tree's bound holds at every moment.
What is lent depends on the clock, so branches are lent only under a time limit.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from graphseg._arrays import Array
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.parallel.jobs import Batch, current_jobs

_Branch = TypeVar("_Branch")
_Subtree = TypeVar("_Subtree")

# A tree lends nothing until it has done so much work itself.
WORK_BEFORE_LENDING = 0.15
# A loan lasts this share of the tree's age, within limits in seconds.
LOAN_GROWTH = 0.1
SHORTEST_LOAN = 0.25
LONGEST_LOAN = 3.0
# A tree that has nothing else to do takes its branches back when they are so many seconds late.
GRACE = 0.2


class _Terms(NamedTuple):
    """What a borrower needs of the lender's incumbent and budget."""

    labels: Array | None
    lower_bound: float
    seed: int
    seconds: float


class _Repayment(NamedTuple):
    """What a borrower returns."""

    subtree: Any
    labels: Array | None
    work: float


class Lender(Generic[_Branch, _Subtree]):
    """The branches that one tree has `lent`, as a list for each borrower."""

    def __init__(self, best: Incumbent) -> None:
        """Begin with none."""
        self.lent: list[list[_Branch]] = []
        self._best = best
        self._batch: Batch[_Repayment] | None = None
        self._began = time.monotonic()
        self._due = 0.0
        self._spent_before: float | None = None

    def n_borrowers(self, budget: Budget) -> int:
        """Return the number of jobs to which branches may be lent now."""
        if self.lent or budget.time_left == math.inf:
            return 0
        if self._spent_before is None:
            self._spent_before = budget.spent_by_method
        has_worked = budget.spent_by_method - self._spent_before >= WORK_BEFORE_LENDING
        return current_jobs().n_idle if has_worked and budget.time_left > 2 * SHORTEST_LOAN else 0

    def lend(
        self,
        lent: list[list[_Branch]],
        growers: Sequence[Callable[[Incumbent, Budget], _Subtree]],
        budget: Budget,
    ) -> None:
        """Send out a function for each list of branches, which grows them within a budget."""
        best = self._best
        now = time.monotonic()
        seconds = min(max(LOAN_GROWTH * (now - self._began), SHORTEST_LOAN), LONGEST_LOAN)
        seconds = min(seconds, budget.time_left / 2)
        seeds = budget.rng.integers(2**63, size=len(lent)).tolist()
        terms = [_Terms(best.labels, best.lower_bound, seed, seconds) for seed in seeds]
        tasks = list(zip(growers, terms, strict=True))
        self._batch = current_jobs().send(_borrow, best.problem, tasks)
        self._due = now + seconds + GRACE
        self.lent = lent

    def collect(self, budget: Budget, is_idle: bool) -> list[tuple[list[_Branch], _Subtree | None]]:
        """Return what was lent, with each subtree or None, if the loan is over or the tree idle.

        The borrowers' work is charged, so more jobs end the default run sooner.
        """
        if self._batch is None or not (is_idle or self._batch.future.done()):
            return []
        subtrees: list[_Subtree | None] = []
        for repayment in self._batch.results(patience=self._due - time.monotonic()):
            subtree, labels, work = repayment or (None, None, 0.0)
            self._best.offer(labels)
            budget.charge(work)
            subtrees.append(subtree)
        lent, self.lent, self._batch = self.lent, [], None
        return list(zip(lent, subtrees, strict=True))


def _borrow(
    problem: Problem, task: tuple[Callable[[Incumbent, Budget], _Subtree], _Terms]
) -> _Repayment:
    grow, terms = task
    budget = Budget.of(terms.seed, terms.seconds)
    best = Incumbent(problem)
    best.offer(terms.labels)
    best.lower_bound = terms.lower_bound
    subtree = grow(best, budget)
    return _Repayment(subtree, best.labels, budget.spent)


def dealt(branches: list[_Branch], n_borrowers: int) -> list[list[_Branch]]:
    """Deal some branches out like cards, so that each borrower gets a like share."""
    return [branches[first::n_borrowers] for first in range(min(n_borrowers, len(branches)))]


def grafted(number: int, n_splits_when_lent: int, n_splits_now: int) -> int:
    """Return a branch's number in the lender's tree. A borrower counts on from the loan's start."""
    is_new = number > 2 * n_splits_when_lent
    return number + 2 * (n_splits_now - n_splits_when_lent) if is_new else number
