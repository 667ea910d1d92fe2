"""Grow the tree of column generations. Until it ends, prove lower targets at its root."""

import math
from collections.abc import Iterator

from graphseg._counts import counted
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.methods.branch_and_price.check import PriceTree
from graphseg.solve.methods.branch_and_price.form import SUPPORTS, can_price, is_small
from graphseg.solve.methods.branch_and_price.generation import ColumnGeneration
from graphseg.solve.methods.lagrangian.targets import prove_in_stages, prove_wide_gaps
from graphseg.solve.tree import Node, Tree

# The share of the work that goes to lower targets.
TARGETS_SHARE = 0.18


def branch_and_price(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Prove the best partition, or find a better one."""
    graph = problem.graph
    yield from pauses(budget.wait_for(work.first_master(graph.n_nodes, graph.n_edges)))
    generation = ColumnGeneration(best)

    def prove_best(budget: Budget) -> Steps[Attempt]:
        tree = Tree(generation, best)
        yield from tree.grow(budget)
        return _attempt(tree.bound, PriceTree(tree.branching(), tree.witnesses()))

    def prove_target(target: float, budget: Budget) -> Steps[Attempt]:
        root = Node([], -math.inf)
        yield from generation.bound(root, budget, target)
        return _attempt(root.bound, PriceTree(Branching.of_root(), {ROOT: root.witness}))

    if not is_small(problem):
        yield from prove_wide_gaps(prove_target, best, budget)
    yield from prove_in_stages(
        prove_best, prove_target, best, budget, work.BRANCH_AND_PRICE, TARGETS_SHARE
    )


def _attempt(bound: float, certificate: PriceTree) -> Attempt:
    if bound == -math.inf:
        return Attempt()
    branches = counted(len(certificate.leaves), "branch")
    proof = f"no part undercuts the dual prices, in a tree of {branches}"
    return Attempt(None, bound, proof, certificate)


def plan(problem: Problem) -> Plan:
    """Start from a brief search's partition. A larger graph needs a time limit."""
    return Plan(
        work=work.BRANCH_AND_PRICE if is_small(problem) else 0.0,
        has_shortcut=False,
        needs_solution=True,
    )


BRANCH_AND_PRICE = Method(
    name="branch and price",
    run=branch_and_price,
    accepts=can_price,
    promise="EXACT if it ends within its work or time_limit, else BOUNDED",
    key="branch_and_price",
    supports=SUPPORTS,
    plan=plan,
    bounding=Bounding.USES_CONSTRAINTS,
)
