"""Bound a problem without some of its constraints. Any bound on that is a bound on the problem.

The methods aim their bounds at the best solution, and some decline a constraint altogether. So a
constraint could lose a bound that is easy to prove without it. To prevent that, each relaxation
gets the default run that a call without those constraints would get. To the scheduler, all of that
is one more method.

Two other relaxations come first, where they apply: merging all the nodes that are together, and the
mean over the parts in place of a maximum.
"""

import functools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.certificate.reductions import Averaging, Contraction, Relaxation
from graphseg.solve.components import turns_by_components
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.constraints import relaxable_constraints
from graphseg.solve.core.contraction import Contracted, relaxed_contraction
from graphseg.solve.core.features import Feature
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.maxima import averaged
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.outcome import Outcome
from graphseg.solve.scheduler import Scheduler

# Where all constraints are limits on masses, so many of those masses are each tried alone.
MAX_MASSES = 2
PRIORITY = 0.2


class _Relaxed(NamedTuple):
    """A relaxation, and how what is found of it carries over to the problem itself."""

    problem: Problem
    certify: Callable[[Certificate], Certificate]
    difference: str  # in words, for the proof
    contracted: Contracted | None = None  # if its nodes are merged


def relaxations_by(methods: Sequence[Method], starts: Sequence[Array]) -> Method:
    """Return the method that runs some others on a problem's relaxations, from some starts."""
    return Method(
        name="the problem with fewer constraints",
        run=functools.partial(_solve_relaxations, tuple(methods), starts),
        accepts=lambda problem: bool(relaxable_constraints(problem) or averaged(problem)),
        plan=functools.partial(_plan, tuple(methods)),
        bounding=Bounding.IGNORES_CONSTRAINTS,
    )


def _plan(methods: Sequence[Method], problem: Problem) -> Plan:
    """Go last, unless a short time limit would then leave the problem with no bound at all."""
    is_bounded = any(_gives_a_bound(method, problem) for method in methods)
    delay = math.inf if is_bounded else work.HEAD_START
    return Plan(has_shortcut=False, delay=delay, gaining_priority=PRIORITY, idle_priority=PRIORITY)


def _solve_relaxations(
    methods: Sequence[Method],
    starts: Sequence[Array],
    problem: Problem,
    best: Incumbent,
    budget: Budget,
) -> Iterator[Attempt]:
    looser = _loosened(problem)
    if looser is not None:
        yield from _bound_looser(looser, methods, best, budget)
        return

    solved: list[set[int]] = []
    for kept in _kept_slacks(problem):
        if any(set(kept) <= more for more in solved):
            continue  # its optimum is no higher than one that was proved
        yield from pauses(budget.wait_for(work.pass_over(problem.n_links)))
        relaxed = _Relaxed(
            problem.keeping(kept),
            certify=functools.partial(Relaxation, kept),
            difference=f"without {'some of ' if kept else ''}the constraints",
        )
        bounds = [method for method in methods if _may_gain(method, problem, relaxed.problem)]
        if not bounds or _least_known_cost(relaxed.problem, best.candidates) <= best.lower_bound:
            continue
        is_solved = yield from _bound(relaxed, methods, starts, budget, bounds)
        if is_solved:
            solved.append(set(kept))


def _loosened(problem: Problem) -> _Relaxed | None:
    """Return a relaxation that keeps the constraints, and that more methods can bound."""
    contracted = relaxed_contraction(problem)
    if contracted is not None:
        certify = functools.partial(Contraction, contracted.parent)
        difference = "if the nodes that are together were adjacent"
        return _Relaxed(contracted.problem, certify, difference, contracted)
    with_means = averaged(problem)
    if with_means is not None:
        return _Relaxed(with_means, Averaging, "for the mean over the parts")
    return None


def _bound_looser(
    looser: _Relaxed, methods: Sequence[Method], best: Incumbent, budget: Budget
) -> Iterator[Attempt]:
    """Bound a relaxation that has constraints, with them and without."""
    starts = best.candidates
    if looser.contracted is not None:
        starts = [looser.contracted.projected(labels) for labels in starts]
    bounds = [method for method in methods if _gives_a_bound(method, looser.problem)]
    # Only a bound that is aimed at a solution is worth a second search.
    is_aimed = any(method.bounding is Bounding.USES_CONSTRAINTS for method in bounds)
    further = relaxations_by(methods, starts)
    run = [*(methods if is_aimed else bounds), further]
    if further.accepts(looser.problem):
        bounds.append(further)
    yield from _bound(looser, run, starts, budget, bounds)


def _bound(
    relaxed: _Relaxed,
    methods: Sequence[Method],
    starts: Sequence[Array],
    budget: Budget,
    bounds: Sequence[Method],
) -> Generator[Attempt, None, bool]:
    """Run some methods until those that give `bounds` have ended. Tell whether that solved it."""
    scheduler = Scheduler(relaxed.problem, budget, starts)
    for spent in turns_by_components(scheduler, methods, budget):
        budget.charge(spent)
        yield _carried_over(scheduler.outcome, relaxed)
        if scheduler.has_finished(bounds):
            break
        yield from pauses(budget.wait_for())
    return not scheduler.outcome.best.is_open


def _kept_slacks(problem: Problem) -> Iterator[tuple[int, ...]]:
    """Yield the positions of the slacks that each relaxation keeps. The last keeps none."""
    by_mass: dict[int, list[int]] = {}
    for limit in mass_limits(problem):
        by_mass.setdefault(limit.column, []).append(limit.position)
    limits = sorted(position for positions in by_mass.values() for position in positions)

    has_other_kinds = relaxable_constraints(problem) != [Feature.INEQUALITIES]
    has_other_slacks = len(limits) < len(problem.canonical.slacks)
    if limits and (has_other_kinds or has_other_slacks):
        yield tuple(limits)
    elif len(by_mass) > 1:
        yield from map(tuple, list(by_mass.values())[:MAX_MASSES])
    yield ()


def _gives_a_bound(method: Method, problem: Problem) -> bool:
    return method.bounding is not Bounding.NONE and method.applies(problem, is_timed=False)


def _may_gain(method: Method, problem: Problem, relaxed: Problem) -> bool:
    """Tell whether a method could give a relaxation a bound that it does not give the problem."""
    if not _gives_a_bound(method, relaxed):
        return False
    return method.bounding is Bounding.USES_CONSTRAINTS or not method.applies(problem, False)


def _least_known_cost(problem: Problem, solutions: Sequence[Array]) -> float:
    """Return the least cost of some solutions and the trivial ones. No bound can be higher."""
    trivial = problem.extremes() if problem.is_set else [np.zeros(problem.graph.n_nodes, int)]
    admitted = filter(problem.admits, [*solutions, *trivial])
    return min(map(problem.value, admitted), default=math.inf)


def _carried_over(outcome: Outcome, relaxed: _Relaxed) -> Attempt:
    """Return a relaxation's outcome as an attempt at the problem itself."""
    labels = outcome.best.labels
    if relaxed.contracted is not None:
        labels = relaxed.contracted.lifted(labels)
    proved = outcome.proved
    if proved.certificate is None or proved.lower_bound == -math.inf:
        return Attempt(labels)
    proof = f"{proved.proof}, even {relaxed.difference}"
    return Attempt(labels, proved.lower_bound, proof, relaxed.certify(proved.certificate))
