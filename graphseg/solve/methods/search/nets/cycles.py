"""The steps of a V-cycle on a netlist, each of which charges its work to a budget."""

from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search.graph import on_coarse_nodes
from graphseg.solve.methods.search.nets.annealing import Cooling, refine_by_annealing
from graphseg.solve.methods.search.nets.clustering import Merging, cluster, louvain_level
from graphseg.solve.methods.search.nets.flows import balanced_cut
from graphseg.solve.methods.search.nets.fm import refine_by_fm
from graphseg.solve.methods.search.nets.gains import Rated, tally
from graphseg.solve.methods.search.nets.netlist import Netlist, contract, induced

# ---- Coarsening

# A coarser netlist keeps at least this share of the nodes. At one that keeps more than the second
# share, coarsening stops.
MIN_KEPT_SHARE = 0.4
STALLED = 0.95
# A coarse node has at most so many times the mean size on the coarsest netlist.
MAX_SIZE_RATIO = 2.0
# A node's size is its mass over the mean, plus this, so that nodes of no mass count too.
BASE_SIZE = 0.1
# The coarsest netlist's nodes for each block are drawn from this range.
COARSE_NODES_PER_BLOCK = (10, 40)
# Even the smallest block has room for so many of them.
MIN_NODES_PER_BLOCK = 8
# The Louvain method draws its resolution from this range.
RESOLUTIONS = (0.7, 4.0)

# ---- Annealing

# A V-cycle draws its first temperature from this range, as a share of the typical loss of a move.
TEMPERATURES = (0.1, 0.35)
# A coarse netlist gets more rounds: its shrinkage to this power times as many.
ROUNDS_EXPONENT = 0.3
# For each round, a level may take so many reads, and so many more for each of its pins.
MAX_ROUND_READS = 10_000
MAX_PIN_READS = 1.0
# Two blocks mostly need only passes of moves. This share of their V-cycles anneal first, and so do
# all that are given more rounds than this.
ANNEALED_SHARE = 0.25
MAX_BRIEF_ROUNDS = 100

# ---- Flows

# The share of each block that is set free is drawn from this range.
REGION_SHARES = (0.2, 0.8)
# So many pairs of blocks are refined, for each block.
PAIRS_PER_BLOCK = 2

# ---- The reads that a step is charged for each pin, or arc, beside those that it counts

CONTRACTION_READS = 4
TALLY_READS = 1.5
NETWORK_READS = 6
FLOW_READS = 3
# A V-cycle takes at least about so many.
CYCLE_READS = 25


class Level(NamedTuple):
    """A netlist, and the node of it that each node of the next finer one is in."""

    netlist: Netlist
    parent: Array


