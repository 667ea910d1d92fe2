"""Column generation among the connected parts, which needs no partition to start from.

The master's penalty keeps its prices finite even if its columns cannot cover the nodes. Whenever
few columns are found, the penalty is centred on the prices and weakened, as in the proximal point
method. So they grow until columns are found, or they exceed what any partition costs.
"""

import math

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Mask
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.branch_and_price.columns import Columns
from graphseg.solve.methods.branch_and_price.generation import (
    GAP_SHRINKING,
    TRIAL_MARGIN,
    recentre,
    target_of,
)
from graphseg.solve.methods.branch_and_price.master import OF_NODES, OF_PART
from graphseg.solve.methods.branch_and_price.rounding import offer_if_integral
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.listing.heuristic_pricing import ConnectedPricer
from graphseg.solve.methods.listing.parts import Parts
from graphseg.solve.methods.search.graph import CoarseGraph, finest_graph
from graphseg.solve.methods.search.objective import compile_objective

# The master is solved once its gap is this share of the scale of a price,
FINAL_GAP = 0.03
# and its primal weights cover each node within this.
COVER_TOLERANCE = 0.005
# The gap shrinks when a search finds fewer new columns.
ENOUGH_COLUMNS = 3
# The first centre is a guess, so the penalty starts weaker by this factor.
FIRST_LOOSENING = 10
# At the final gap, it is weakened so often at most.
MAX_LOOSENINGS = 30
# After new columns, the master may need so many runs of Newton steps.
MAX_RECENTRINGS = 10


class PriceSearch:
    """A master problem over connected parts. `scale` is about what a node's edges cost."""

    def __init__(self, parts: Parts, best: Incumbent) -> None:
        """Centre the master on the best partition, or else on a rough one."""
        problem = best.problem
        self._best = best
        self._ceiling = parts.ceiling()
        # One part has no label, so its seeds are not fixed, but kept together and apart as pairs.
        graph = finest_graph(problem)._replace(fixed=parts.part.fixed.astype(np.int32))
        program = compile_objective(problem, graph).program
        self._sizes = graph.size
        self._pricer = ConnectedPricer(graph, program, parts)
        self._columns = Columns(graph, program, problem.n_parts)

        if best.labels is not None and best.value < math.inf:
            labels, value = best.labels, best.value
        else:
            labels, value = _stripes(graph, problem.n_parts or 2), None
        self._master, self._gap = self._columns.first_master(labels, value, self._pricer)
        self.scale = float(self._master.scales.mean())
        self._master.move_centre(FIRST_LOOSENING)
        self._n_loosenings = 0

    @property
    def target(self) -> float:
        """The least bound that proves the best value, or that there is no partition."""
        return min(target_of(self._best), self._ceiling)

    def add(self, masks: Mask) -> int:
        """Give the master some parts, and return how many were new."""
        return self._columns.add_to(self._master, self._pricer.admitted(masks))

    def solve(self, budget: Budget) -> Steps[Prices | None]:
        """Return prices that the search cannot undercut, and whose total is at most the target.

        Lower prices are proved sooner.
        """
        master = self._master
        while True:
            yield from budget.wait_for()
            has_columns = len(master.costs) > 0
            if has_columns and not self._recentre(budget):
                return None
            offer_if_integral(master, self._best)

            prices = master.prices.copy()
            surplus = master.demand @ prices - self.target - TRIAL_MARGIN * abs(self.target)
            is_enough = surplus > 0 or not has_columns
            if is_enough and math.isfinite(surplus):
                prices[OF_NODES] -= surplus * self._sizes / self._sizes.sum()

            starts = self._pricer.draw_starts(master, budget.rng)
            n_new = self.add(self._pricer.search(prices, starts, budget))
            if n_new >= ENOUGH_COLUMNS:
                continue
            if not (is_enough or self._is_solved()):
                self._tighten()
            elif not n_new:
                return Prices(float(prices[OF_PART]), prices[OF_NODES])

    def _recentre(self, budget: Budget) -> bool:
        """Move the prices until no known column undercuts them, and tell whether that worked."""
        master = self._master
        for _ in range(MAX_RECENTRINGS):
            if not recentre(master, self._gap, budget):
                return False
            if master.reduced_costs(master.prices).min() > 0:
                return True
        return False

    def _is_solved(self) -> bool:
        is_covered = abs(self._master.cover() - 1).max() < COVER_TOLERANCE
        is_close = self._gap < FINAL_GAP * self.scale
        return bool(is_close and (is_covered or self._n_loosenings >= MAX_LOOSENINGS))

    def _tighten(self) -> None:
        """Weaken the penalty: with the gap, to which it is proportional, until that is final."""
        if self._gap < FINAL_GAP * self.scale:
            self._master.move_centre(GAP_SHRINKING)
            self._n_loosenings += 1
        else:
            self._master.move_centre(1)
            self._gap /= GAP_SHRINKING


def _stripes(graph: CoarseGraph, n_parts: int) -> Array:
    """Divide a breadth-first order of the nodes into parts of about the same size."""
    adjacency = graph.matrix(np.ones(graph.n_arcs))
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(adjacency, symmetric_mode=True)
    sizes = graph.size[order]
    labels = np.empty(graph.n_nodes, np.int64)
    labels[order] = (sizes.cumsum() - sizes / 2) * n_parts // sizes.sum()
    return labels
