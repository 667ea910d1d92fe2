"""Which sets may be parts, and what they cost at least, for many sets at once.

The checker uses this file too. Its one rule is that no part is refused, and no cost overstated. A
set that is wrongly let through only costs time, since each partition is judged in exact arithmetic.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.numerics.rounding import EPSILON, Interval, enclose
from graphseg.graph.components import components
from graphseg.solve.core.intervals import Ranges
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.summands import Summands
from graphseg.solve.methods.lagrangian.check import Priced, subproblems
from graphseg.solve.methods.lagrangian.connectivity import connectivity_of
from graphseg.solve.methods.lagrangian.pairs import decided_pairs, one_part
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.lagrangian.subproblem import Subproblem
from graphseg.solve.methods.listing.ranges import curved_limits

# Beyond one for each node, a reduced cost allows for so many roundings.
SPARE_ROUNDINGS = 8


class Columns(NamedTuple):
    """Parts, with lower bounds on their reduced costs."""

    masks: Mask
    costs: Floats

    @classmethod
    def in_order(cls, n_nodes: int, batches: list["Columns"]) -> "Columns":
        """Join some batches, with the cheapest part first."""
        masks = np.vstack([np.zeros((0, n_nodes), bool), *(each.masks for each in batches)])
        costs = np.concatenate([np.zeros(0), *(each.costs for each in batches)])
        order = np.argsort(costs, kind="stable")
        return cls(masks[order], costs[order])

    def below(self, limit: float) -> "Columns":
        """Keep the parts that may cost less than a limit."""
        is_kept = self.costs < limit
        return Columns(self.masks[is_kept], self.costs[is_kept])

    def as_words(self) -> Array:
        """Return each part as the bits of a few 64-bit words."""
        packed = np.packbits(self.masks, axis=1)
        padded = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])
        return np.ascontiguousarray(padded).view(np.uint64)


class Parts:
    """The parts that one branch of a partition's problem admits."""

    def __init__(self, problem: Problem, path: list[tuple[int, int]]) -> None:
        """Read the problem of one part, and what the seeds and the decisions ask of it."""
        self.problem = problem
        self.part = one_part(problem)
        self.pairs = decided_pairs(problem, path)
        self.connectivity = connectivity_of(problem, curved_limits(problem))
        self._cuts = [Summands(terms) for terms in self.part.linear.cuts]
        self._masses = [Summands(terms) for terms in self.part.linear.masses]

    def subproblems(self, priced: Priced, depth: float) -> Iterator[Subproblem]:
        """Yield inequalities, of which each part with a reduced cost below a depth fails one."""
        raised = float(enclose(Fraction(priced.base) + Fraction(depth)).high)
        for each in subproblems(self.part, priced._replace(base=raised), self.pairs):
            convex = (*curved_limits(self.problem), *each.convex)
            yield each._replace(convex=convex, connectivity=self.connectivity)

    def admits(self, masks: Mask) -> Mask:
        """Tell which sets are not trivial, respect the pairs, and are as connected as they must."""
        ones, others = self.pairs.together.T
        is_admitted = masks.any(axis=1) & ~(self.part.proper & masks.all(axis=1))
        is_admitted &= (masks[:, ones] == masks[:, others]).all(axis=1)
        is_admitted &= (masks[:, self.pairs.apart].sum(axis=2) <= 1).all(axis=1)
        is_admitted &= masks[:, self.pairs.seeds].sum(axis=1) <= 1

        graph, canonical = self.part.graph, self.part.canonical
        for constraint in canonical.connected:
            counts = canonical.connecting_edges(constraint)
            sides = masks ^ constraint.complemented
            is_admitted &= _count_pieces(sides, graph.tails[counts], graph.heads[counts]) <= 1
        return np.asarray(is_admitted)

    def priced(self, masks: Mask, prices: Prices) -> Columns:
        """Bound the reduced cost of each set. That of one which is no part may be +inf."""
        assert prices.nodes is not None
        if not len(masks):
            return Columns(masks, np.zeros(0))
        costs = self.part.linear.enclose(self.part.canonical.formula, self._ranges(masks)).low
        costs = np.where(self.admits(masks), costs, np.inf)
        sizes = abs(prices.nodes).sum() + abs(prices.base) + np.where(costs < np.inf, abs(costs), 0)
        errors = (masks.shape[1] + SPARE_ROUNDINGS) * EPSILON * sizes
        return Columns(masks, costs - (masks @ prices.nodes + prices.base) - errors)

    def _ranges(self, masks: Mask) -> Ranges:
        network = self.part.linear.network
        has_tail, has_head = masks.T[network.tails], masks.T[network.heads]
        is_cut = has_tail & ~has_head if network.directed else has_tail != has_head
        return Ranges(
            cuts=[_sums(cut, is_cut) for cut in self._cuts],
            inside=[_sums(mass, masks.T) for mass in self._masses],
            outside=[_sums(mass, ~masks.T) for mass in self._masses],
        )


def _sums(summands: Summands, is_counted: Mask) -> Interval:
    """Enclose the sum of the terms that each column counts. With an infinite one there is none."""
    sums = summands.finite @ is_counted
    low, high, _ = summands.widened(sums, sums)
    is_infinite = is_counted[np.isinf(summands.terms)].any(axis=0)
    return Interval(np.where(is_infinite, np.inf, low), np.where(is_infinite, np.inf, high))


def _count_pieces(masks: Mask, tails: Array, heads: Array) -> Array:
    """Count the components of each set, in one graph that has a copy of the nodes for each."""
    n_sets, n_nodes = masks.shape
    rows, edges = np.nonzero(masks[:, tails] & masks[:, heads])
    component = components(masks.size, rows * n_nodes + tails[edges], rows * n_nodes + heads[edges])
    # Components are numbered as they appear, and each node outside a set is one of its own.
    numbers = component.reshape(n_sets, n_nodes)
    return np.asarray(numbers.max(axis=1) - numbers[:, 0] + 1 - (~masks).sum(axis=1))
