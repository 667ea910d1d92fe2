"""The problems that branch and cut takes, and the size of their programs."""

import math

from graphseg._arrays import Floats
from graphseg.costs.compile.sums import Sum
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.signed_cuts import MAX_DEFAULT_PAIRS, is_a_signed_cut
from graphseg.solve.methods.branch_and_cut.model.pairs import needs_all_pairs
from graphseg.solve.methods.branch_and_cut.model.quadratic import quadratic_cost

SUPPORTS = (
    Feature.SET
    | Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.UNARY_TERMS
    | Feature.PAIRWISE_TERMS
    | Feature.COUPLING
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.COUPLED_INEQUALITIES
    | Feature.PAIRS
    | Feature.MAXIMUM_OVER_PARTS
    | Feature.LABEL_LIMITS
)
# The most variables of an encoding by labels that is tried by default.
MAX_DEFAULT_LABEL_VARIABLES = 6_000
# Under a time limit, a program may be so many times larger.
TIMED_FACTOR = 30
# The most operations and leaves of any one formula.
MAX_FORMULA_LENGTH = 200


def n_label_variables(problem: Problem) -> float:
    """Estimate the size of the encoding by labels, which is infinite if there is none."""
    if problem.n_parts is None:
        return math.inf
    canonical = problem.canonical
    coupled = [problem.coupling.formula, *problem.coupling.terms] if problem.coupling else []
    formulas = [canonical.objective, *canonical.slacks, *coupled]
    if max(len(formula.program) for formula in formulas) > MAX_FORMULA_LENGTH:
        return math.inf
    edges = problem.pairwise
    of_label_pairs = len(edges.weights) * edges.table.size if edges else 0
    n_labels = 1 if problem.is_set else problem.n_parts
    return (problem.graph.n_nodes + problem.n_links) * n_labels + of_label_pairs


def n_pair_variables(problem: Problem) -> float:
    """Estimate the size of the encoding by pairs, which is infinite if it would prove nothing."""
    if is_a_signed_cut(problem) and (problem.is_set or not needs_all_pairs(problem)):
        return problem.graph.n_edges
    is_too_large = problem.graph.n_edges > TIMED_FACTOR * MAX_DEFAULT_PAIRS
    if is_too_large or quadratic_cost(problem) is None:
        return math.inf
    if needs_all_pairs(problem):
        return math.comb(problem.graph.n_nodes, 2)
    # With no reward for cutting, the program would cut only what must be apart.
    is_of_use = problem.cut_weights is None and problem.n_parts is None
    return problem.graph.n_edges if is_of_use or len(problem.canonical.apart) else math.inf


@standard_form
def relative_size(problem: Problem) -> float:
    """Return the size of the smaller encoding, as a share of what is tried by default."""
    by_labels = n_label_variables(problem) / MAX_DEFAULT_LABEL_VARIABLES
    return min(by_labels, n_pair_variables(problem) / MAX_DEFAULT_PAIRS)


def accepts(problem: Problem) -> bool:
    """Tell whether some encoding is small enough to try, given time."""
    return relative_size(problem) <= TIMED_FACTOR


def is_small(problem: Problem) -> bool:
    """Tell whether branch and cut runs by default."""
    return relative_size(problem) <= 1


@standard_form
def node_costs(problem: Problem) -> Floats | None:
    """Return what each node adds by joining a connected set, if its cost is a plain sum."""
    objective = problem.canonical.objective
    if not (problem.is_set and problem.canonical.connected and isinstance(objective, Sum)):
        return None
    return problem.canonical.reducer.energy_below(objective).unary
