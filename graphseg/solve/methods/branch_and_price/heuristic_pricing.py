"""Heuristic pricing: tabu searches for new columns, from starts near the master's solution."""

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.graph.components import components
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.branch_and_price.master import OF_NODES, OF_PART, Master
from graphseg.solve.methods.branch_and_price.tabu import PricingProblem, TabuResult, search_by_tabu
from graphseg.solve.methods.lagrangian.pairs import Pairs
from graphseg.solve.methods.search.graph import CoarseGraph, contract, on_coarse_nodes
from graphseg.solve.methods.search.program import Program

# The starts of one search: heavy columns, the union and the difference of pairs of them, single
# nodes, and heavy columns with a ball added or removed.
N_HEAVY_STARTS = 20
N_PAIR_STARTS = 5
N_SINGLE_STARTS = 10
N_BALL_STARTS = 24
# The balls are added and removed by turns, so each of these radii serves once for both.
BALL_RADII = (1, 4, 8, 3, 7, 2, 6, 1, 5, 8, 4, 7, 3, 6, 2, 5)


class HeuristicPricer:
    """Searches the parts that one branch admits.

    Nodes that must be together are contracted. `group` gives each node's number after that.
    """

    def __init__(self, graph: CoarseGraph, program: Program, pairs: Pairs, proper: bool) -> None:
        """With `proper`, no part is the whole graph."""
        n_nodes = graph.n_nodes
        self.group = components(n_nodes, *pairs.together.T)
        self._n_groups = int(self.group.max()) + 1
        self._program = program
        self._pairs = pairs
        self._contracted = contract(graph, self.group, self._n_groups)
        self._adjacency = graph.matrix(np.ones(graph.n_arcs))
        self._representatives = on_coarse_nodes(np.arange(n_nodes), self.group)
        self._max_size = self._n_groups - 1 if proper else self._n_groups

    def admitted(self, masks: Mask) -> Mask:
        """Return those of some sets that may be parts."""
        of_groups = masks[:, self._representatives]
        keeps_together = (of_groups[:, self.group] == masks).all(axis=1)
        keeps_apart = (masks[:, self._pairs.apart].sum(axis=2) <= 1).all(axis=1)
        has_one_label = masks[:, self._pairs.seeds].sum(axis=1) <= 1
        sizes = of_groups.sum(axis=1)
        fits = (sizes > 0) & (sizes <= self._max_size)
        return np.asarray(masks[keeps_together & keeps_apart & has_one_label & fits])

    def draw_starts(self, master: Master, rng: np.random.Generator) -> Mask:
        """Return sets from which to search."""
        heavy = heavy_columns(master, N_HEAVY_STARTS, rng)
        ones, others = heavy[rng.integers(len(heavy), size=(2, N_PAIR_STARTS))]
        singles = self.group == rng.integers(self._n_groups, size=(N_SINGLE_STARTS, 1))
        moved = self._moved_by_balls(heavy[rng.integers(len(heavy), size=N_BALL_STARTS)], rng)
        return np.vstack([heavy, ones | others, ones & ~others, singles, moved])

    def search(self, prices: Floats, starts: Mask, budget: Budget) -> Mask:
        """Return parts whose reduced cost is negative."""
        # The casts give the kernel the same types in every call.
        pricing = PricingProblem(
            graph=self._contracted,
            program=self._program,
            prices=np.bincount(self.group, prices[OF_NODES]).astype(float),
            apart=self.group[self._pairs.apart].astype(np.int64, order="C"),
            seeds=self.group[self._pairs.seeds].astype(np.int64, order="C"),
            max_size=self._max_size,
        )
        found = self._search_groups(pricing, starts[:, self._representatives], budget.rng)
        budget.charge(work.tabu_search(found.n_trials))
        return np.asarray(found.sets[found.values < prices[OF_PART]][:, self.group])

    def _search_groups(
        self, pricing: PricingProblem, starts: Mask, rng: np.random.Generator
    ) -> TabuResult:
        return search_by_tabu(pricing, starts, rng)

    def _moved_by_balls(self, masks: Mask, rng: np.random.Generator) -> Mask:
        """Add or remove a ball on the boundary of each set. Single flips seldom move a long one."""
        is_on_boundary = self._neighbours(masks) & ~masks
        centres = (is_on_boundary + rng.random(masks.shape)).argmax(axis=1)
        balls = np.arange(masks.shape[1]) == centres[:, None]
        radii = np.resize(BALL_RADII, len(masks))
        # On a mesh, this is about the radius of a part.
        max_radius = int(np.sqrt(masks.sum(axis=1).mean()) / 2) + 1
        for radius in range(1, max_radius + 1):
            balls |= self._neighbours(balls) & (radius <= radii[:, None])
        is_added = np.arange(len(masks)) % 2 == 0
        return np.where(balls, is_added[:, None], masks)

    def _neighbours(self, masks: Mask) -> Mask:
        """Return, for each set, the nodes that have an edge to it."""
        return np.asarray(self._adjacency @ masks.T > 0).T


def heavy_columns(master: Master, count: int, rng: np.random.Generator) -> Mask:
    """Draw columns that weigh much in the primal solution."""
    noisy_weights = master.weights * rng.random(len(master.weights)) ** 0.5
    return master.masks[np.argsort(-noisy_weights)[:count]]
