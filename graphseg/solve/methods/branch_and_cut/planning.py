"""When branch and cut runs, and with what share of the work. That depends on its rivals."""

import enum
import math

from graphseg.costs.compile.sums import Sum
from graphseg.solve.core import work
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import is_a_signed_cut
from graphseg.solve.method import Plan
from graphseg.solve.methods.branch_and_cut.form import is_small, n_pair_variables
from graphseg.solve.methods.branch_and_price import form as branch_and_price
from graphseg.solve.methods.lagrangian.form import has_a_second_mass


class _Rival(enum.Enum):
    """How a tree of flows compares on a problem. Each value is branch and cut's priority."""

    NONE = 4.0
    EQUAL = 1.0
    BETTER = 0.15


def plan(problem: Problem) -> Plan:
    """Let a rival begin. Run beside a better one, or on a large graph, only under a time limit."""
    rival = _rival(problem)
    is_wanted = is_small(problem) and rival is not _Rival.BETTER
    delay = work.HEAD_START if rival is _Rival.NONE else work.RIVALS_HEAD_START
    return Plan(
        work=work.BRANCH_AND_CUT.of(problem.graph.n_edges) if is_wanted else 0.0,
        has_shortcut=False,
        delay=0.0 if is_a_signed_cut(problem) else delay,
        gaining_priority=rival.value,
        idle_priority=rival.value,
    )


def _rival(problem: Problem) -> _Rival:
    canonical = problem.canonical
    if problem.is_set:
        if canonical.connected or canonical.has_pairs:
            return _Rival.NONE
        if problem.is_one_cut_and_mass:
            return _Rival.BETTER
        return _Rival.EQUAL if has_a_second_mass(problem) else _Rival.NONE

    is_priced = problem.features in branch_and_price.SUPPORTS and branch_and_price.can_price(
        problem
    )
    if not is_priced:
        return _Rival.NONE
    # Equal shares of all labels cut nothing and meet any balance, so labels then bound little.
    is_linear = isinstance(canonical.objective, Sum) and not canonical.slacks
    return _Rival.EQUAL if is_linear or n_pair_variables(problem) < math.inf else _Rival.BETTER
