"""From a problem and a list of methods to the best labels and the best bound."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from graphseg._arrays import Array
from graphseg.solve.certificate.reductions import Contraction, OuterFunction
from graphseg.solve.components import turns_by_components
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.constraints import obstacle
from graphseg.solve.core.contraction import equivalent_contraction
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.foreign import checked
from graphseg.solve.interruption import Unfinished
from graphseg.solve.method import Attempt, Method
from graphseg.solve.methods.table import FINDERS, METHODS, is_built_in
from graphseg.solve.outcome import Outcome
from graphseg.solve.relaxations import relaxations_by
from graphseg.solve.scheduler import Scheduler


def solve(
    problem: Problem,
    budget: Budget,
    methods: Sequence[Method] = METHODS,
    starts: Sequence[Array] = (),
    goes_on: bool = True,
) -> Outcome:
    """Make the default run of some methods, and then go on for as long as a time limit allows.

    Unless it `goes_on`, a time limit can only cut the default run short.
    """
    scheduler = Scheduler(problem, budget, starts)
    of_reductions: list[Outcome] = []
    try:
        _solve(scheduler, budget, methods, of_reductions, goes_on)
    except KeyboardInterrupt as ctrl_c:
        for of_reduced in of_reductions:
            _carry_over(of_reduced, scheduler.outcome)
        raise Unfinished(scheduler.outcome) from ctrl_c
    scheduler.outcome.fall_back_on_a_trivial_set()
    return scheduler.outcome


def _solve(
    scheduler: Scheduler,
    budget: Budget,
    methods: Sequence[Method],
    of_reductions: list[Outcome],
    goes_on: bool,
) -> None:
    """Run the methods. List the outcome of each run on the `reduced` problem as it begins."""
    outcome = scheduler.outcome
    problem = outcome.best.problem
    on_reductions: list[tuple[Scheduler, list[Method]]] = []

    # A user's methods keep their place in the order. The built-in ones between them run together.
    for are_built_in, group in itertools.groupby(methods, is_built_in):
        stage = list(group)
        if not are_built_in:
            scheduler.run(map(checked, stage))
            continue
        own_stage = [*stage, relaxations_by(stage, outcome.best.candidates)]
        if reduced(problem) is not problem and outcome.best.is_open:
            own_starts = _reduced_starts(outcome.best)
            on_reduced = Scheduler(reduced(problem), budget, own_starts)
            of_reductions.append(on_reduced.outcome)
            _run(on_reduced, [*stage, relaxations_by(stage, own_starts)], budget)
            if _carry_over(on_reduced.outcome, outcome):
                on_reductions.append((on_reduced, own_stage))
                continue
        _run(scheduler, own_stage, budget)

    if goes_on and budget.deadline is not None:
        for on_reduced, stage in on_reductions:
            if not outcome.best.is_open:
                break
            on_reduced.go_on()
            if not _carry_over(on_reduced.outcome, outcome):
                scheduler.run(stage)
        scheduler.go_on()


def find(problem: Problem, budget: Budget) -> Incumbent:
    """Return good labels, for a caller that has no use for a bound."""
    scheduler = Scheduler(reduced(problem), budget)
    if obstacle(problem) is None:
        scheduler.run(FINDERS)
    outcome = scheduler.outcome
    if reduced(problem) is not problem:
        outcome = Outcome(Incumbent(problem))
        _carry_over(scheduler.outcome, outcome)
    outcome.fall_back_on_a_trivial_set()
    return outcome.best


def reduced(problem: Problem) -> Problem:
    """Return what the built-in methods solve: the cost's core, with what is together merged."""
    contracted = equivalent_contraction(problem.innermost)
    return problem.innermost if contracted is None else contracted.problem


def as_methods(methods: Iterable[Method] | Method | None) -> Sequence[Method]:
    """Check the argument `methods`, which may be an iterator."""
    if methods is None:
        return METHODS
    listed = [methods] if isinstance(methods, Method) else list(methods)
    for method in listed:
        if not isinstance(method, Method):
            raise TypeError(f"each of methods must be a graphseg.Method, not {method!r}")
    return listed


def in_order_of_starting(
    methods: Sequence[Method], problem: Problem, is_timed: bool
) -> Iterator[Method]:
    """Yield the methods that apply to a problem, in the order of their first tasks."""

    def place(method: Method) -> tuple[bool, float]:
        plan = method.plan(problem)
        if plan.has_shortcut:
            return False, 0.0
        return True, plan.delay if plan.work else math.inf

    for _, stage in itertools.groupby(methods, is_built_in):
        applying = (method for method in stage if method.applies(problem, is_timed))
        yield from sorted(applying, key=place)


def _run(scheduler: Scheduler, methods: Sequence[Method], budget: Budget) -> None:
    for spent in turns_by_components(scheduler, methods, budget):
        budget.charge(spent)


def _reduced_starts(best: Incumbent) -> list[Array]:
    contracted = equivalent_contraction(best.problem.innermost)
    if contracted is None:
        return best.candidates
    return [contracted.projected(labels) for labels in best.candidates]


def _carry_over(of_reduced: Outcome, outcome: Outcome) -> bool:
    """Take what is known of the `reduced` problem. Tell whether that is all that needs solving."""
    problem = outcome.best.problem
    of_reduced.fall_back_on_a_trivial_set()
    labels = of_reduced.best.labels
    _, lower_bound, proof, certificate = of_reduced.worth_stating

    contracted = equivalent_contraction(problem.innermost)
    if contracted is not None:
        labels = contracted.lifted(labels)
        if certificate is not None:
            certificate = Contraction(contracted.parent, certificate)
    if problem.core and certificate is not None and lower_bound > -math.inf:
        certificate = OuterFunction(lower_bound, certificate)
        lower_bound = problem.core.lower_bound(lower_bound)
        proof = proof if lower_bound > -math.inf else ""
    outcome.take(Attempt(labels, lower_bound, proof, certificate), of_reduced.finder)

    # The outer function may be undefined at the core's best labels. Or it may be so near 0 there
    # that the core's proof, which is good to a share of the core's value, does not carry over.
    is_undefined = outcome.best.value == math.inf > of_reduced.best.value
    is_proof_lost = outcome.best.is_open and not of_reduced.best.is_open
    return not (is_undefined or is_proof_lost)
