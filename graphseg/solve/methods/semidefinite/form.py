"""The standard form: a ratio of quadratic forms, or else a function of one cut and one mass."""

from graphseg.costs.compile.linear import CUT
from graphseg.costs.compile.sums import Sum
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.semidefinite.plane import Plane, as_plane
from graphseg.solve.methods.semidefinite.polynomials import Variable
from graphseg.solve.methods.semidefinite.ratios import Ratio, as_ratio
from graphseg.solve.methods.semidefinite.signs import Signs

SUPPORTS = (
    Feature.SET | Feature.SEEDS | Feature.DIRECTED | Feature.INEQUALITIES | Feature.CONNECTIVITY
)

# A polynomial in more cuts and masses than this takes too long to multiply out.
MAX_VARIABLES = 12
# The two sides of a decision on a sign: against the anchor, and with it.
OUTSIDE = 0
INSIDE = 1


def read_form(problem: Problem) -> Ratio | Plane | None:
    """Return the objective's form, which holds on to the matrices that it builds."""
    if problem.is_opaque:
        return None
    sums = (leaf for leaf in problem.canonical.objective.leaves() if isinstance(leaf, Sum))
    multiples = (each for total in sums for each in problem.linear.combinations[total].multiples)
    variables = sorted({Variable(each.kind == CUT, each.column) for each in multiples})
    if len(variables) > MAX_VARIABLES:
        return None
    signs = Signs(problem)
    return as_ratio(signs, variables) or as_plane(signs, variables)
