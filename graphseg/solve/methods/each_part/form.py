"""The standard form: a sum over the parts, each of which pays the same formula."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.pairwise.form import is_a_potts_model

SUPPORTS = (
    Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.UNARY_TERMS
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.PAIRS
    | Feature.LABEL_LIMITS
)


def accepts(problem: Problem) -> bool:
    """Tell whether the bound is of use. That of a Potts model's dual is never lower."""
    return not is_a_potts_model(problem)
