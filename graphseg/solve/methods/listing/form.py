"""The standard form: that of branch and price, with parts that must be connected."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.form import can_price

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
