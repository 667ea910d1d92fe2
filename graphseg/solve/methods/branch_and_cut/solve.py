"""Choose an encoding, grow the tree of each of its models, and state their bound at each pause."""

import math
from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array
from graphseg._counts import counted
from graphseg.costs.compile.sums import Sum
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.methods.branch_and_cut.check import CutTrees
from graphseg.solve.methods.branch_and_cut.cutting_planes import CuttingPlanes
from graphseg.solve.methods.branch_and_cut.form import (
    MAX_DEFAULT_LABEL_VARIABLES,
    SUPPORTS,
    accepts,
    is_a_signed_cut,
    is_small,
    n_label_variables,
    n_pair_variables,
)
from graphseg.solve.methods.branch_and_cut.model.program import UnmodelledError
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.tree import Tree

IDLE_PRIORITY = 1.0
PLUNGE = 0.5


def branch_and_cut(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Raise a bound, and improve the best labels, until they meet."""
    recipe = Recipe(_prefers_pairs(problem, best), _order(problem))
    n_variables = n_pair_variables(problem) if recipe.is_by_pairs else n_label_variables(problem)
    yield from pauses(budget.wait_for(work.linear_model(int(n_variables))))
    budget.charge(work.linear_model(int(n_variables)))
    try:
        relaxations = [CuttingPlanes(model, best) for model in recipe.models(problem)]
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
        return Attempt(None, bound, proof, CutTrees(recipe, proofs))

    for tree in trees:
        for _ in tree.grow(budget):
            yield attempt()
    yield attempt()


def _prefers_pairs(problem: Problem, best: Incumbent) -> bool:
    if n_pair_variables(problem) == math.inf:
        return False
    if n_label_variables(problem) > MAX_DEFAULT_LABEL_VARIABLES:
        return True
    if not problem.is_set:
        return False
    canonical = problem.canonical
    nothing = np.zeros(problem.graph.n_nodes, bool)
    trivial = min(canonical.value_of(canonical.objective, mask) for mask in (nothing, ~nothing))
    return (
        not (canonical.slacks or canonical.connected)
        and best.exact_value <= trivial
        or best.value == math.inf
        and not canonical.is_constrained
    )


def _order(problem: Problem) -> Array:
    """Put first the nodes that are likeliest to be in a set, or else the heaviest."""
    objective = problem.canonical.objective
    degrees = problem.graph.degrees
    if problem.is_set and isinstance(objective, Sum) and problem.canonical.connected:
        unary = problem.canonical.reducer.energy_below(objective).unary
        return np.lexsort([-degrees, unary])
    return np.argsort(-degrees, kind="stable")


def plan(problem: Problem) -> Plan:
    """Start from a brief search's labels. A larger graph needs a time limit."""
    return Plan(
        work=work.BRANCH_AND_CUT.of(problem.graph.n_edges) if is_small(problem) else 0.0,
        has_shortcut=False,
        delay=0.0 if is_a_signed_cut(problem) else work.HEAD_START,
        idle_priority=IDLE_PRIORITY,
    )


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
