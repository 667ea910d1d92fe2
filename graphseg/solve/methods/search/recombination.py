"""Recombination: one partition that has the best of two.

Each block pays for itself. So wherever some blocks of one partition cover the same nodes as some
blocks of the other, that region can be taken from either, whatever is taken elsewhere. That is
`crossover`. `combine` adds a V-cycle that contracts no edge which either partition cuts, as KaHIP's
evolutionary search does.
"""

import functools

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.graph.components import components
from graphseg.solve.methods.search.blocks import BlockSums
from graphseg.solve.methods.search.coarsening import coarsen
from graphseg.solve.methods.search.graph import contract, on_coarse_nodes
from graphseg.solve.methods.search.leiden import plain_leiden
from graphseg.solve.methods.search.multicut import is_a_plain_multicut, transcribe
from graphseg.solve.methods.search.multilevel import Found, Multilevel, better, overlay
from graphseg.solve.methods.search.program import COST, UNDEFINED
from graphseg.solve.methods.search.spins import renormalise

# A random region has at most so many times the blocks that were asked for.
MAX_REGION_RATIO = 1.5


def combine(multilevel: Multilevel, *parents: Found, always_anneals: bool = False) -> Found:
    """Cross some partitions, and then improve by a V-cycle that keeps the boundaries of all.

    Where the cost chooses the number of parts, the Leiden method is that V-cycle. It anneals
    nothing unless it is told to.
    """
    child = functools.reduce(functools.partial(crossover, multilevel), parents)
    if not multilevel.options.recombination:
        return child
    if multilevel.objective.is_set and multilevel.objective.is_a_glass:
        return better(renormalise(multilevel, parents), child)

    # The child stands for the parent that it is, or else for the first.
    place = next((i for i, each in enumerate(parents) if each is child), 0)
    shared = functools.reduce(_meet, (each.labels for i, each in enumerate(parents) if i != place))
    if multilevel.parts is not None:
        improved = multilevel.improve(child.labels, shared)
    elif always_anneals:
        annealed = _anneal_pieces(multilevel, child.labels, shared)
        improved = plain_leiden(multilevel, annealed)
    else:
        improved = plain_leiden(multilevel, overlay(child.labels, shared))
    return crossover(multilevel, child, improved)


def _anneal_pieces(multilevel: Multilevel, labels: Array, other: Array) -> Array:
    """Anneal the pieces that two partitions both keep whole, which are far fewer than the nodes."""
    levels = multilevel.coarsened(overlay(labels, other), min_nodes=1)
    coarse = functools.reduce(on_coarse_nodes, levels.parents, labels)
    annealed = multilevel.refine(levels.coarsest, coarse, multilevel.draw_temperature())
    return levels.projected(annealed)


def _meet(one: Array, other: Array) -> Array:
    """Return the `overlay`, numbered with no gaps so that it can be overlaid again."""
    return np.unique(overlay(one, other), return_inverse=True)[1]


def crossover(multilevel: Multilevel, one: Found, other: Found) -> Found:
    """Wherever some blocks of each partition cover the same nodes, take the better ones."""
    graph = multilevel.graph
    can_rename_blocks = not (multilevel.objective.is_set or graph.unary.size)
    may_cross = can_rename_blocks and multilevel.options.recombination
    if not may_cross or np.array_equal(one.labels, other.labels):
        return better(other, one)
    if is_a_plain_multicut(multilevel):
        return better(transcribe(multilevel, one.labels, other.labels), other, one)

    # The blocks of both partitions are numbered together, those of the first one first.
    first, _ = multilevel.sums(graph, one.labels)
    second, _ = multilevel.sums(graph, other.labels)
    n_first = len(first.counts)
    is_used = np.r_[first.counts, second.counts] > 0
    is_replaced = _where_second_is_better(multilevel, first, second, is_used)
    if is_replaced[is_used].all() or not is_replaced[is_used].any():
        return better(other, one)

    # With a number of blocks, each block that is taken gets a label that is replaced or unused.
    new_label = np.arange(len(is_used))
    if multilevel.shares is not None:
        new_label %= n_first
    elif multilevel.parts is not None:
        vacant = np.flatnonzero((is_replaced | ~is_used)[:n_first])
        taken = n_first + np.flatnonzero((is_replaced & is_used)[n_first:])
        new_label[taken] = vacant[: len(taken)]
    labels = np.where(is_replaced[first.labels], new_label[n_first + second.labels], first.labels)
    return better(multilevel.rate(multilevel.admitted(graph, labels)), other, one)


def _where_second_is_better(
    multilevel: Multilevel, first: BlockSums, second: BlockSums, is_used: Mask
) -> Mask:
    """Tell, for each block of both partitions, whether its region is to come from the second."""
    n_first = len(first.counts)
    tails, heads = first.labels, n_first + second.labels
    if multilevel.shares is not None:  # a block keeps its label, so a region has both its versions
        tails, heads = np.r_[tails, :n_first], np.r_[heads, n_first : 2 * n_first]
    region = components(len(is_used), tails, heads)
    signs = np.where(np.arange(len(is_used)) < n_first, -1, 1)
    if multilevel.parts is not None:  # the regions whose numbers of blocks differ go together
        is_uneven = np.bincount(region, signs * is_used) != 0
        region = np.where(is_uneven[region], is_uneven.argmax(), region)

    values = np.r_[first.block_values, second.block_values]
    slacks = multilevel.objective.program.slacks(values)
    is_infeasible = (values[:, COST] >= UNDEFINED) | (slacks < 0).any(axis=1)
    more_infeasible = np.bincount(region, signs * is_infeasible)
    more_cost = np.bincount(region, signs * np.where(is_infeasible, 0, values[:, COST]))
    is_better = (more_infeasible < 0) | ((more_infeasible == 0) & (more_cost <= 0))
    return np.asarray(is_better[region])


def random_regions(multilevel: Multilevel, labels: Array, size: float) -> tuple[Multilevel, Array]:
    """Return V-cycles that keep each node within a region of about so many adjacent blocks.

    The second result is the region of each block.
    """
    rng = multilevel.rng
    # The last blocks may be empty, where the constraints have let no node into them.
    n_blocks = int(labels.max()) + 1 if multilevel.parts is None else multilevel.n_blocks
    n_wanted = max(int(n_blocks / size), 1)
    quotient = contract(multilevel.graph, labels, n_blocks)._replace(size=np.ones(n_blocks))
    region = np.arange(n_blocks)
    while quotient.n_nodes > max(n_blocks / size, 1):
        n_before = quotient.n_nodes
        affinity = abs(multilevel.objective.affinity(quotient))
        affinity = affinity * rng.exponential(size=len(affinity))
        quotient, parent = coarsen(
            quotient, affinity, quotient.cell, n_wanted, rng, MAX_REGION_RATIO * size
        )
        region = parent[region]
        if quotient.n_nodes == n_before:
            break
    return multilevel.within(region[labels]), region
