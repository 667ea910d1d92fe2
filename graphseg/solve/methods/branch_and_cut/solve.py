"""Choose an encoding, grow the tree of each of its models, and state their bound at each pause."""

from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array
from graphseg._counts import counted
from graphseg._progress import report_figures
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, at_each_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import MAX_DEFAULT_PAIRS
from graphseg.solve.method import Attempt, Bounding, Method, pauses
from graphseg.solve.methods.branch_and_cut.check import LinearTrees
from graphseg.solve.methods.branch_and_cut.cutting_planes import CuttingPlanes, models_of
from graphseg.solve.methods.branch_and_cut.form import (
    MAX_DEFAULT_LABEL_VARIABLES,
    SUPPORTS,
    TIMED_FACTOR,
    accepts,
    n_label_variables,
    n_pair_variables,
    node_costs,
)
from graphseg.solve.methods.branch_and_cut.model.program import UnmodelledError
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.methods.branch_and_cut.planning import plan
from graphseg.solve.tree import Tree

# A plunge goes on while its bounds lie within this share of the gap.
PLUNGE = 0.5
# A tree stops when its proof holds so many numbers, which take about 600 MB.
MAX_CERTIFICATE_SIZE = 50_000_000


def branch_and_cut(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Raise a bound, and improve the best labels, until they meet.

    Pairs go first, since their program is lighter. Labels hold what pairs leave out.
    """
    order = _order(problem)
    by_pairs = n_pair_variables(problem)
    by_labels = n_label_variables(problem)
    are_labels_few = by_labels <= MAX_DEFAULT_LABEL_VARIABLES
    is_constrained = bool(problem.canonical.slacks or problem.canonical.connected)
    are_pairs_needless = are_labels_few and problem.is_set and is_constrained
    if by_pairs <= TIMED_FACTOR * MAX_DEFAULT_PAIRS and not are_pairs_needless:
        is_root_enough = are_labels_few and not problem.is_set
        yield from _grow(Recipe(True, order), by_pairs, is_root_enough, best, budget)
    if by_labels <= TIMED_FACTOR * MAX_DEFAULT_LABEL_VARIABLES:
        if not are_labels_few:
            yield from pauses(budget.wait_for_extra_time())
        yield from _grow(Recipe(False, order), by_labels, False, best, budget)


def _grow(
    recipe: Recipe, n_variables: float, is_root_enough: bool, best: Incumbent, budget: Budget
) -> Iterator[Attempt]:
    """Grow the tree of each of a recipe's models."""
    yield from pauses(budget.wait_for(work.linear_model(n_variables)))
    budget.charge(work.linear_model(n_variables))
    try:
        n_models = len(models_of(best.problem, recipe))
        relaxations = [CuttingPlanes(recipe, number, best) for number in range(n_models)]
    except UnmodelledError:
        return
    trees = [Tree(relaxation, best, PLUNGE) for relaxation in relaxations]

    def attempt() -> Attempt:
        bound = min(tree.bound for tree in trees)
        if bound <= best.lower_bound:
            return Attempt()
        proofs = tuple(map(CuttingPlanes.certificate, relaxations, trees))
        branches = counted(sum(len(proof.leaves) for proof in proofs), "branch")
        proof = f"linear programs give the bound, in a tree of {branches}"
        return Attempt(None, bound, proof, LinearTrees(*recipe, proofs))

    for tree, relaxation in zip(trees, relaxations, strict=True):
        while tree.can_grow and relaxation.certificate_size < MAX_CERTIFICATE_SIZE:
            yield from at_each_pause(tree.process(budget), attempt)
            report_figures(best.value, max(best.lower_bound, min(each.bound for each in trees)))
            if is_root_enough:
                break
    yield attempt()


def _order(problem: Problem) -> Array:
    """Put first the nodes that are likeliest to be in a set, or else the heaviest."""
    costs = node_costs(problem)
    by_degree = -problem.graph.degrees
    return np.lexsort([by_degree] if costs is None else [by_degree, costs])


BRANCH_AND_CUT = Method(
    name="branch and cut",
    run=branch_and_cut,
    accepts=accepts,
    promise="EXACT if it ends within its work or time_limit, else BOUNDED",
    key="branch_and_cut",
    supports=SUPPORTS,
    plan=plan,
    bounding=Bounding.USES_CONSTRAINTS,
)
