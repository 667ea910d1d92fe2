"""Balanced partitions by repeated bisection. All the blocks of one depth are split at once.

A block that is to become p parts pays p times the cost of a p-th of its cuts and masses. So the
same cost and constraints serve at every depth.
"""

import math
from collections.abc import Callable

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.groups import places
from graphseg.solve.core import work
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.initial import greedy_graph_growing, halved
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.nets.cycles import Partitioner
from graphseg.solve.methods.search.nets.netlist import Netlist, induced
from graphseg.solve.methods.search.nets.starts import bisect_coarse_netlist, bisect_recursively
from graphseg.solve.methods.search.recombination import crossover

# The first bisection is made on so many times the nodes that a block needs.
FIRST_RESOLUTION = 4
# A bisection is the best of some tries. Each takes about as long as so many rounds of annealing.
MAX_TRIES = 16
ROUNDS_PER_TRY = 16
TRY_OPERATIONS_PER_ARC = 8
# A new bisection is annealed from so many times the usual temperature.
NEW_BISECTION_HEAT = 1.5
# Recursive bisection makes so many V-cycles at each depth.
CYCLES_PER_DEPTH = 3
# The fill is raised to this power for the depths before the last, which leaves them a little room.
FILL_EXPONENT = 0.95


def deep_bisection(
    multilevel: Multilevel, owners: Array | None = None, parts: Floats | None = None
) -> Found:
    """Split the blocks within one V-cycle, whenever they have nodes enough, as KaMinPar does.

    Each cell of the graph is a block at first. It becomes the final blocks of which it is the
    owner, and counts as their number, or as so many `parts`.
    """
    n_blocks = multilevel.n_blocks
    if owners is None:
        owners = np.zeros(n_blocks, np.int64)
    if multilevel.nets is not None:
        return _partition_netlist(multilevel, owners, bisect_coarse_netlist)
    if parts is None:
        parts = np.bincount(owners).astype(float)
    n_cells = len(parts)
    nodes_per_block = multilevel.draw_nodes_per_block()
    temperature = multilevel.draw_temperature()
    levels = multilevel.coarsened(None, FIRST_RESOLUTION * n_cells * nodes_per_block)

    def refined(labels: Array, owners: Array, parts: Floats, temperature: float) -> Array:
        graph = levels.coarsest
        stage = multilevel if len(parts) == n_blocks else multilevel.merged(owners, parts)
        later = levels.graphs[:-1]
        if levels.is_at_finest and len(parts) == n_blocks:
            labels = multilevel.admitted(graph, labels)
        elif levels.is_at_finest:
            later = [graph] * math.ceil(math.log2(n_blocks / len(parts)))  # once for each depth
        return stage.refine(graph, labels, temperature, later)

    labels = levels.coarsest.cell
    if n_cells == n_blocks and multilevel.shares is not None:
        labels = np.argsort(owners)[labels]
    while True:
        if len(parts) > n_cells:
            labels = refined(labels, owners, parts, temperature)
        while len(parts) < n_blocks:
            if len(labels) < 2 * len(parts) * nodes_per_block and not levels.is_at_finest:
                break
            owners = _halved_owners(multilevel, owners)
            labels = _bisect_blocks(multilevel, levels.coarsest, labels, owners, parts)
            parts = halved(parts)
            if len(parts) == n_blocks and multilevel.shares is not None:
                labels = np.argsort(owners)[labels]
            labels = refined(labels, owners, parts, NEW_BISECTION_HEAT * temperature)
        if levels.is_at_finest:
            return multilevel.rate(labels)
        labels = levels.pop(labels)


