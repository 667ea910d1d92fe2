"""The optima of a graph that is too large for every set to be tried. The solver finds them."""

import math
from collections.abc import Iterable

import numpy as np

from graphseg._arrays import Mask
from graphseg._errors import InfeasibleError
from graphseg.costs.algebra import Cost
from graphseg.costs.numerics.rounding import Interval
from graphseg.graph.core import Graph
from graphseg.solve.api.minimize import minimize
from graphseg.solve.core.tolerance import TOLERANCE, threshold
from graphseg.solve.result import Guarantee
from graphseg.testing.claims import Lambda2, Optimum
from graphseg.testing.screen import Screen
from graphseg.testing.verdict import OpenOptimum


class SolvedScreen(Screen):
    """A screen for a claim about no set, whose optima come from `minimize` and are verified.

    The oracle takes an optimum to be the cost of the best set that was found. Where that was not
    proved, the screen's interval reaches down to the lower bound.
    """

    def __init__(self, graph: Graph, optima: Iterable[Optimum], time_limit: float | None) -> None:
        """Solve for each optimum."""
        super().__init__(graph)
        self.open_optima: dict[Cost, OpenOptimum] = {}
        self._best_sets: dict[Cost, Mask] = {}
        for cost in dict.fromkeys(optimum.cost for optimum in optima):
            self._solve(cost, time_limit)

    def _solve(self, cost: Cost, time_limit: float | None) -> None:
        if any(isinstance(leaf, Optimum | Lambda2) for leaf in cost.leaves()):
            raise ValueError(
                f"on a graph of {self.graph.n_nodes} nodes, an optimum comes from minimize, "
                f"which cannot take the optimum or λ2 in {cost}"
            )
        try:
            solution = minimize(cost, self.graph, time_limit=time_limit)
        except InfeasibleError:  # which has no certificate
            self._best_sets[cost] = np.arange(self.graph.n_nodes) == 0
            self.open_optima[cost] = OpenOptimum(self.graph, cost, -math.inf, math.inf)
            return
        solution.verify()
        self._best_sets[cost] = solution.mask
        if solution.guarantee is not Guarantee.EXACT:
            ends = solution.lower_bound, solution.value
            self.open_optima[cost] = OpenOptimum(self.graph, cost, *ends)

    def _shortlist(self, cost: Cost) -> Mask:
        return self._best_sets[cost][None]

    def _constant(self, leaf: Optimum | Lambda2) -> Interval:
        if not (isinstance(leaf, Optimum) and leaf.cost in self.open_optima):
            return super()._constant(leaf)
        _, _, lower_bound, value = self.open_optima[leaf.cost]
        low, high = threshold(lower_bound, TOLERANCE), math.nextafter(value, math.inf)
        return Interval(np.float64(low), np.float64(high), np.bool_(value == math.inf))
