"""The V-cycle: coarsen the graph, partition the coarsest copy, and refine on the way back.

A move on a coarse graph shifts a whole cluster, which no moves of single nodes could. A V-cycle
that improves some labels merges only nodes of one block, so they carry over at the same cost.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg import _clock
from graphseg._arrays import Array, Floats
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search.annealing import Schedule, anneal
from graphseg.solve.methods.search.blocks import SET_PARTS, BlockSums, Rank, block_sums
from graphseg.solve.methods.search.coarsening import Levels, coarsen
from graphseg.solve.methods.search.connectivity import (
    Connectivity,
    reconnect,
    spare_pieces,
    split_blocks,
)
from graphseg.solve.methods.search.flows import MIN_NODES_FOR_FLOWS, refine_pairs
from graphseg.solve.methods.search.graph import (
    NO_COLUMN,
    CoarseGraph,
    contract,
    on_coarse_nodes,
    renumbered,
)
from graphseg.solve.methods.search.greedy import move_greedily, rebalance
from graphseg.solve.methods.search.hypergraph import NO_GROUPS
from graphseg.solve.methods.search.nets.cycles import Partitioner
from graphseg.solve.methods.search.nets.form import NetProblem
from graphseg.solve.methods.search.objective import Objective
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, SearchOptions
from graphseg.solve.methods.search.pairs import unmergeable, with_pairs_kept
from graphseg.solve.methods.search.program import Program
from graphseg.solve.methods.search.shares import Shares

# ---- Coarsening

# The coarsest graph's nodes for each block are drawn from this range.
COARSE_NODES_PER_BLOCK = (4, 16)
# A fresh start needs so many times more of them.
START_RESOLUTION = 3
# A coarse node has at most so many times the mean size in a graph so many times smaller.
MAX_SIZE_RATIO = 3
MAX_SHRINKAGE = 8
# Coarsening stops at a level that keeps more than this share of the nodes.
STALLED = 0.95

# ---- Annealing

# The temperature at which an initial partition is first annealed.
INITIAL_TEMPERATURE = 0.4
# After the first V-cycles, this share of them are twice as hot.
HOT_SHARE = 0.3
# A coarse graph gets more rounds: its shrinkage to this power times as many.
ROUNDS_EXPONENT = 0.3
# A V-cycle that is prolonged has at most so many rounds.
MAX_ROUNDS = 800
# On a coarse graph a constraint may be violated by up to this share of a node.
COARSE_TOLERANCE = 0.3
# For each round, the finest graph may take so many operations, and so many more for each arc.
MAX_ROUND_OPERATIONS = 1e6
MAX_ARC_OPERATIONS = 1.1
# A coarser graph may take this share of that.
COARSE_SHARE = 0.4
# The limit allows for so many rounds at temperature 0.
EXTRA_ROUNDS = 10
# A coarse graph's arcs count only up to this many times the finest graph's mean degree. One that
# has kept most of the arcs costs much, and gains little.
MAX_DEGREE_RATIO = 1.5
# When time is short, the levels share it by their arcs to this power, with so many operations each.
TIME_SHARE_EXPONENT = 0.7
MIN_OPERATIONS = 2e4
# Fewer operations than this are too brief to be timed.
MIN_TIMED_OPERATIONS = 2e5

# A smooth maximum draws its width from this range, as a share of its value. On a coarse graph the
# values have further to fall.
WIDTHS = (1 / 32, 2)
COARSE_WIDTHS = (1 / 2, 2)

# ---- Flows

# The share of each block that is set free is drawn from this range. A narrower band is of no use.
BAND_SHARES = (0.1, 0.7)
MIN_BAND_SHARE = 0.02

# ---- The operations that are charged

SUMMING_OPERATIONS_PER_ARC = 2
COARSENING_OPERATIONS_PER_ARC = 8
MIN_VISIT_OPERATIONS = 20  # for a visit to a node, beside its arcs
FLOW_SETUP_OPERATIONS = 500_000
FLOW_OPERATIONS_PER_ARC = 100
# Where only some arcs connect a block, every operation takes so many times as long.
LAYER_SLOWDOWN = 2

# Unused labels are given a node up to so many times.
MAX_REFILLS = 4
# With no number of blocks, there are so many labels for each one in use, for new blocks.
LABELS_PER_BLOCK = 1.25


class Found(NamedTuple):
    """Labels on the finest graph, and how good they are."""

    rank: Rank
    labels: Array


def better(*found: Found) -> Found:
    """Return the first of the best."""
    return min(found, key=lambda each: each.rank)


@attrs.define
class _Pace:
    """Under a deadline, how long annealing has lately taken."""

    seconds_per_operation: float = work.KERNEL_OPERATION


@attrs.frozen(eq=False)
class Multilevel:
    """V-cycles that look for the labels with the least objective, and charge a budget.

    Attributes
    ----------
    parts : array or None
        How many parts each block is to become, which is 1 in the end. None leaves the number of
        blocks to the cost.
    rounds : float
        Of annealing on the finest graph. Coarser ones get more.
    fill : float
        The share of its tightest upper limit that an even part takes.
    shares : Shares or None
        What each block is to get, unless all are alike.
    nets : NetProblem or None
        The same problem, if it is a balanced cut of a hypergraph. Faster V-cycles then serve.
    """

    graph: CoarseGraph
    objective: Objective
    parts: Floats | None
    budget: Budget
    rounds: float
    options: SearchOptions = DEFAULT_OPTIONS
    fill: float = 1.0
    shares: Shares | None = None
    nets: NetProblem | None = None
    _pace: _Pace = attrs.Factory(_Pace)  # which copies share

    @property
    def n_blocks(self) -> int:
        """The number of blocks, where the cost does not choose it."""
        assert self.parts is not None
        return len(self.parts)

    @property
    def rng(self) -> np.random.Generator:
        """The source of every random choice."""
        return self.budget.rng

    def but(self, **changes: Any) -> "Multilevel":
        """Return a copy with some other attributes."""
        return attrs.evolve(self, **changes)

    def within(self, cells: Array) -> "Multilevel":
        """Return a copy in which no node leaves its cell."""
        return self.but(graph=self.graph._replace(cell=cells.astype(np.int32, copy=False)))

    def unlifted(self) -> "Multilevel":
        """Return a copy in which no block need be connected."""
        return self.but(objective=self.objective._replace(connected=Connectivity()))

    def merged(self, owners: Array, parts: Floats) -> "Multilevel":
        """Return a copy with a block for each owner of some blocks, which is so many parts."""
        return self.but(parts=parts, shares=self.shares and self.shares.merged(owners, parts))

    def prolonged(self) -> "Multilevel":
        """Return a copy that anneals for longer, the longer the search has gone on."""
        rounds = self.budget.spent / work.annealing_round(self.graph.n_arcs)
        return self.but(rounds=max(min(rounds, MAX_ROUNDS), self.rounds))

    def charge(self, operations: float) -> None:
        """Charge the budget for one call of a kernel."""
        if self.objective.connected.first_column != NO_COLUMN:
            operations *= LAYER_SLOWDOWN
        self.budget.charge(work.kernel_call(operations, self.graph.n_arcs))

    # The V-cycles.

    def improve(self, labels: Array, other: Array | None = None) -> Found:
        """Repair some labels if they need it, and return them or better ones.

        The V-cycle merges only nodes that they, and any other labels, put together.
        """
        start = self.rate(self.admitted(self.graph, labels))
        if self.nets is not None:
            partitioner = Partitioner(self.nets.capacities, self.budget, self.rounds)
            cycled = partitioner.improve(
                self.nets.netlist, start.labels, overlay(start.labels, other)
            )
            start = better(self.rate(cycled.labels), start)
            if start.rank.is_feasible:
                return start
        is_late = self.budget.is_too_late_for(work.search_setup(self.graph.n_arcs // 2))
        if is_late and self.objective.is_a_glass and start.rank.is_feasible:
            return better(self._moved_once(start.labels), start)  # its coarse levels gain least
        levels = self.coarsened(overlay(start.labels, other), self._draw_min_nodes())
        coarse = functools.reduce(on_coarse_nodes, levels.parents, start.labels)
        return better(self.uncoarsen(levels, coarse, looseness=self.rng.random()), start)

    def start_from(self, initial_partition: Callable[[CoarseGraph], Array]) -> Found:
        """Coarsen freely, partition the coarsest graph, and refine."""
        levels = self.coarsened(None, START_RESOLUTION * self._draw_min_nodes())
        labels = self.admitted(levels.coarsest, initial_partition(levels.coarsest))
        slow = self.but(rounds=2 * self.rounds)
        labels = slow.refine(levels.coarsest, labels, INITIAL_TEMPERATURE, levels.graphs[:-1])
        return self.uncoarsen(levels, labels, looseness=1.0)

    def coarsened(self, cells: Array | None, min_nodes: int) -> Levels:
        """Return ever coarser graphs, which merge only within cells."""
        n_pins = len(self.graph.groups.pins_of_groups)
        if self.budget.is_too_late_for(work.coarsening_of_groups(n_pins)):
            return self._coarsened_at_once(cells, min_nodes)
        levels = Levels([self.graph], [])
        if cells is None and self.objective.pairs.apart != NO_COLUMN:
            cells = unmergeable(self.graph, self.objective.pairs)
        cells = overlay(_mergeable(self.graph), cells)
        total_size = self.graph.size.sum()
        may_match_by_two_hops = not self.objective.connected.columns
        while levels.coarsest.n_nodes > min_nodes:
            graph = levels.coarsest
            max_size = MAX_SIZE_RATIO * total_size / max(min_nodes, graph.n_nodes / MAX_SHRINKAGE)
            affinity = self.objective.merging_affinity(graph)
            coarse, parent = coarsen(
                graph, affinity, cells, min_nodes, self.rng, max_size, may_match_by_two_hops
            )
            self.charge(COARSENING_OPERATIONS_PER_ARC * graph.n_arcs)
            if coarse.n_nodes > STALLED * graph.n_nodes:
                break
            levels.push(coarse, parent)
            cells = on_coarse_nodes(cells, parent)
        return levels

    def _coarsened_at_once(self, cells: Array | None, min_nodes: int) -> Levels:
        """Coarsen by the groups' stand-ins, and contract the groups just for the last level."""
        stand_ins = self.graph._replace(n_grouped=0, groups=NO_GROUPS)
        levels = self.but(graph=stand_ins).coarsened(cells, min_nodes)
        n_coarse = levels.coarsest.n_nodes
        parent = levels.projected(np.arange(n_coarse, dtype=np.int32))
        return Levels([self.graph, contract(self.graph, parent, n_coarse)], [parent])

    def uncoarsen(self, levels: Levels, labels: Array, looseness: float) -> Found:
        """Refine the labels of the coarsest graph on it, and on each finer one."""
        temperature = self.draw_temperature()
        while True:
            labels = self.refine(
                levels.coarsest, labels, temperature, levels.graphs[:-1], looseness
            )
            if levels.is_at_finest:
                return self.rate(labels)
            labels = levels.pop(labels)

    def draw_temperature(self) -> float:
        """Draw a V-cycle's first temperature."""
        temperature = self.rng.uniform(self.options.min_temperature, self.options.max_temperature)
        is_late = self.budget.spent > work.first_cycles(self.graph.n_arcs)
        return 2 * temperature if is_late and self.rng.random() < HOT_SHARE else temperature

    def draw_nodes_per_block(self) -> int:
        """Draw how many nodes each block is to have on a coarsest graph."""
        return int(self.rng.integers(*COARSE_NODES_PER_BLOCK))

    def _draw_min_nodes(self) -> int:
        n_blocks = 1 if self.parts is None else self.n_blocks
        return n_blocks * self.draw_nodes_per_block()

    # Refinement.

    def refine(
        self,
        graph: CoarseGraph,
        labels: Array,
        temperature: float,
        later: Sequence[CoarseGraph] = (),
        looseness: float = 1.0,
    ) -> Array:
        """Anneal and rebalance one graph's labels, leaving time for the graphs that come later.

        If any do, the constraints may be violated by `looseness` times the `COARSE_TOLERANCE`.
        """
        if not self.options.moves:
            return labels
        if self.objective.maxima:
            smoothed = self.smoothed(graph, labels, is_wide=bool(later))
            return smoothed.refine(graph, labels, temperature, later, looseness)
        program = self.objective.program
        blocks, on_boundary = self.sums(graph, labels)
        began = _clock.now()
        schedule = Schedule(
            temperature=temperature,
            rounds=int(self.rounds * (self.graph.n_nodes / graph.n_nodes) ** ROUNDS_EXPONENT),
            max_operations=self._max_operations(graph, blocks, on_boundary, later),
            tolerance=looseness * COARSE_TOLERANCE if later else 0.0,
        )
        best, tolerances, operations = anneal(
            graph, self.objective, blocks, on_boundary, schedule, self.rng
        )
        if self.budget.deadline is not None and operations > MIN_TIMED_OPERATIONS:
            seconds = _clock.now() - began
            if seconds > 0:  # a coarse clock may not have ticked
                self._pace.seconds_per_operation = seconds / operations
        self.charge(operations + SUMMING_OPERATIONS_PER_ARC * graph.n_arcs)

        if best is not None and tolerances.any():
            return best
        if blocks.rank(graph, program).is_feasible:
            return blocks.labels if best is None else best
        self.charge(rebalance(graph, self.objective, blocks, tolerances))
        if best is None:
            return blocks.labels
        annealed, _ = self.sums(graph, best)
        return min(annealed, blocks, key=lambda each: each.rank(graph, program)).labels

    def _moved_once(self, labels: Array) -> Found:
        """Give each node one greedy move."""
        blocks, _ = self.sums(self.graph, labels)
        nodes = np.arange(self.graph.n_nodes)
        self.charge(move_greedily(self.graph, self.objective, blocks, nodes, max_operations=0))
        return self.rate(blocks.labels)

    def refine_by_flows(self, found: Found) -> Found:
        """Move the boundaries between adjacent blocks to minimum cuts, where that is better."""
        if not self.options.flows:
            return found
        if self.nets is not None:
            partitioner = Partitioner(self.nets.capacities, self.budget, self.rounds)
            return better(
                self.rate(partitioner.refine_pairs(self.nets.netlist, found.labels)), found
            )
        n_arcs = self.graph.n_arcs
        share = self.rng.uniform(*BAND_SHARES)
        work_on_all_arcs = FLOW_OPERATIONS_PER_ARC * work.KERNEL_OPERATION * (1 + n_arcs)
        # A flow's time is hard to foresee, so one that may be late gets a band with room to spare.
        if not self.budget.has_time_for(2 * share * work_on_all_arcs):
            share = self.budget.time_left / work_on_all_arcs / 4
        if share < MIN_BAND_SHARE or self.graph.n_nodes < MIN_NODES_FOR_FLOWS:
            return found
        smoothed = self.smoothed(self.graph, found.labels)
        blocks, on_boundary = smoothed.sums(self.graph, found.labels)
        n_band_arcs = refine_pairs(self.graph, smoothed.objective, blocks, on_boundary, share)
        setup = FLOW_SETUP_OPERATIONS + SUMMING_OPERATIONS_PER_ARC * n_arcs
        self.charge(setup + FLOW_OPERATIONS_PER_ARC * n_band_arcs)
        return better(self.rate(blocks.labels), found)

    def smoothed(self, graph: CoarseGraph, labels: Array, is_wide: bool = False) -> "Multilevel":
        """Return a copy in which any maximum over the parts is made smooth, near some labels."""
        maxima = self.objective.maxima
        if maxima is None:
            return self
        blocks, _ = self.sums(graph, labels, maxima.exact)
        least, most = COARSE_WIDTHS if is_wide else WIDTHS
        program = maxima.smoothed(graph, blocks, least * (most / least) ** self.rng.random())
        return self.but(objective=self.objective._replace(program=program, maxima=None))

    def _max_operations(
        self,
        graph: CoarseGraph,
        blocks: BlockSums,
        on_boundary: Array,
        later: Sequence[CoarseGraph],
    ) -> float:
        """Return the operations within which the annealing of a graph is to end."""
        max_degree = MAX_DEGREE_RATIO * (self.graph.n_arcs / self.graph.n_nodes)
        arcs = np.array([1 + min(x.n_arcs, max_degree * x.n_nodes) for x in (graph, *later)])
        per_round = round_operations(arcs[0])
        if later:
            per_round *= COARSE_SHARE
        operations: float = (self.rounds + EXTRA_ROUNDS) * per_round
        if self.budget.deadline is None:
            return operations

        # Cooling is hastened only if the rest of the V-cycle could not otherwise end in time.
        projections = work.projections(sum(x.n_arcs for x in later), len(arcs))
        affordable = (self.budget.time_left - projections) / self._pace.seconds_per_operation
        if self._least_operations(graph, blocks, on_boundary, later) <= affordable:
            return operations
        claims = arcs**TIME_SHARE_EXPONENT
        return min(operations, max(float(claims[0] / claims.sum()) * affordable, MIN_OPERATIONS))

    def _least_operations(
        self,
        graph: CoarseGraph,
        blocks: BlockSums,
        on_boundary: Array,
        later: Sequence[CoarseGraph],
    ) -> float:
        """Estimate from below the annealing of a graph and of the finer ones, in no haste."""
        n_active = graph.n_nodes if graph.unary.size else np.count_nonzero(on_boundary)
        total = 0.0
        for level in graph, *later:
            # A boundary grows at least as the side of a square does.
            n_visits = n_active * math.sqrt(level.n_nodes / graph.n_nodes)
            visit = MIN_VISIT_OPERATIONS + blocks.group_operations + level.n_arcs / level.n_nodes
            most = COARSE_SHARE * round_operations(level.n_arcs)
            total += self.rounds * min(n_visits * visit, most)
        return total

    # Labels.

    def rate(self, labels: Array) -> Found:
        """Rank some labels on the finest graph."""
        maxima = self.objective.maxima
        program = maxima.exact if maxima else self.objective.program
        blocks, _ = self.sums(self.graph, labels, program)
        rank = maxima.rank(self.graph, blocks) if maxima else blocks.rank(self.graph, program)
        faults = rank.faults + spare_pieces(self.graph, labels, self.objective.connected)
        if not self.objective.may_be_empty:
            faults += int(np.sum(blocks.counts == 0))
        self.charge(SUMMING_OPERATIONS_PER_ARC * self.graph.n_arcs)
        return Found(rank._replace(faults=faults), blocks.labels)

    def sums(
        self, graph: CoarseGraph, labels: Array, program: Program | None = None
    ) -> tuple[BlockSums, Array]:
        """Return `block_sums`. With no number of blocks, some labels are spare, for new ones."""
        if self.parts is None:
            labels, n_used = renumbered(labels)
            parts = np.ones(min(2 + int(LABELS_PER_BLOCK * n_used), len(labels) + 1))
        else:
            parts = SET_PARTS if self.objective.is_set else self.parts
        offsets = None if self.shares is None else self.shares.offsets
        return block_sums(graph, program or self.objective.program, labels, parts, offsets)

    def admitted(self, graph: CoarseGraph, labels: Array) -> Array:
        """Make labels respect seeds, pairs, connectivity, infinite terms and their number."""
        connected, pairs = self.objective.connected, self.objective.pairs
        if pairs.are_asked:  # their nodes are seeds for the time being
            n_blocks = None if self.parts is None else self.n_blocks
            graph = graph._replace(fixed=with_pairs_kept(graph, labels, pairs, n_blocks, self.rng))
        labels = np.where(graph.fixed < 0, labels, graph.fixed)
        if self.parts is None and not self.objective.program.n_slacks:
            labels = split_blocks(graph, labels, connected)
        n_needed = 0 if self.parts is None or self.objective.may_be_empty else self.n_blocks
        # Joining one block's pieces may swallow another block.
        for _ in range(MAX_REFILLS):
            if n_needed:
                _use_every_label(graph, labels, n_needed)
            with self.budget.cut_off(graph.n_arcs):
                labels = reconnect(graph, labels, connected)
            if not connected.is_asked or len(np.unique(labels)) >= n_needed:
                break
        if self.parts is None:
            labels = split_blocks(graph, labels, connected)
        if graph.unary.size:
            is_barred = np.isinf(graph.unary[np.arange(len(labels)), labels])
            labels = np.where(is_barred, graph.unary.argmin(axis=1), labels)
        return labels


