"""The standard form: that of branch and price, with parts that must be connected."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.limits import BALANCED_BELOW, is_balanced
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.form import can_price
from graphseg.solve.methods.listing.ranges import curved_limits

SUPPORTS = (
    Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
)


def accepts(problem: Problem) -> bool:
    """Tell whether each part must be connected, and pays a cost that flows can price."""
    is_connected = any(not each.complemented for each in problem.canonical.connected)
    return is_connected and can_price(problem)


def has_even_parts(problem: Problem) -> bool:
    """Tell whether a limit of any form keeps the parts near an even share of some mass."""
    n_parts = problem.n_parts or 1
    return is_balanced(problem) or any(
        0 < limit.xs[-1] * n_parts < BALANCED_BELOW * limit.mass.sum()
        for limit in curved_limits(problem)
    )