@attrs.frozen(eq=False)
class Partitioner:
    """V-cycles for blocks of some capacities, which anneal for so many rounds."""

    capacities: Floats
    budget: Budget
    rounds: float

    @property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return len(self.capacities)

    @property
    def rng(self) -> np.random.Generator:
        """The source of every random choice."""
        return self.budget.rng

    def with_capacities(self, capacities: Floats) -> "Partitioner":
        """Return a copy for other blocks."""
        return attrs.evolve(self, capacities=capacities)

    def charge(self, n_reads: float) -> None:
        """Charge the budget for one step."""
        self.budget.charge(work.netlist_step(n_reads))

    def has_time_for_cycles(self, netlist: Netlist, n_cycles: float) -> bool:
        """Tell whether so many V-cycles could end before the deadline."""
        return self.budget.has_time_for(work.netlist_step(n_cycles * CYCLE_READS * netlist.n_pins))

    def improve(self, netlist: Netlist, labels: Array, cells: Array) -> Rated:
        """Return labels that are no worse, by a V-cycle within cells that have one label each."""
        min_nodes = self.n_blocks * int(self.rng.integers(*COARSE_NODES_PER_BLOCK))
        levels = self.coarsened(netlist, cells, min_nodes)
        for level in levels[1:]:
            labels = on_coarse_nodes(labels, level.parent)
        _, cost = tally(levels[-1].netlist, labels, self.capacities)
        found = self.uncoarsen(levels, labels)
        # An old boundary has had its flows.
        return self.by_flows(netlist, found) if self.n_blocks == 2 and found.cost != cost else found

    # Coarsening.

    def communities(self, netlist: Netlist) -> Array:
        """Return each node's community, by the Louvain method."""
        weights = netlist.weights.sum(axis=1).repeat(np.diff(netlist.first_pin))
        volume = np.bincount(netlist.pins, weights, netlist.n_nodes).astype(float)
        # Nodes with no net share a community, so that they can be merged.
        is_isolated = volume == 0
        community = np.arange(netlist.n_nodes)
        resolution = self.rng.uniform(*RESOLUTIONS)
        while netlist.n_nets:
            parent, n_coarse, n_reads = louvain_level(netlist, volume, resolution, self.rng)
            self.charge(n_reads + CONTRACTION_READS * netlist.n_pins)
            community = parent.take(community)
            if n_coarse > STALLED * netlist.n_nodes:
                break
            netlist = contract(netlist, parent, n_coarse)
            volume = np.bincount(parent, volume).astype(float)
        return np.where(is_isolated, netlist.n_nodes, community)

    def coarsened(self, netlist: Netlist, cells: Array, min_nodes: int) -> list[Level]:
        """Return a netlist and ever coarser ones, which merge only within cells."""
        levels = [Level(netlist, np.arange(netlist.n_nodes))]
        size = BASE_SIZE + netlist.mass / (netlist.mass.mean() or 1)
        total_size = float(size.sum())
        n_smallest = netlist.mass.sum() / (self.capacities.min() or np.inf)
        min_nodes = max(min_nodes, int(min(MIN_NODES_PER_BLOCK * n_smallest, netlist.n_nodes)))
        # Only nodes of one seed's label, or of none, are merged.
        cells = cells * np.int64(self.n_blocks + 1) + netlist.fixed
        while netlist.n_nodes > min_nodes:
            n_nodes = netlist.n_nodes
            merging = Merging(
                n_merges=n_nodes - max(min_nodes, int(MIN_KEPT_SHARE * n_nodes)),
                max_size=MAX_SIZE_RATIO * total_size / min_nodes,
                mean_size=total_size / n_nodes,
            )
            parent, n_coarse, n_reads = cluster(netlist, size, cells, merging, self.rng)
            self.charge(n_reads + CONTRACTION_READS * netlist.n_pins)
            if n_coarse > STALLED * n_nodes:
                break
            netlist = contract(netlist, parent, n_coarse)
            levels.append(Level(netlist, parent))
            size = np.bincount(parent, size).astype(float)
            cells = on_coarse_nodes(cells, parent)
        return levels

    # Refinement.

    def uncoarsen(self, levels: list[Level], labels: Array) -> Rated:
        """Refine the labels of the coarsest netlist on it, and on each finer one."""
        temperature = self.rng.uniform(*TEMPERATURES)
        is_slow = self.rounds > MAX_BRIEF_ROUNDS
        anneals = self.n_blocks > 2 or is_slow or self.rng.random() < ANNEALED_SHARE
        for netlist, parent in reversed(levels):
            if anneals:
                shrinkage = levels[0].netlist.n_nodes / netlist.n_nodes
                found = self.by_annealing(netlist, labels, temperature, shrinkage**ROUNDS_EXPONENT)
                labels = found.labels
            if self.n_blocks == 2:
                found = self.by_fm(netlist, labels)
            labels = found.labels.take(parent)
        return found

    def by_fm(self, netlist: Netlist, labels: Array) -> Rated:
        """Refine two blocks by passes of moves."""
        found, n_reads = refine_by_fm(netlist, labels, self.capacities)
        self.charge(n_reads + TALLY_READS * netlist.n_pins)
        return found

    def by_annealing(
        self, netlist: Netlist, labels: Array, temperature: float, slowness: float
    ) -> Rated:
        """Anneal for so many times the usual rounds, or for less if time is short."""
        max_reads = (1 + self.rounds) * (MAX_ROUND_READS + MAX_PIN_READS * netlist.n_pins)
        # A level takes at most a quarter of the time, which leaves some for the finer ones.
        max_reads = min(max_reads, max(self.budget.time_left / 4 / work.NETLIST_READ, 1.0))
        cooling = Cooling(temperature, int(slowness * self.rounds), float(max_reads))
        found, n_reads = refine_by_annealing(netlist, labels, self.capacities, cooling, self.rng)
        self.charge(n_reads + TALLY_READS * netlist.n_pins + self.n_blocks * netlist.n_nodes / 2)
        return found

    def by_flows(self, netlist: Netlist, found: Rated) -> Rated:
        """Refine two blocks by a balanced minimum cut and by moves, for as long as that gains."""
        while self.has_time_for_cycles(netlist, 1):
            blocks, _ = tally(netlist, found.labels, self.capacities)
            share = self.rng.uniform(*REGION_SHARES)
            labels, n_arcs = balanced_cut(netlist, blocks, share, self.budget)
            self.charge(NETWORK_READS * netlist.n_pins + FLOW_READS * n_arcs)
            if labels is None:
                break
            refined = self.by_fm(netlist, labels)
            if refined.rank >= found.rank:
                break
            found = refined
        return found

    def refine_pairs(self, netlist: Netlist, labels: Array) -> Array:
        """Refine pairs of blocks by flows. The more two blocks share, the likelier they are one."""
        labels = labels.copy()
        for pair in self._draw_pairs(netlist, labels):
            nodes = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
            part = induced(netlist, nodes, pair)
            self.charge(netlist.n_nodes + CONTRACTION_READS * part.n_pins)
            sides = (labels[nodes] == pair[1]).astype(np.int32)
            of_pair = self.with_capacities(self.capacities[pair])
            labels[nodes] = pair[of_pair.by_flows(part, of_pair.by_fm(part, sides)).labels]
            if self.budget.time_left <= 0:
                break
        return labels

    def _draw_pairs(self, netlist: Netlist, labels: Array) -> Array:
        """Return rows of two blocks that some small nets join."""
        starts = netlist.first_pin[:-1]
        low = np.minimum.reduceat(labels[netlist.pins], starts).astype(np.int64)
        high = np.maximum.reduceat(labels[netlist.pins], starts)
        is_cut = low < high
        pairs, of_net = np.unique((low * self.n_blocks + high)[is_cut], return_inverse=True)
        weights = netlist.weights.sum(axis=1) / np.diff(netlist.first_pin)
        shared = np.bincount(of_net, weights[is_cut])
        order = np.argsort(-shared / self.rng.exponential(size=len(pairs)), kind="stable")
        self.charge(TALLY_READS * netlist.n_pins)
        drawn = pairs[order[: PAIRS_PER_BLOCK * self.n_blocks]]
        return np.column_stack(np.divmod(drawn, self.n_blocks))
