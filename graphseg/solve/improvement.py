"""Improve a set, with work that grows with the set and not with the graph.

A small graph gets all the methods, with a search that only refines the start. On a large one, a
proof would take many times as long as that search, and so is left to a time limit:

1. If the cost has an exact method, such as a minimum cut, that runs on the whole graph.
2. Otherwise a small set is searched for in its neighbourhood, with the rest of the graph as one
   node. That is *strongly local*, as LocalFlowImprove is (Orecchia and Zhu, 2014). While the set
   grows, the neighbourhood is taken again around it.
3. A set that is, or has grown to be, a good share of the graph is searched for on all of it.
"""

from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import solve
from graphseg.solve.interruption import Unfinished
from graphseg.solve.method import Attempt, Method, Plan
from graphseg.solve.methods.black_box.solve import LOCAL_BLACK_BOX
from graphseg.solve.methods.enumeration.solve import ENUMERATION
from graphseg.solve.methods.global_cut.solve import GLOBAL_CUT
from graphseg.solve.methods.hull.form import has_a_chain
from graphseg.solve.methods.hull.solve import HULL
from graphseg.solve.methods.lagrangian.form import is_on_a_chain
from graphseg.solve.methods.lagrangian.solve import LAGRANGIAN
from graphseg.solve.methods.ratio.solve import RATIO
from graphseg.solve.methods.roof_dual.solve import ROOF_DUAL
from graphseg.solve.methods.search.locality import Neighbourhood, can_be_confined, outward_orders
from graphseg.solve.methods.search.solve import LOCAL_SEARCH
from graphseg.solve.methods.table import IMPROVERS, METHODS
from graphseg.solve.outcome import Outcome

# On up to so many links, a proof is likely and takes no more than about a second.
MAX_PROVED_LINKS = 5000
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
    HULL._replace(accepts=lambda x: HULL.accepts(x) and has_a_chain(x), plan=_only_the_shortcut),
)
_SEARCHES = LOCAL_SEARCH, LOCAL_BLACK_BOX


def improved(problem: Problem, start: Mask, budget: Budget) -> Outcome:
    """Make the default run from a start, and give all the methods what is left of a time limit."""
    outcome = Outcome(Incumbent(problem))
    outcome.best.offer(start)
    try:
        if problem.n_links <= MAX_PROVED_LINKS:
            _run(IMPROVERS, outcome, budget)
        elif not (_is_local(problem) and _settles_nearby(outcome, budget)):
            _run((*_EXACT, *_SEARCHES), outcome, budget)
        if budget.deadline is not None and budget.time_left > 0 and outcome.best.is_open:
            _run(METHODS, outcome, budget, goes_on=True)
    except KeyboardInterrupt as ctrl_c:
        raise Unfinished(outcome) from ctrl_c.__cause__ or ctrl_c
    return outcome


def _run(
    methods: Sequence[Method], outcome: Outcome, budget: Budget, goes_on: bool = False
) -> None:
    """Run some methods from the best set, and keep what they find, also after Ctrl-C."""
    best = outcome.best
    try:
        found = solve(best.problem, budget, methods, best.candidates, goes_on)
    except Unfinished as unfinished:
        outcome.take(unfinished.outcome.proved, unfinished.outcome.finder, unfinished.outcome.best)
        raise
    outcome.take(found.proved, found.finder, found.best)


def _is_local(problem: Problem) -> bool:
    """Tell whether a set is best improved nearby: by no exact method, and with no signed terms."""
    if problem.is_opaque:
        return False
    linear = problem.relaxed.linear
    if any(terms.min() < 0 for terms in (*linear.cuts, *linear.masses)):
        return False
    if problem.canonical.slacks:  # which the exact methods ignore
        return not ENUMERATION.applies(problem, is_timed=False)
    return not any(method.applies(problem, is_timed=False) for method in _EXACT)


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
        found = solve(near.problem, budget, _SEARCHES, [start], goes_on=False)
        outcome.take(Attempt(near.lifted(found.best.mask())), found.finder)
        mask = outcome.best.labels
        assert mask is not None
        if np.count_nonzero(mask) < GROWTH * size or budget.time_left <= 0:
            return outcome.best.value < np.inf
    return False
