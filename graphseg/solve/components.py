"""Give the components that roof duality leaves to the other methods, in place of the whole problem.

Each is a problem of its own, with its own scheduler. They are visited in turn, the smallest first.
To the whole problem's scheduler, all of that is one more method.

The best labels of the components need not solve the whole problem. Together they may be the empty
set or the whole graph, or rounding may have hidden a term. The methods then get the whole problem
after all. So they do under any constraint, where the bound holds but the labels are not persistent.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.methods.roof_dual.check import Component
from graphseg.solve.methods.roof_dual.form import SignedCut, is_worth_the_time, signed_cut_of
from graphseg.solve.methods.roof_dual.solve import ROOF_DUAL, roof_of
from graphseg.solve.scheduler import Scheduler

# More components than this may not all get a visit, so they are first searched together.
MAX_SEARCHED_APART = 16


def turns_by_components(
    scheduler: Scheduler, methods: Sequence[Method], budget: Budget
) -> Iterator[float]:
    """Make some methods' default run, by components if that serves. Yield each turn's work."""
    best = scheduler.outcome.best
    problem = best.problem
    may_split = ROOF_DUAL in methods and not problem.canonical.is_constrained
    if not (may_split and ROOF_DUAL.applies(problem, is_timed=False)):
        yield from scheduler.default_turns(methods)
        return

    if not is_worth_the_time(problem, budget):
        yield from scheduler.default_turns(each for each in methods if each != ROOF_DUAL)
        return

    n_early = methods.index(ROOF_DUAL) + 1
    yield from scheduler.default_turns(methods[:n_early])
    if best.is_open and budget.time_left > 0:
        roof = roof_of(problem)
        if roof.wide and roof.simplifies(problem):
            components = _Components(problem, [each for each in methods if each != ROOF_DUAL])
            yield from scheduler.default_turns([components.method])
            if components.stand_for(best):
                return
    yield from scheduler.default_turns(methods[n_early:])


class _Part:
    """Some methods at work on the residual of some nodes."""

    def __init__(
        self, nodes: Array, residual: SignedCut, scheduler: Scheduler, methods: Sequence[Method]
    ) -> None:
        self.nodes = nodes
        self.constant = residual.constant
        self.scheduler = scheduler
        self.best = scheduler.outcome.best
        self.turns = scheduler.default_turns(methods)

    def visit(self, budget: Budget) -> bool:
        """Take a few turns. Tell whether there may be more."""
        end = budget.spent + work.VISIT_TO_A_COMPONENT
        for spent in self.turns:
            budget.charge(max(spent, work.TURN_ON_A_COMPONENT))
            if budget.spent >= end:
                return True
        return False

    @property
    def gain(self) -> Fraction:
        """The least residual that is proved."""
        bound = self.best.lower_bound
        return (
            max(self.constant + Fraction(bound), Fraction()) if math.isfinite(bound) else Fraction()
        )

    @property
    def component(self) -> Component:
        """The proof of a positive `gain`."""
        proved = self.scheduler.outcome.proved
        assert proved.certificate is not None
        return Component(self.nodes, proved.lower_bound, proved.certificate)


class _Components:
    """The wide components of a problem, and the best labels and bounds of those visited so far."""

    def __init__(self, problem: Problem, methods: Sequence[Method]) -> None:
        self._problem = problem
        self._methods = methods
        self._roof = roof_of(problem)
        self._residuals = functools.partial(
            signed_cut_of(problem).residuals, self._roof.certificate.flows
        )
        self._nodes = np.concatenate(self._roof.wide)
        self._labels = self._roof.labels.copy()
        self._parts: list[_Part] = []

    @property
    def method(self) -> Method:
        """The method that visits them."""
        plan = Plan(work=work.COMPONENTS.of(self._problem.n_links), has_shortcut=False)
        name = "roof duality, and other methods on its components"
        return Method(name, self._run, plan=lambda _: plan)

    def stand_for(self, best: Incumbent) -> bool:
        """Tell whether all that the whole problem could still gain lies in the components."""
        is_any_open = len(self._parts) < len(self._roof.wide)
        is_any_open |= any(part.best.is_open for part in self._parts)
        if not is_any_open:
            return not best.is_open
        # Unless it bars their labels or was rounded, the whole problem has the cost that they have.
        (residual,) = self._residuals([self._nodes])
        expected = self._roof.bound + residual.value(self._labels[self._nodes])
        return not falls_short(nearest(expected), best.value)

    def _run(self, problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
        wide = self._roof.wide
        if best.labels is not None:
            self._labels[self._nodes] = best.labels[self._nodes]
        if len(wide) > MAX_SEARCHED_APART:
            searches = [each for each in self._methods if each.bounding is Bounding.NONE]
            (of_all,) = self._residuals([self._nodes])
            yield from self._visit([self._part(self._nodes, of_all, searches, budget)], budget)

        def new_parts() -> Iterator[_Part]:
            for nodes, residual in zip(wide, self._residuals(wide), strict=True):
                self._parts.append(self._part(nodes, residual, self._methods, budget))
                yield self._parts[-1]

        yield from self._visit(new_parts(), budget)
        yield from pauses(budget.wait_for_extra_time())
        for part in self._parts:
            part.turns = part.scheduler.extra_turns()
        yield from self._visit(self._parts, budget)

    def _part(
        self, nodes: Array, residual: SignedCut, methods: Sequence[Method], budget: Budget
    ) -> _Part:
        """Pose a residual, and start from the labels that its nodes have."""
        labels = self._labels[nodes]
        start = np.append(labels, not labels.any())  # which is neither empty nor everything
        problem = residual.posed(self._problem.enumerate_up_to)
        return _Part(nodes, residual, Scheduler(problem, budget, [start]), methods)

    def _visit(self, parts: Iterable[_Part], budget: Budget) -> Iterator[Attempt]:
        """Visit each part, and then go round those that have turns left."""
        while parts:
            unfinished = []
            for part in parts:
                if part.visit(budget):
                    unfinished.append(part)
                self._labels[part.nodes] = part.best.mask()[:-1]
                for _ in budget.wait_for():
                    yield self._attempt()
            parts = unfinished
        yield self._attempt()

    def _attempt(self) -> Attempt:
        gaining = [part for part in self._parts if part.gain]
        gain = sum((part.gain for part in gaining), Fraction())
        return self._roof.attempt(
            self._labels.copy(), gain, tuple(part.component for part in gaining)
        )
