"""Exact pricing: prove that no set costs less than its price, or find violating sets.

Where the cost is not convex in its mass, the convex envelope leaves a gap that fixing nodes closes
only slowly. A range of the mass then gets a short search. If that neither ends nor finds a
violating set, the range is halved, and each half gets a closer envelope. The points at which ranges
were halved are the certificate's `breaks`.
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.lagrangian.branching.search import search_tree
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.lagrangian.pairs import NO_PAIRS, Pairs, cases
from graphseg.solve.methods.lagrangian.rewriting import (
    Prices,
    RewritingError,
    is_violating,
    rewrite,
)
from graphseg.solve.methods.lagrangian.subproblem import (
    Subproblem,
    relaxed_to_heaviest_edges,
    with_pairs_together,
)

# A range of the mass is halved at most so often.
MAX_HALVINGS = 40
# A short search is one pass over the network, which doubles with each halving up to so many arcs.
MAX_SHORT_SEARCH = 2e5
# A range whose ends are positive, and differ by more than this factor, is halved geometrically.
WIDE_RANGE = 4


class Pricing(NamedTuple):
    """A certificate, or else violating sets. There are neither if the tree cannot tell."""

    certificate: Priced | None = None
    violating: tuple[Mask, ...] = ()


class _MassRange(NamedTuple):
    low: float
    high: float
    n_halvings: int


def price(
    problem: Problem,
    prices: Prices,
    budget: Budget,
    pairs: Pairs = NO_PAIRS,
    by_heaviest_edges: bool = False,
) -> Steps[Pricing]:
    """Search the sets that respect some pairs, with the cut or else its bound by heaviest edges."""
    prover = _SubproblemProver(problem, prices, pairs, budget)
    size = prover.network_size
    ranges = [_MassRange(-math.inf, math.inf, n_halvings=0)]
    breaks = []
    while ranges:
        low, high, n_halvings = ranges.pop()
        yield from budget.wait_for(work.subproblem_setup(size))
        budget.charge(work.subproblem_setup(size))
        try:
            subproblem, _, has_gap = rewrite(problem, prices, low, high)
        except RewritingError:
            return Pricing()
        if subproblem is None:
            continue
        if by_heaviest_edges:
            subproblem = relaxed_to_heaviest_edges(subproblem)
            if subproblem is None:
                return Pricing()

        may_halve = has_gap and n_halvings < MAX_HALVINGS
        short_search = min(size * 2.0**n_halvings, max(size, MAX_SHORT_SEARCH))
        is_proved = yield from prover.prove(subproblem, short_search if may_halve else math.inf)
        if is_proved:
            continue
        if prover.violating or not may_halve:
            return Pricing(violating=tuple(prover.violating))

        ranges += _halves(_MassRange(low, high, n_halvings), subproblem)
        breaks.append(ranges[-1].high)
    return Pricing(Priced(prices.base, prices.nodes, np.array(breaks), by_heaviest_edges))


class _SubproblemProver:
    """Searches the subproblems of one claim, and judges each of their candidates once."""

    def __init__(self, problem: Problem, prices: Prices, pairs: Pairs, budget: Budget) -> None:
        self._problem = problem
        self._prices = prices
        self._pairs = pairs
        self._budget = budget
        self._seen: set[bytes] = set()
        network = problem.canonical.reducer.network
        self.network_size = network.n_nodes + len(network.arcs.head)
        self.violating: list[Mask] = []

    def prove(self, subproblem: Subproblem, max_arcs: float) -> Steps[bool]:
        """Tell whether each case's tree ends, within so many arcs, with no violating set."""
        subproblem = with_pairs_together(subproblem, self._pairs.together)
        for fixed in cases(subproblem.fixed, self._pairs):
            is_proved = yield from self._prove_case(subproblem._replace(fixed=fixed), max_arcs)
            if not is_proved:
                return False
        return True

    def _prove_case(self, subproblem: Subproblem, max_arcs: float) -> Steps[bool]:
        budget = self._budget
        arcs_left = max_arcs
        yield from budget.wait_for()
        for batch in search_tree(subproblem, max_arcs):
            n_judged = self._judge(batch.candidates)
            budget.charge(work.lagrangian_branches(batch.n_arcs, n_judged, self.network_size))
            arcs_left -= batch.n_arcs
            if self.violating:
                return False
            if batch.is_last or arcs_left <= 0:
                return batch.is_last
            yield from budget.wait_for()
        return False  # the tree has outgrown its stack

    def _judge(self, candidates: Mask) -> int:
        """Keep the candidates that are violating, and return how many were new."""
        n_known = len(self._seen)
        for mask in candidates[:, : self._problem.graph.n_nodes]:
            key = mask.tobytes()
            if key in self._seen:
                continue
            self._seen.add(key)
            if is_violating(self._problem, self._prices, self._pairs.together, mask):
                self.violating.append(mask)
        return len(self._seen) - n_known


def even_breaks(problem: Problem, prices: Prices, n_halvings: int) -> Floats:
    """Return the breaks that halve, up to so often, each range whose envelope has a gap."""
    ranges = [_MassRange(-math.inf, math.inf, n_halvings=0)]
    breaks = []
    while ranges:
        each = ranges.pop()
        if each.n_halvings < n_halvings:
            subproblem, _, has_gap = rewrite(problem, prices, each.low, each.high)
            if subproblem is not None and has_gap:
                ranges += _halves(each, subproblem)
                breaks.append(ranges[-1].high)
    return np.array(breaks)


def _halves(whole: _MassRange, subproblem: Subproblem) -> list[_MassRange]:
    """Return the upper and the lower half of the masses that have a cost in a range."""
    envelope = subproblem.convex[-1]
    middle = _near_the_middle(envelope.xs[0], envelope.xs[-1])
    low, high, n_halvings = whole
    return [_MassRange(middle, high, n_halvings + 1), _MassRange(low, middle, n_halvings + 1)]


def _near_the_middle(low: float, high: float) -> float:
    """Return where to halve a range."""
    is_wide = 0 < WIDE_RANGE * low < high
    middle = math.sqrt(low * high) if is_wide else (low + high) / 2
    # A small irrational shift makes it unlikely to be the mass of a set, which both halves admit.
    return middle + (high - middle) / math.pi / 100
