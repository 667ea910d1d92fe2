"""Improve a set, with work that grows with the set and not with the graph.

A small graph gets all the methods, with a search that only refines the start. So does a cost with
signed terms, whose best set is often found only by its proof. Otherwise a proof would take many
times as long as that search, and so is left to a time limit:

1. If the cost has an exact method, such as a minimum cut, that runs on the whole graph.
2. Otherwise a small set is searched for in its neighbourhood, with the rest of the graph as one
   node. That is *strongly local*, as LocalFlowImprove is (Orecchia and Zhu, 2014). While the set
   grows, the neighbourhood is taken again around it.
3. The whole graph is searched too, unless it is huge and the set has stayed small.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import solve
from graphseg.solve.interruption import Unfinished
from graphseg.solve.method import Attempt, Method, Plan
from graphseg.solve.methods.enumeration.solve import ENUMERATION
from graphseg.solve.methods.global_cut.solve import GLOBAL_CUT
from graphseg.solve.methods.hull.form import has_a_chain
from graphseg.solve.methods.hull.solve import HULL, by_range
from graphseg.solve.methods.lagrangian.form import is_on_a_chain
from graphseg.solve.methods.lagrangian.solve import LAGRANGIAN
from graphseg.solve.methods.ratio.solve import RATIO
from graphseg.solve.methods.roof_dual.solve import ROOF_DUAL
from graphseg.solve.methods.search.locality import Neighbourhood, can_be_confined, outward_orders
from graphseg.solve.methods.search.options import LOCAL_OPTIONS
from graphseg.solve.methods.search.solve import LOCAL_SEARCH, search_with
from graphseg.solve.methods.table import IMPROVERS, METHODS
from graphseg.solve.outcome import Outcome

# On up to so many links, a proof is likely and takes no more than about a second.
MAX_PROVED_LINKS = 5000
# On up to so many, a search of the whole graph is brief, and may find a better set far away.
MAX_LINKS_SEARCHED_ANYWAY = 200_000
# That search anneals for fewer rounds on a larger graph: so many links in all, down to a minimum.
ANNEALED_LINKS = 3_600_000
MIN_ROUNDS = 30
# A neighbourhood is worth making for a set of at most this share of the nodes.
SMALL_SHARE = 0.1
# It is made again around a set that has grown by this factor.
GROWTH = 1.5


def _only_the_shortcut(problem: Problem) -> Plan:
    return Plan(work=work.SHORTEST_TURN)


_EXACT = (
    ENUMERATION,
    GLOBAL_CUT,
    RATIO,
    ROOF_DUAL,
    LAGRANGIAN._replace(accepts=is_on_a_chain, plan=_only_the_shortcut),
    HULL._replace(accepts=has_a_chain, plan=_only_the_shortcut),
)


def improved(problem: Problem, start: Mask, budget: Budget) -> Outcome:
    """Make the default run from a start, and give all the methods what is left of a time limit."""
    outcome = Outcome(Incumbent(problem))
    outcome.best.offer(start)

    def run(methods: Sequence[Method], starts: Sequence[Mask], goes_on: bool = False) -> None:
        try:
            found = solve(problem, budget, methods, starts, goes_on)
        except Unfinished as unfinished:
            _merge(unfinished.outcome, outcome)
            raise
        _merge(found, outcome)

    try:
        if _needs_every_method(problem):
            run(IMPROVERS, [start])
        else:
            is_settled = not _has_an_exact_method(problem) and _settles_nearby(outcome, budget)
            if not is_settled or problem.n_links <= MAX_LINKS_SEARCHED_ANYWAY:
                run((*_EXACT, _search_of_the_whole(problem)), [start])
            if outcome.best.is_open and HULL.applies(problem, is_timed=False):
                outcome.take(by_range(problem), HULL.name)  # which proves a cut of 0 to be best
        if 0 < budget.time_left < math.inf and outcome.best.is_open:
            run(METHODS, outcome.best.candidates, goes_on=True)
    except KeyboardInterrupt as ctrl_c:
        raise Unfinished(outcome) from ctrl_c.__cause__ or ctrl_c
    return outcome


def _merge(found: Outcome, outcome: Outcome) -> None:
    outcome.take(found.proved, found.finder, found.best)


def _needs_every_method(problem: Problem) -> bool:
    """Tell whether the graph is small, or the cost may gain anywhere, as with signed terms."""
    if problem.n_links <= MAX_PROVED_LINKS or problem.is_opaque:
        return True
    linear = problem.relaxed.linear
    return any(terms.min() < 0 for terms in (*linear.cuts, *linear.masses))


def _has_an_exact_method(problem: Problem) -> bool:
    # Only enumeration heeds an inequality.
    methods = [ENUMERATION] if problem.canonical.slacks else _EXACT
    return any(method.applies(problem, is_timed=False) for method in methods)


def _search_of_the_whole(problem: Problem) -> Method:
    rounds = np.clip(ANNEALED_LINKS / problem.n_links, MIN_ROUNDS, LOCAL_OPTIONS.rounds)
    return search_with(attrs.evolve(LOCAL_OPTIONS, rounds=float(rounds)))


def _settles_nearby(outcome: Outcome, budget: Budget) -> bool:
    """Search around the set for as long as it grows. Tell whether it ends small and feasible."""
    problem = outcome.best.problem
    mask = outcome.best.labels
    assert mask is not None
    while (size := np.count_nonzero(mask)) <= SMALL_SHARE * len(mask):
        around = problem.restricted(include=mask, exclude=problem.exclude)
        if not can_be_confined(around):
            return False
        near = Neighbourhood.of(problem, next(outward_orders(around)))
        start = np.append(mask[near.nodes], False)
        found = solve(near.problem, budget, [LOCAL_SEARCH], [start], goes_on=False)
        outcome.take(Attempt(near.lifted(found.best.mask())), found.finder)
        mask = outcome.best.labels
        assert mask is not None
        if np.count_nonzero(mask) < GROWTH * size or budget.time_left <= 0:
            return outcome.best.value < math.inf
    return False
