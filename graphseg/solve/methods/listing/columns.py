"""List every part whose reduced cost is below a depth, by the Lagrangian tree.

Those are the sets that violate the prices once σ is raised by the depth. At a depth of 0 this is
exact pricing.
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.methods.lagrangian.branching.search import search_tree
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.lagrangian.pricing import even_breaks
from graphseg.solve.methods.lagrangian.rewriting import Prices, RewritingError
from graphseg.solve.methods.listing.check import SETS_PER_BATCH
from graphseg.solve.methods.listing.parts import Columns, Parts

# Where the cost is not convex in its mass, the range of that is halved so often.
N_HALVINGS = 3
# A list has at most so many entries, which is a byte for each part and node.
MAX_ENTRIES = 100_000_000
# It is broken off once so many parts undercut the prices.
ENOUGH_UNDERCUTTING = 30
# The master takes so many of those at most.
MAX_UNDERCUTTING = 100


class Listing(NamedTuple):
    """The parts below a depth."""

    columns: Columns
    depth: float
    priced: Priced
    n_arcs: int  # that the tree visited
    is_complete: bool

    @property
    def undercutting(self) -> Mask:
        """The cheapest of the parts that may cost less than their prices."""
        return self.columns.below(0).masks[:MAX_UNDERCUTTING]


def list_parts(
    parts: Parts, prices: Prices, depth: float, budget: Budget, max_arcs: float = math.inf
) -> Steps[Listing]:
    """List the parts, until there are too many or enough of them undercut the prices."""
    graph = parts.part.graph
    size = graph.n_nodes + 2 * graph.n_edges
    priced = Priced(prices.base, prices.nodes, np.zeros(0))
    batches: list[Columns] = []
    n_arcs = 0
    n_entries = 0
    n_undercutting = 0

    def so_far(is_complete: bool) -> Listing:
        return Listing(Columns.in_order(graph.n_nodes, batches), depth, priced, n_arcs, is_complete)

    try:
        priced = priced._replace(breaks=even_breaks(parts.part, prices, N_HALVINGS))
        for subproblem in parts.subproblems(priced, depth):
            budget.charge(work.subproblem_setup(size))
            for batch in search_tree(subproblem, n_wanted=SETS_PER_BATCH):
                found = parts.priced(batch.candidates, prices).below(depth)
                batches.append(found)
                budget.charge(work.lagrangian_branches(batch.n_arcs, 0, size))
                budget.charge(work.reduced_costs(len(batch.candidates), graph.n_edges))
                n_arcs += batch.n_arcs
                n_entries += found.masks.size
                n_undercutting += len(found.below(0).costs)
                is_too_long = n_entries > MAX_ENTRIES or n_arcs > max_arcs
                if is_too_long or n_undercutting >= ENOUGH_UNDERCUTTING:
                    return so_far(is_complete=False)
                yield from budget.wait_for()
            if not batch.is_last:  # the tree has outgrown its stack
                return so_far(is_complete=False)
    except RewritingError:  # flows cannot take such prices
        return so_far(is_complete=False)
    return so_far(is_complete=True)
