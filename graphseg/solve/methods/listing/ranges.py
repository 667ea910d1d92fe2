"""What interval arithmetic says of all parts: the range of each mass, and the most that they cost.

The checker uses this file too, so every range is rounded outwards.
"""

import math

import numpy as np

from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import Interval, enclose
from graphseg.costs.numerics.summation import exact_sum
from graphseg.costs.operators import apply_interval
from graphseg.solve.core.intervals import Ranges
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.summands import Summands
from graphseg.solve.methods.lagrangian.subproblem import ConvexTerm

# A range is divided into so many cells, to rule out the outer ones, and that so often.
N_CELLS = 4096
N_NARROWINGS = 3
# The ceiling is raised by this share, for the rounding of a product.
CEILING_MARGIN = 1e-9


@standard_form
def curved_limits(problem: Problem) -> list[ConvexTerm]:
    """Return the limits on masses from constraints that are not linear, such as |m - a| ≤ b.

    Each is a term that is 0 within its range.
    """
    slacks = [slack for slack in problem.canonical.slacks if not isinstance(slack, Sum)]
    if not slacks:
        return []
    widest = _widest_ranges(problem)
    limits = []
    for column, mass in enumerate(problem.linear.masses):
        whole = low, high = widest.inside[column][:2]
        for _ in range(N_NARROWINGS):
            ends = np.linspace(low, high, N_CELLS + 1)
            inside = Interval(ends[:-1], ends[1:])
            outside = apply_interval("-", enclose(exact_sum(mass)), inside)
            ranges = widest.with_mass(column, inside, outside)
            may_hold = np.ones(N_CELLS, bool)
            for slack in slacks:
                span = problem.linear.enclose(slack, ranges)
                may_hold &= (span.low < np.inf) & (span.high >= 0)
            if may_hold.any():
                low, high = inside.low[may_hold][0], inside.high[may_hold][-1]
        if (low, high) != whole:
            xs = np.unique([low, high])
            limits.append(ConvexTerm(mass, xs, np.zeros(len(xs))))
    return limits


@standard_form
def ceiling(problem: Problem) -> float:
    """Return more than any partition costs that has a cost. It may be +inf."""
    span = problem.linear.enclose(problem.canonical.objective, _widest_ranges(problem))
    n_parts = problem.n_parts or (problem.graph.n_nodes if span.high > 0 else 1)
    total = n_parts * float(span.high)
    return total + CEILING_MARGIN * (abs(total) or 1) if math.isfinite(total) else math.inf


def _widest_ranges(problem: Problem) -> Ranges:
    """Return ranges that hold every set with a cost. It cuts no infinite edge, and has a node."""
    masses = problem.linear.masses
    outside = [Summands(mass).span for mass in masses]
    inside = [
        span._replace(low=mass.min()) if mass.min() > 0 else span
        for span, mass in zip(outside, masses, strict=True)
    ]
    return Ranges([Summands(cut).span for cut in problem.linear.cuts], inside, outside)
