"""Grow the tree, whose root is mostly enough, and report its bound as that rises."""

import math
from collections.abc import Iterator

from graphseg._counts import counted
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, at_each_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.methods.branch_and_price.form import is_small
from graphseg.solve.methods.listing.branch import ListingRelaxation
from graphseg.solve.methods.listing.check import ListingTree
from graphseg.solve.methods.listing.form import SUPPORTS, accepts, has_even_parts
from graphseg.solve.tree import Tree

# The priority for even parts of a small graph, which other methods seldom prove late, and else.
PRIORITY_FOR_DISTRICTS = 4.0
PRIORITY_OTHERWISE = 0.3


def by_listing(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Find the best partition and prove it, or prove that there is none."""
    graph = problem.graph
    yield from pauses(budget.wait_for(work.first_master(graph.n_nodes, graph.n_edges)))
    tree = Tree(ListingRelaxation(best), best)
    yield from at_each_pause(tree.grow(budget), lambda: _attempt(tree))
    yield _attempt(tree)


def _attempt(tree: Tree) -> Attempt:
    if tree.bound == -math.inf:
        return Attempt()
    certificate = ListingTree(tree.branching(), tree.witnesses())
    branches = counted(len(certificate.leaves), "branch")
    proof = f"the connected parts that the dual prices leave were all tried, in {branches}"
    return Attempt(None, tree.bound, proof, certificate)


def plan(problem: Problem) -> Plan:
    """Give the faster pricing of branch and price a start. A larger graph needs a time limit."""
    is_districting = is_small(problem) and has_even_parts(problem)
    priority = PRIORITY_FOR_DISTRICTS if is_districting else PRIORITY_OTHERWISE
    return Plan(
        work=work.LISTING if is_small(problem) else 0.0,
        has_shortcut=False,
        delay=work.LISTING_HEAD_START,
        gaining_priority=priority,
        idle_priority=priority,
    )


LISTING = Method(
    name="a list of connected parts",
    run=by_listing,
    accepts=accepts,
    promise="EXACT if it ends within its work or time_limit, else BOUNDED",
    key="listing",
    supports=SUPPORTS,
    plan=plan,
    bounding=Bounding.USES_CONSTRAINTS,
)
