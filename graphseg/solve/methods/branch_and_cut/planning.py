"""When branch and cut runs, and with what share of the work. That depends on its rivals."""

import enum
import math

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


class _Rival(enum.Enum):
    """How the best of the other trees compares on a problem. Each value is branch and cut's priority."""

    NONE = 4.0
    EQUAL = 1.0
    BETTER = 0.15


def plan(problem: Problem) -> Plan:
    """Let a rival begin. After a better one, just make a brief try on a tiny problem."""
    rival = _rival(problem)
    allowed = work.BRANCH_AND_CUT.of(problem.graph.n_edges) if is_small(problem) else 0.0
    delay = work.HEAD_START if rival is _Rival.NONE else work.RIVALS_HEAD_START
    if rival is _Rival.BETTER:
        allowed = work.BRANCH_AND_CUT_AS_A_LAST_RESORT if relative_size(problem) <= TINY else 0.0
        delay = math.inf
    elif is_a_signed_cut(problem):
        delay = 0.0
    return Plan(
        work=allowed,
        has_shortcut=False,
        delay=delay,
        gaining_priority=rival.value,
        idle_priority=rival.value,
    )


def _rival(problem: Problem) -> _Rival:
    canonical = problem.canonical
    if problem.is_set:
        if canonical.connected or canonical.has_pairs:
            return _Rival.NONE
        if problem.is_one_cut_and_mass or _is_dense_and_quadratic(problem):
            return _Rival.BETTER
        is_quadratic = SEMIDEFINITE.applies(problem, is_timed=False) and not is_sparse(problem)
        return _Rival.EQUAL if has_a_second_mass(problem) or is_quadratic else _Rival.NONE

    is_priced = problem.features in branch_and_price.SUPPORTS and branch_and_price.can_price(
        problem
    )
    if not is_priced:
        return _Rival.NONE
    # Equal shares of all labels cut nothing and meet any balance, so labels then bound little.
    is_linear = isinstance(canonical.objective, Sum) and not canonical.slacks
    return _Rival.EQUAL if is_linear or n_pair_variables(problem) < math.inf else _Rival.BETTER


def _is_dense_and_quadratic(problem: Problem) -> bool:
    """Tell whether the semidefinite tree holds the whole problem, on a graph that suits it."""
    is_dense = problem.graph.n_edges >= DENSE_SHARE * math.comb(problem.graph.n_nodes, 2)
    has_other_slacks = len(mass_limits(problem, may_be_signed=True)) < len(problem.canonical.slacks)
    return is_dense and not has_other_slacks and SEMIDEFINITE.applies(problem, is_timed=False)
