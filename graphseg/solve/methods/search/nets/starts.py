"""Partitions of a netlist from nothing, by recursive bisection.

A bisection is decided on the coarsest netlists, where a try costs next to nothing. So many are
made there, and the better ones go on to each finer level, until one is left.
"""

import math

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.solve.methods.search.flows import MIN_NODES_FOR_FLOWS
from graphseg.solve.methods.search.nets.cycles import CONTRACTION_READS, Level, Partitioner
from graphseg.solve.methods.search.nets.gains import Rated
from graphseg.solve.methods.search.nets.netlist import Netlist, for_two_blocks, induced

# A bisection draws the number of its coarsest nodes from this range.
COARSEST_NODES = (30, 90)
# It makes at most so many tries, of which this share go on to the next level.
MAX_TRIES = 18
SURVIVING_SHARE = 0.67
# This share of them begin with random labels.
RANDOM_SHARE = 0.5
# The tries on one level have together at most so many times the pins of the finest.
MAX_TRIED_PINS = 2
# This share of the starts keep within communities. The others find what those would hide.
COMMUNITY_SHARE = 0.8
# Finding communities takes about as long as so many V-cycles.
COMMUNITY_CYCLES = 2
# A start on a coarse netlist draws its nodes for each block from this range, on a log scale.
NODES_PER_BLOCK = (10, 200)


def bisect_coarse_netlist(partitioner: Partitioner, netlist: Netlist) -> Array:
    """Coarsen, bisect recursively there, and refine all the blocks together on the way back."""
    if partitioner.n_blocks <= 2:
        return bisect_recursively(partitioner, netlist)
    nodes_per_block = int(np.exp(partitioner.rng.uniform(*np.log(NODES_PER_BLOCK))))
    levels = _coarsened_freely(partitioner, netlist, partitioner.n_blocks * nodes_per_block)
    labels = bisect_recursively(partitioner, levels[-1].netlist)
    return partitioner.uncoarsen(levels, labels).labels


def bisect_recursively(partitioner: Partitioner, netlist: Netlist) -> Array:
    """Split the blocks and the nodes in two, and then each side likewise."""
    if partitioner.n_blocks == 1 or netlist.n_nodes < 2:
        return np.maximum(netlist.fixed, 0)
    whole = for_two_blocks(netlist)
    side_of_block = _split_blocks(partitioner, whole)
    fixed = np.where(netlist.fixed < 0, netlist.fixed, side_of_block[netlist.fixed])
    capacities = _capacities_of_sides(partitioner.capacities, side_of_block, netlist.mass.sum())
    sides = bisect(partitioner.with_capacities(capacities), whole._replace(fixed=fixed)).labels

    labels = np.empty(netlist.n_nodes, np.int32)
    for side in range(2):
        nodes, blocks = np.flatnonzero(sides == side), np.flatnonzero(side_of_block == side)
        if len(blocks) == 1:
            labels[nodes] = blocks[0]
            continue
        part = induced(netlist, nodes, blocks)
        partitioner.charge(CONTRACTION_READS * netlist.n_pins)
        of_side = partitioner.with_capacities(partitioner.capacities[blocks])
        labels[nodes] = blocks[bisect_recursively(of_side, part)]
    return labels


def bisect(partitioner: Partitioner, netlist: Netlist) -> Rated:
    """Return the best of some multilevel bisections, which share their coarsening."""
    rng = partitioner.rng
    min_nodes = int(rng.integers(*COARSEST_NODES))
    levels = _coarsened_freely(partitioner, netlist, min_nodes)

    def most_tries(level: Netlist) -> int:
        if not partitioner.has_time_for_cycles(netlist, 1):
            return 1
        return min(MAX_TRIES, max(1, MAX_TRIED_PINS * netlist.n_pins // (1 + level.n_pins)))

    coarsest = levels[-1].netlist
    tries = [_first_labels(coarsest, rng) for _ in range(most_tries(coarsest))]
    for level, parent in reversed(levels):
        refined = [partitioner.by_fm(level, labels) for labels in tries[: most_tries(level)]]
        distinct = {each.rank: each for each in refined}
        survivors = sorted(distinct)[: max(1, int(SURVIVING_SHARE * len(refined)))]
        tries = [distinct[rank].labels.take(parent) for rank in survivors]
    best = distinct[survivors[0]]
    return best if netlist.n_nodes < MIN_NODES_FOR_FLOWS else partitioner.by_flows(netlist, best)


def _coarsened_freely(partitioner: Partitioner, netlist: Netlist, min_nodes: int) -> list[Level]:
    """Coarsen a netlist that has no labels yet, most times within its communities."""
    cells = np.zeros(netlist.n_nodes, np.int64)
    has_time = partitioner.has_time_for_cycles(netlist, COMMUNITY_CYCLES + 1)
    if has_time and netlist.n_nodes > min_nodes and partitioner.rng.random() < COMMUNITY_SHARE:
        cells = partitioner.communities(netlist)
    return partitioner.coarsened(netlist, cells, min_nodes)


def _first_labels(netlist: Netlist, rng: np.random.Generator) -> Array:
    """Return random labels, or a side of one node that refinement will grow."""
    if rng.random() < RANDOM_SHARE:
        labels = rng.integers(2, size=netlist.n_nodes)
    else:
        labels = np.full(netlist.n_nodes, rng.integers(2))
        labels[rng.integers(netlist.n_nodes)] ^= 1
    return np.where(netlist.fixed < 0, labels, netlist.fixed)


def _split_blocks(partitioner: Partitioner, netlist: Netlist) -> Array:
    """Put half of the blocks on each side. Those whose seeds lie close go together."""
    n_blocks = partitioner.n_blocks
    leaning = partitioner.rng.random(n_blocks)
    is_seed = netlist.fixed >= 0
    if n_blocks > 2 and is_seed.any():
        halves = partitioner.with_capacities(np.full(2, partitioner.capacities.sum() / 2))
        sides = bisect(halves, netlist._replace(fixed=np.full_like(netlist.fixed, -1))).labels
        leaning += np.bincount(netlist.fixed[is_seed], 2.0 * sides[is_seed] - 1, n_blocks)
    return (leaning.argsort().argsort() >= n_blocks // 2).astype(np.int32)


def _capacities_of_sides(capacities: Floats, side_of_block: Array, mass: float) -> Floats:
    """Return what each side may take, if each depth of bisection gets an even share of the room."""
    fill = min(mass / (capacities.sum() or 1), 1.0)
    depths_left = np.ceil(np.log2(np.bincount(side_of_block)))
    n_depths = math.ceil(math.log2(len(capacities)))
    return np.asarray(np.bincount(side_of_block, capacities) * fill ** (depths_left / n_depths))
