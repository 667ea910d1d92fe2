"""The standard form: any problem with a term that can only be called."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem

SUPPORTS = (
    Feature.SET
    | Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.UNARY_TERMS
    | Feature.COUPLING
    | Feature.BLACK_BOX
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.COUPLED_INEQUALITIES
    | Feature.PAIRS
    | Feature.MAXIMUM_OVER_PARTS
    | Feature.LABEL_LIMITS
)


def accepts(problem: Problem) -> bool:
    """Tell whether the objective or a constraint is no formula in cuts and masses."""
    return problem.is_opaque
