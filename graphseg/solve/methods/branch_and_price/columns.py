"""The costs of columns, and the master problem with which each branch begins."""

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.solve.methods.branch_and_price.heuristic_pricing import HeuristicPricer
from graphseg.solve.methods.branch_and_price.master import Master
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.program import UNDEFINED, Program

# For each node of the graph, the pool takes so many columns of a master, and holds so many.
POOLED_PER_NODE = 2
POOL_SIZE_PER_NODE = 8
# No node's degree, or scale of its price, counts as less than this share of the mean.
MIN_SHARE_OF_MEAN = 0.05
# The slope of a cost in its cut is measured over this share of the heaviest edge.
FINITE_DIFFERENCE = 1e-6
# If the parts' slopes differ by more than this share, the cost is taken to be a ratio.
SLOPE_SPREAD = 1e-4
# The first duality gap, as a share of the cost.
FIRST_GAP = 0.3


class Columns:
    """Evaluates parts in floats, and keeps a pool of the columns that earlier masters used."""

    def __init__(self, graph: CoarseGraph, program: Program, n_parts: int | None) -> None:
        """`program` gives the cost of one part, and the slacks of its constraints."""
        self._graph = graph
        self._program = program
        self._n_parts = n_parts
        n_nodes = graph.n_nodes
        self._pool = np.zeros((0, n_nodes), bool)
        degrees = np.bincount(graph.tail, abs(graph.weight[:, 0]), n_nodes)
        self.degrees = np.maximum(degrees, MIN_SHARE_OF_MEAN * degrees.mean() or 1)

    def add_to(self, master: Master, masks: Mask) -> int:
        """Add the parts that have a cost and meet the constraints. Return how many were new."""
        if not len(masks):
            return 0
        scores = self._program.scores(self._cuts_and_masses(masks))
        costs, slacks = scores[:, 0], scores[:, 1:]
        is_feasible = (costs < UNDEFINED) & (slacks >= 0).all(axis=1)
        return master.add(masks[is_feasible], costs[is_feasible])

    def remember(self, master: Master) -> None:
        """Put a master's heaviest columns into the pool, from which the oldest then drop out."""
        n_nodes = len(self.degrees)
        heaviest = np.argsort(-master.weights)[: POOLED_PER_NODE * n_nodes]
        self._pool = np.vstack([master.masks[heaviest], self._pool])[: POOL_SIZE_PER_NODE * n_nodes]

    def first_master(
        self, labels: Array, value: float | None, pricer: HeuristicPricer
    ) -> tuple[Master, float]:
        """Return a master that is centred on a partition of this value, and its first gap.

        At the stability centre each part's price is its cost, which its nodes share by their sizes.
        A partition with no value, since it fails a constraint, counts as what its parts would pay.
        """
        sizes = self._graph.size
        _, labels = np.unique(labels, return_inverse=True)
        parts = labels == np.arange(labels.max() + 1)[:, None]
        costs, slopes = self._costs_and_slopes(parts)
        value = float(costs.sum()) if value is None else value

        # A part of a ratio costs less as it grows. So σ is twice its cost, and each π is negative.
        is_ratio = np.ptp(slopes) > SLOPE_SPREAD * slopes.max()
        part_price = 2 * value / self._n_parts if self._n_parts and is_ratio else 0.0
        shares = sizes / np.bincount(labels, sizes)[labels]
        centre = np.append((costs - part_price)[labels] * shares, part_price)

        # A node's price may stray by about what it would cost to cut all its edges. Where
        # cuts cost next to nothing, its share of the whole cost counts instead.
        scales = self.degrees * slopes[labels]
        cost_scale = max(abs(value), scales.mean()) or 1.0
        scales = np.maximum(
            scales, MIN_SHARE_OF_MEAN * max(scales.mean(), cost_scale / len(labels))
        )

        master = Master(parts, self._n_parts, centre, scales)
        self.add_to(master, pricer.admitted(self._first_columns(labels, parts, pricer.group)))
        return master, FIRST_GAP * cost_scale

    def _first_columns(self, labels: Array, parts: Mask, group: Array) -> Mask:
        """Return the parts, each with one group more or less, each group alone, and the pool."""
        graph = self._graph
        # A node may leave its own part, or join that of a neighbour.
        movers = np.r_[graph.tail, np.arange(len(labels))]
        touched = np.r_[labels[graph.head], labels]
        movers, touched = np.unique([movers, touched], axis=1)
        groups = group == group[:, None]
        return np.vstack([parts, parts[touched] ^ groups[movers], groups, self._pool])

    def _costs_and_slopes(self, parts: Mask) -> tuple[Floats, Floats]:
        """Return the cost of each part, and how fast that changes with its cut."""
        sums = self._cuts_and_masses(parts)
        costs = self._program.scores(sums)[:, 0]
        increment = FINITE_DIFFERENCE * abs(self._graph.weight).max(initial=0) or 1.0
        sums[:, 0] += increment
        with_more_cut = self._program.scores(sums)[:, 0]
        return costs, abs(with_more_cut - costs) / increment

    def _cuts_and_masses(self, masks: Mask) -> Floats:
        """Return a row for each set: its cut, and then its masses."""
        graph = self._graph
        members = masks.T.astype(float)
        weight_to_set = graph.matrix(graph.weight[:, 0]) @ members
        cuts = (weight_to_set * ~masks.T).sum(axis=0)
        return np.column_stack([cuts, members.T @ graph.mass])
