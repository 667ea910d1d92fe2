"""Check that each leaf's prices add up to the bound, and that no part costs less than its price.

Every partition respects the decisions of some leaf. Its k parts then cost at least π(V) + k·σ.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.certificate.branching import Branching, Leaf, leaves
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.fields import are_indices
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.form import SUPPORTS
from graphseg.solve.methods.lagrangian.check import Priced, check_prices
from graphseg.solve.methods.lagrangian.pairs import decided_pairs, one_part
from graphseg.solve.parallel.sharing import check_leaves


class PriceTree(NamedTuple):
    """A Ryan-Foster tree. Decision u·n + v puts two nodes apart, and then together.

    Each leaf, by its number, has prices at which no part has a negative reduced cost.
    """

    tree: Branching
    leaves: dict[int, Priced]

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check each leaf's total, and then its prices for the parts that its decisions admit."""
        found = priced_leaves(problem, self.tree, self.leaves)
        with_prices = ((leaf, self.leaves[leaf.number]) for leaf in found)
        check_leaves(_check_leaves, (problem, claim), with_prices)


def _check_leaves(shared: tuple[Problem, float], some: Iterable[tuple[Leaf, Priced]]) -> None:
    problem, claim = shared
    part = one_part(problem)
    for leaf, priced in some:
        bound = problem.rounded_up(least_total(problem, priced))
        require(bound >= claim, "the prices add up to less than the bound")
        check_prices(part, priced, decided_pairs(problem, leaf.path))


def priced_leaves(problem: Problem, tree: Branching, prices: dict[int, Priced]) -> Iterator[Leaf]:
    """Yield the leaves, and check that each has prices and decides on pairs of nodes."""
    n_nodes = problem.graph.n_nodes
    require(are_indices(tree.decisions, n_nodes**2), "a decision is on no pair of nodes")
    for leaf in leaves(tree):
        has_prices = leaf.number in prices and _prices_each_node(prices[leaf.number], n_nodes)
        require(has_prices, "a leaf has no prices that fit")
        yield leaf


def _prices_each_node(priced: Priced, n_nodes: int) -> bool:
    """Tell whether there is a finite price for each node, and for a part."""
    if priced.nodes is None or priced.nodes.shape != (n_nodes,):
        return False
    return bool(np.isfinite(priced.nodes).all() and np.isfinite(priced.base))


def least_total(problem: Problem, priced: Priced) -> Fraction:
    """Return the least π(V) + k·σ. If k is free, that is at one end of its range."""
    assert priced.nodes is not None
    counts = [problem.n_parts] if problem.n_parts else [1, problem.graph.n_nodes]
    return exact_sum(priced.nodes) + min(count * Fraction(priced.base) for count in counts)