def _halved_owners(multilevel: Multilevel, owners: Array) -> Array:
    """Give half of each owner's blocks to a new one, numbered as `halved` does.

    Where blocks differ in their shares, the half is drawn.
    """
    order = np.arange(len(owners))
    if multilevel.shares is not None:
        order = multilevel.rng.permutation(order)
    order = order[np.argsort(owners[order], kind="stable")]
    counts = np.bincount(owners)
    moved = order[places(counts) < (counts // 2).repeat(counts)]
    new_owner = len(counts) - 1 + np.cumsum(counts > 1)
    owners = owners.copy()
    owners[moved] = new_owner[owners[moved]]
    return owners


def _bisect_blocks(
    multilevel: Multilevel, graph: CoarseGraph, labels: Array, owners: Array, parts: Floats
) -> Array:
    """Bisect the blocks of a graph among their new owners, with more tries the coarser it is."""
    halves = parts // 2
    if multilevel.shares is not None:
        sizes = np.bincount(owners, multilevel.shares.sizes)
        halves[parts > 1] = sizes[len(parts) :]
        parts = sizes[: len(parts)] + halves
    affordable = multilevel.rounds / ROUNDS_PER_TRY * multilevel.graph.n_arcs / (1 + graph.n_arcs)
    n_tries = int(min(max(affordable, 1), MAX_TRIES))
    affinity = multilevel.objective.affinity(graph)
    multilevel.charge(TRY_OPERATIONS_PER_ARC * n_tries * graph.n_arcs)
    return greedy_graph_growing(graph, affinity, labels, parts, halves, n_tries, multilevel.rng)


def recursive_bisection(multilevel: Multilevel) -> Found:
    """Settle each depth on the finest graph, by several V-cycles and flows, before the next."""
    owners = np.zeros(multilevel.n_blocks, np.int64)
    if multilevel.nets is not None:
        found = _partition_netlist(multilevel, owners, bisect_recursively)
        return multilevel.improve(found.labels)
    n_bisections = CYCLES_PER_DEPTH * math.log2(2 * multilevel.n_blocks)
    expected_work = n_bisections * work.refined_bisection(multilevel.graph.n_arcs)
    if not multilevel.budget.has_time_for(expected_work):
        return deep_bisection(multilevel)

    parts = np.array([float(multilevel.n_blocks)])
    labels = multilevel.graph.cell
    while len(parts) < multilevel.n_blocks:
        halves = halved(parts)
        owners = _halved_owners(multilevel, owners)
        cell_of_half = np.r_[np.arange(len(parts)), np.flatnonzero(parts > 1)]
        # A block that will be split again counts as fewer parts. That keeps it near its even size,
        # and saves the imbalance that the limits allow for the last depth.
        tightened = np.where(halves > 1, halves * multilevel.fill**FILL_EXPONENT, 1)
        stage = multilevel.within(labels).merged(owners, tightened)
        best = stage.refine_by_flows(deep_bisection(stage, cell_of_half, parts))
        for _ in range(CYCLES_PER_DEPTH - 1):
            found = stage.refine_by_flows(deep_bisection(stage, cell_of_half, parts))
            best = crossover(stage, best, found)
        labels = best.labels
        parts = halves
    if multilevel.shares is not None:
        labels = np.argsort(owners)[labels]
    return multilevel.improve(labels)


def _partition_netlist(
    multilevel: Multilevel, owners: Array, start: Callable[[Partitioner, Netlist], Array]
) -> Found:
    """Divide each cell of a hypergraph among the blocks of which it is the owner."""
    assert multilevel.nets is not None
    netlist, capacities = multilevel.nets
    graph = multilevel.graph
    labels = np.zeros(graph.n_nodes, np.int32)
    for cell in np.unique(graph.cell):
        nodes, blocks = np.flatnonzero(graph.cell == cell), np.flatnonzero(owners == cell)
        partitioner = Partitioner(capacities[blocks], multilevel.budget, multilevel.rounds)
        labels[nodes] = blocks[start(partitioner, induced(netlist, nodes, blocks))]
    found = multilevel.rate(multilevel.admitted(graph, labels))
    return found if found.rank.is_feasible else multilevel.improve(found.labels)
