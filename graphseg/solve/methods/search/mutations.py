"""The mutations of the search: each makes new labels from the best so far."""

from collections.abc import Callable

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.methods.search.bisection import deep_bisection
from graphseg.solve.methods.search.leiden import leiden, plain_leiden, until_settled
from graphseg.solve.methods.search.multicut import thermal_cycle
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.options import Mutation
from graphseg.solve.methods.search.potts import anneal_potts
from graphseg.solve.methods.search.recombination import combine, random_regions
from graphseg.solve.methods.search.spins import anneal_spins
from graphseg.solve.methods.search.starts import coarsen_and_agglomerate, growing

# The number of blocks in a region is drawn from this range.
BLOCKS_PER_REGION = (3, 10)
# So is the number of pieces into which each block is split.
PIECES_PER_BLOCK = (1.5, 8)
# The share of annealed Leiden runs that begin at the best labels.
WARM_START_SHARE = 0.5
# The heat of a glass is drawn from this range. At 1 the labels are forgotten.
HEATS = (0.6, 1.0)
# For any other cost, the first temperature is drawn, as a share of the median uphill move.
FLAT_TEMPERATURES = (0.3, 0.9)


def v_cycle(multilevel: Multilevel, best: Found) -> Found:
    """Coarsen within the blocks, and refine on the way back."""
    return multilevel.prolonged().improve(best.labels)


def repartition_pairs(multilevel: Multilevel, best: Found) -> Found:
    """Join the blocks in adjacent pairs, and bisect each pair anew."""
    brief = multilevel.but(rounds=multilevel.rounds / 4)
    in_pairs, owners = random_regions(brief, best.labels, 2)
    return deep_bisection(in_pairs, owners)


def repartition_regions(multilevel: Multilevel, best: Found) -> Found:
    """Partition regions of several blocks anew, and combine the result with the best labels."""
    in_regions, owners = _draw_regions(multilevel.but(rounds=multilevel.rounds / 2), best)
    return combine(in_regions, best, deep_bisection(in_regions, owners))


def annealed_regions(multilevel: Multilevel, best: Found) -> Found:
    """Partition regions anew in haste, and anneal them until they can rival the best labels."""
    in_regions, owners = _draw_regions(multilevel.but(rounds=multilevel.options.rounds / 2), best)
    return reheating(in_regions.but(rounds=multilevel.rounds), deep_bisection(in_regions, owners))


def _draw_regions(multilevel: Multilevel, best: Found) -> tuple[Multilevel, Array]:
    """Return `random_regions` of a random size, which is at most about half of the blocks."""
    size = min(multilevel.rng.uniform(*BLOCKS_PER_REGION), 1 + multilevel.n_blocks / 2)
    return random_regions(multilevel, best.labels, size)


def split_and_merge(multilevel: Multilevel, best: Found) -> Found:
    """Split the blocks into a few pieces each, and agglomerate those anew."""
    n_pieces = int(multilevel.n_blocks * multilevel.rng.uniform(*PIECES_PER_BLOCK))
    return coarsen_and_agglomerate(multilevel, best.labels, n_pieces)


def gauge_transformation(multilevel: Multilevel, best: Found) -> Found:
    """Negate the cut edges, and look for nodes that gain by changing sides together.

    A set's cut in the new weights is what flipping it adds to the old cut. Every edge that the best
    labels satisfy now attracts, so coarsening follows the negative ones too.
    """
    graph = multilevel.graph
    signs = np.where(best.labels[graph.tail] == best.labels[graph.head], 1.0, -1.0)
    transformed = graph._replace(weight=graph.weight * signs[:, None])
    flipped = growing(multilevel.but(graph=transformed))
    return multilevel.rate(best.labels ^ flipped.labels)


def reheating(multilevel: Multilevel, best: Found) -> Found:
    """Warm the labels until they partly melt, and cool them slowly, with no coarsening."""
    slow = multilevel.prolonged()
    if slow.objective.is_a_glass:
        anneal = anneal_spins if slow.objective.is_set else anneal_potts
        found = anneal(slow, best, slow.rng.uniform(*HEATS))
        if found is not best:
            return found
    return slow.rate(slow.refine(slow.graph, best.labels, slow.rng.uniform(*FLAT_TEMPERATURES)))


def leiden_iteration(multilevel: Multilevel, best: Found) -> Found:
    """Run the Leiden method from the best labels, with no annealing."""
    return plain_leiden(multilevel, best.labels)


def leiden_in_regions(multilevel: Multilevel, best: Found) -> Found:
    """Cluster regions of several blocks anew, by two iterations of the Leiden method."""
    size = multilevel.rng.uniform(*BLOCKS_PER_REGION)
    in_regions, _ = random_regions(multilevel, best.labels, size)
    return leiden_iteration(in_regions, plain_leiden(in_regions))


def annealed_leiden(multilevel: Multilevel, best: Found) -> Found:
    """Anneal, often from a new start: with no plain structure, slow cooling finds the most."""
    is_warm = multilevel.rng.random() < WARM_START_SHARE
    return leiden(multilevel.prolonged(), best.labels if is_warm else None)


def unlifted_leiden(multilevel: Multilevel, best: Found) -> Found:
    """Let nodes move as if every edge connected, split the clusters into pieces, and refine."""
    moved = leiden_iteration(multilevel.unlifted(), best)
    return until_settled(multilevel, multilevel.admitted(multilevel.graph, moved.labels))


MUTATIONS: dict[Mutation, Callable[[Multilevel, Found], Found]] = {
    Mutation.V_CYCLE: v_cycle,
    Mutation.FLOWS: Multilevel.refine_by_flows,
    Mutation.REPARTITION_PAIRS: repartition_pairs,
    Mutation.REPARTITION_REGIONS: repartition_regions,
    Mutation.ANNEALED_REGIONS: annealed_regions,
    Mutation.SPLIT_AND_MERGE: split_and_merge,
    Mutation.GAUGE_TRANSFORMATION: gauge_transformation,
    Mutation.REHEATING: reheating,
    Mutation.LEIDEN: leiden_iteration,
    Mutation.LEIDEN_IN_REGIONS: leiden_in_regions,
    Mutation.ANNEALED_LEIDEN: annealed_leiden,
    Mutation.UNLIFTED_LEIDEN: unlifted_leiden,
    Mutation.THERMAL_CYCLE: thermal_cycle,
}
