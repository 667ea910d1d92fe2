"""The constraints that keep a mass within a range, such as ``volume() <= 100``.

Such a constraint has the slack c + a·mass(S), or the same on the complement of S. So it limits the
mass on one side, at -c/a.
"""

import math
from typing import NamedTuple

from graphseg._arrays import Floats
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.linear import CUT, INSIDE, LinearTerms
from graphseg.costs.compile.sums import Sum
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.summands import Summands

# A limit is widened by this share: far more than any rounding in it, or in a sum compared with it.
LIMIT_MARGIN = 1e-9
# A partition is balanced if a part must have less than this times an even share of some mass,
BALANCED_BELOW = 1.5
# or more than this times an even share.
BALANCED_ABOVE = 0.6


class Limit(NamedTuple):
    """No set whose mass is outside this range meets the constraints."""

    mass: Floats
    low: float
    high: float
    column: int  # among the masses of the linear terms that it was read from
    position: int  # among the slacks
    is_signed: bool  # whether some node has a negative mass


def mass_limits(problem: Problem, may_be_signed: bool = False) -> list[Limit]:
    """Return a range for each constraint that is linear in one mass."""
    return [limit for limit in _all_limits(problem) if may_be_signed or not limit.is_signed]


@standard_form
def node_limits(problem: Problem) -> list[Limit]:
    """Return the `mass_limits` on the graph's own nodes, which need no gadgets for any groups."""
    if not problem.canonical.groups:
        return mass_limits(problem)
    limits = _on_own_nodes(problem, problem.canonical.slacks)
    return [limit for limit in limits if not limit.is_signed]


@standard_form
def label_limits(problem: Problem) -> list[list[Limit]]:
    """Return the ranges that each label has of its own, if any has."""
    return [_on_own_nodes(problem, slacks) for slacks in problem.label_slacks]


@standard_form
def is_balanced(problem: Problem) -> bool:
    """Tell whether a limit keeps the parts of a partition near an even share, or their own."""
    if problem.is_as_written or problem.is_opaque:
        return False
    if problem.label_slacks:
        return True
    n_parts = problem.n_parts or 1
    for limit in node_limits(problem):
        total = limit.mass.sum()
        if limit.high * n_parts < BALANCED_BELOW * total:
            return True
        if limit.low * n_parts > BALANCED_ABOVE * total:
            return True
    return False


@standard_form
def limit_tightness(problem: Problem) -> float:
    """Return the share of its tightest upper limit that an even part takes; 1 if there is none."""
    by_label = label_limits(problem)
    if by_label and len(set(map(len, by_label))) == 1:
        by_mass = zip(*by_label, strict=True)
        fills = (limits[0].mass.sum() / sum(x.high for x in limits) for limits in by_mass)
        return float(max(fills, default=1.0))
    n_parts = problem.n_parts or 1
    upper_limits = (limit for limit in node_limits(problem) if 0 < limit.high < math.inf)
    return max((limit.mass.sum() / n_parts / limit.high for limit in upper_limits), default=1.0)


@standard_form
def is_a_balanced_cut(problem: Problem) -> bool:
    """Tell whether the parts are balanced, and pay for nothing but their cuts or groups."""
    objective = problem.canonical.objective
    if not (isinstance(objective, Sum) and is_balanced(problem)):
        return False
    if problem.canonical.groups:  # their masses add up to the same in every partition
        return True
    multiples = problem.linear.combinations[objective].multiples
    return all(multiple.kind == CUT for multiple in multiples)


@standard_form
def _all_limits(problem: Problem) -> list[Limit]:
    slacks = enumerate(problem.canonical.slacks)
    limits = (_as_limit(problem.linear, x, place) for place, x in slacks if isinstance(x, Sum))
    return [limit for limit in limits if limit is not None]


def _on_own_nodes(problem: Problem, slacks: tuple[Cost, ...]) -> list[Limit]:
    limits = (
        _as_limit(problem.linear_without_groups, slack, position)
        for position, slack in enumerate(slacks)
        if isinstance(slack, Sum) and not any(side.atom.form.groups for side in slack.terms)
    )
    return [limit for limit in limits if limit is not None]


def _as_limit(linear: LinearTerms, slack: Sum, position: int) -> Limit | None:
    """Solve a slack for its mass, if it is linear in just one."""
    combination = linear.combinations.get(slack)
    if combination is None or len(combination.multiples) != 1:
        return None
    (multiple,) = combination.multiples
    if multiple.kind == CUT:
        return None

    mass = Summands(linear.masses[multiple.column])
    end = -float(combination.constant.high) / multiple.factor
    if multiple.kind == INSIDE:
        is_lower = multiple.factor > 0
    else:
        end = float(mass.terms.sum()) - end
        is_lower = multiple.factor < 0
    end = _with_margin(end, is_lower, mass)

    least = -math.inf if mass.is_signed else 0
    return Limit(
        mass=mass.terms,
        low=end if is_lower else least,
        high=math.inf if is_lower else end,
        column=multiple.column,
        position=position,
        is_signed=mass.is_signed,
    )


def _with_margin(end: float, is_lower: bool, mass: Summands) -> float:
    """Widen a range at one end. If sums of the mass are exact, narrow it to the next such sum."""
    magnitude = float(abs(mass.terms).sum())
    margin = LIMIT_MARGIN * (magnitude + abs(end))
    end = end - margin if is_lower else end + margin
    is_within_reach = abs(end) < 2 * magnitude
    if not (mass.step and is_within_reach):
        return end
    n_steps = end / mass.step
    return mass.step * (math.ceil(n_steps) if is_lower else math.floor(n_steps))
