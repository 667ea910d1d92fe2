"""The constraints that keep a mass within a range, such as ``volume() <= 100``."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from graphseg._arrays import Floats
from graphseg.costs.basis import CUT, INSIDE
from graphseg.costs.sums import Sum
from graphseg.solve.bounds.ranges import Column
from graphseg.solve.problem import Problem

# Far more than any rounding in a limit, or in a sum that is compared with it.
MARGIN = 1e-9


class Limit(NamedTuple):
    """No set whose mass is outside this range meets the constraints. No term is negative."""

    mass: Floats
    least: float
    most: float


def mass_limits(problem: Problem) -> Iterator[Limit]:
    """Yield a range for each constraint that is linear in one mass."""
    for slack in problem.normal.slacks:
        if not isinstance(slack, Sum):
            continue
        span, multiples, _ = problem.basis.combinations[slack]
        if len(multiples) != 1 or multiples[0].kind == CUT:
            continue
        kind, column, factor, _ = multiples[0]
        mass = Column(problem.basis.masses[column])
        if mass.is_signed:
            continue
        total = float(mass.terms.sum())
        edge = -float(span.high) / factor
        edge, rises = (edge, factor > 0) if kind == INSIDE else (total - edge, factor < 0)
        edge += (-MARGIN if rises else MARGIN) * (total + abs(edge))
        if mass.step and abs(edge) < 2 * total:
            edge = mass.step * (math.ceil if rises else math.floor)(edge / mass.step)
        yield Limit(mass.terms, edge, math.inf) if rises else Limit(mass.terms, 0, edge)
