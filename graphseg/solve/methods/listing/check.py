"""List the parts below a depth, and judge every partition within the gap of the prices' total.

No reduced cost is negative, and a part that is not listed has at least the depth. So a partition
within twice the depth has at most one such part. It is a cover by listed parts, or a packing of
them whose remainder is that part.

The list comes from the Lagrangian checker, which recomputes the bound of each branch. Beside what
that trusts, this one shares `parts`, `ranges` and `lagrangian.connectivity` with the solver.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.numerics.rounding import EPSILON, Exact
from graphseg.solve.certificate.branching import Branching, Leaf
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.check import least_total, priced_leaves
from graphseg.solve.methods.lagrangian.check import Priced, require_flows_to_price
from graphseg.solve.methods.lagrangian.check_branches import unproved_sets
from graphseg.solve.methods.listing.check_covers import REMAINDER, packings
from graphseg.solve.methods.listing.form import SUPPORTS
from graphseg.solve.methods.listing.parts import Columns, Parts
from graphseg.solve.methods.listing.ranges import ceiling
from graphseg.solve.parallel.sharing import check_leaves

# The tree hands over so many sets at a time.
SETS_PER_BATCH = 2000


class ListedParts(NamedTuple):
    """The parts whose reduced costs are below `depth` show all partitions within `gap`."""

    priced: Priced
    depth: float
    gap: float

    def bound(self, parts: Parts) -> Exact:
        """Return the least cost of the partitions beyond the gap; +inf if there can be none."""
        least = least_total(parts.problem, self.priced) + Fraction(self.gap)
        return math.inf if least >= ceiling(parts.problem) else parts.problem.rounded_up(least)

    def check(self, parts: Parts, claim: float) -> None:
        """Check the partitions beyond the gap, then the covers, and then the remainders."""
        problem = parts.problem
        require(0 <= self.gap <= 2 * self.depth < math.inf, "the list is too shallow for its gap")
        require_flows_to_price(parts.part, self.priced)
        require(self.bound(parts) >= claim, "the gap ends below the bound")

        columns = self.listed(parts)
        limit = widened(self.gap, problem)
        for labels, _ in packings(parts, columns, limit, leaves_a_part=False):
            _judge(problem, labels, claim)

        if self.gap > self.depth:
            of_others = widened(self.gap - self.depth, problem)
            for labels, totals in packings(parts, columns, of_others, leaves_a_part=True):
                remainders = parts.priced(labels == REMAINDER, self.priced.prices)
                _judge(problem, labels[totals + remainders.costs < limit] - REMAINDER, claim)

    def listed(self, parts: Parts) -> Columns:
        """Return the parts below the depth, and check that none has a negative reduced cost."""
        batches = []
        for subproblem in parts.subproblems(self.priced, self.depth):
            for masks in unproved_sets(subproblem, SETS_PER_BATCH):
                found = parts.priced(masks, self.priced.prices)
                require((found.costs >= 0).all(), "a part may cost less than its price")
                batches.append(found.below(self.depth))
        return Columns.in_order(parts.problem.graph.n_nodes, batches)


class ListingTree(NamedTuple):
    """A Ryan-Foster tree, as in branch and price, with a list for each leaf by its number."""

    tree: Branching
    leaves: dict[int, ListedParts]

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check each leaf, for the parts that its decisions admit."""
        prices = {number: leaf.priced for number, leaf in self.leaves.items()}
        found = priced_leaves(problem, self.tree, prices)
        with_lists = ((leaf, self.leaves[leaf.number]) for leaf in found)
        check_leaves(_check_lists, (problem, claim), with_lists)


def _check_lists(shared: tuple[Problem, float], some: Iterable[tuple[Leaf, ListedParts]]) -> None:
    problem, claim = shared
    for leaf, listed in some:
        listed.check(Parts(problem, leaf.path), claim)


def widened(limit: float, problem: Problem) -> float:
    """Return what a sum of reduced costs stays below in floats, if it truly is below a limit."""
    return limit * (1 + 2 * EPSILON * (problem.graph.n_nodes + 1))


def _judge(problem: Problem, partitions: Array, claim: float) -> None:
    """Check in exact arithmetic the cost of each row of labels, whose parts respect the seeds."""
    for labels in partitions.astype(np.int64):
        if problem.n_parts in (None, labels.max() + 1):
            require(problem.exact_value(labels) >= claim, "listed parts make a cheaper partition")
