"""Share the work of one problem among methods, in turns, until a bound meets the best labels.

Each method has its own copy of the incumbent, its own budget and its own random numbers. A turn
changes nothing else, and its attempt is merged when it ends. The order of the turns depends on work
alone until the default run has ended, so that run always gives the same answer.

1. Shortcuts go first, in the order of the methods.
2. Then the methods take turns, until each has ended or spent its default work. That is the default
   run.
3. Under a time limit, the turns go on from there. So they can only add to the default run's result.

Turns follow stride scheduling. Each method has a virtual time, and the earliest goes next. A turn
adds its work over the method's priority, which is higher while the method gains.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from graphseg import _clock
from graphseg._arrays import Array
from graphseg._progress import report_figures, report_stage
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.method import Attempt, Bounding, Method
from graphseg.solve.outcome import Outcome

# A turn is this share of the work that its method has done, within the limits in `work`.
TURN_GROWTH = 0.25
# A method's gain is a running mean, in which each turn keeps this share of the past.
GAIN_MEMORY = 0.5
# No proof is in sight while the gap is more than this share of the best cost.
WIDE_GAP = 0.02
# A method's extra priority fades if it has gained nothing in so many times its default seconds.
PATIENCE = 4


class Scheduler:
    """The methods that have started on a problem, and their `outcome` so far."""

    def __init__(self, problem: Problem, budget: Budget, starts: Sequence[Array] = ()) -> None:
        """Begin with some labels, and no method."""
        self.outcome = Outcome(Incumbent(problem))
        self.outcome.best.offer(*starts)
        self.workers: list[Worker] = []
        self._budget = budget
        self._spent = 0.0
        self._virtual_time = 0.0

    def run(self, methods: Iterable[Method]) -> None:
        """Make the default run of some methods."""
        for _ in self.default_turns(methods):
            pass

    def go_on(self) -> None:
        """Use what is left of a time limit."""
        for _ in self.extra_turns():
            pass

    def extra_turns(self) -> Iterator[float]:
        """Use what is left of a time limit, and yield the seconds of each turn."""
        for worker in self.workers:
            worker.begin_extra_time()
            worker.virtual_time = self._virtual_time
        self._spent = math.inf  # no method is delayed any longer
        yield from self._turns()

    def default_turns(self, methods: Iterable[Method]) -> Iterator[float]:
        """Make the default run of some methods, and yield the work of each turn."""
        best = self.outcome.best
        is_timed = self._budget.deadline is not None
        may_bound = not _is_too_late_for_gadgets(best.problem, self._budget)
        for method in methods:
            if not best.is_open:
                return
            if method.bounding is not Bounding.NONE and not may_bound:
                continue
            if not method.applies(best.problem, is_timed):
                continue
            worker = Worker(method, best.problem, self._budget.for_a_method())
            self.workers.append(worker)
            spent = self._give_turn(worker, math.inf) if worker.plan.has_shortcut else None
            worker.begin_default_work()
            if spent is not None:
                yield spent
        yield from self._turns()

    def has_finished(self, methods: Sequence[Method]) -> bool:
        """Tell whether all of some methods have started, and can do no more."""
        workers = [worker for worker in self.workers if worker.method in methods]
        return len(workers) == len(methods) and not any(worker.can_go_on for worker in workers)

    def _turns(self) -> Iterator[float]:
        while self.outcome.best.is_open:
            ready = [worker for worker in self.workers if worker.is_ready(self.outcome.best)]
            if not ready:
                return
            due = [worker for worker in ready if worker.plan.delay <= self._spent]
            if not due:
                due = [min(ready, key=lambda each: each.plan.delay)]
            worker = min(due, key=lambda each: each.virtual_time)
            # A method that had to wait gets no credit for that.
            self._virtual_time = max(self._virtual_time, worker.virtual_time)
            seconds_before = worker.seconds
            spent = self._give_turn(worker, worker.next_turn)
            if worker.budget.is_extra_time:  # which need not be repeatable, and is shared fairly
                spent = worker.seconds - seconds_before
            stride = max(spent, work.SHORTEST_TURN) / worker.priority
            worker.virtual_time = self._virtual_time + stride
            yield spent

    def _give_turn(self, worker: "Worker", turn: float) -> float:
        """Run a method for a turn, and merge what it found. Return the work that it did."""
        best = self.outcome.best
        value, lower_bound = best.value, best.lower_bound
        spent_before = worker.budget.spent
        report_stage(worker.method.name)

        attempt = Attempt()
        try:
            attempt = worker.take_turn(best, turn)
        finally:  # after Ctrl-C too, the labels that it has offered are kept
            self.outcome.take(attempt, worker.method.name, worker.best)

        report_figures(best.value, best.lower_bound)
        worker.note_gain(_gain(value, lower_bound, best))
        spent = worker.budget.spent - spent_before
        self._spent += spent
        return spent


class Worker:
    """One method at work on one problem."""

    def __init__(self, method: Method, problem: Problem, budget: Budget) -> None:
        """Prepare the method's tasks, but run none."""
        self.method = method
        self.plan = method.plan(problem)
        self.budget = budget
        self.best = Incumbent(problem)
        self.virtual_time = 0.0
        self._gain = 1.0
        self.seconds = 0.0
        self._seconds_to_gain = math.inf  # by which it must gain, to keep its extra priority
        self._tasks: Iterator[Attempt] | None = None
        self._has_ended = False

    @property
    def can_go_on(self) -> bool:
        """Whether the method has a task left that it can afford."""
        if self._has_ended or self.budget.is_blocked:
            return False
        return self.plan.work > 0 or self.budget.is_extra_time

    def is_ready(self, best: Incumbent) -> bool:
        """Tell whether a turn would now let the method do anything."""
        return self.can_go_on and not (self.plan.needs_solution and best.value == math.inf)

    @property
    def priority(self) -> float:
        """The method's weight in sharing out the work."""
        idle, gaining = self.plan.idle_priority, self.plan.gaining_priority
        priority = idle + (gaining - idle) * self._gain
        if not self.budget.is_extra_time:
            return priority
        extra = self.plan.extra_priority * _distance_from_a_proof(self.best)
        if self.seconds > self._seconds_to_gain:
            extra *= (self._seconds_to_gain / self.seconds) ** 2
        return max(priority, extra)

    @property
    def next_turn(self) -> float:
        """The work after which the next turn is to pause."""
        return min(max(TURN_GROWTH * self.budget.spent, work.SHORTEST_TURN), work.LONGEST_TURN)

    def begin_default_work(self) -> None:
        """Allow the method its default work, on top of that of any shortcut."""
        self.budget.allow(self.plan.work * self.budget.effort)

    def begin_extra_time(self) -> None:
        """Let the method go on up to the deadline."""
        self.budget.begin_extra_time()
        self._seconds_to_gain = PATIENCE * self.seconds

    def take_turn(self, best: Incumbent, turn: float) -> Attempt:
        """Bring the method's incumbent up to date, and run its next task."""
        self.best.merge(best)
        self.best.lower_bound = best.lower_bound
        self.budget.begin_turn(turn, self._pace)
        began = _clock.now()
        attempt = self._next_task()
        self.seconds += _clock.now() - began
        return attempt

    def note_gain(self, gain: float) -> None:
        """Take account of what the last turn gained, from 0 to 1."""
        self._gain = max(gain, GAIN_MEMORY * self._gain + (1 - GAIN_MEMORY) * gain)
        if gain > 0:
            self._seconds_to_gain = math.inf

    def _next_task(self) -> Attempt:
        if self._tasks is None:
            returned = self.method.run(self.best.problem, self.best, self.budget)
            if isinstance(returned, Attempt):
                self._has_ended = True
                return returned
            self._tasks = returned
        attempt = next(self._tasks, None)
        self._has_ended = attempt is None
        return attempt or Attempt()

    @property
    def _pace(self) -> float:
        """The least seconds that a unit of this method's work is likely to take."""
        if self.budget.spent < work.PACE_KNOWN_AFTER:
            return work.FASTEST_PACE
        measured = self.seconds / self.budget.spent
        return min(max(work.PACE_MARGIN * measured, work.FASTEST_PACE), work.SLOWEST_PACE)


def _is_too_late_for_gadgets(problem: Problem, budget: Budget) -> bool:
    """Tell whether reducing the groups, which any bound needs, would leave no time to search."""
    n_members = problem.n_links - problem.graph.n_edges
    return budget.is_too_late_for(work.gadget_network(n_members) + work.search_setup(n_members))


def _distance_from_a_proof(best: Incumbent) -> float:
    """Return 1 for a wide gap, and much less for a narrow one."""
    gap = best.value - best.lower_bound
    wide = WIDE_GAP * abs(best.value)
    return (gap / wide) ** 2 if 0 <= gap < wide else 1.0


def _gain(value: float, lower_bound: float, after: Incumbent) -> float:
    """Return 1 for a better solution, and else the share of the gap that the bound has closed."""
    if falls_short(after.value, value):
        return 1.0
    if not after.lower_bound > lower_bound:
        return 0.0
    if math.isinf(lower_bound) or math.isinf(value):
        return 1.0
    return min((after.lower_bound - lower_bound) / (value - lower_bound), 1.0)
