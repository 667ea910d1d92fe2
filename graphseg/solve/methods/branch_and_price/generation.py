"""Column generation at the branches of a Ryan-Foster tree.

It differs from the textbook in two ways, both because exact pricing is dear. The master is solved
only to within a duality gap, which shrinks whenever no column is found. And exact pricing is not
tried on the master's prices, but only on nearby *trial* prices whose total is just enough to close
the branch. So a branch gets the bound that it needs, or none.
"""

import math

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg._progress import report_figures
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import bound_to_prove
from graphseg.solve.methods.branch_and_price.columns import Columns
from graphseg.solve.methods.branch_and_price.heuristic_pricing import HeuristicPricer
from graphseg.solve.methods.branch_and_price.master import (
    MIN_SUPPORT_WEIGHT,
    OF_NODES,
    OF_PART,
    Master,
)
from graphseg.solve.methods.branch_and_price.rounding import offer_if_integral, round_and_improve
from graphseg.solve.methods.lagrangian.pairs import Pairs, decided_pairs, one_part
from graphseg.solve.methods.lagrangian.pricing import price
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.search.graph import finest_graph
from graphseg.solve.methods.search.objective import compile_objective
from graphseg.solve.tree import Node

# The master starts again if the best value has fallen by this share, for its centre is out of date.
RESTART_GAIN = 1e-3
# When no column is found, the gap shrinks by this factor.
GAP_SHRINKING = 4
# It shrinks faster if the prices fall short of the target by less than this share of the gap.
NEAR_TARGET = 0.1
FAST_GAP_SHRINKING = 16
# Below this share of the target, a gap is lost in rounding.
MIN_GAP = 1e-13
# If all costs are multiples of a step, the target lies this share of a step below the best value.
SHARE_OF_STEP = 0.999

# Exact pricing waits until the master's prices exceed the target by this share of the gap.
TRIAL_SURPLUS = 0.3
# It does not wait if the gap, or the excess of an integral solution, is this share of the target.
NEGLIGIBLE = 1e-6
# The total of the trial prices exceeds the target by this share, for rounding.
TRIAL_MARGIN = 1e-11

# A branch is split only if its prices fall short of the target by so many gaps,
MIN_SHORTFALL_IN_GAPS = 2
# and its primal weights cover each node within this.
COVER_TOLERANCE = 0.05
# Lighter columns play no part in choosing the pair.
MIN_BRANCHING_WEIGHT = 1e-3
# Before the root is split, its solution is rounded so many times. That of any other branch, once.
ROOT_ROUNDINGS = 12


class PartCosts:
    """The cost of a part in floats, and the columns that the branches pass on to each other."""

    def __init__(self, problem: Problem) -> None:
        """Compile the cost."""
        self.part = one_part(problem)
        self.seeded_graph = finest_graph(problem)
        # One part has no label, so its seeds are not fixed, but kept together and apart as pairs.
        self.graph = self.seeded_graph._replace(fixed=self.part.fixed.astype(np.int32))
        self.objective = compile_objective(problem, self.graph)
        self.columns = Columns(self.graph, self.objective.program, problem.n_parts)


