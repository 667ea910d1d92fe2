"""The bound of one branch: find the prices, and then widen the gap until that takes too long.

The gap is the list's depth plus the limit on the packings that leave a remainder. The work of each
grows exponentially with its share, so the one that has so far taken less goes next.
"""

import math
from fractions import Fraction

import attrs
import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.branch_and_price.generation import PartCosts
from graphseg.solve.methods.branch_and_price.rounding import labels_of
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.listing.check import ListedParts, widened
from graphseg.solve.methods.listing.columns import Listing, list_parts
from graphseg.solve.methods.listing.covers import CoverSearch, Packings
from graphseg.solve.methods.listing.parts import Columns, Parts
from graphseg.solve.methods.listing.prices import PriceSearch
from graphseg.solve.tree import Node

# As shares of a price's scale: the first depth, and the first steps of the depth and the limit.
FIRST_DEPTH = 0.08
DEPTH_STEP = 0.25
LIMIT_STEP = 0.1
# Each step aims to multiply the work by this. It differs from the last by at most the other factor.
WORK_GROWTH = 3.0
MAX_STEP_CHANGE = 1.5
# A search for remainders is given up after this multiple of the work of the list.
MAX_REMAINDER_WORK = 6.0
# Covers beyond the gap, which prove nothing, get this share of it.
HEURISTIC_SHARE = 0.3
# A step to the end of the gap goes further by this share, so that rounding leaves it no shorter.
OVERSHOOT = 1e-14
# A branch is split once widening its gap has taken this multiple of the work of its prices,
WIDENING_WORK = 2.0
# unless so many more steps may close it.
LAST_STEPS = 1.5
# If the root has found no partition there may be none, which only splitting is likely to show.
BLIND_WIDENING_WORK = 0.3


