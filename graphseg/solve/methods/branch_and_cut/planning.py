"""When branch and cut runs, and with what share of the work. That depends on its rivals."""

import math
from typing import NamedTuple

from graphseg.costs.compile.sums import Sum
from graphseg.solve.core import work
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import is_a_signed_cut
from graphseg.solve.method import Plan
from graphseg.solve.methods.branch_and_cut.form import is_small, n_pair_variables, relative_size
from graphseg.solve.methods.branch_and_price import form as branch_and_price
from graphseg.solve.methods.lagrangian.form import has_a_second_mass
from graphseg.solve.methods.semidefinite.solve import SEMIDEFINITE, is_sparse

# Once this share of all pairs are edges, cycle inequalities are too many, and too weak.
DENSE_SHARE = 0.2
# The size of a tiny problem, as a share of the largest that is tried by default.
TINY = 0.05


class _Rival(NamedTuple):
    """How branch and cut is scheduled beside the best of the other trees."""

    delay: float
    priority: float


_NO_RIVAL = _Rival(work.HEAD_START, priority=4.0)
_SEMIDEFINITE = _Rival(work.HEAD_START, priority=1.0)
_FLOWS = _Rival(work.RIVALS_HEAD_START, priority=1.0)
_BETTER = _Rival(math.inf, priority=0.15)


def plan(problem: Problem) -> Plan:
    """Let a rival begin. After a better one, just make a brief try on a tiny problem."""
    rival = _rival(problem)
    allowed = work.BRANCH_AND_CUT.of(problem.graph.n_edges) if is_small(problem) else 0.0
    if rival is _BETTER:
        allowed = work.BRANCH_AND_CUT_AS_A_LAST_RESORT if relative_size(problem) <= TINY else 0.0
    goes_first = rival is not _BETTER and is_a_signed_cut(problem)
    return Plan(
        work=allowed,
        has_shortcut=False,
        delay=0.0 if goes_first else rival.delay,
        gaining_priority=rival.priority,
        idle_priority=rival.priority,
    )


def _rival(problem: Problem) -> _Rival:
    canonical = problem.canonical
    if problem.is_set:
        if canonical.connected or canonical.has_pairs:
            return _NO_RIVAL
        if problem.is_one_cut_and_mass or _is_dense_and_quadratic(problem):
            return _BETTER
        is_linear = all(isinstance(slack, Sum) for slack in canonical.slacks)
        if is_linear and has_a_second_mass(problem):
            return _FLOWS
        is_quadratic = is_linear and SEMIDEFINITE.applies(problem, is_timed=False)
        return _SEMIDEFINITE if is_quadratic and not is_sparse(problem) else _NO_RIVAL

    is_priced = problem.features in branch_and_price.SUPPORTS and branch_and_price.can_price(
        problem
    )
    if not is_priced:
        return _NO_RIVAL
    # Equal shares of all labels cut nothing and meet any balance, so labels then bound little.
    is_linear = isinstance(canonical.objective, Sum) and not canonical.slacks
    return _FLOWS if is_linear or n_pair_variables(problem) < math.inf else _BETTER


def _is_dense_and_quadratic(problem: Problem) -> bool:
    """Tell whether the semidefinite tree holds the whole problem, on a graph that suits it."""
    is_dense = problem.graph.n_edges >= DENSE_SHARE * math.comb(problem.graph.n_nodes, 2)
    has_other_slacks = len(mass_limits(problem, may_be_signed=True)) < len(problem.canonical.slacks)
    return is_dense and not has_other_slacks and SEMIDEFINITE.applies(problem, is_timed=False)
