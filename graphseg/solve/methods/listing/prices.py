"""Column generation among the connected parts, which needs no partition to start from.

The master's penalty keeps its prices finite even if its columns cannot cover the nodes. Whenever
few columns are found, the penalty is weakened. So they grow until the columns cover the nodes, or
they exceed what any partition costs.
"""

import math

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Mask
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.branch_and_price.generation import (
    GAP_SHRINKING,
    TRIAL_MARGIN,
    PartCosts,
    most_fractional_pair,
    recentre,
    target_of,
)
from graphseg.solve.methods.branch_and_price.master import OF_NODES, OF_PART
from graphseg.solve.methods.branch_and_price.rounding import offer_if_integral
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.listing.columns import list_parts
from graphseg.solve.methods.listing.form import has_even_parts
from graphseg.solve.methods.listing.heuristic_pricing import ConnectedPricer
from graphseg.solve.methods.listing.parts import Parts
from graphseg.solve.methods.listing.ranges import ceiling
from graphseg.solve.methods.search.graph import CoarseGraph

# Under the prices of its parent, a branch begins with a gap of this share of their scale.
GAP_FROM_A_PARENT = 0.4
# The master is solved once its gap is this share of the scale of a price,
FINAL_GAP = 0.03
# and its primal weights cover each node within this.
COVER_TOLERANCE = 0.02
# With a low barrier, a larger error than this suggests that the tabu search misses some columns.
STUCK_COVER_ERROR = 0.05
# The tree then looks for them, for so many arcs.
PROBE_ARCS = 3e6
# The master is tightened when a search finds fewer new columns.
ENOUGH_COLUMNS = 3
# The first centre is a guess, so the penalty starts weaker by this factor.
FIRST_LOOSENING = 10
# If the parts are balanced, the scale of σ is this share of that of a node.
PART_SCALE = 0.5
# The penalty is weakened so often at most.
MAX_TIGHTENINGS = 60
# After new columns, the master may need so many runs of Newton steps.
MAX_RECENTRINGS = 20


class PriceSearch:
    """The master problem of one branch. `scale` is about what a node's edges cost."""

    def __init__(
        self, costs: PartCosts, parts: Parts, best: Incumbent, centre: Priced | None
    ) -> None:
        """Start from given prices, or from those of the best partition, or of a rough one."""
        self._parts = parts
        self._best = best
        self._sizes = costs.graph.size
        self._pricer = ConnectedPricer(costs.graph, costs.objective.program, parts)
        self._columns = costs.columns

        if best.labels is not None and best.value < math.inf:
            labels, value = best.labels, best.value
        else:
            labels, value = _stripes(costs.graph, best.problem.n_parts or 2), None
        self._master, self._gap = self._columns.first_master(labels, value, self._pricer)
        self.scale = float(self._master.scales.mean())
        if centre is not None:
            self._master.prices = np.r_[centre.nodes, centre.base]
            self._master.move_centre()
            self._gap = GAP_FROM_A_PARENT * self.scale
        if has_even_parts(best.problem):
            # The limits all but settle the number of parts, so σ and the prices of the mass could
            # grow together for almost no gain. Such prices would be hard to prove.
            self._master.hold_part_price(PART_SCALE * self.scale)
        self._master.loosen(FIRST_LOOSENING)
        self._n_tightenings = 0
        self._is_centre_final = False  # it must not follow prices that run away

    @property
    def target(self) -> float:
        """The least bound that proves the best value, or that there is no partition."""
        return min(target_of(self._best), ceiling(self._best.problem))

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

            vector = master.prices.copy()
            surplus = master.demand @ vector - self.target - TRIAL_MARGIN * abs(self.target)
            if (surplus > 0 or not has_columns) and math.isfinite(surplus):
                vector[OF_NODES] -= surplus * self._sizes / self._sizes.sum()
            prices = Prices(float(vector[OF_PART]), vector[OF_NODES])
            starts = self._pricer.draw_starts(master, budget.rng)
            n_new = self.add(self._pricer.search(vector, starts, budget))

            # Prices that run away would be hard to prove, unless they are then lowered by much.
            wanted = 0 if self._cover_error < COVER_TOLERANCE else abs(self.target) + self.scale
            if surplus > wanted or not has_columns or self._is_solved():
                if not n_new:
                    return prices
                continue
            if n_new >= ENOUGH_COLUMNS and self._is_much_undercut():
                continue
            # The parts that hold a very heavy node are few, and a tree finds them best.
            if self._cover_error > STUCK_COVER_ERROR and self._is_barrier_low():
                probe = yield from list_parts(self._parts, prices, 0.0, budget, PROBE_ARCS)
                if self.add(probe.undercutting) and self._is_much_undercut():
                    continue
            self._tighten()

    def branching_pair(self) -> int | None:
        """Return the decision on two heavy neighbours that are together about half of the time.

        The master's columns then go to the pool.
        """
        self._columns.remember(self._master)
        importance = self._pricer.are_linked * np.sqrt(np.outer(self._sizes, self._sizes))
        return most_fractional_pair(self._master, importance)

    def _recentre(self, budget: Budget) -> bool:
        """Move the prices until no known column undercuts them, and tell whether that worked."""
        master = self._master
        for _ in range(MAX_RECENTRINGS):
            if not recentre(master, self._gap, budget):
                return False
            if master.reduced_costs(master.prices).min() > 0:
                return True
            # New columns have moved the optimum far, and steps are longer further from the bounds.
            self._gap *= GAP_SHRINKING
            master.loosen(GAP_SHRINKING)
        return False

    def _is_much_undercut(self) -> bool:
        """Tell whether new columns may lower the total more than tightening would raise it."""
        master = self._master
        most_loss = -master.reduced_costs(master.prices).min() * master.weights.sum()
        return bool(most_loss > self._gap + master.restraint())

    @property
    def _cover_error(self) -> float:
        return float(abs(self._master.shortfall()).max())

    def _is_barrier_low(self) -> bool:
        """Tell whether the barrier holds the prices down far less than the penalty, or hardly."""
        return self._gap < FINAL_GAP * (self.scale + self._master.restraint())

    def _is_solved(self) -> bool:
        is_close = self._gap < FINAL_GAP * self.scale and self._cover_error < COVER_TOLERANCE
        return is_close or self._n_tightenings >= MAX_TIGHTENINGS

    def _tighten(self) -> None:
        """Weaken the penalty; and also the barrier, unless the cover is the larger error."""
        self._n_tightenings += 1
        if self._cover_error >= COVER_TOLERANCE and self._is_barrier_low():
            self._master.loosen(GAP_SHRINKING)
            self._is_centre_final = True
            return
        if not self._is_centre_final:
            self._master.move_centre()
        self._gap /= GAP_SHRINKING


def _stripes(graph: CoarseGraph, n_parts: int) -> Array:
    """Divide a breadth-first order of the nodes into parts of about the same size."""
    adjacency = graph.matrix(np.ones(graph.n_arcs))
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(adjacency, symmetric_mode=True)
    sizes = graph.size[order]
    labels = np.empty(graph.n_nodes, np.int64)
    labels[order] = (sizes.cumsum() - sizes / 2) * n_parts // sizes.sum()
    return labels