def round_operations(n_arcs: float) -> float:
    """Return the most operations that a round of annealing may take."""
    return MAX_ROUND_OPERATIONS + MAX_ARC_OPERATIONS * n_arcs


def overlay(cells: Array, labels: Array | None) -> Array:
    """Number the nodes so that they are together only where both labellings have them so."""
    return cells if labels is None else cells * np.int64(labels.max() + 1) + labels


def _mergeable(graph: CoarseGraph) -> Array:
    """Number the nodes so that those with the same number have the same labels open to them."""
    numbers = graph.fixed + np.int64(1)
    is_barred = np.isinf(graph.unary)
    if is_barred.any():
        _, pattern = np.unique(is_barred, axis=0, return_inverse=True)
        numbers = overlay(numbers, pattern.ravel())
    return overlay(numbers, graph.cell)


def _use_every_label(graph: CoarseGraph, labels: Array, n_blocks: int) -> None:
    """Give each unused label a free node, the heaviest first, from a block that can spare it."""
    unused = np.flatnonzero(np.bincount(labels, minlength=n_blocks) == 0)
    if not len(unused):
        return
    order = np.lexsort((-graph.size, graph.fixed < 0))
    _, first_of_each_block = np.unique(labels[order], return_index=True)
    is_spare = graph.fixed[order] < 0
    is_spare[first_of_each_block] = False
    nodes = order[is_spare][: len(unused)]
    labels[nodes] = unused[: len(nodes)]
