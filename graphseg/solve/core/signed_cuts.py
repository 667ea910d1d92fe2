"""Signed cuts, on which flows fail and cycle inequalities succeed. Several plans depend on that."""

from graphseg.costs.compile.sums import Sum
from graphseg.solve.core.problem import Problem, standard_form

# The most edges, or other pairs of nodes, on which branch and cut runs by default.
MAX_DEFAULT_PAIRS = 16_000


@standard_form
def is_a_signed_cut(problem: Problem) -> bool:
    """Tell whether the cost is masses plus a sum over the cut edges, of which some are rewarded."""
    objective = problem.canonical.objective
    if not problem.is_undirected or problem.unary.size or not isinstance(objective, Sum):
        return False
    if problem.is_set:
        return bool(problem.canonical.reducer.energy_below(objective).cut.min(initial=0) < 0)
    return problem.cut_weights is not None and bool(problem.cut_weights.min(initial=0) < 0)
