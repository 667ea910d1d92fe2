"""The search takes any formula in cuts and masses. `objective` compiles it."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.connectivity import MAX_LAYERS

SUPPORTS = (
    Feature.SET
    | Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.UNARY_TERMS
    | Feature.COUPLING
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.COUPLED_INEQUALITIES
    | Feature.PAIRS
    | Feature.MAXIMUM_OVER_PARTS
    | Feature.LABEL_LIMITS
)


def accepts(problem: Problem) -> bool:
    """Tell whether every term is a formula, and each kind of connecting edge can have a bit."""
    n_layers = len({constraint.attribute for constraint in problem.canonical.connected})
    return not problem.is_opaque and n_layers <= MAX_LAYERS
