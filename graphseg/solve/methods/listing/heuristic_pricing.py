"""Heuristic pricing among the connected parts."""

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.solve.methods.branch_and_price.heuristic_pricing import HeuristicPricer, heavy_columns
from graphseg.solve.methods.branch_and_price.master import Master
from graphseg.solve.methods.branch_and_price.tabu import PricingProblem, TabuResult
from graphseg.solve.methods.listing.parts import Parts
from graphseg.solve.methods.listing.tabu import Links, search_connected
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.program import Program

# The starts of one search.
N_HEAVY_STARTS = 40
N_SINGLE_STARTS = 12
# For missing a limit by a mean node, a search pays the mean scale of a price times a random factor
# between these. If the prices are larger, it may pay up to a mean price.
MIN_PENALTY = 0.04
MAX_PENALTY = 0.5


class ConnectedPricer(HeuristicPricer):
    """Searches sets that are connected in the first layer, and keeps those that are in all."""

    def __init__(self, graph: CoarseGraph, program: Program, parts: Parts) -> None:
        """`program` gives the cost of one part, and the slacks of its constraints."""
        super().__init__(graph, program, parts.pairs, parts.part.proper)
        self._parts = parts
        changes = _slack_changes(self._contracted, program, parts.problem.n_parts or 2)
        mean_changes = abs(changes).mean(axis=0)
        self._per_mean_node = 1 / np.where(mean_changes > 0, mean_changes, 1)
        # Prices times this give their slope in each slack, by least squares.
        relative = changes * self._per_mean_node
        self._regression = relative / np.maximum((relative**2).sum(axis=0), 1) * self._per_mean_node
        self._price_scale = 1.0

        first = parts.connectivity.first[0].astype(np.int64)
        tails = np.repeat(np.arange(graph.n_nodes), np.diff(first))
        heads = parts.connectivity.head[: first[-1]]
        self.are_linked = np.zeros((graph.n_nodes, graph.n_nodes), bool)
        self.are_linked[tails, heads] = True
        ends = self.group[[tails, heads]]
        tails, heads = np.unique(ends[:, ends[0] != ends[1]], axis=1)
        self._links = Links(np.searchsorted(tails, np.arange(self._n_groups + 1)), heads.copy())

    def admitted(self, masks: Mask) -> Mask:
        """Return those of some sets that may be parts."""
        return np.asarray(masks[self._parts.admits(masks)])

    def draw_starts(self, master: Master, rng: np.random.Generator) -> Mask:
        """Return heavy columns, and single nodes that are covered too little or priced high."""
        self._price_scale = master.scales.mean()
        chances = np.maximum(1 - master.cover(), 0) + 1 / len(self.group)
        chances += abs(master.prices[:-1]) / (abs(master.prices[:-1]).sum() or 1)
        nodes = rng.choice(len(self.group), N_SINGLE_STARTS, p=chances / chances.sum())
        singles = self.group == self.group[nodes, None]
        return np.vstack([heavy_columns(master, N_HEAVY_STARTS, rng), singles])

    def _search_groups(
        self, pricing: PricingProblem, starts: Mask, rng: np.random.Generator
    ) -> TabuResult:
        least = MIN_PENALTY * self._price_scale
        most = max(MAX_PENALTY * self._price_scale, abs(pricing.prices).mean())
        penalties = np.outer(least * (most / least) ** rng.random(len(starts)), self._per_mean_node)
        # The prices may pay for mass at any rate, which must not tempt a search beyond a limit.
        penalties += np.maximum(-pricing.prices @ self._regression, 0)
        return search_connected(pricing, self._links, penalties, starts, rng)


def _slack_changes(graph: CoarseGraph, program: Program, n_parts: int) -> Floats:
    """Return about how much each node would change each slack, by joining an even part."""
    degrees = np.bincount(graph.tail, graph.weight[:, 0], graph.n_nodes)
    of_nodes = np.column_stack([degrees, graph.mass])
    even_part = of_nodes.sum(axis=0) / n_parts
    slacks = program.slacks(program.scores(np.vstack([even_part, even_part + of_nodes])))
    return np.asarray(slacks[1:] - slacks[0])
