"""Check that each leaf's prices add up to the bound, and that no part costs less than its price.

Every partition respects the decisions of some leaf. Its k parts then cost at least π(V) + k·σ.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.certificate.branching import Branching, leaves
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.form import SUPPORTS
from graphseg.solve.methods.lagrangian.check import Priced, check_prices
from graphseg.solve.methods.lagrangian.pairs import decided_pairs, one_part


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
        n_nodes = problem.graph.n_nodes
        part = one_part(problem)
        for number, path in leaves(self.tree):
            has_prices = number in self.leaves and prices_each_node(self.leaves[number], n_nodes)
            is_of_pairs = all(0 <= decision < n_nodes**2 for decision, _ in path)
            require(has_prices and is_of_pairs, "a leaf has no prices that fit")
            priced = self.leaves[number]
            bound = problem.rounded_up(least_total(problem, priced))
            require(bound >= claim, "the prices add up to less than the bound")
            check_prices(part, priced, decided_pairs(problem, path))


def prices_each_node(priced: Priced, n_nodes: int) -> bool:
    """Tell whether there is a finite price for each node, and for a part."""
    if priced.nodes is None or priced.nodes.shape != (n_nodes,):
        return False
    return bool(np.isfinite(priced.nodes).all() and np.isfinite(priced.base))


def least_total(problem: Problem, priced: Priced) -> Fraction:
    """Return the least π(V) + k·σ. If k is free, that is at one end of its range."""
    assert priced.nodes is not None
    counts = [problem.n_parts] if problem.n_parts else [1, problem.graph.n_nodes]
    return exact_sum(priced.nodes) + min(count * Fraction(priced.base) for count in counts)
