"""A second look at a solution's proof, by code that the methods do not use.

It takes from them only data: a tree of pins, flows, and the numbers that they claim. It shares the
cost's normal form and interval arithmetic, which say what the problem is. A flow may come from
anywhere, since it is checked against its capacities before it counts.
"""

import math

from graphseg._arrays import Mask
from graphseg.costs.rounding import nearest
from graphseg.flow.certificate import CertificateError
from graphseg.solve.evidence import Branching, Enumeration, Evidence, LeastCut, LeastRatio
from graphseg.solve.problem import Problem
from graphseg.solve.tolerance import TOLERANCE, threshold
from graphseg.solve.verify.every_set import check_every_set
from graphseg.solve.verify.one_cut import check_least_cut, check_least_ratio
from graphseg.solve.verify.tree import check_tree


def verify(
    problem: Problem, mask: Mask, value: float, lower_bound: float, evidence: Evidence | None
) -> None:
    """Raise `CertificateError` unless a set has this value, and none is below the bound."""
    if not problem.admits(mask):
        raise CertificateError("the set is trivial, or does not respect the seeds")
    if nearest(problem.normal.value(mask)) != value:
        raise CertificateError(f"{value} is not the cost of the set")
    if lower_bound == -math.inf:
        return
    if not lower_bound <= value:
        raise CertificateError(f"the bound {lower_bound} is above the set's own cost")
    claim = threshold(lower_bound, TOLERANCE)
    match evidence:
        case Enumeration():
            check_every_set(problem, claim)
        case LeastCut(least):
            check_least_cut(problem.relaxed, least, claim)
        case LeastRatio(core, least):
            check_least_ratio(problem.relaxed, core, least, claim)
        case Branching():
            check_tree(problem, evidence, claim)
        case _:
            raise CertificateError("the bound has no evidence")
