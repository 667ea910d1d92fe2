"""A way to find labels, or a bound, or both, and what it declares to the scheduler."""

import enum
import functools
import math
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from graphseg._clock import check_time
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.core.budget import Budget, Steps, at_each_pause
from graphseg.solve.core.features import Feature
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem

_Result = TypeVar("_Result")


class Attempt(NamedTuple):
    """What one run of a `Method` found, and what it proved.

    Parameters
    ----------
    labels : set of nodes or partition, optional
        A candidate, in any form that `evaluate` or `evaluate_partition` takes. If it fails a
        constraint, the search tries to repair it.
    lower_bound : float
        A number below which no solution's cost lies. +inf says that none has a finite cost.
    proof : str
        A phrase that says where the bound comes from.
    certificate : Certificate, optional
        Data from which the checker can confirm the bound. Without it, the bound is reported as the
        result's `unchecked_bound` and has no bearing on the guarantee.
    """

    labels: Any = None
    lower_bound: float = -math.inf
    proof: str = ""
    certificate: Certificate | None = None


class Plan(NamedTuple):
    """How a method is to be scheduled on one problem. By default it is a single early task."""

    # Its work by default, beyond any shortcut. With none, it runs only under a time limit.
    work: float = math.inf
    # Whether its first task goes before the turns of all methods, and is not interrupted.
    has_shortcut: bool = True
    # Whether its turns wait for a solution with a finite cost.
    needs_solution: bool = False
    # The work that other methods get before its first turn.
    delay: float = 0.0
    # Its weight in sharing out the work: while it gains, and once it has long gained nothing.
    gaining_priority: float = 1.0
    idle_priority: float = 1.0
    # Its least weight in the extra time of a time limit, while no proof is in sight.
    extra_priority: float = 0.0


class Bounding(enum.Enum):
    """What kind of lower bound a method gives."""

    NONE = enum.auto()
    IGNORES_CONSTRAINTS = enum.auto()
    USES_CONSTRAINTS = enum.auto()


def _always(problem: Problem) -> bool:
    return True


def _single_task(problem: Problem) -> Plan:
    return Plan()


class Method(NamedTuple):
    """A heuristic or a bound, for the argument `methods` of `minimize` and `partition`.

    Parameters
    ----------
    name : str
        The name that `explain` and a result's `method` show.
    run : callable
        ``run(problem, best, budget)`` takes the `Problem`, the `Incumbent` that holds the best
        solution so far, and the `Budget` of work. It returns an `Attempt`, or just a set of nodes
        or a partition, or None.
    accepts : callable, optional
        ``accepts(problem)`` tells whether the method applies, without solving anything. By default
        it always does.
    promise : str, optional
        The guarantee that the method gives, in words for `explain`.
    key : str, optional
        A word by which to pick the method. Those of `METHODS` stay the same between releases.
    supports : Feature, optional
        The features that the method understands. It is not run on a problem with any other. By
        default it is run on all.
    plan, bounding : optional
        How graphseg's own methods are scheduled. Leave them out.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphseg as gs
    >>> hubs = gs.Method("hubs", lambda problem, best, budget: problem.graph.degrees > 2)
    >>> gs.minimize(gs.costs.ncut(), nx.lollipop_graph(5, 9), methods=[hubs])
    Solution(value=0.1064, 5 of 14 nodes, HEURISTIC)
    """

    name: str
    # A built-in one that may last is a generator of attempts, one for each task.
    run: Callable[[Problem, Incumbent, Budget], Any]
    accepts: Callable[[Problem], bool] = _always
    promise: str = "proves nothing"
    key: str = ""
    supports: Feature | None = None
    plan: Callable[[Problem], Plan] = _single_task
    bounding: Bounding = Bounding.NONE

    def applies(self, problem: Problem, is_timed: bool) -> bool:
        """Tell whether a call would run this method.

        Parameters
        ----------
        problem : Problem
            The call's problem.
        is_timed : bool
            Whether the call has a time limit.

        Returns
        -------
        bool
            Whether the method supports and accepts the problem, and gets any work for it.
        """
        if self.supports is not None and problem.features not in self.supports:
            return False
        return self.accepts(problem) and (is_timed or self.plan(problem).work > 0)


_Task: TypeAlias = Callable[[Problem, Incumbent, Budget], Attempt]


def cut_off_when_late(task: _Task) -> _Task:
    """Give up a task that overruns the time limit. What it has offered by then is kept."""

    @functools.wraps(task)
    def timed(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
        with budget.cut_off(problem.n_links):
            check_time()
            return task(problem, best, budget)
        return Attempt()

    return timed


def pauses(steps: Steps[_Result]) -> Generator[Attempt, None, _Result]:
    """Return the result of some steps, and yield an empty attempt wherever they pause."""
    return at_each_pause(steps, Attempt)