class ListingRelaxation:
    """A relaxation whose decision u·n + v puts two nodes apart, and then together."""

    def __init__(self, best: Incumbent) -> None:
        """Start from the best partition, if there is one."""
        self._best = best
        self._costs = PartCosts(best.problem)

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Raise the bound to the best value, or else return a pair to branch on if there is one."""
        parts = Parts(self._best.problem, node.path)
        centre = None if node.witness is None else node.witness.priced
        search = PriceSearch(self._costs, parts, self._best, centre)
        pricing = budget.child(math.inf)
        pricing.charge(work.branch_setup(parts.problem.n_links))
        while (prices := (yield from search.solve(pricing))) is not None:
            proof = _Proof(parts, prices, search, self._best)
            depth = min(FIRST_DEPTH * search.scale, proof.needed_gap)
            listing = yield from list_parts(parts, prices, depth, pricing)
            if len(listing.undercutting):
                if search.add(listing.undercutting):
                    continue
            elif listing.is_complete:
                decision = search.branching_pair()
                is_blind = bool(node.path) and self._best.value == math.inf
                share = BLIND_WIDENING_WORK if is_blind else WIDENING_WORK
                allowed = math.inf if decision is None else share * pricing.spent
                yield from proof.widen(node, listing, budget.child(math.inf), allowed)
                return decision
            break
        return None


@attrs.define
class _Ladder:
    """A number that rises in steps, and the effort and the work that its last step took."""

    value: float
    step: float
    effort: float = 0.0
    work: float = 0.0

    def next_below(self, cap: float) -> float:
        """Return the next value. Half a step more is better than a step of its own."""
        following = self.value + self.step
        return cap if following + self.step / 2 > cap else following

    def reach(self, value: float, effort: float, spent: float) -> None:
        """Take a step, and size the next by how fast the effort grew."""
        if self.effort:
            growth = math.log(max(effort / self.effort, 1)) / math.log(WORK_GROWTH)
            self.step /= min(max(growth, 1 / MAX_STEP_CHANGE), MAX_STEP_CHANGE)
        self.value, self.effort, self.work = value, effort, spent


class _Proof:
    """The searches under one set of prices. They offer every partition that may be the best."""

    def __init__(self, parts: Parts, prices: Prices, search: PriceSearch, best: Incumbent) -> None:
        self._parts = parts
        self._prices = prices
        self._search = search
        self._best = best
        self._total = prices.total(best.problem.n_parts)

    @property
    def needed_gap(self) -> float:
        """The gap that proves the best value, or that there is no partition."""
        target = self._search.target
        if target == math.inf:
            return math.inf
        return max(-round_down(self._total - Fraction(target)), 0.0)

    def widen(self, node: Node, listing: Listing, budget: Budget, allowed: float) -> Steps[None]:
        """Raise a branch's bound until it meets the best value, or about so much work is done."""
        scale = self._search.scale
        depth = _Ladder(listing.depth, DEPTH_STEP * scale)
        depth.reach(listing.depth, listing.n_arcs, work.lagrangian_branches(listing.n_arcs, 0, 0))
        limit = _Ladder(0.0, LIMIT_STEP * scale)
        while True:
            gap = round_down(Fraction(depth.value) + Fraction(limit.value))
            yield from self._offer_covers(listing.columns, gap, budget)
            self._raise_bound(node, listing, gap)
            is_near = self.needed_gap - gap < LAST_STEPS * depth.step
            if gap >= self.needed_gap or (budget.spent > allowed and not is_near):
                return

            if limit.value < depth.value and limit.work < depth.work:
                yield from self._raise_limit(listing.columns, limit, depth, budget)
                continue
            deeper = yield from self._deepen(depth, limit, budget)
            if deeper is None:
                return
            listing = deeper

    def _deepen(self, depth: _Ladder, limit: _Ladder, budget: Budget) -> Steps[Listing | None]:
        """List more parts, and look among them for any better cover."""
        value = depth.next_below(self.needed_gap * (1 + OVERSHOOT) - limit.value)
        account = budget.child(math.inf)
        listing = yield from list_parts(self._parts, self._prices, value, account)
        if not listing.is_complete or len(listing.undercutting):
            return None
        depth.reach(value, listing.n_arcs, account.spent)
        brief = budget.child(HEURISTIC_SHARE * account.spent)
        yield from brief.spend_on(self._offer_covers(listing.columns, math.inf, brief))
        return listing

    def _raise_limit(
        self, columns: Columns, limit: _Ladder, depth: _Ladder, budget: Budget
    ) -> Steps[None]:
        """Try the remainders of dearer packings, unless that takes far longer than the list did."""
        value = limit.next_below(min(depth.value, self.needed_gap * (1 + OVERSHOOT) - depth.value))
        account = budget.child(MAX_REMAINDER_WORK * depth.work)
        effort = yield from account.spend_on(self._offer_remainders(columns, value, account))
        if effort is None:
            limit.step /= MAX_STEP_CHANGE
            limit.work = account.spent
        else:
            limit.reach(value, effort, account.spent)

    def _offer_covers(self, columns: Columns, gap: float, budget: Budget) -> Steps[None]:
        search = CoverSearch(self._parts, columns, leaves_a_part=False)
        while not search.has_ended:
            yield from budget.wait_for()
            limit = widened(min(gap, self.needed_gap), self._parts.problem)
            found, n_operations = search.advance(limit)
            budget.charge(work.cover_search(n_operations))
            self._offer(columns, found, found.costs, budget)

    def _offer_remainders(self, columns: Columns, limit: float, budget: Budget) -> Steps[int]:
        """Return the number of operations."""
        problem = self._parts.problem
        limit = widened(limit, problem)
        cheap = columns.below(limit)
        search = CoverSearch(self._parts, cheap, leaves_a_part=True)
        effort = 0
        while not search.has_ended:
            yield from budget.wait_for()
            found, n_operations = search.advance(limit)
            remainders = self._parts.priced(found.remainders, self._prices)
            budget.charge(work.cover_search(n_operations))
            budget.charge(work.reduced_costs(len(found.costs), problem.n_links))
            self._offer(cheap, found, found.costs + remainders.costs, budget)
            effort += n_operations
        return effort

    def _offer(self, columns: Columns, found: Packings, costs: Floats, budget: Budget) -> None:
        """Offer the partitions whose reduced costs may add up to less than the best one's."""
        problem = self._parts.problem
        for row in np.argsort(costs):
            if not costs[row] < widened(self.needed_gap, problem):
                return
            chosen = found.chosen[row]
            masks = np.vstack([columns.masks[chosen[chosen >= 0]], found.remainders[row]])
            self._best.offer(labels_of(problem, masks[masks.any(axis=1)]))
            budget.charge(work.exact_partition(problem.n_links))

    def _raise_bound(self, node: Node, listing: Listing, gap: float) -> None:
        witness = ListedParts(listing.priced, listing.depth, min(gap, self.needed_gap))
        bound = min(witness.bound(self._parts), self._best.exact_value)
        node.raise_bound(round_down(bound), witness)