class ColumnGeneration:
    """A relaxation whose decision u·n + v puts two nodes apart, and then together.

    Several calls of `bound` may be paused at once. They share the pool of columns.
    """

    def __init__(self, best: Incumbent) -> None:
        """Start from the best partition, which must have a cost."""
        self._best = best
        self._problem = best.problem
        self._costs = PartCosts(self._problem)
        self._columns = self._costs.columns
        self._latest_master: Master | None = None  # whose columns the next to start inherits

    def bound(self, node: Node, budget: Budget, goal: float | None = None) -> Steps[int | None]:
        """Generate columns until the prices prove a goal, by default the best value.

        If they cannot, return the pair of nodes to branch on, if there is one.
        """
        best, costs = self._best, self._costs
        pairs = decided_pairs(self._problem, node.path)
        pricer = HeuristicPricer(costs.graph, costs.objective.program, pairs, costs.part.proper)
        yield from budget.wait_for()
        master, gap = self._start(pricer)
        value_at_start = best.value

        # 1. Solve the restricted master problem, which may give a better partition.
        while recentre(master, gap, budget):
            report_figures(best.value, best.lower_bound)
            offer_if_integral(master, best)
            if best.value < value_at_start - RESTART_GAIN * abs(best.value):
                master, gap = self._start(pricer)
                value_at_start = best.value
                continue
            target = target_of(best) if goal is None else goal
            trial = _trial_prices(master, target, gap, costs.graph.size)

            # 2. Price heuristically.
            starts = pricer.draw_starts(master, budget.rng)
            found = pricer.search(master.prices if trial is None else trial, starts, budget)
            yield from budget.wait_for()
            self._latest_master = master
            if self._columns.add_to(master, found):
                continue

            # 3. Price exactly. If no column has a negative reduced cost, the branch is closed.
            if trial is not None:
                found = yield from self._price_exactly(node, trial, pairs, budget)
                self._latest_master = master
                if not len(found):
                    return None
                nearby = pricer.search(trial, found, budget)
                if self._columns.add_to(master, np.vstack([found, nearby])):
                    continue

            # 4. Branch, if the master is as good as solved and still short of the target.
            shortfall = target - master.demand @ master.prices
            is_short = shortfall > MIN_SHORTFALL_IN_GAPS * gap and _covers_each_node(master)
            degrees = self._columns.degrees
            decision = (
                most_fractional_pair(master, np.outer(degrees, degrees)) if is_short else None
            )
            if decision is not None:
                if goal is None and self._improves_by_rounding(master, node, budget):
                    value_at_start = math.inf  # so that the next round starts again
                    continue
                return decision

            # 5. Otherwise solve the master more closely.
            gap /= FAST_GAP_SHRINKING if shortfall < NEAR_TARGET * gap else GAP_SHRINKING
            if gap < MIN_GAP * (abs(target) or degrees.mean()):
                break
        return None

    def _start(self, pricer: HeuristicPricer) -> tuple[Master, float]:
        """Return a master that is centred on the best partition, and its first gap."""
        if self._latest_master is not None:
            self._columns.remember(self._latest_master)
        assert self._best.labels is not None
        master, gap = self._columns.first_master(self._best.labels, self._best.value, pricer)
        self._latest_master = master
        return master, gap

    def _price_exactly(
        self, node: Node, trial: Floats, pairs: Pairs, budget: Budget
    ) -> Steps[Mask]:
        """Return columns of negative reduced cost. On a proof that none exists, raise the bound."""
        prices = Prices(float(trial[OF_PART]), trial[OF_NODES])
        pricing = yield from price(self._costs.part, prices, budget, pairs)
        if pricing.certificate is not None:
            total = prices.total(self._problem.n_parts)
            node.raise_bound(round_down(self._problem.rounded_up(total)), pricing.certificate)
        return np.array(pricing.violating)

    def _improves_by_rounding(self, master: Master, node: Node, budget: Budget) -> bool:
        n_roundings = 1 if node.path else ROOT_ROUNDINGS
        graph, objective = self._costs.seeded_graph, self._costs.objective
        return round_and_improve(master, graph, objective, self._best, budget, n_roundings)


def target_of(best: Incumbent) -> float:
    """Return the least total of the prices that proves the best value."""
    return min(bound_to_prove(best.value), best.value - SHARE_OF_STEP * best.problem.granularity)


def recentre(master: Master, gap: float, budget: Budget) -> bool:
    """Move the master's prices, and tell whether its system could be solved."""
    n_columns, n_nodes = master.masks.shape
    if not n_columns:  # no part that is known meets the constraints in floats
        return False
    try:
        with np.errstate(all="raise", under="ignore"):
            n_steps = master.recentre(gap)
    except (np.linalg.LinAlgError, FloatingPointError):
        return False
    budget.charge(n_steps * work.newton_step(n_nodes, n_columns))
    return True


def _trial_prices(master: Master, target: float, gap: float, sizes: Floats) -> Floats | None:
    """Return prices near the master's that add up to a target, if the known columns allow them.

    The more the prices can be lowered, the sooner exact pricing ends. So it waits for a surplus,
    unless there will be none because the master's optimum is the target itself.
    """
    shortfall = target + TRIAL_MARGIN * abs(target) - master.demand @ master.prices
    is_chosen = master.integral_solution()
    negligible = NEGLIGIBLE * abs(target)
    is_tight = is_chosen is not None and master.costs[is_chosen].sum() < target + negligible
    if shortfall > -TRIAL_SURPLUS * gap and gap > negligible and not is_tight:
        return None

    # A surplus comes off all nodes by their sizes. A shortfall is made up from the reduced costs of
    # the columns in the primal solution, each of which spreads its own over its nodes.
    shares = sizes
    if shortfall > 0:
        weights = master.weights if is_chosen is None else is_chosen.astype(float)
        is_used = weights > MIN_SUPPORT_WEIGHT
        masks = master.masks[is_used]
        to_give = (weights * master.reduced_costs(master.prices))[is_used]
        shares = sizes * (to_give / (masks @ sizes) @ masks)
    if not shares.sum() > 0:
        return None
    trial = master.prices.copy()
    trial[OF_NODES] += shortfall * shares / shares.sum()
    return trial if master.reduced_costs(trial).min() > 0 else None


def _covers_each_node(master: Master) -> bool:
    """Tell whether the primal weights are near to a solution. The penalty can keep them from it."""
    return bool(abs(master.cover() - 1).max() < COVER_TOLERANCE)


def most_fractional_pair(master: Master, importance: Floats) -> int | None:
    """Return u·n + v for an important pair whose weight of being together is near a half."""
    is_used = master.weights > MIN_BRANCHING_WEIGHT
    masks = master.masks[is_used].astype(float)
    together = np.triu(masks.T * master.weights[is_used] @ masks, 1)
    fractionality = np.minimum(together, 1 - together) - 2 * COVER_TOLERANCE
    scores = fractionality * importance
    return int(scores.argmax()) if scores.max() > 0 else None
