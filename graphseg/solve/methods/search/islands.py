"""Run an evolution to its end, in turns of the scheduler, and on two islands once it has lasted.

In an *epoch*, the arms are dealt to two islands. Each goes on from the best labels for the same
work, so two jobs can run them side by side. The next epoch begins by recombining their results.
There are two islands for any number of jobs, since the answer must not depend on that number.

Recombination keeps only some of what the worse island has gained. So the search stays in one piece
while its mutations gain much.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg.solve.core.budget import Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.search.bandit import Arm
from graphseg.solve.methods.search.evolution import (
    Evolution,
    Progress,
    adopted,
    offer_smaller_side,
)
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.options import Mutation
from graphseg.solve.methods.search.recombination import combine, crossover
from graphseg.solve.methods.search.strategies import Strategy
from graphseg.solve.methods.search.tasks import side_by_side

N_ISLANDS = 2
# A search stays in one piece on fewer arcs, where proofs want frequent turns, and for so much work.
MIN_ARCS = 20_000
WORK_BEFORE_ISLANDS = 0.05
# It also does while the recent gains of its mutations exceed this share of the cost.
STEEP_GAIN = 0.02
# In an epoch an island does at least so much work, and that of so many typical iterations.
SHORTEST_EPOCH = 0.25
ITERATIONS_IN_AN_EPOCH = 3
# An arm's first iteration may take so many times the work that was guessed.
SURPRISE = 8


class _Island(NamedTuple):
    """What an island begins an epoch with."""

    strategy: Strategy
    fixed_cost: float
    lower_bound: float
    progress: Progress
    mate: Found | None  # the labels with which the best are first recombined


def evolve(evolution: Evolution, given: Sequence[Array], incumbent: Incumbent) -> Steps[None]:
    """Iterate from some labels until convergence. Offer the best at each pause, and at the end."""
    progress = evolution.progress
    offered = None

    def offer() -> None:
        nonlocal offered
        if progress.best is not None and progress.best is not offered:
            offered = progress.best
            offer_smaller_side(incumbent, offered.labels)

    try:
        for _ in _iterations(evolution, given):
            for _ in evolution.multilevel.budget.wait_for():
                offer()
                value = incumbent.value
                yield
                evolution.lower_bound = incumbent.lower_bound
                if incumbent.value < value:
                    progress.best = adopted(evolution.multilevel, incumbent, progress.best)
    except KeyboardInterrupt:
        offer()
        raise
    offer()


def _iterations(evolution: Evolution, given: Sequence[Array]) -> Steps[None]:
    """Make the iterations and the epochs, and yield before each."""
    yield from evolution.begin(given)
    mate = None
    while not evolution.has_converged and evolution.ready_arms():
        yield
        if not evolution.ready_arms():
            break
        work = _work_of_an_epoch(evolution)
        if work:
            mate = _epoch(evolution, mate, work)
        elif mate is not None:
            _take(evolution, mate)
            mate = None
        else:
            evolution.step()


def _work_of_an_epoch(evolution: Evolution) -> float:
    """Return the work of each island, or 0 if the search is to go on in one piece."""
    budget = evolution.multilevel.budget
    is_small = evolution.multilevel.graph.n_arcs < MIN_ARCS
    arms = evolution.ready_arms()
    if is_small or budget.spent < WORK_BEFORE_ISLANDS or evolution.is_polishing or not arms:
        return 0.0
    mutations = [arm for arm in arms if isinstance(arm.heuristic, Mutation)]
    if _may_gain_much(evolution, mutations):
        return 0.0
    typical = float(np.median([arm.last_work for arm in arms]))
    # An iteration that outlasts the epoch would keep the other island waiting.
    longest = max(arm.last_work * (1 if arm.virtual_time else SURPRISE) for arm in arms)
    work = max(SHORTEST_EPOCH, ITERATIONS_IN_AN_EPOCH * typical, longest)

    # The epochs share evenly what a last recombination leaves.
    left = (budget.left - typical) / N_ISLANDS
    if left < ITERATIONS_IN_AN_EPOCH * typical:
        return 0.0
    work = left / max(left // work, 1)
    return work if budget.has_time_for(N_ISLANDS * work) else 0.0


def _may_gain_much(evolution: Evolution, mutations: Sequence[Arm]) -> bool:
    """Tell whether some mutation is yet to be tried, or they have lately gained much."""
    best = evolution.progress.best
    assert best is not None
    if any(not arm.virtual_time for arm in mutations):
        return True
    recent_gain = sum(arm.gain for arm in mutations)
    return recent_gain > STEEP_GAIN * abs(best.rank.cost - evolution.fixed_cost)


def _epoch(evolution: Evolution, mate: Found | None, work: float) -> Found | None:
    """Let the islands evolve, and keep the better result. Return the other if that has gained."""
    multilevel, progress = evolution.multilevel, evolution.progress
    before = progress.best
    assert before is not None
    arms = sorted(progress.arms, key=lambda arm: arm.virtual_time)
    is_shared = len(arms) < N_ISLANDS
    islands = []
    for number in range(N_ISLANDS):
        own_arms = [attrs.evolve(arm) for arm in (arms if is_shared else arms[number::N_ISLANDS])]
        islands.append(
            _Island(
                evolution.strategy,
                evolution.fixed_cost,
                evolution.lower_bound,
                attrs.evolve(progress, arms=own_arms),
                mate if number == 0 else None,
            )
        )
    first, second = side_by_side(_evolve_apart, multilevel, islands, work)

    assert first.best is not None and second.best is not None
    progress.arms = first.arms if is_shared else first.arms + second.arms
    progress.n_agreeing = max(first.n_agreeing, second.n_agreeing)
    progress.n_near = max(first.n_near, second.n_near)
    progress.best = crossover(multilevel, first.best, second.best)
    evolution.note_any_gain(before, progress.best)
    worse = max(first.best, second.best, key=lambda each: each.rank)
    return worse if worse.rank < before.rank else None


def _evolve_apart(multilevel: Multilevel, island: _Island) -> Progress:
    evolution = Evolution(
        multilevel, island.strategy, island.fixed_cost, island.lower_bound, island.progress
    )
    if island.mate is not None:
        _take(evolution, island.mate)
    agreeing_starts = multilevel.options.agreeing_starts
    while evolution.ready_arms() and evolution.progress.n_agreeing < agreeing_starts:
        evolution.step()
    return evolution.progress


def _take(evolution: Evolution, mate: Found) -> None:
    """Recombine the best labels with those of another island."""
    before = evolution.progress.best
    assert before is not None
    evolution.progress.best = combine(evolution.multilevel, before, mate)
    evolution.note_any_gain(before, evolution.progress.best)
